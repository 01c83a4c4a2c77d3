//! Formulas give the same bits on the rows that they say they need as on all rows.

use quantdag::numeric::rng;
use quantdag::signal::formula::{Definition, Formula, Precision, Program};
use quantdag::table::Frame;
use rand::RngExt;
use rand::seq::IndexedRandom;

const ROWS: usize = 400;
const WANTED: usize = 340;
const CALLS: [&str; 21] = [
    "X / Y",
    "lag(X, N)",
    "fill(X, 0)",
    "fill(X, 0)",
    "is_missing(X)",
    "mean(X, N)",
    "std(X, N)",
    "max(X, N)",
    "min(X, N)",
    "corr(X, Y, N)",
    "rsquare(X, N)",
    "argmin(X, N)",
    "rank(X, N)",
    "skew(X, N)",
    "quantile(X, N, 0.2)",
    "fracdiff(X, 0.4, N)",
    "log(abs(X))",
    "cs_rank(X)",
    "ema(X, N)",
    "bars_since(X > Y)",
    "cusum(X, Y)",
];

#[test]
fn random_formulas_on_series_with_gaps() {
    let mut shortened = 0;
    for round in 0..300 {
        let mut random = rng(5, round);
        let frames = ["A", "B", "C"].map(|symbol| {
            let [a, b] = [(); 2].map(|()| {
                let start = random.random_range(200..ROWS);
                let gap = start..start + [0, 0, 1, 30, 150].choose(&mut random).unwrap();
                let value = |row| match gap.contains(&row) {
                    true => f64::NAN,
                    false => random.random(),
                };
                Vec::from_iter((0..ROWS).map(value))
            });
            Frame::daily(symbol, &[("a", &a), ("b", &b)])
        });
        let mut text = "a".to_owned();
        for _ in 0..random.random_range(1..5) {
            let length = random.random_range(3..20).to_string();
            let call = CALLS.choose(&mut random).unwrap().replace('N', &length);
            text = call.replace('Y', "b").replace('X', &format!("({text})"));
        }
        let program = Program::compile([Definition {
            name: None,
            formula: &Formula::parse(&text).unwrap(),
            precision: *[Precision::Single, Precision::Double]
                .choose(&mut random)
                .unwrap(),
            is_result: true,
        }]);
        let needed = program.history_needed(&frames, &[WANTED; 3]).unwrap();
        let starts = Vec::from_iter(needed.iter().map(|&rows| WANTED.saturating_sub(rows)));
        let tails = [0, 1, 2].map(|own| frames[own].slice(starts[own]..ROWS));
        let [whole, short] = [frames, tails].map(|frames| {
            let last = |values: &[f64]| format!("{:?}", &values[values.len() - (ROWS - WANTED)..]);
            Vec::from_iter(
                program
                    .run(&frames)
                    .unwrap()
                    .iter()
                    .map(|own| last(&own[0])),
            )
        });
        assert_eq!(whole, short, "{text} from {starts:?}");
        shortened += starts.iter().filter(|&&start| start > 0).count();
    }
    assert!(shortened > 200, "{shortened}");
}
