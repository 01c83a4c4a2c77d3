//! Formulas that compare symbols, and formulas on categories.

use std::sync::Arc;

use quantdag::nodes::{Context, Inputs, Work, kinds};
use quantdag::numeric::rng;
use quantdag::signal::formula::functions;
use quantdag::table::time::HOUR;
use quantdag::table::{Categories, Column, Frame, Panel, Role};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value, json};

use super::reference::{MISSING, assert_digest, assert_values, bars, bits, edit};

pub fn apply(kind: &str, mut parameters: Value, input: &Panel) -> anyhow::Result<Panel> {
    parameters["input"] = "prices".into();
    let (node, _) = (kinds().find(|own| own.name == kind).unwrap().parse)(parameters).unwrap();
    let Work::Transform(transform) = node.work() else {
        panic!("`{kind}` is a transform");
    };
    transform.apply(&Inputs::new(input.clone()), &mut Context::default())
}

fn indicators(columns: Value, input: &Panel) -> Panel {
    apply("indicators", json!({"columns": columns}), input).unwrap()
}

/// A formula's values, symbol after symbol.
pub fn values(text: &str, input: &Panel) -> Vec<f64> {
    of_all(&indicators(json!({"f": text}), input), "f")
}

pub fn of_all(panel: &Panel, name: &str) -> Vec<f64> {
    let own = |frame: &Frame| frame.values(name).unwrap().to_vec();
    panel.frames.iter().flat_map(own).collect()
}

/// An empty text is missing.
fn add_category(frame: &mut Frame, name: &str, text: &str) {
    let code = Some(text).filter(|text| !text.is_empty());
    let codes = vec![code.map_or(MISSING, Categories::code); frame.len()];
    let role = Role::Category(Arc::new(code.into_iter().collect()));
    frame.columns.push(Column::new(name, codes).with_role(role));
}

/// The symbols of tests/reference/across.py.
fn market() -> Panel {
    let symbol = |number: usize| {
        let listed = if number.is_multiple_of(5) {
            2 * number
        } else {
            0
        };
        let mut frame = bars(300, number as u64 + 1).slice(listed..300);
        frame.symbol = format!("S{number:02}");
        let sector = if number < 23 {
            ["a", "b", "c"][number % 3]
        } else {
            ""
        };
        add_category(&mut frame, "GICS Sector", sector);
        add_category(&mut frame, "country", ["x", "y"][number % 2]);
        frame
    };
    (0..24).map(symbol).collect()
}

/// One row for each symbol, from its `x` and its `sector`.
fn one_day(symbols: &[(f64, &str)]) -> Panel {
    let symbol = |(number, &(x, sector)): (usize, &(f64, &str))| {
        let mut frame = Frame::daily(&format!("S{number}"), &[("x", &[x])]);
        add_category(&mut frame, "sector", sector);
        frame
    };
    symbols.iter().enumerate().map(symbol).collect()
}

#[test]
fn functions_and_published_alphas_agree_with_pandas() {
    let reference: Map<String, Value> =
        serde_json::from_str(include_str!("../../reference/across.json")).unwrap();
    let mut columns = json!({"returns": "pct_change(close)", "vwap": "(high + low + close) / 3"});
    for text in reference.keys() {
        columns[text] = text.as_str().into();
    }
    let output = indicators(columns, &market());
    for (text, expected) in &reference {
        assert_digest(&of_all(&output, text), expected, text);
    }
    for function in functions().filter(|function| function.crosses_symbols()) {
        let call = format!("{}(", function.name);
        assert!(
            reference.keys().any(|text| text.starts_with(&call)),
            "{call}"
        );
    }
}

const CALLS: [&str; 16] = [
    "cs_rank(X)",
    "cs_rank(X, country)",
    "cs_zscore(X, 'GICS Sector')",
    "cs_demean(X, Y > 0.5)",
    "cs_mean(X)",
    "cs_median(X, country)",
    "cs_scale(X)",
    "cs_winsorize(X, 0.2)",
    "cs_residual(X, Y, 'GICS Sector')",
    "X - Y",
    "lag(X, 3)",
    "slope(X, 5)",
    "ema(X, 4)",
    "bars_since(X > Y)",
    "fill(X, Y)",
    "X",
];

fn random_formulas(round: u64) -> Map<String, Value> {
    let (mut rng, mut columns) = (rng(5, round), Map::new());
    let mut names = ["close", "low", "volume"].map(String::from).to_vec();
    for position in 0..40 {
        let text = CALLS.choose(&mut rng).unwrap();
        let text = text.replace('X', names.choose(&mut rng).unwrap());
        let text = text.replace('Y', names.choose(&mut rng).unwrap());
        names.push(format!("f{position}"));
        columns.insert(format!("f{position}"), text.into());
    }
    columns
}

