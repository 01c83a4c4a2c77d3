//! Weights, formulas for stops and tables of rates in whole pipelines, through the binary.

use super::harness::assert_near;
use crate::fixtures::date;
use crate::support::{Project, metric};

const MODEL: &str = "
split: {train: 200, test: 100}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 3, bars: 400, signal: 0.3}
  ta:     {kind: indicators, input: prices, columns: {day: 'roc(close, 1)', natr: 'natr(high, low, close)'}}
  scaled: {kind: scale, input: ta}
  target: {kind: label, input: prices, method: direction}
  model:  {kind: classifier, input: scaled, labels: target, model: naive_bayes}
";

fn with(nodes: &str) -> Project {
    Project::new(&format!("{MODEL}  {nodes}\n"))
}

#[test]
fn a_stop_reads_the_features_of_its_model_as_they_were_before_any_fit() {
    let project = with("trade: {kind: backtest, input: model, stop_loss: natr / 200}");
    let trades = |more: &[&str]| project.show("trade", &[&["--table", "trades"], more].concat());
    let named = trades(&[]);
    let spelled = trades(&["--set", "trade.stop_loss=natr(high, low, close) / 200"]);
    assert!(named.texts("exit").contains(&"stop_loss"));
    assert_eq!(named.texts("exit_time"), spelled.texts("exit_time"));
    let refusal = project.fails(1, &["run", "p.yaml", "--set", "trade.stop_loss=2 * natr"]);
    assert!(refusal.contains("`natr` is in percent"), "{refusal}");
}

#[test]
fn sized_and_limited_positions_pass_the_audit() {
    let project = with(
        "sized: {kind: rule, input: [model, ta], score: 'clip(model.score / natr, -1, 1)'}
  trade: {kind: backtest, input: sized, positions: weights, trailing_stop: 2 * natr / 100, max_hold: 7,
          capital: 100000000, max_participation: 0.05, impact: 1, price_limit: 0.02, delisting_return: -0.3}",
    );
    project.ok(&["audit", "p.yaml", "--cuts", "2"]);
    let report = project.run(&[])["report"].as_str().unwrap().to_owned();
    assert!(
        project
            .read(&report)
            .contains("Sharpe ratio against capital")
    );
    let refusal = project.fails(2, &["show", "p.yaml", "trade", "--table", "holding"]);
    assert!(refusal.contains("holdings"), "{refusal}");
}

#[test]
fn predict_gives_the_weight_that_prices_have_left() {
    let project = Project::new(
        "
nodes:
  prices: {kind: fetch, path: data/*.csv}
  bills:  {kind: table, path: bills.csv}
  rates:  {kind: indicators, input: bills, columns: {rate: percent / 100}}
  half:   {kind: rule, input: prices, score: 0.5 + 0 * close}
  trade:  {kind: backtest, input: half, positions: weights, cost_bps: 0, risk_free: rates}
",
    );
    let file = |header: &str, first: usize, values: &[f64]| {
        let line = |(row, value)| format!("{},{value}\n", date(first + row));
        format!(
            "date,{header}\n{}",
            String::from_iter(values.iter().enumerate().map(line))
        )
    };
    project.write("data/A.csv", file("close", 2, &[10.0, 10.0, 15.0, 30.0]));
    project.write("data/B.csv", file("close", 2, &[10.0; 4]));
    project.write("bills.csv", file("percent", 0, &[4.0; 6]));
    let printed = project.ok(&["predict", "p.yaml"]);
    assert!(
        printed.contains("0.75") && printed.contains("0.25"),
        "{printed}"
    );
    let sharpe = |set: &str| metric(&project.run(&["--set", set]), "trade", "sharpe");
    assert_near(
        &[sharpe("trade.risk_free=rates")],
        &[sharpe("trade.risk_free=0.04")],
    );
}
