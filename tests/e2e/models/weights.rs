//! `sample_weight`, `seeds`, categories as features, and the importance of features.

use quantdag::numeric::stats::{deviation, mean};
use quantdag::table::{Categories, Column, Frame, Role};
use serde_json::{Value, json};

use super::reference::{labels_named, split};
use super::{assert_close, features, labels, predict, results};
use crate::support::{Project, metric};

#[test]
fn a_whole_weight_counts_as_so_many_copies_of_the_row() {
    let (train, test) = split();
    let copies = |row: usize| {
        [0, 1, 2][usize::from(train.columns[0].values[row] > -1.0)
            + usize::from(train.columns[0].values[row] > 0.0)]
    };
    let rows = Vec::from_iter((0..train.len()).flat_map(|row| vec![row; copies(row)]));
    let row_of = |&row: &usize| train.columns.iter().map(|own| own.values[row]).collect();
    let copied = features("A", &Vec::from_iter(rows.iter().map(row_of)));
    for (name, classes, mut settings) in [
        ("value", 0, json!({"model": "linear", "alpha": 0})),
        ("two", 2, json!({"model": "logistic", "c": 1e9})),
        ("three", 3, json!({"model": "naive_bayes"})),
        (
            "three",
            3,
            json!({"model": "logistic", "c": 1e9, "class_weight": "balanced"}),
        ),
    ] {
        let y = labels_named(name, &train);
        let repeated = Vec::from_iter(rows.iter().map(|&row| y.columns[0].values[row]));
        let expected = predict(
            settings.clone(),
            &copied,
            &labels(&copied, classes, &repeated, 1),
            &test,
        );
        settings["sample_weight"] = json!(["x0 > -1", "1 + (x0 > 0)"]);
        let ours = predict(settings.clone(), &train, &y, &test).unwrap().0;
        for (ours, expected) in results(&ours)[0]
            .iter()
            .zip(results(&expected.unwrap().0)[0].iter())
        {
            assert_close(*ours, *expected, 1e-3, &settings);
        }
    }
}

#[test]
fn every_learner_follows_the_rows_that_weigh_more() {
    // The same features lead to 0 on the first half of the days, and to 1 on the second.
    let x = features(
        "A",
        &Vec::from_iter((0..200).map(|row| vec![f64::from(row % 4) / 4.0])),
    );
    let y = Vec::from_iter((0..200).map(|row| f64::from(row >= 100)));
    let network = |model| json!({"model": model, "epochs": 8, "learning_rate": 0.05, "layers": []});
    let with = |mut settings: Value, more: Value| {
        settings
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        settings
    };
    for (classes, settings) in [
        (0, json!({"model": "boosted_trees", "trees": 30})),
        (0, json!({"model": "random_forest", "trees": 5})),
        (0, json!({"model": "linear"})),
        (0, json!({"model": "svm"})),
        (0, json!({"model": "svm", "kernel": "linear"})),
        (0, json!({"model": "knn", "neighbors": 50})),
        (0, network("mlp")),
        (
            0,
            with(
                network("cnn"),
                json!({"window": 5, "kernel": 2, "filters": 2}),
            ),
        ),
        (0, with(network("lstm"), json!({"window": 2, "units": [2]}))),
        (2, json!({"model": "naive_bayes"})),
        (2, json!({"model": "logistic"})),
    ] {
        for (weight, expected) in [
            (json!({"half_life": "20d"}), 1.0),
            (json!("1 + 49 * (label == 0)"), 0.0),
        ] {
            let weight = if classes == 2 && expected == 0.0 {
                json!("1 + 49 * (label > 0)")
            } else {
                weight
            };
            let settings = with(settings.clone(), json!({"sample_weight": weight}));
            let predicted = predict(settings.clone(), &x, &labels(&x, classes, &y, 1), &x)
                .unwrap()
                .0;
            assert_close(
                results(&predicted).last().unwrap()[150],
                expected,
                0.2,
                settings,
            );
        }
    }
}

#[test]
fn uniqueness_and_half_life_give_the_weighted_mean_by_hand() {
    // Labels over two days on the rows 0, 1 and 4: the first two share a day, so they weigh 3/4.
    let x = features("A", &vec![vec![1.0]; 8]);
    let y = [
        8.0,
        0.0,
        f64::NAN,
        f64::NAN,
        1.0,
        f64::NAN,
        f64::NAN,
        f64::NAN,
    ];
    for (weight, expected) in [
        (json!("uniqueness"), 7.0 / 2.5),
        (
            json!({"half_life": 1}),
            (0.5 + 1.0) / (0.0625 + 0.125 + 1.0),
        ),
        (
            json!(["uniqueness", {"half_life": "1d"}]),
            (0.375 + 1.0) / (0.75 * 0.1875 + 1.0),
        ),
        (json!("abs(forward_return)"), 65.0 / 9.0),
    ] {
        let settings = json!({"model": "linear", "sample_weight": weight});
        let predicted = predict(settings.clone(), &x, &labels(&x, 0, &y, 2), &x)
            .unwrap()
            .0;
        assert_close(results(&predicted)[0][0], expected, 1e-9, settings);
    }
}

