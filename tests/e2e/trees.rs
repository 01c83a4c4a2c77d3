//! Boosted trees and forests, against XGBoost and scikit-learn and on awkward input.

mod data;
mod explained;
mod large;
mod objectives;

use ndarray::{Array2, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quantdag::learn::trees::{Boosting, Forest};
use quantdag::learn::{Dataset, Learner, Problem, Task};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::data::{Data, SYMBOLS, describe, problem, uniform};
use crate::support::{Project, metric};

fn settings<L: DeserializeOwned>(yaml: &str) -> L {
    serde_yaml::from_str(yaml).unwrap()
}

fn stored(learner: &impl Learner, problem: &Problem) -> Vec<u8> {
    postcard::to_stdvec(&learner.fit(problem, &mut Vec::new()).unwrap()).unwrap()
}

fn on_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(work)
}

/// By way of the stored form, as the engine does it.
fn fit_predict(learner: &impl Learner, problem: &Problem, test: &Dataset) -> Array2<f64> {
    let model = postcard::from_bytes(&stored(learner, problem)).unwrap();
    learner.predict(&model, &test.samples)
}

fn loss(predicted: &Array2<f64>, y: &[f64], floor: f64) -> f64 {
    let term = |(row, &y): (usize, &f64)| match predicted.ncols() {
        1 => (predicted[[row, 0]] - y).powi(2),
        _ => -predicted[[row, y as usize]].max(floor).ln(),
    };
    y.iter().enumerate().map(term).sum::<f64>() / y.len() as f64
}

fn cases<L: DeserializeOwned>(section: &str) -> Vec<(Data, L, Value)> {
    let reference: Value = serde_json::from_str(include_str!("../reference/trees.json")).unwrap();
    let read = |case: &Value| {
        let data = Data::deserialize(&case["data"]).unwrap();
        (
            data,
            L::deserialize(&case["settings"]).unwrap(),
            case.clone(),
        )
    };
    reference[section]
        .as_array()
        .unwrap()
        .iter()
        .map(read)
        .collect()
}

fn assert_held_out_losses<L: Learner + DeserializeOwned>(section: &str, tolerance: f64) {
    for (data, learner, case) in cases::<L>(section) {
        let seed_loss = |seed| {
            let test = data.rows(seed, 3000..7000);
            loss(
                &fit_predict(&learner, &data.problem(seed, 3000), &test),
                &test.y,
                0.01,
            )
        };
        let seeds = case["seeds"].as_u64().unwrap();
        let ours = (0..seeds).map(seed_loss).sum::<f64>() / seeds as f64;
        let excess = ours / case["loss"].as_f64().unwrap() - 1.0;
        assert!(excess.abs() < tolerance, "{ours} in {case}");
    }
}

#[test]
fn boosting_grows_the_trees_of_xgboost_where_no_values_share_a_bin() {
    for (data, learner, case) in cases::<Boosting>("exact") {
        let ours = fit_predict(&learner, &data.problem(0, 1000), &data.rows(0, 0..12));
        let theirs = Vec::<f64>::deserialize(&case["predictions"]).unwrap();
        assert_eq!(ours.len(), theirs.len());
        let close = ours
            .iter()
            .zip(theirs)
            .all(|(ours, theirs)| (ours - theirs).abs() < 1e-5);
        assert!(close, "{ours} in {case}");
    }
}

#[test]
fn boosting_reaches_the_held_out_loss_of_xgboost() {
    assert_held_out_losses::<Boosting>("boosting", 0.01);
}

#[test]
fn the_forest_reaches_the_held_out_loss_of_scikit_learn() {
    assert_held_out_losses::<Forest>("forest", 0.01);
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let data = Data {
        missing: 0.1,
        weighted: true,
        ..Data::classes(3)
    };
    let large = data.problem(0, 80_000);
    let on_threads = |threads| {
        on_pool(threads, || {
            let boosting: Boosting = settings("{trees: 2, subsample: 0.9}");
            let forest: Forest = settings("{trees: 3, max_depth: 9}");
            let models = (stored(&boosting, &large), stored(&forest, &large));
            let predicted = boosting.predict(
                &postcard::from_bytes(&models.0).unwrap(),
                &large.train.samples,
            );
            (models, predicted)
        })
    };
    let alone = on_threads(1);
    assert!(alone == on_threads(2) && alone == on_threads(5));
}

