//! What trial counts, records and the prediction log take for one configuration.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::fixtures::{BARS, PIPELINE, bars, project};
use crate::support::Project;

const JOINED: &str = "\
nodes:
  prices: {kind: fetch, path: data/A.csv}
  signal: {kind: fetch, path: signals/1.csv}
  rule:   {kind: rule, input: [prices, signal], long: signal.close > signal.open}
  trade:  {kind: backtest, input: rule}
";

fn joined(sweep: &str) -> Project {
    let project = project(&format!("{JOINED}{sweep}"));
    for file in 1..=3 {
        project.write(&format!("signals/{file}.csv"), bars(10 + file, BARS));
    }
    project
}

fn predictions(project: &Project, more: &[&str]) -> Vec<Value> {
    let text = project.ok(&[&["predict", "p.yaml", "--json"], more].concat());
    let printed: Value = serde_json::from_str(&text).unwrap();
    printed["predictions"].as_array().unwrap().clone()
}

fn logged(project: &Project) -> usize {
    project.read("cache/predictions/p.jsonl").lines().count() - 1
}

#[test]
fn each_joined_file_is_a_configuration_of_its_own() {
    let project = joined("");
    let mut ids = BTreeSet::new();
    for file in 1..=3 {
        let set = format!("signal.path=signals/{file}.csv");
        ids.insert(project.run(&["--set", &set])["variants"][0]["id"].to_string());
        predictions(&project, &["--set", &set]);
    }
    assert_eq!((ids.len(), logged(&project)), (3, 3));

    project.write("data/A.csv", bars(1, BARS + 1));
    project.write("signals/1.csv", bars(11, BARS + 1));
    assert!(ids.contains(&project.run(&[])["variants"][0]["id"].to_string()));
}

#[test]
fn configurations_that_differ_only_in_their_prices_are_logged_apart() {
    let project = joined("sweep: {prices.path: [data/A.csv, other/A.csv]}");
    project.write("other/A.csv", bars(7, BARS));
    assert_eq!((predictions(&project, &[]).len(), logged(&project)), (2, 2));
}

#[test]
fn predict_gives_the_score_of_the_horizon_that_is_traded() {
    let project = project(PIPELINE);
    let horizons = [
        "--set",
        "target.horizon=[1, 5]",
        "--set",
        "prices.symbols=A",
    ];
    let shown = project.show(
        "model",
        &[&horizons[..], &["--set", "trade.target=5"]].concat(),
    );
    for target in ["score_5", "label_5", "5"] {
        let target = format!("trade.target={target}");
        let latest = &predictions(&project, &[&horizons[..], &["--set", &target]].concat())[0];
        let score = latest["score"].as_f64().unwrap();
        assert_eq!(Some(&score), shown.numbers("score_5").last());
        assert_ne!(Some(&score), shown.numbers("score_1").last());
        assert_eq!(latest["target_weight"], score.signum());
    }
}

#[test]
fn compare_records_no_run_in_which_everything_failed() {
    let project = project(PIPELINE);
    project.fails(1, &["compare", "p.yaml", "--set", "ta.columns={a: Close}"]);
    assert_eq!(project.ok(&["runs", "--json"]).trim(), "[]");
}
