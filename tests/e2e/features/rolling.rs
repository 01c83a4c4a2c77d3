//! The rolling statistics, against their definitions summed over each window.

use quantdag::signal::formula::Precision;
use quantdag::table::Frame;

use super::formulas::{evaluate, evaluate_all};
use super::reference::{MISSING, assert_values, bars, edit};

fn mean(x: &[f64]) -> f64 {
    x[0] + x.iter().map(|value| value - x[0]).sum::<f64>() / x.len() as f64
}

fn cov(x: &[f64], y: &[f64]) -> f64 {
    let (mean_x, mean_y) = (mean(x), mean(y));
    let products = x.iter().zip(y).map(|(x, y)| (x - mean_x) * (y - mean_y));
    products.sum::<f64>() / (x.len() - 1) as f64
}

/// Each formula, its value on a window of `close` and `volume`, and the size of its terms.
fn definitions(x: &[f64], y: &[f64]) -> Vec<(&'static str, f64, f64)> {
    let (n, last) = (x.len() as f64, x[x.len() - 1]);
    let t: Vec<f64> = (0..x.len()).map(|row| row as f64).collect();
    let (xx, yy, tt, xt) = (cov(x, x), cov(y, y), cov(&t, &t), cov(x, &t));
    let mut sorted = x.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (least, most) = (sorted[0], sorted[x.len() - 1]);
    let quantile = |q: f64| {
        let place = q * (n - 1.0);
        let (below, above) = (sorted[place as usize], sorted[place.ceil() as usize]);
        below * (1.0 - place.fract()) + above * place.fract()
    };
    let place = |wanted| (x.iter().position(|&value| value == wanted).unwrap() + 1) as f64;
    let below = sorted.partition_point(|&value| value < last);
    let up_to = sorted.partition_point(|&value| value <= last);
    let residual = last - mean(x) - xt / tt * (n - 1.0) / 2.0;
    vec![
        ("sum(close, N)", x.iter().sum(), most * n),
        ("mean(close, N)", mean(x), most),
        ("std(close, N)", xx.sqrt(), most),
        ("max(close, N)", most, 0.0),
        ("min(close, N)", least, 0.0),
        ("rank(close, N)", (below + 1 + up_to) as f64 / 2.0 / n, 0.0),
        ("argmax(close, N)", place(most), 0.0),
        ("argmin(close, N)", place(least), 0.0),
        ("quantile(close, N, 0)", least, 0.0),
        ("quantile(close, N, 1)", most, 0.0),
        ("quantile(close, N, 0.2)", quantile(0.2), most),
        ("quantile(close, N, 0.75)", quantile(0.75), most),
        ("slope(close, N)", xt / tt, most),
        ("rsquare(close, N)", xt * xt / (xx * tt), 1.0),
        ("residual(close, N)", residual, most),
        ("cov(close, volume, N)", cov(x, y), most * yy.sqrt()),
        ("corr(close, volume, N)", cov(x, y) / (xx * yy).sqrt(), 1.0),
    ]
}

/// On every `step`-th complete row, in both precisions.
fn assert_definitions(frame: &Frame, n: usize, step: usize) {
    let [x, y] = ["close", "volume"].map(|name| frame.values(name).unwrap());
    let rows: Vec<usize> = (0..x.len()).filter(|&row| !x[row].is_nan()).collect();
    let texts = definitions(&[1.0, 2.0], &[1.0, 2.0]).into_iter();
    let texts: Vec<_> = texts.map(|d| d.0.replace('N', &n.to_string())).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    for (precision, rounding) in [(Precision::Double, 0.0), (Precision::Single, 1e-7)] {
        let results = evaluate_all(&texts, precision, frame);
        for (text, values) in texts.iter().zip(&results) {
            let is_early = |row: usize| row < rows[n - 1] || x[row].is_nan();
            let mut early = (0..x.len()).filter(|&row| is_early(row));
            assert!(early.all(|row| values[row].is_nan()), "{text}");
        }
        for window in rows.windows(n).step_by(step) {
            let (row, expected) = (window[n - 1], definitions(&x.take(window), &y.take(window)));
            for ((text, expected, size), values) in expected.into_iter().zip(&results) {
                let (ours, slack) = (values[row], 1e-9 * size + rounding * expected.abs());
                let agrees = (ours - expected).abs() <= slack || ours.is_nan() && expected.is_nan();
                assert!(agrees, "{text}, {n}, row {row}: {ours}, not {expected}");
            }
        }
    }
}

#[test]
fn they_agree_with_their_definitions_across_ties_halts_and_gaps() {
    let mut frame = bars(1300, 4);
    edit(&mut frame, "close", |row, close| match row {
        0..3 | 600 | 900..905 => MISSING,
        300..340 => 101.3,
        _ => (close * 2.0).round() / 2.0,
    });
    for n in [2, 3, 4, 5, 7, 15, 16, 25, 33, 60] {
        assert_definitions(&frame, n, 1);
    }
    for n in [255, 512, 513, 1291] {
        assert_definitions(&frame, n, 17);
    }
}

#[test]
fn they_stay_accurate_on_a_long_series_that_falls_a_thousandfold() {
    let mut frame = bars(130_000, 5);
    edit(&mut frame, "close", |row, close| {
        let level = if row < 60_000 { 1000.0 } else { 1.0 };
        level * (2.0 + close.ln().rem_euclid(1.0))
    });
    assert_definitions(&frame, 20, 97);
    // `rank` compares every row with its whole window, which would take long.
    let last = 129_999;
    let [x, y] = ["close", "volume"].map(|name| &frame.values(name).unwrap()[last - 99_999..]);
    for (text, expected, size) in definitions(x, y) {
        if !text.starts_with("rank") {
            let ours = evaluate(&text.replace('N', "100000"), &frame)[last];
            assert!((ours - expected).abs() <= 1e-9 * size, "{text}: {ours}");
        }
    }
}

#[test]
fn a_window_of_one_row_is_that_row() {
    let frame = Frame::daily("A", &[("x", &[2.0, MISSING, -3.0])]);
    for (text, expected) in [
        ("quantile(x, 1, 0.4)", [2.0, MISSING, -3.0]),
        ("mean(x, 1)", [2.0, MISSING, -3.0]),
        ("argmax(x, 1)", [1.0, MISSING, 1.0]),
        ("rank(x, 1)", [1.0, MISSING, 1.0]),
    ] {
        for precision in [Precision::Double, Precision::Single] {
            assert_values(&evaluate_all(&[text], precision, &frame)[0], &expected);
        }
    }
}