/// With halts, missing values, and one symbol whose bars are known later than the others'.
fn ragged_market(round: u64) -> Panel {
    let (mut rng, mut market) = (rng(6, round), market());
    for frame in &mut market.frames {
        let traded = (0..frame.len()).filter(|_| rng.random_bool(0.9));
        *frame = frame.take(&Vec::from_iter(traded.take(90)));
        edit(frame, "low", |_, low| {
            if rng.random_bool(0.05) { MISSING } else { low }
        });
    }
    let late = &mut market.frames[round as usize].index;
    late.known = late.known.iter().map(|known| known + HOUR).collect();
    market
}

#[test]
fn random_formulas_give_together_what_each_gives_alone() {
    for round in 0..4 {
        let (columns, mut input) = (random_formulas(round), ragged_market(round));
        let together = indicators(columns.clone().into(), &input);
        for (name, text) in &columns {
            let alone = indicators(json!({name: text}), &input);
            assert!(
                bits(&of_all(&alone, name)) == bits(&of_all(&together, name)),
                "{text}"
            );
            for (frame, alone) in input.frames.iter_mut().zip(alone.frames) {
                frame.columns.extend(alone.columns);
            }
        }
    }
}

#[test]
fn neither_later_rows_nor_a_symbol_that_lists_later_move_a_value() {
    for round in 0..6 {
        let (columns, mut whole) = (Value::from(random_formulas(round)), ragged_market(round));
        let mut rng = rng(7, round);
        for frame in &mut whole.frames {
            let member = (0..frame.len()).map(|_| u8::from(rng.random_bool(0.8)));
            frame.index.member = Some(member.collect());
        }
        let all = indicators(columns.clone(), &whole);
        for day in [7, 25, 60] {
            let until = |panel: &Panel| -> Panel {
                let known = |frame: &Frame| frame.slice(0..frame.index.known_by(day * 24 * HOUR));
                panel
                    .frames
                    .iter()
                    .map(known)
                    .filter(|frame| !frame.is_empty())
                    .collect()
            };
            let early = indicators(columns.clone(), &until(&whole));
            assert!(day > 40 || early.frames.len() < all.frames.len());
            for (early, late) in early.frames.iter().zip(until(&all).frames) {
                assert!(early.columns == late.columns, "round {round}, day {day}");
            }
        }
    }
}

#[test]
fn a_row_is_compared_only_with_those_known_by_then() {
    let mut day = one_day(&[(1.0, "a"), (9.0, "a"), (3.0, "a"), (2.0, "b"), (5.0, "b")]);
    for late in [1, 3] {
        day.frames[late].index.known = vec![30 * HOUR].into();
    }
    assert_values(&values("cs_mean(x)", &day), &[3.0, 4.0, 3.0, 4.0, 3.0]);
    let by_sector = [2.0, 13.0 / 3.0, 2.0, 3.5, 5.0];
    assert_values(&values("cs_mean(x, sector)", &day), &by_sector);
}

#[test]
fn an_outsider_moves_nobody_and_joins_with_its_windows_full() {
    let rows: [&[f64]; 3] = [&[1.0, 1.0, 1.0], &[3.0, 3.0, 3.0], &[8.0, 2.0, 5.0]];
    let frame = |(symbol, x)| Frame::daily(symbol, &[("x", x)]);
    let mut panel: Panel = ["A", "B", "C"].into_iter().zip(rows).map(frame).collect();
    panel.frames[2].index.member = Some(vec![0, 0, 1].into());
    let columns =
        json!({"rank": "cs_rank(x)", "sum": "sum(rank, 3)", "before": "lag(cs_demean(x), 2)"});
    let output = indicators(columns, &panel);
    let ranks = [
        0.5,
        0.5,
        1.0 / 3.0,
        1.0,
        1.0,
        2.0 / 3.0,
        MISSING,
        MISSING,
        1.0,
    ];
    assert_values(&of_all(&output, "rank"), &ranks);
    assert_values(&of_all(&output, "sum")[6..], &[MISSING, MISSING, 8.0 / 3.0]);
    assert_values(&of_all(&output, "before")[6..], &[MISSING, MISSING, 6.0]);
}

#[test]
fn a_number_that_would_mean_nothing_is_missing() {
    let day = one_day(&[
        (1.0, "a"),
        (3.0, "a"),
        (8.0, "b"),
        (4.0, ""),
        (MISSING, "a"),
    ]);
    const M: f64 = MISSING;
    for (text, expected) in [
        ("cs_rank(x, sector)", [0.5, 1.0, M, M, M]),
        ("cs_zscore(x, sector)", [-1.0, 1.0, M, M, M]),
        ("cs_demean(x, sector)", [-1.0, 1.0, M, M, M]),
        ("cs_residual(x, sector)", [-1.0, 1.0, M, M, M]),
        ("cs_residual(x, x ^ 2, sector)", [M; 5]),
        (
            "cs_residual(x, 0 * x, 2 * x, 3 * x)",
            [0.0, 0.0, 0.0, 0.0, M],
        ),
        ("cs_zscore(0 * x + 0.1)", [M; 5]),
        ("cs_zscore((x + 0.1) - x)", [M; 5]),
        ("cs_scale(0 * x)", [M; 5]),
        ("fill(x, cs_median(x, sector))", [1.0, 3.0, 8.0, 4.0, 2.0]),
    ] {
        assert_values(&values(text, &day), &expected);
    }
}