fn sectors(names: &[Option<&str>]) -> Frame {
    let codes = Vec::from_iter(
        names
            .iter()
            .map(|name| name.map_or(f64::NAN, Categories::code)),
    );
    let role = Role::Category(std::sync::Arc::new(
        names.iter().flatten().copied().collect(),
    ));
    let mut frame = features("A", &vec![vec![1.0]; names.len()]);
    frame
        .columns
        .insert(0, Column::new("sector", codes).with_role(role));
    frame
}

#[test]
fn every_model_learns_categories_and_takes_an_unknown_one_as_missing() {
    let names = [Some("Energy"), Some("Banks"), None, Some("Food")];
    let (x, y) = (sectors(&names.repeat(50)), [3.0, -1.0, 0.5, 2.0].repeat(50));
    let test = sectors(&[
        Some("Food"),
        Some("Toys"),
        Some("Banks"),
        None,
        Some("Energy"),
    ]);
    for settings in [
        json!({"model": "boosted_trees", "learning_rate": 0.5, "trees": 20}),
        json!({"model": "random_forest", "trees": 3}),
        json!({"model": "linear", "alpha": 0}),
        json!({"model": "knn"}),
        json!({"model": "mlp", "layers": [], "learning_rate": 0.05}),
    ] {
        let predicted = predict(settings.clone(), &x, &labels(&x, 0, &y, 1), &test)
            .unwrap()
            .0;
        for (&ours, expected) in results(&predicted)[0]
            .iter()
            .zip([2.0, 0.5, -1.0, 0.5, 3.0])
        {
            assert_close(ours, expected, 0.02, &settings);
        }
    }
}

const POOL: &str = "
scope: pooled
split: {scheme: holdout, test: 0.4}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 12, bars: 250, signal: 0.4}
  moves:  {kind: indicators, input: prices, columns: {day: 'pct_change(close, 1)', size: volume}}
  target: {kind: label, input: prices, method: return}
  model:  {kind: regressor, input: moves, labels: target, objective: rank, trees: 15, max_leaves: 4, subsample: 0.5}
  why:    {kind: importance, input: model, metric: rank_ic}
  shap:   {kind: importance, input: model, method: shap}
";

#[test]
fn seeds_are_averaged_and_reported_with_their_spread() {
    let project = Project::new(POOL);
    let three = ["--set", "model.seeds=3"];
    let (one, averaged) = (project.run(&[]), project.run(&three));
    let table = project.show("model", &[&three[..], &["--table", "seeds"]].concat());
    let each = table.numbers("rank_ic");
    assert_eq!(table.numbers("seed"), [1.0, 2.0, 3.0]);
    assert_close(
        each[0],
        metric(&one, "model", "rank_ic"),
        1e-9,
        "the first seed",
    );
    assert!(each[0] != each[1] && each[1] != each[2]);
    assert_close(
        metric(&averaged, "model", "rank_ic_spread"),
        deviation(&each, 1),
        1e-9,
        "spread",
    );
    assert!(metric(&averaged, "model", "rmse") < mean(&table.numbers("rmse")));
    assert!(metric(&averaged, "model", "rmse_lead") > 0.0 && each[0] > 0.25);

    let unseeded = project.call(&[
        "run",
        "p.yaml",
        "--set",
        "model.seeds=3",
        "--set",
        "model.subsample=1",
    ]);
    assert!((unseeded.stdout + &unseeded.stderr).contains("all `seeds` give one fit"));
}

#[test]
fn both_kinds_of_importance_find_the_feature_that_matters() {
    let project = Project::new(POOL);
    let run = project.run(&[]);
    assert_close(
        metric(&run, "why", "day"),
        metric(&run, "model", "rank_ic"),
        0.06,
        "all of the IC",
    );
    for node in ["why", "shap"] {
        assert!(metric(&run, node, "day") > 5.0 * metric(&run, node, "size").abs());
    }
    let seeds = ["--set", "model.seeds=2"];
    let (values, scores) = (
        project.show("shap", &seeds),
        project.show("model", &seeds).numbers("score"),
    );
    let parts = ["day", "size", "base_value"].map(|name| values.numbers(name));
    assert_eq!(scores.len(), 1200);
    for (row, score) in scores.into_iter().enumerate() {
        assert_close(parts.iter().map(|part| part[row]).sum(), score, 1e-8, row);
    }
}

#[test]
fn what_cannot_be_fitted_or_explained_is_refused_with_its_cause() {
    let project = Project::new(POOL);
    for (code, change, cause) in [
        (1, "scope=symbol", "it needs `scope: pooled`"),
        (1, "model.sample_weight=day", "a weight cannot be negative"),
        (1, "model.sample_weight=nothing", "nothing"),
        (2, "model.sample_weight=day +", "sample_weight"),
        (2, "model.sample_weight={half_life: 0}", "half_life"),
        (2, "model.delta=1", "`delta` needs `objective: huber`"),
        (
            2,
            "model.kind=classifier",
            "`objective` is for a `regressor`",
        ),
        (2, "shap.repeats=2", "`repeats` needs `method: permutation`"),
        (
            1,
            "model={kind: regressor, input: moves, labels: target, model: linear}",
            "SHAP values need",
        ),
    ] {
        let error = project.fails(code, &["run", "p.yaml", "--set", change]);
        assert!(error.contains(cause), "{change}: {error}");
    }
    let by_bars = project.run(&["--set", "model.sample_weight=log(close * volume)"]);
    assert!(metric(&by_bars, "model", "rank_ic") > 0.25);
}
