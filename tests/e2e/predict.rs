//! `predict` and its log.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use quantdag::{Engine, Options, TaskEvent};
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

#[test]
fn a_bar_that_has_not_ended_is_provisional_and_not_logged() {
    let project = Project::new(
        "nodes:\n  prices: {kind: fetch, path: feed.csv}\n  rising: {kind: rule, input: prices, long: close > open}\n",
    );
    // The last bar opened a minute ago, or else an hour before that.
    for (hours_ago, is_provisional) in [(0, true), (1, false)] {
        let opened = jiff::Timestamp::now().as_second() - 60 - 3600 * hours_ago;
        let line = |bar: i64| {
            format!(
                "{},1,2\n",
                jiff::Timestamp::from_second(opened - 3600 * bar).unwrap()
            )
        };
        project.write(
            "feed.csv",
            "time,open,close\n".to_owned() + &String::from_iter((0..50).rev().map(line)),
        );
        let said = predict(&project, &[]);
        assert_eq!(said["predictions"][0]["provisional"], is_provisional);
        assert_eq!(
            project
                .read(said["log"].as_str().unwrap())
                .contains("rising"),
            !is_provisional
        );
    }
}

/// An exported model has all 40 folds behind it, and must agree.
#[test]
fn a_cold_call_fits_only_the_folds_that_the_last_weights_depend_on() {
    let pipeline = "\
scope: pooled
split: {train: 200, test: 5}
nodes:
  prices: {kind: fetch, path: data/*.csv}
  ta:     {kind: indicators, input: prices, columns: {move: pct_change(close), range: (high - low) / close}}
  target: {kind: label, input: prices, method: return, normalize: zscore}
  model:  {kind: regressor, input: ta, labels: target, model: linear}
  trade:  {kind: backtest, input: model}
";
    let project = project(pipeline);
    project.write("data/C.csv", bars(3, BARS));
    for (trade, most) in [
        ("null", 1),
        ("{kind: backtest, input: model, positions: long_short}", 8),
        (
            "{kind: backtest, input: model, positions: top, top: 1, bottom: 1}",
            8,
        ),
        (
            "{kind: backtest, input: model, positions: top, top: 2, rebalance: 1mo}",
            32,
        ),
        (
            "{kind: backtest, input: model, positions: top, top: 2, rebalance: 7}",
            40,
        ),
    ] {
        let fits = Arc::new(AtomicUsize::new(0));
        let (counted, cache) = (fits.clone(), tempfile::tempdir().unwrap());
        let count = move |event: &TaskEvent| {
            if let TaskEvent::Started(task) = event {
                counted.fetch_max(task.fold.map_or(0, |fold| 40 - fold), Ordering::Relaxed);
            }
        };
        let options = Options {
            cache: cache.path().to_owned(),
            on_task: Some(Arc::new(count)),
            ..Options::default()
        };
        let (engine, set) = (Engine::new(options).unwrap(), format!("trade={trade}"));
        let loaded = engine.load(project.path("p.yaml"), &[&set]).unwrap();
        let latest = engine.predict(&loaded, None).unwrap().latest;
        let folds = fits.load(Ordering::Relaxed);
        assert!(
            folds <= most && (most < 40 || folds == 40),
            "{trade}: {folds}"
        );

        project.ok(&["export", "p.yaml", "--set", &set]);
        let model = engine.load_model(project.path("model.qd"), &[]).unwrap();
        for (ours, whole) in latest
            .iter()
            .zip(engine.predict_model(&model, None).unwrap().latest)
        {
            let (ours, whole) = (&ours.prediction, whole.prediction);
            assert_eq!(
                (ours.score, ours.target_weight),
                (whole.score, whole.target_weight)
            );
            let held = ours.held_weight.unwrap_or(0.0) - whole.held_weight.unwrap_or(0.0);
            assert!(held.abs() < 1e-6, "{trade}: {ours:?} {whole:?}");
        }
    }
}
