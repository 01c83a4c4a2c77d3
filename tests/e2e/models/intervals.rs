//! The intervals of model scores: against a reference, and how often they cover the truth on noise.

use quantdag::nodes::models::Scoring;
use quantdag::nodes::{Context, Evaluator, Inputs};
use quantdag::numeric::rng;
use quantdag::table::{Forecast, Frame, Metrics, Panel, Role};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{assert_close, labels};
use crate::support::{Project, metric};

/// One symbol's scores, and the returns that followed them.
type Symbol = (Vec<f64>, Vec<f64>);

/// As a regressor's with a baseline of 0, or by their signs as a classifier's with one of `up`.
fn overall(symbols: &[Symbol], horizon: usize, classes: usize, pooled: bool) -> Metrics {
    let frames = symbols
        .iter()
        .enumerate()
        .map(|(symbol, (scores, returns))| {
            let rows = Frame::daily(&format!("S{symbol}"), &[("x", scores)]);
            let class = |&value: &f64| {
                if classes == 2 {
                    f64::from(value < 0.0)
                } else {
                    value
                }
            };
            let mut y = labels(&rows, classes, returns, horizon as i64);
            y.columns[0].values = returns.iter().map(class).collect();
            let role = y.columns[0].role.clone();
            let count = if role == Role::Value { 0 } else { 2 };
            let forecast = Forecast {
                suffix: String::new(),
                probabilities: vec![vec![0.5; scores.len()].into(); count],
                role,
                prediction: scores.iter().map(class).collect(),
                score: scores.clone().into(),
                baseline: Some(vec![0.0; scores.len()].into()),
            };
            (rows.with_columns(forecast.into_columns()), y)
        });
    let (predictions, y): (Vec<_>, Vec<_>) = frames.unzip();
    let inputs = Inputs::new(Panel::from_iter(predictions)).with("labels", Panel::from_iter(y));
    let mut context = Context {
        pooled,
        ..Context::default()
    };
    let evaluated = Scoring.evaluate(&inputs, &mut context).unwrap();
    Scoring.conclude(&evaluated, &mut context).unwrap();
    context.findings.scores.overall
}

/// `tests/fixtures/intervals.py` prints these, from SciPy's cosine transform, a numerical
/// derivative of each score, and pandas' expanding means.
#[test]
fn bounds_agree_with_scipy() {
    let symbol = |s: usize| -> Symbol {
        let wave = |t: usize, rate: f64| ((t * t) as f64 * rate + s as f64).sin();
        let score = |t: usize| wave(t, 0.001) + 0.3 * wave(t, 0.7);
        (0..300)
            .map(|t| (score(t), 0.3 * score(t) + wave(t, 0.013)))
            .unzip()
    };
    let symbols = Vec::from_iter((0..4).map(symbol));
    for (classes, pooled, name, expected) in [
        (2, false, "accuracy", [0.532728, 0.582272]),
        (2, false, "accuracy_lead", [0.015009, 0.068325]),
        (0, false, "rmse_lead", [-0.170081, -0.084392]),
        (0, false, "ic", [0.228290, 0.362404]),
        (0, false, "rank_ic", [0.236246, 0.370891]),
        (0, true, "ic", [0.066242, 0.222583]),
    ] {
        let ours = overall(&symbols, 10, classes, pooled);
        for (end, expected) in ["low", "high"].into_iter().zip(expected) {
            assert_close(ours[&format!("{name}_{end}")], expected, 1e-5, name);
        }
    }
}

/// Random walks that share half their variance, scored by `score` from their own past and a slow
/// series that they also share. Nothing can be predicted.
fn noise(seed: u64, symbols: usize, horizon: usize, score: Scorer) -> Vec<Symbol> {
    let (rows, mut random) = (1000, rng(seed, 0));
    let mut series = |memory: f64| -> Vec<f64> {
        let step = |level: &mut f64, _| {
            *level = memory * *level + random.sample::<f64, _>(StandardNormal);
            Some(*level)
        };
        (0..rows + horizon).scan(0.0, step).collect()
    };
    let (market, mood) = (series(1.0), series(0.98));
    let symbol = |_| {
        let (own, slow) = (series(1.0), series(0.98));
        let price = |row: usize| market[row] + own[row];
        let pair = |row: usize| {
            let scored = score(price(row), mood[row] + slow[row]);
            (scored, price(row + horizon) - price(row))
        };
        (0..rows).map(pair).unzip()
    };
    (0..symbols).map(symbol).collect()
}

type Scorer = fn(f64, f64) -> f64;

#[test]
fn intervals_cover_chance_on_noise() {
    let (slow, level): (Scorer, Scorer) = (|_, slow| slow, |price, _| -price);
    let seeds = std::env::var("SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    let truths = [
        ("accuracy", 0.5),
        ("accuracy_lead", 0.0),
        ("ic", 0.0),
        ("rank_ic", 0.0),
    ];
    for (case, symbols, horizon, pooled, score) in [
        ("slow score", 1, 1, false, slow),
        ("long labels", 1, 60, false, slow),
        ("symbols that move together", 5, 20, false, slow),
        ("by date", 5, 20, true, slow),
        ("price level", 1, 1, false, level),
        ("price level, long labels", 1, 20, false, level),
    ] {
        let run = |seed| overall(&noise(seed, symbols, horizon, score), horizon, 2, pooled);
        let runs = Vec::from_iter((0..seeds).map(run));
        for (name, truth) in truths {
            let [low, high] = ["low", "high"].map(|end| format!("{name}_{end}"));
            let covers = |run: &&Metrics| (run[&low]..=run[&high]).contains(&truth);
            let share = runs.iter().filter(covers).count() as f64 / seeds as f64;
            println!("{case}: {name} {share}");
            assert!((0.9..=0.995).contains(&share), "{case}: {name} {share}");
        }
    }
}

#[test]
fn under_three_label_lengths_give_no_interval() {
    let ours = overall(&noise(1, 1, 500, |_, slow| slow), 500, 0, false);
    assert!(ours["ic"].is_finite() && ours["ic_low"].is_nan() && ours["rmse_lead_high"].is_nan());
}

#[test]
fn a_lucky_model_of_long_labels_is_within_chance_and_planted_signal_is_not() {
    let project = Project::new(
        "seed: 99
nodes:
  prices: {kind: fetch, source: synthetic, bars: 3000}
  ta: {kind: indicators, input: prices, set: classic31}
  scaled: {kind: scale, input: ta}
  target: {kind: label, input: prices, horizon: [1, 60]}
  model: {kind: classifier, input: scaled, labels: target, model: logistic}",
    );
    let run = project.run(&[]);
    assert!(metric(&run, "model", "accuracy_lead_60") > 0.1);
    assert!(metric(&run, "model", "accuracy_lead_low_60") < 0.0);
    assert!(metric(&run, "model", "tradable_ic_low_60") < 0.0);
    let planted = project.run(&["--set", "prices.signal=0.4"]);
    assert!(metric(&planted, "model", "accuracy_lead_low_1") > 0.0);
    assert!(metric(&planted, "model", "tradable_ic_low_1") > 0.0);
}