/// Enough rows that subtrees are grown apart and joined.
#[test]
fn a_large_tree_recovers_every_cell_of_a_table() {
    let x = Array2::from_shape_fn((20_000, 40), |(row, feature)| {
        (4.0 * uniform(1, row * 40 + feature)).floor()
    });
    let y = x.outer_iter().map(|x| x[0] + 4.0 * x[20] + 16.0 * x[39]);
    let table = problem(0, x.clone(), y.collect());
    let boosting: Boosting = settings("{trees: 1, learning_rate: 1, lambda: 0}");
    assert!(
        loss(
            &fit_predict(&boosting, &table, &table.train),
            &table.train.y,
            0.0
        ) < 1e-6
    );
}

#[test]
fn a_prediction_does_not_depend_on_the_other_rows() {
    fn check(learner: impl Learner, classes: usize) {
        let problem = Data::classes(classes).problem(0, 700);
        let model = learner.fit(&problem, &mut Vec::new()).unwrap();
        let all = learner.predict(&model, &problem.train.samples);
        for rows in [0..0, 5..6, 127..390, 650..700] {
            let x = problem.train.samples.x.slice(s![rows.clone(), ..]);
            assert_eq!(
                learner.predict(&model, &x.to_owned().into()),
                all.slice(s![rows, ..])
            );
        }
    }
    for classes in [0, 2, 5] {
        check(settings::<Boosting>("{trees: 3}"), classes);
        check(settings::<Forest>("{trees: 3}"), classes);
    }
}

#[test]
fn early_stopping_keeps_the_best_round() {
    let data = Data::classes(2);
    let problem = Problem {
        holdout: Some(data.rows(0, 600..900)),
        ..data.problem(0, 600)
    };
    let boosting: Boosting = settings("{trees: 500, learning_rate: 0.3, early_stopping: 7}");
    let mut history = Vec::new();
    let model = boosting.fit(&problem, &mut history).unwrap();
    let best = history[history.len() - 8];
    assert!(history.len() < 100 && history.iter().all(|round| round.holdout >= best.holdout));
    for (data, recorded) in [
        (&problem.train, best.train),
        (problem.holdout.as_ref().unwrap(), best.holdout.unwrap()),
    ] {
        let measured = loss(&boosting.predict(&model, &data.samples), &data.y, 0.0);
        assert!((measured - recorded).abs() < 1e-9, "{measured} {recorded}");
    }
}

#[test]
fn boosting_uses_the_seed_only_when_it_says_so() {
    let first = Data::classes(2).problem(0, 300);
    let second = Problem {
        seed: 1,
        ..Data::classes(2).problem(0, 300)
    };
    for (more, seeded) in [
        ("", false),
        ("subsample: 0.9", true),
        ("colsample: 0.5", true),
    ] {
        let boosting: Boosting = settings(&format!("{{trees: 3, {more}}}"));
        assert_eq!(boosting.needs().seeded, seeded);
        assert_eq!(
            stored(&boosting, &first) != stored(&boosting, &second),
            seeded
        );
    }
}

#[test]
fn without_a_split_the_prediction_is_the_weighted_mean() {
    let mut flat = problem(2, Array2::ones((400, 2)), [0.0, 1.0].repeat(200));
    flat.train.weights = Some([1.0, 3.0].repeat(200));
    assert!((fit_predict(&Boosting::default(), &flat, &flat.train)[[0, 1]] - 0.75).abs() < 1e-5);
    assert!((fit_predict(&Forest::default(), &flat, &flat.train)[[0, 1]] - 0.75).abs() < 0.01);
}

#[test]
fn a_regression_does_not_depend_on_the_units_of_its_target() {
    fn check(learner: impl Learner) {
        let relative_loss = |origin: f64, unit: f64| {
            let mut problem = Data::default().problem(0, 500);
            problem
                .train
                .y
                .iter_mut()
                .for_each(|y| *y = origin + unit * *y);
            let predicted = fit_predict(&learner, &problem, &problem.train);
            loss(&predicted, &problem.train.y, 0.0) / (unit * unit)
        };
        for (origin, unit) in [(0.0, 1e-12), (0.0, 1e20), (1e9, 1.0)] {
            let ratio = relative_loss(origin, unit) / relative_loss(0.0, 1.0);
            assert!((ratio - 1.0).abs() < 0.1, "{ratio} at {origin} + {unit} y");
        }
    }
    check(settings::<Boosting>("{trees: 10}"));
    check(settings::<Forest>("{trees: 10, min_leaf: 5}"));
}