#[test]
fn a_category_is_compared_and_passed_on() {
    let day = one_day(&[(1.0, "Energy"), (2.0, "x"), (3.0, "")]);
    for (text, expected) in [
        ("sector == \"Energy\"", [1.0, 0.0, MISSING]),
        ("'x' != \"sector\"", [1.0, 0.0, MISSING]),
        ("fill(sector, 'Other') == 'Other'", [0.0, 0.0, 1.0]),
        ("if(x > 1, 'Rest', sector) == sector", [1.0, 0.0, MISSING]),
        ("is_missing(sector)", [0.0, 0.0, 1.0]),
    ] {
        assert_values(&values(text, &day), &expected);
    }
    let parameters =
        json!({"columns": {"kind": "fill(sector, 'Other')", "y": "x"}, "each": "cs_demean(x)"});
    let output = apply("indicators", parameters, &day).unwrap();
    assert_values(&of_all(&output, "y"), &[-1.0, 0.0, 1.0]);
    for (frame, name) in output.frames.iter().zip(["Energy", "x", "Other"]) {
        let kind = frame.get("kind").unwrap();
        assert_eq!(Vec::from_iter(kind.categories().unwrap().names()), [name]);
        assert_eq!(kind.values[0], Categories::code(name));
    }
}

#[test]
fn a_category_where_a_number_is_needed_is_a_mistake_with_a_place() {
    let day = one_day(&[(1.0, "Energy")]);
    for (text, words) in [
        (
            "x + sector",
            "`sector` is a category, but `+` needs a number, at character 5",
        ),
        (
            "mean(lag(sector), 2)",
            "`mean` needs a number, at character 10",
        ),
        ("sector > 'A'", "`>` needs a number"),
        ("cs_rank(sector)", "`cs_rank` needs a number"),
        ("sector == 1", "has a number beside it"),
        ("if(sector, 1, 0)", "`if` needs a number"),
        ("sector == Energy", "put it in quotes"),
        ("'Sector' == 'Energy'", "did you mean `sector`?"),
        ("sector", "a number is needed"),
    ] {
        let error = apply("rule", json!({"score": text}), &day).unwrap_err();
        assert!(error.to_string().contains(words), "{text}: {error}");
    }
}

#[test]
fn a_whole_set_is_neutralised_in_single_precision() {
    let market = market();
    let each = json!({"set": "alpha158", "each": "cs_zscore(x, 'GICS Sector')"});
    let neutral = apply("indicators", each, &market).unwrap();
    let plain = apply("indicators", json!({"set": "alpha158"}), &market).unwrap();
    assert_eq!(neutral.names(), plain.names());
    let mut joined = plain.clone();
    for (frame, bars) in joined.frames.iter_mut().zip(&market.frames) {
        frame.columns.extend(bars.get("GICS Sector").cloned());
    }
    for name in ["kmid", "std20", "qtlu60", "vsumd60"] {
        assert!(
            neutral.frames[0]
                .get(name)
                .unwrap()
                .values
                .as_single()
                .is_some()
        );
        let expected = values(&format!("cs_zscore({name}, 'GICS Sector')"), &joined);
        let narrowed = Vec::from_iter(expected.iter().map(|&z| f64::from(z as f32)));
        assert_values(&of_all(&neutral, name), &narrowed);
    }
}

#[test]
fn a_symbol_that_keeps_its_rank_still_ends_its_warm_up() {
    let mut market = market();
    edit(&mut market.frames[1], "open", |_, open| 1000.0 * open);
    let columns = json!({"place": "cs_rank(open)", "flow": "corr(place, volume, 10)", "past": "lag(close, 20)"});
    let dearest = &indicators(columns, &market).frames[1];
    assert_eq!(dearest.get("flow").unwrap().values.first_present(), None);
    assert_eq!(dearest.warmup, 20);
}

/// So that the set can be deferred.
#[test]
fn once_symbols_are_compared_each_can_be_finished_alone() {
    let columns = json!({"rsi": "cs_rank(rsi, country)", "own": "sma5 * 2", "later": "mean(rsi, 3)", "kind": "country"});
    let parameters = json!({"input": "prices", "set": "ratio14", "columns": columns});
    let (node, _) =
        (kinds().find(|own| own.name == "indicators").unwrap().parse)(parameters.clone()).unwrap();
    let (Work::Transform(transform), true) = (node.work(), node.traits().deferrable) else {
        panic!("it is a deferrable transform");
    };
    let whole = apply("indicators", parameters, &market()).unwrap();
    for (frame, whole) in transform
        .compare(&market())
        .unwrap()
        .frames
        .iter()
        .zip(whole.frames)
    {
        let alone = transform.apply(&Inputs::new(frame.slice(0..150)), &mut Context::default());
        assert!(alone.unwrap() == whole.slice(0..150).into());
    }
}
