//! A run fits its memory or is refused, a large pool's features are deferred, and the cache keeps itself small.

use serde_json::Value;

use crate::fixtures::{BARS, PIPELINE, bars, project, total};
use crate::support::Project;

fn indicators(numbers: std::ops::Range<usize>) -> String {
    let column = |number: usize| {
        format!(
            "c{number}: 'pct_change(close, {}) * 1.{number}'",
            number % 30 + 1
        )
    };
    let columns = Vec::from_iter(numbers.map(column)).join(", ");
    format!("{{kind: indicators, input: prices, columns: {{{columns}}}}}")
}

/// 300 columns of 60,000 rows are over the size from which features are deferred.
fn wide_pool() -> Project {
    let wide = indicators(0..300);
    Project::new(&format!(
        "scope: pooled
split: {{train: 400, test: 200, window: rolling}}
nodes:
  prices: {{kind: fetch, source: synthetic, symbols: 60, bars: 1000, signal: 0.2}}
  wide:   {wide}
  target: {{kind: label, input: prices, method: return}}
  model:  {{kind: regressor, input: wide, labels: target, trees: 3, max_depth: 3, colsample: 0.5}}
"
    ))
}

/// Overrides that divide the features into `wide` and `rest`, each small enough to be held.
fn halves() -> [String; 2] {
    [("wide", 0..150), ("rest", 150..300)].map(|(name, own)| format!("{name}={}", indicators(own)))
}

fn plan(project: &Project, more: &[&str]) -> Value {
    serde_json::from_str(&project.ok(&[&["plan", "p.yaml", "--json"], more].concat())).unwrap()
}

fn results_size(project: &Project) -> u64 {
    let packs = format!("{}/*.qdpack", project.path("cache/results").display());
    glob::glob(&packs)
        .unwrap()
        .map(|pack| pack.unwrap().metadata().unwrap().len())
        .sum()
}

#[test]
fn deferred_features_give_the_predictions_of_held_ones() {
    let project = wide_pool();
    let halves = halves();
    let held = [
        "--set",
        &halves[0],
        "--set",
        &halves[1],
        "--set",
        "model.input=[wide, rest]",
    ];
    let models = [
        "model.trees=3",
        "model={kind: regressor, input: wide, labels: target, model: linear}",
        "model={kind: regressor, input: wide, labels: target, model: mlp, layers: [2], epochs: 1, learning_rate: 1e-6, sample: 20}",
    ];
    for model in models {
        let model = ["--set", model, "--set", "split.test=300"];
        let deferred = project.show("model", &model);
        assert!(
            deferred.rows.len() == 36_000
                && deferred
                    .numbers("score")
                    .iter()
                    .all(|score| score.is_finite())
        );
        assert!(
            deferred == project.show("model", &[&model[..], &held].concat()),
            "{model:?}"
        );
    }
    // A node that does not stream gets the same values.
    let whole = [
        "--set",
        "all={kind: scale, input: wide, columns: c0, method: rank}",
        "--set",
        "model.input=all",
    ];
    let of_halves = [&whole, &held[..4], &["--set", "all.input=[wide, rest]"]].concat();
    assert!(project.show("model", &whole) == project.show("model", &of_halves));
    let peak = |more| plan(&project, more)["memory"]["least"].as_u64().unwrap();
    assert!(peak(&[]) + 140_000_000 < peak(&held));
}