#[test]
fn what_trees_cannot_take_is_refused() {
    let error = |problem| {
        Boosting::default()
            .fit(&problem, &mut Vec::new())
            .unwrap_err()
    };
    let huge = error(problem(0, Array2::ones((2, 1)), vec![0.0, 1e200]));
    assert!(huge.to_string().contains("a label of 1e200 is too large"));
    let wide = error(problem(0, Array2::ones((1, 70_000)), vec![0.0]));
    assert!(wide.to_string().contains("1 to 65535 features"));
}

/// Features, a target and a weight.
type Row = ([f64; 2], f64, f64);

fn awkward_rows() -> impl Strategy<Value = Vec<Row>> {
    let odd = vec![
        0.0,
        -0.0,
        1.0,
        1e-320,
        -1e300,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let value = prop_oneof![prop::sample::select(odd), -3.0..3.0];
    let weight = prop::sample::select(vec![1.0, 1e-6, 1e6]);
    prop::collection::vec(([value.clone(), value], -1e3..1e3_f64, weight), 1..80)
}

fn awkward_problem(rows: &[Row], classes: usize) -> Problem {
    let x = Array2::from_shape_fn((rows.len(), 2), |(row, feature)| rows[row].0[feature]);
    let target = |y: f64| {
        if classes == 0 {
            y
        } else {
            (y.abs() as usize % classes) as f64
        }
    };
    let mut problem = problem(classes, x, rows.iter().map(|row| target(row.1)).collect());
    problem.train.weights = Some(rows.iter().map(|row| row.2).collect());
    problem
}

#[test]
fn awkward_input_gives_finite_predictions() {
    let boostings = [
        "{trees: 5}",
        "{trees: 30, learning_rate: 1, lambda: 0, min_child_weight: 0, max_depth: 64}",
        "{trees: 5, subsample: 0.01, colsample: 0.01, max_bins: 3}",
        "{trees: 2, lambda: 1e12, alpha: 1e12, gamma: 1e12, min_child_weight: 1e12}",
    ];
    let forests = ["{trees: 3}", "{trees: 2, min_leaf: 50, max_features: log2}"];
    let config = ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    };
    proptest!(config, |(rows in awkward_rows(), classes in prop::sample::select(vec![0, 2, 3, 5]))| {
        let problem = awkward_problem(&rows, classes);
        let boosted = boostings.map(|yaml| fit_predict(&settings::<Boosting>(yaml), &problem, &problem.train));
        let averaged = forests.map(|yaml| fit_predict(&settings::<Forest>(yaml), &problem, &problem.train));
        for predicted in boosted.iter().chain(&averaged) {
            prop_assert!(predicted.iter().all(|value| value.is_finite()));
            let whole = predicted.outer_iter().all(|row| (row.sum() - 1.0).abs() < 1e-6);
            prop_assert!(whole || problem.task == Task::Regression);
        }
    });
}

const PIPELINE: &str = "
split: {scheme: holdout, test: 0.4}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 1, bars: 1000, signal: 0.6}
  moves:
    kind: indicators
    input: prices
    columns: {day: 'pct_change(close, 1)', week: 'pct_change(close, 5)'}
  target: {kind: label, input: prices, method: direction}
  boost: {kind: classifier, input: moves, labels: target, model: boosted_trees, max_depth: 2}
  forest: {kind: classifier, input: moves, labels: target, model: random_forest, trees: 20}
";

#[test]
fn both_models_find_planted_momentum() {
    let project = Project::new(PIPELINE);
    let run = project.run(&[
        "--set",
        "boost.early_stopping=10",
        "--set",
        "forest.min_leaf=20",
    ]);
    for node in ["boost", "forest"] {
        assert!(metric(&run, node, "accuracy") > 0.62, "{run}");
    }
}

#[test]
fn max_features_is_a_rule_a_count_or_a_share() {
    let project = Project::new(PIPELINE);
    let with = |value: &str| {
        project.show(
            "forest",
            &["--set", &format!("forest.max_features={value}")],
        )
    };
    let (one, both) = (with("1"), with("2"));
    assert_ne!(one, both);
    for (value, expected) in [
        ("sqrt", &one),
        ("log2", &one),
        ("0.5", &one),
        ("1.0", &both),
        ("all", &both),
    ] {
        assert!(with(value) == *expected, "{value}");
    }
    for wrong in ["0", "1.5", "half"] {
        let change = format!("forest.max_features={wrong}");
        let error = project.fails(2, &["check", "p.yaml", "--set", &change]);
        assert!(error.contains("max_features"), "{error}");
    }
}
