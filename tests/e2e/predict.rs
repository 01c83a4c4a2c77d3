//! `predict` and its log.

use serde_json::Value;

use crate::fixtures::{BARS, PIPELINE, bars, bars_forking, date, project, warns};
use crate::support::Project;

fn predict(project: &Project, more: &[&str]) -> Value {
    serde_json::from_str(&project.ok(&[&["predict", "p.yaml", "--json"], more].concat())).unwrap()
}

#[test]
fn a_prediction_equals_what_a_later_backtest_shows_for_its_bar() {
    let portfolio = [
        "--set",
        "trade={kind: backtest, input: model, positions: top, top: 1, rebalance: 1w}",
    ];
    for settings in [&[][..], &portfolio] {
        let project = project(PIPELINE);
        let [scores, positions] = [("model", "score"), ("trade", "position")]
            .map(|(node, column)| project.show(node, settings).numbers(column));
        // The last bar of a fold, the first of the next, and a week of others.
        for count in [320, 321, 350, 351, 352, 353, 354, 355, 356] {
            project.write("data/A.csv", bars(1, count));
            project.write("data/B.csv", bars(2, count));
            let said = &predict(&project, settings)["predictions"][0];
            assert_eq!(said["time"], date(count - 1));
            assert_eq!(
                said["training_end"],
                date(if count == 320 { 259 } else { 319 })
            );
            assert_eq!(said["score"], scores[count - 201]);
            assert_eq!(said["target_weight"], positions[count - 201]);
            assert_eq!(
                said["close"],
                project.show("prices", &[]).numbers("close")[count - 1]
            );
        }
    }
}

#[test]
fn revised_data_cannot_change_the_log() {
    let project = project(PIPELINE);
    let log = predict(&project, &[])["log"].as_str().unwrap().to_owned();
    let first = project.read(&log);
    project.write("data/A.csv", bars_forking(1, BARS, 300));
    assert!(warns(
        &predict(&project, &[]),
        "now differs from what was logged"
    ));
    assert_eq!(project.read(&log), first);

    project.write("data/A.csv", bars(1, BARS + 1));
    predict(&project, &[]);
    assert_eq!(
        project
            .read(&log)
            .strip_prefix(&first)
            .unwrap()
            .lines()
            .count(),
        1
    );
}

#[test]
fn stale_data_fails_and_logs_nothing() {
    let project = project(PIPELINE);
    let error = project.fails(1, &["predict", "p.yaml", "--max-age", "3d"]);
    assert!(
        error.contains(&format!("A ends on {}", date(BARS - 1))),
        "{error}"
    );
    assert!(!project.path("cache/predictions").exists());
    assert!(
        project
            .ok(&["predict", "p.yaml", "--max-age", "500y"])
            .contains("target")
    );
}

#[test]
fn an_unfinished_week_is_provisional_and_not_logged() {
    let weekly = "nodes:\n  prices: {kind: fetch, source: synthetic}\n  weeks: {kind: resample, input: prices, every: 1w}\n  rising: {kind: rule, input: weeks, long: close > open}\n";
    let project = Project::new(weekly);
    // Synthetic bars are weekdays from a Monday.
    let [tuesday, friday] =
        ["prices.bars=102", "prices.bars=105"].map(|bars| predict(&project, &["--set", bars]));
    assert_eq!(
        tuesday["predictions"][0]["time"],
        friday["predictions"][0]["time"]
    );
    assert!(warns(&tuesday, "provisional") && friday["warnings"] == serde_json::json!([]));
    let log = project.read(friday["log"].as_str().unwrap());
    assert_eq!(log.matches("rising").count(), 1);
    assert!(log.contains(&friday["predictions"][0]["close"].to_string()));
}

#[test]
fn a_symbol_whose_bars_have_ended_is_no_part_of_a_shared_book() {
    let project = project(PIPELINE);
    project.write("data/C.csv", bars(3, BARS - 30));
    let book = [
        "--set",
        "all={kind: rule, input: prices, long: close > 0}",
        "--set",
        "model={kind: portfolio, input: all, method: risk_parity, window: 20}",
        "--set",
        "trade={kind: backtest, input: model}",
    ];
    let said = predict(&project, &book);
    let rows = said["predictions"].as_array().unwrap();
    let weights = rows
        .iter()
        .map(|row| row["target_weight"].as_f64().unwrap());
    assert!(
        rows.len() == 2 && (weights.sum::<f64>() - 1.0).abs() < 1e-6,
        "{said}"
    );
    assert!(warns(&said, "such as C on"));
    // In an account of its own, it keeps its last word.
    assert_eq!(predict(&project, &[])["predictions"][2]["symbol"], "C");
}