#[test]
fn nodes_that_read_one_symbol_at_a_time_give_what_they_give_on_held_features() {
    let project = wide_pool();
    let halves = halves();
    let held = [
        "--set",
        &halves[0],
        "--set",
        &halves[1],
        "--set",
        "own.input=[wide, rest]",
    ];
    let nodes = [
        "select, keep: ['c1*', c299]",
        "select, drop: c3, max_correlation: 0.9",
        "outliers, columns: 'c2?'",
        "outliers, method: zscore, action: clip",
        "outliers, method: distance_iqr, action: sample",
        "outliers, method: bounds, max: 0.1",
        "pca, components: 3",
        "detrend, method: difference",
        "dwt, columns: c0, window: 8",
        "autoencoder, latent: 2, layers: [], epochs: 1",
        "gmm, clusters: 2, covariance: diagonal",
    ];
    for node in nodes {
        let own = format!("own={{kind: {node}, input: wide}}");
        // Only the first of the two windows holds the warm-up.
        let more = [
            "--set",
            &own,
            "--set",
            "model.input=own",
            "--set",
            "split.test=300",
        ];
        let [deferred, held] = [&more[..], &[&more[..], &held].concat()].map(|more| {
            let least = plan(&project, more)["memory"]["least"].as_u64().unwrap();
            (project.show("model", more), least)
        });
        assert!(
            deferred.0.rows.len() == 36_000 && deferred.0 == held.0,
            "{node}"
        );
        assert!(deferred.1 + 100_000_000 < held.1, "{node}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_reader_without_folds_does_not_hold_the_deferred_features() {
    let project = wide_pool();
    for node in ["select, drop: c0", "indicators, columns: {x: c0 + c299}"] {
        let own = format!("own={{kind: {node}, input: wide}}");
        let more = [
            "--set",
            &own,
            "--set",
            "model.input=own",
            "--set",
            "model.sample=20",
        ];
        let large = [
            "--set",
            "prices.symbols=300",
            "--set",
            "split.test=600",
            "--jobs",
            "2",
        ];
        let peak = project.peak_memory(&[&["run", "p.yaml"], &more[..], &large].concat());
        // All the features take 720 MB.
        assert!(peak < 450_000_000, "{node}: {peak}");
    }
}

#[test]
fn permutation_importance_is_the_same_on_deferred_features_and_stores_no_shuffled_prediction() {
    let project = wide_pool();
    let more = [
        ["--set", "look={kind: importance, input: model, repeats: 2}"],
        [
            "--set",
            "few={kind: select, input: wide, keep: [c0, c1, c2]}",
        ],
        [
            "--set",
            "model={kind: regressor, input: few, labels: target, model: linear}",
        ],
    ]
    .concat();
    let deferred = project.show("look", &more);
    let narrow = format!("wide={}", indicators(0..30));
    assert!(
        deferred.rows.len() == 3
            && deferred == project.show("look", &[&more[..], &["--set", &narrow]].concat())
    );
    let before = results_size(&project);
    project.show("look", &[&more[..], &["--set", "look.repeats=20"]].concat());
    // Its 60 predictions of 36,000 rows would take 17 MB in scores alone.
    assert!(results_size(&project) < before + 5_000_000);
}

#[test]
fn deferred_features_refit_nothing_for_a_new_bar_and_everything_for_new_prices() {
    let project = wide_pool();
    let run = |more: &[&str]| project.run(&[&["--set", "split.test=400"], more].concat());
    let cold = run(&[]);
    assert_eq!(
        (total(&cold, "fits"), &cold["nodes"]["wide"]["ran"]),
        (2, &1.into())
    );
    assert_eq!(total(&run(&["--memory", "300MB", "--jobs", "1"]), "ran"), 0);
    assert_eq!(total(&run(&["--set", "prices.bars=1001"]), "fits"), 0);
    assert_eq!(
        total(&run(&["--set", "wide.columns.c7=close / open"]), "fits"),
        2
    );
    assert_eq!(total(&run(&["--set", "prices.volatility=0.3"]), "fits"), 2);
    let small = run(&["--memory", "300MB", "--jobs", "1", "--cache", "other"]);
    assert_eq!(small["variants"], cold["variants"]);
}

#[test]
fn a_run_that_cannot_fit_is_refused_unless_it_is_cached() {
    let project = wide_pool();
    let linear = [
        "--set",
        "model={kind: regressor, input: wide, labels: target, model: svm, kernel: linear}",
        "--set",
        "split.test=600",
    ];
    let small = [&linear[..], &["--memory", "100MB"]].concat();
    let refused = project.call(&[&["run", "p.yaml", "--json"], &small[..]].concat());
    assert_eq!(refused.code, Some(1));
    assert!(
        refused.stderr.contains("`model` needs about")
            && refused.stderr.contains("the limit is 100.00 MB"),
        "{}",
        refused.stderr
    );
    assert_eq!(
        total(&serde_json::from_str(&refused.stdout).unwrap(), "fits"),
        0
    );
    assert!(
        project
            .ok(&[&["plan", "p.yaml"], &small[..]].concat())
            .contains("does not fit in 100.00 MB")
    );
    assert_eq!(
        project.run(&linear)["variants"],
        project.run(&small)["variants"]
    );
}

#[test]
fn the_estimate_counts_a_value_for_each_feature_that_importance_measures() {
    let project = wide_pool();
    let least = |more: &[&str]| plan(&project, more)["memory"]["least"].as_u64().unwrap();
    let why = |method| format!("why={{kind: importance, input: model, method: {method}}}");
    // 60 symbols have 600 test rows of 300 features.
    let values = 60 * 600 * 300;
    let [permutation, shap] = ["permutation", "shap"].map(|own| least(&["--set", &why(own)]));
    assert!(permutation > least(&[]) + 8 * values, "{permutation}");
    assert!(shap > permutation, "{shap}");
    assert!(shap < least(&[]) + 24 * values, "{shap}");
}

#[test]
fn less_memory_runs_fewer_symbols_at_once_with_the_same_results() {
    let project = project(PIPELINE);
    let roomy = plan(&project, &["--jobs", "4"])["memory"].clone();
    let least = roomy["least"].to_string();
    let tight = ["--jobs", "4", "--memory", &least];
    assert!(roomy["peak"].as_u64() > roomy["least"].as_u64());
    assert_eq!(plan(&project, &tight)["memory"]["peak"], roomy["least"]);
    assert_eq!(
        project.run(&tight)["variants"],
        project.run(&["--cache", "other"])["variants"]
    );
}

#[test]
fn the_cache_drops_old_results_but_not_those_in_use_nor_any_record() {
    let project = project(PIPELINE);
    let run = |seed: usize| {
        let (source, seed) = (
            "prices={kind: fetch, source: synthetic, bars: 400}",
            format!("seed={seed}"),
        );
        project.run(&["--set", source, "--set", &seed, "--cache-size", "1KB"])
    };
    let first = run(1);
    assert!(crate::fixtures::warns(&first, "over the cache's limit"));
    let size = results_size(&project);
    assert_eq!(total(&run(1), "ran"), 0);
    for other in 2..6 {
        run(other);
    }
    // The last run also uses a few records of earlier ones, which must not keep the rest.
    assert_eq!((results_size(&project) as f64 / size as f64).round(), 1.0);
    assert_eq!(total(&run(2), "fits"), total(&first, "fits"));
    let records: Value = serde_json::from_str(&project.ok(&["runs", "--json"])).unwrap();
    assert_eq!(records.as_array().unwrap().len(), 5);
}

#[test]
fn a_new_bar_and_predict_store_little_and_refit_nothing() {
    let project = project(PIPELINE);
    let long = 20 * BARS + 10;
    let predict = |count: usize| {
        project.write("data/A.csv", bars(1, count));
        project.ok(&[
            "predict",
            "p.yaml",
            "--set",
            "prices.symbols=A",
            "--set",
            "split.test=1000",
        ]);
        results_size(&project)
    };
    project.write("data/A.csv", bars(1, long));
    project.run(&["--set", "prices.symbols=A", "--set", "split.test=1000"]);
    let before = predict(long);
    assert!(predict(long + 1) < before + 100_000);
    assert_eq!(
        total(
            &project.run(&["--set", "prices.symbols=A", "--set", "split.test=1000"]),
            "fits"
        ),
        0
    );
}
