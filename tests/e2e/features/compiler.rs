//! Compiling formulas together changes no value.

use quantdag::numeric::rng;
use quantdag::signal::formula::Precision;
use quantdag::sources::bars::COLUMNS;
use quantdag::table::{Column, Frame};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::formulas::{evaluate, evaluate_all};
use super::reference::{MISSING, assert_values, bars, bits, edit};

const CALLS: [&str; 22] = [
    "X + Y",
    "X * Y",
    "X / Y",
    "X > Y",
    "N - X",
    "N",
    "X",
    "lag(X, N)",
    "lag(X, N)",
    "diff(X, N)",
    "fill(X, Y)",
    "is_missing(X)",
    "if(X > 100, X, Y)",
    "sma(X, N)",
    "macd(X)",
    "macd_hist(X)",
    "maxindex(X, N)",
    "slope(X, N)",
    "argmin(X, N)",
    "cov(X, Y, N)",
    "quantile(X, N, 0.2)",
    "quantile(X, N, 0.9)",
];

/// Alone, each formula is one call on whole columns, with nothing to share or to fuse.
#[test]
fn random_formulas_give_together_what_each_gives_alone() {
    for round in 0..60 {
        let mut rng = rng(3, round);
        let mut frame = bars(*[0, 9, 520, 1800].choose(&mut rng).unwrap(), round);
        edit(&mut frame, "low", |_, low| match rng.random_bool(0.02) {
            true => MISSING,
            false => low,
        });
        let mut names = COLUMNS.map(String::from).to_vec();
        let mut texts = Vec::new();
        for position in 0..50 {
            let n = [2, 3, 5, 10, 10, 30, 150, 600].choose(&mut rng).unwrap();
            let text = CALLS.choose(&mut rng).unwrap().replace('N', &n.to_string());
            let text = text.replace('X', names.choose(&mut rng).unwrap());
            texts.push(text.replace('Y', names.choose(&mut rng).unwrap()));
            names.push(format!("f{position}"));
        }
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let together = evaluate_all(&texts, Precision::Double, &frame);
        for ((text, name), together) in texts.iter().zip(&names[COLUMNS.len()..]).zip(together) {
            let alone = evaluate(text, &frame);
            assert!(bits(&alone) == bits(&together), "round {round}: {text}");
            frame.columns.push(Column::new(name, alone));
        }
    }
}

#[test]
fn a_lag_of_a_computed_term_reaches_any_distance_back() {
    let rows: Vec<f64> = (0..9000).map(f64::from).collect();
    let frame = Frame::daily("A", &[("x", &rows)]);
    for lag in [1, 8, 127, 513, 8998, 100_000] {
        let text = format!("fill(lag(lag(x * 2, {lag}) + 1), -1)");
        let value = |&row: &f64| match row - f64::from(lag + 1) {
            ..0.0 => -1.0,
            earlier => 2.0 * earlier + 1.0,
        };
        let expected: Vec<f64> = rows.iter().map(value).collect();
        assert_values(&evaluate(&text, &frame), &expected);
    }
}

#[test]
fn an_infinite_input_and_a_result_too_large_for_single_precision_are_missing() {
    let frame = Frame::daily("A", &[("x", &[1.0, f64::INFINITY, 1e39])]);
    assert_values(&evaluate("x", &frame), &[1.0, MISSING, 1e39]);
    for single in evaluate_all(&["x", "f0 * 1"], Precision::Single, &frame) {
        assert_values(&single, &[1.0, MISSING, MISSING]);
    }
}
