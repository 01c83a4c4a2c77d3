//! Models in whole pipelines.

use quantdag::numeric::stats::{deviation, mean};
use serde_json::Value;

use crate::support::{Project, metric};

const MODELS: [(&str, &str); 9] = [
    ("naive_bayes", ""),
    ("logistic", ""),
    ("svm", ""),
    ("knn", ""),
    ("random_forest", "trees: 5"),
    ("boosted_trees", "trees: 5, max_depth: 3"),
    ("mlp", "layers: [4], epochs: 3, learning_rate: 0.03"),
    (
        "cnn",
        "window: 5, kernel: 2, filters: 2, layers: [], epochs: 1",
    ),
    ("lstm", "window: 2, units: [2], layers: [], epochs: 1"),
];

/// A pipeline up to its scaled features and its labels, and then `nodes`.
fn project(split: &str, prices: &str, nodes: &str) -> Project {
    Project::new(&format!(
        "split: {split}
nodes:
  prices: {{kind: fetch, source: synthetic, {prices}}}
  ta:
    kind: indicators
    input: prices
    columns: {{change: 'pct_change(close, 1)', level: close, trend: 'sma(close, 10)'}}
  scaled: {{kind: scale, input: ta}}
  target: {{kind: label, input: prices, method: direction}}
{nodes}"
    ))
}

fn classifier(model: &str, settings: &str) -> String {
    format!(
        "  {model}: {{kind: classifier, input: scaled, labels: target, model: {model}, {settings}}}\n"
    )
}

/// By how many standard errors a model beats its baseline, over independent walks.
fn edge(runs: &[&Value], model: &str) -> f64 {
    let symbols = runs.iter().map(|run| &run["metrics"][model]["symbols"]);
    let excess =
        |m: &Value| m["accuracy"].as_f64().unwrap() - m["baseline_accuracy"].as_f64().unwrap();
    let excess: Vec<f64> = symbols
        .flat_map(|s| s.as_object().unwrap().values())
        .map(excess)
        .collect();
    assert_eq!(excess.len(), 12);
    mean(&excess) / deviation(&excess, 1) * 12.0_f64.sqrt()
}

#[test]
fn no_model_beats_its_baseline_on_a_random_walk() {
    let models = MODELS.map(|(model, settings)| classifier(model, settings));
    let nodes = models.concat() + "sweep: {seed: [1, 2, 3], target.horizon: [1, 20]}";
    // Short test periods, so that most test labels overlap those at the end of the window.
    let project = project(
        "{train: 200, test: 20, window: rolling}",
        "symbols: 4, bars: 320",
        &nodes,
    );
    let edge = |run: &Value, model, horizon: u64| {
        let runs = run["variants"].as_array().unwrap().iter();
        let runs: Vec<_> = runs
            .filter(|r| r["set"]["target.horizon"] == horizon)
            .collect();
        edge(&runs, model)
    };
    let run = project.run(&[]);
    for (model, _) in MODELS {
        for horizon in [1, 20] {
            let edge = edge(&run, model, horizon);
            assert!(edge < 3.0, "{model} at horizon {horizon}: {edge}");
        }
    }
    // The same test does notice a leak.
    let leaky = project.run(&[
        "--only",
        "knn",
        "--set",
        "split={scheme: shuffled, test: 0.3}",
    ]);
    assert!(edge(&leaky, "knn", 20) > 3.0);
}

#[test]
fn models_find_a_planted_signal() {
    let models = MODELS[..7]
        .iter()
        .map(|(m, settings)| classifier(m, settings));
    let nodes = models.collect::<String>()
        + "  forward: {kind: label, input: prices, method: return}
  linear: {kind: regressor, input: scaled, labels: forward, model: linear}";
    let project = project(
        "{scheme: holdout, test: 0.3}",
        "bars: 900, signal: 0.8",
        &nodes,
    );
    let run = project.run(&["--set", "ta.columns={change: 'pct_change(close, 1)'}"]);
    for (model, _) in &MODELS[..7] {
        assert!(metric(&run, model, "accuracy") > 0.68, "{model}");
    }
    assert!(metric(&run, "linear", "rmse") < 0.75 * metric(&run, "linear", "baseline_rmse"));
    assert!(metric(&run, "linear", "ic") > 0.7);
}

