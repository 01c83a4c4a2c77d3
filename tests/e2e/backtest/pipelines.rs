//! Backtests and `explore` in whole pipelines, through the binary.

use serde_json::Value;

use super::harness::assert_near;
use crate::support::{Project, metric};

const MODELS: &str = "
split: {train: 200, test: 50}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 3, bars: 400, signal: 0.3}
  moves:  {kind: indicators, input: prices, columns: {day: 'roc(close, 1)', week: 'roc(close, 5)'}}
  target: {kind: label, input: prices, method: direction}
  model:  {kind: classifier, input: moves, labels: target, model: naive_bayes}
  trend:  {kind: rule, input: prices, long: 'close > sma(close, 5)'}
";

fn with(nodes: &str) -> Project {
    Project::new(&format!("{MODELS}  {nodes}\n"))
}

fn last(values: &[f64]) -> f64 {
    values[values.len() - 1]
}

#[test]
fn a_file_is_traded_as_by_hand() {
    let project = Project::new(
        "
nodes:
  prices: {kind: fetch, path: A.csv}
  cheap:  {kind: rule, input: prices, long: close < 105}
  trade:  {kind: backtest, input: cheap, cost_bps: 100}
",
    );
    let bars = "date,open,high,low,close\n2024-03-04,99,99,99,99\n2024-03-05,100,108,100,108\n\
                2024-03-06,110,120,110,120\n";
    project.write("A.csv", bars);
    let shown = project.show("trade", &[]);
    assert_eq!(shown.columns, ["time", "symbol", "position", "equity"]);
    assert_near(&shown.numbers("equity"), &[1.0, 1.07, 1.079]);
    let trades = project.show("trade", &["--table", "trades"]);
    assert_eq!(trades.texts("exit_time"), ["2024-03-06"]);
    let run = project.run(&[]);
    let metrics = ["costs", "benchmark_return"].map(|name| metric(&run, "trade", name));
    assert_near(&metrics, &[0.021, 0.19]);
}

#[test]
fn one_account_ranks_symbols_under_either_scope() {
    let project =
        with("trade: {kind: backtest, input: model, positions: top, top: 1, rebalance: 1w}");
    for scope in ["scope=symbol", "scope=pooled"] {
        let set = ["--set", scope];
        let shown = project.show("trade", &set);
        assert_eq!(shown.rows.len(), 3 * 200);
        assert_near(&[shown.numbers("position").iter().sum()], &[200.0]);
        let trades = project.show("trade", &[&set[..], &["--table", "trades"]].concat());
        let total = metric(&project.run(&set), "trade", "total_return");
        let profit = trades.numbers("profit").iter().sum();
        assert_near(&[profit, last(&shown.numbers("equity")) - 1.0], &[total; 2]);
    }
}

#[test]
fn the_top_score_group_earns_the_most_on_planted_signal() {
    let groups =
        with("trade: {kind: backtest, input: model}").show("trade", &["--table", "groups"]);
    assert!(last(&groups.numbers("group_3")) > last(&groups.numbers("group_1")) + 0.3);
}

#[test]
fn a_filtered_rule_starts_with_the_model() {
    let project = with(
        "plain: {kind: backtest, input: trend, start: first_test}
  picky: {kind: backtest, input: trend, start: first_test, filter: model}
  model_only: {kind: backtest, input: model}",
    );
    let run = project.run(&[]);
    let benchmark = |node| metric(&run, node, "benchmark_return");
    assert_eq!(benchmark("plain"), benchmark("model_only"));
    assert!(metric(&run, "picky", "exposure") < metric(&run, "plain", "exposure"));
    assert_eq!(run["warnings"], Value::Array(Vec::new()));
}

#[test]
fn an_index_serves_every_symbol_as_its_benchmark() {
    let project = with(
        "index: {kind: fetch, source: synthetic, symbols: 1, bars: 500}
  trade: {kind: backtest, input: model, benchmark: index, fill: close, cost_bps: 0}",
    );
    let close = project.show("index", &[]).numbers("close");
    let run = project.run(&[]);
    let held = metric(&run, "trade", "benchmark_return");
    assert_near(&[held], &[close[399] / close[200] - 1.0]);
    assert!(metric(&run, "trade", "beta").is_finite());
}

#[test]
fn every_option_passes_the_audit() {
    with(
        "each: {kind: backtest, input: trend, filter: model, stop_loss: 0.02, take_profit: 0.03}
  all: {kind: backtest, input: model, positions: top, top: 2, weights: inverse_volatility, rebalance: 1mo}",
    )
    .ok(&["audit", "p.yaml"]);
}

#[test]
fn a_sweep_is_skill_only_where_signal_was_planted() {
    let rules: Vec<String> = (1..=50)
        .map(|bars| format!("'roc(close, {bars})'"))
        .collect();
    let project = Project::new(&format!(
        "
nodes:
  prices: {{kind: fetch, source: synthetic, symbols: 1, bars: 1500}}
  moves:  {{kind: indicators, input: prices, columns: {{move: 'roc(close, 1)'}}}}
  trend:  {{kind: rule, input: moves, long: move > 0, short: move < 0}}
  trade:  {{kind: backtest, input: trend, positions: long_short, cost_bps: 0}}
sweep:
  moves.columns: [{{move: {}}}]
",
        rules.join("}, {move: ")
    ));
    let says = |set: &str, words: &str| {
        let text = project.ok(&["run", "p.yaml", "--set", set]);
        assert!(text.contains(words), "{text}");
    };
    says("prices.signal=0", "No evidence of skill");
    says("prices.signal=0.25", "Evidence of skill");
}

#[test]
fn explore_describes_plain_and_fitted_features() {
    let project = with(
        "scaled: {kind: scale, input: moves}
  raw: {kind: explore, input: moves, labels: target}
  tested: {kind: explore, input: scaled, labels: target}",
    );
    let table = |node, name| project.show(node, &["--table", name]);
    assert_near(&table("raw", "summary").numbers("missing"), &[3.0, 15.0]);
    assert_near(&table("tested", "summary").numbers("count"), &[600.0; 2]);
    let labelled = table("raw", "classes").numbers("count").iter().sum();
    assert_near(&[labelled], &[3.0 * 399.0]);
    let report = project.run(&[])["report"].as_str().unwrap().to_owned();
    assert!(project.read(&report).contains("Histogram of week"));
}

#[test]
fn shorts_that_the_default_positions_leave_flat_are_counted_in_a_warning() {
    let project = Project::new(
        "
nodes:
  prices: {kind: fetch, path: A.csv}
  call:   {kind: rule, input: prices, long: close > 11, short: close < 11}
  trade:  {kind: backtest, input: call}
",
    );
    let closes = [12, 10, 11, 9, 12, 10].into_iter().zip(10..);
    let rows = closes.map(|(close, day)| format!("2024-01-{day},{close}\n"));
    project.write("A.csv", format!("date,close\n{}", String::from_iter(rows)));
    let warnings = |more: &[&str]| project.run(more)["warnings"].to_string();
    assert!(warnings(&[]).contains("the rule is short on 3 bars"));
    assert!(!warnings(&["--set", "trade.positions=long_short"]).contains("is short"));
}
