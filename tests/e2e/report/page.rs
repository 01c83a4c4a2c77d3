//! The data that the page embeds. `tests/browser/` checks what is drawn from it.

use std::collections::HashMap;

use serde_json::Value;

use super::{MODEL, MOMENTUM};
use crate::support::Project;

fn embedded(project: &Project) -> Value {
    project.ok(&["run", "p.yaml"]);
    let page = project.read("reports/p/index.html");
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

/// By symbol and bar.
fn weights(portfolio: &Value) -> HashMap<(&str, usize), f64> {
    let mut weights = HashMap::new();
    for held in items(&portfolio["holdings"]["symbols"]) {
        let run = |run: &Value| run[0].as_u64().unwrap()..run[1].as_u64().unwrap();
        let mut units = 0.0;
        for (bar, change) in items(&held["runs"])
            .flat_map(run)
            .zip(items(&held["changes"]))
        {
            units += change.as_f64().unwrap();
            let place = (held["symbol"].as_str().unwrap(), bar as usize);
            weights.insert(place, units / portfolio["units"].as_f64().unwrap());
        }
    }
    weights
}

#[test]
fn holdings_are_those_of_the_table() {
    let settings = [
        "positions: top, top: 2",
        "positions: top, top: 3, bottom: 2, rebalance: 1w, stop_loss: 0.02",
        "positions: weights, fill: next_close, rebalance: 3",
        "positions: top, top: 2, capital: 1e9, max_participation: 0.1",
    ];
    for (seed, settings) in settings.into_iter().enumerate() {
        let project = Project::new(&format!(
            "
seed: {seed}
nodes:
  prices: {{kind: fetch, source: synthetic, symbols: 6, bars: 120}}
  signal: {{kind: rule, input: prices, score: 'pct_change(close, 4)'}}
  trade:  {{kind: backtest, input: signal, {settings}}}"
        ));
        let data = embedded(&project);
        let shown = weights(&data["portfolios"][0]);
        let curve = project.show("trade", &["--table", "benchmark"]);
        let (dates, table) = (
            curve.texts("time"),
            project.show("trade", &["--table", "holdings"]),
        );
        let places = table.texts("symbol").into_iter().zip(table.texts("time"));
        let mut compared = 0;
        for ((symbol, date), weight) in places.zip(table.numbers("weight")) {
            let bar = dates.iter().position(|own| *own == date).unwrap();
            let own = shown.get(&(symbol, bar));
            compared += usize::from(own.is_some());
            assert!((own.unwrap_or(&0.0) - weight).abs() < 6e-6, "{settings}");
        }
        assert!(compared > 100 && compared == shown.len(), "{settings}");
    }
}

#[test]
fn a_cached_run_draws_the_same_page() {
    let costs = Vec::from_iter((0..20).rev());
    let project = Project::new(&format!(
        "{MODEL}  trade: {{kind: backtest, input: model}}\nsweep: {{trade.cost_bps: {costs:?}}}"
    ));
    let [mut cold, mut cached] = [(); 2].map(|()| embedded(&project));
    // Only the graphs say what ran.
    assert_ne!(cold["graphs"].take(), cached["graphs"].take());
    assert!(cold == cached);
    let rows = items(&cold["rows"]);
    let has_portfolio = Vec::from_iter(rows.map(|row| !row["portfolio"].is_null()));
    assert_eq!(has_portfolio, [&[true; 12][..], &[false; 8]].concat());
}

#[test]
fn the_best_rows_on_the_shared_bars_have_their_holdings() {
    let rules = (1..=30).map(|step| format!("close > lag(close, {})", 10 * step));
    let sweep = Value::from_iter(rules);
    let data = embedded(&Project::new(&format!(
        "{MOMENTUM}sweep: {{signal.long: {sweep}}}"
    )));
    assert_eq!(data["period"]["trimmed"], true);
    assert!(
        items(&data["rows"])
            .take(12)
            .all(|row| row["portfolio"].is_u64())
    );
}