#[test]
fn each_horizon_gets_its_own_model_columns_and_scores() {
    let node = "  model: {kind: classifier, input: scaled, labels: target, trees: 3}";
    let project = project("{train: 100, test: 50}", "bars: 200", node);
    let both = ["--set", "target.horizon=[1, 5]"];
    let (shown, run) = (project.show("model", &both), project.run(&both));
    let alone = ["--set", "target.horizon=5"];
    assert_eq!(
        shown.numbers("p_up_5"),
        project.show("model", &alone).numbers("p_up")
    );
    assert_eq!(
        metric(&run, "model", "auc_5"),
        metric(&project.run(&alone), "model", "auc")
    );
    // The last rows have no label, and are predicted all the same.
    assert!(
        shown
            .numbers("score_5")
            .iter()
            .all(|score| score.is_finite())
    );
    assert_eq!(metric(&run, "model", "scored_rows_1"), 99.0);
    assert_eq!(metric(&run, "model", "scored_rows_5"), 95.0);

    let confusion = project.show("model", &["--table", "confusion"]);
    let counted = ["predicted_up", "predicted_down"].map(|name| confusion.numbers(name));
    assert_eq!(counted.concat().iter().sum::<f64>(), 99.0);
    let history = project.show(
        "model",
        &[
            "--table",
            "history",
            "--fold",
            "1",
            "--set",
            "model.early_stopping=5",
        ],
    );
    assert_eq!(history.numbers("round"), [1.0, 2.0, 3.0]);
}

#[test]
fn a_model_with_a_window_predicts_the_first_test_row() {
    let (model, settings) = MODELS[7];
    let project = project(
        "{train: 100, test: 50}",
        "symbols: 2, bars: 200",
        &classifier(model, settings),
    );
    let scores = project
        .show(model, &["--set", "scope=pooled"])
        .numbers("score");
    assert_eq!(scores.iter().filter(|score| score.is_finite()).count(), 200);
}

#[test]
fn settings_that_cannot_work_are_refused_before_anything_runs() {
    for (node, cause) in [
        (
            classifier("cnn", "window: 4"),
            "needs a `window` of at least 8",
        ),
        (classifier("knn", "sample: 0d"), "`sample` cannot be zero"),
        (classifier("svm", "gamma: 0"), "gamma"),
        (classifier("logistic", "neighbors: 3"), "neighbors"),
        (
            "  n: {kind: pca, input: ta, variance: 0.5, components: 2}".into(),
            "remove one",
        ),
        (
            "  n: {kind: gmm, input: ta, clusters: {min: 3, max: 2}}".into(),
            "`min` is above `max`",
        ),
    ] {
        let error = project("{train: 100}", "bars: 200", &node).fails(2, &["check", "p.yaml"]);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn components_clusters_and_codes_feed_a_model() {
    let nodes = "  reduced: {kind: pca, input: scaled, components: 2}
  regimes: {kind: gmm, input: reduced, clusters: {min: 2, max: 4}}
  codes: {kind: autoencoder, input: scaled, latent: 1, layers: [4], epochs: 2}
  model: {kind: classifier, input: [regimes, codes], labels: target, model: logistic}";
    let project = project("{train: 150, test: 50}", "bars: 300", nodes);
    let run = project.run(&[]);
    assert_eq!(metric(&run, "model", "scored_rows"), 149.0);
    assert!((2.0..=4.0).contains(&metric(&run, "regimes", "clusters")));
    let criteria = project.show("regimes", &["--table", "criteria", "--fold", "0"]);
    assert_eq!(criteria.numbers("clusters"), [2.0, 3.0, 4.0]);
    assert_eq!(project.show("regimes", &[]).numbers("p_1").len(), 150);
    assert_eq!(project.show("codes", &[]).columns[2..], ["latent1"]);
    project.ok(&["audit", "p.yaml"]);
}
