//! Seeded bars and a small pipeline, for the tests of the engine.

use jiff::ToSpan;
use rand::RngExt;
use serde_json::Value;

use crate::support::Project;

/// Every stage of a walk-forward experiment, small enough to run in a moment.
pub const PIPELINE: &str = "\
split: {train: 200, test: 60}
nodes:
  prices:  {kind: fetch, path: data/*.csv}
  ta:      {kind: indicators, input: prices, columns: {move: 'pct_change(close, 1)', rsi: 'rsi(close, 5)', range: (high - low) / close}}
  scaled:  {kind: scale, input: ta}
  reduced: {kind: pca, input: scaled, variance: 0.95}
  smooth:  {kind: dwt, input: reduced, wavelet: haar, level: 1, window: 16}
  target:  {kind: label, input: prices, method: direction, horizon: 2}
  model:   {kind: classifier, input: smooth, labels: target, trees: 8, max_depth: 3, learning_rate: 0.1, subsample: 0.8}
  trade:   {kind: backtest, input: model, positions: long_short, cost_bps: 5}
";

/// Four folds of [`PIPELINE`], the last one short.
pub const BARS: usize = 400;

/// Bar 0 is on 2020-01-01, and every day has one.
pub fn date(bar: usize) -> String {
    (jiff::civil::date(2020, 1, 1) + (bar as i64).days()).to_string()
}

/// A random walk as CSV. More bars only append rows.
pub fn bars(seed: u64, count: usize) -> String {
    bars_forking(seed, count, count)
}

/// The same bars up to `fork`, and other ones from there on.
pub fn bars_forking(seed: u64, count: usize, fork: usize) -> String {
    let mut random = quantdag::numeric::rng(seed, 0);
    let mut text = "date,open,high,low,close,volume\n".to_owned();
    let mut last = 100.0;
    for bar in 0..count {
        if bar == fork {
            random = quantdag::numeric::rng(seed, 1);
        }
        let open: f64 = last * random.random_range(0.998..1.002);
        let close = open * random.random_range(0.98..1.02);
        let high = open.max(close) * random.random_range(1.0..1.01);
        let low = open.min(close) * random.random_range(0.99..1.0);
        let volume = random.random_range(1000..9000);
        text += &format!(
            "{},{open:.4},{high:.4},{low:.4},{close:.4},{volume}\n",
            date(bar)
        );
        last = close;
    }
    text
}

/// A project with the symbols `A` and `B` under `data/`.
pub fn project(pipeline: &str) -> Project {
    let project = Project::new(pipeline);
    project.write("data/A.csv", bars(1, BARS));
    project.write("data/B.csv", bars(2, BARS));
    project
}

/// `ran`, `cached`, `failed` or `fits`, summed over the nodes in the output of `run --json`.
pub fn total(run: &Value, count: &str) -> u64 {
    let nodes = run["nodes"].as_object().unwrap();
    nodes
        .values()
        .map(|node| node[count].as_u64().unwrap())
        .sum()
}

/// The nodes in which a task ran.
pub fn ran(run: &Value) -> Vec<&str> {
    let nodes = run["nodes"].as_object().unwrap().iter();
    nodes
        .filter(|(_, node)| node["ran"] != 0)
        .map(|(name, _)| name.as_str())
        .collect()
}

/// The scores of every configuration.
pub fn scores(run: &Value) -> Vec<&Value> {
    run["variants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|variant| &variant["metrics"])
        .collect()
}

pub fn warns(run: &Value, words: &str) -> bool {
    run["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|warning| warning.as_str().unwrap().contains(words))
}
