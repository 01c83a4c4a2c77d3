//! What holds for every classical model on any input.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use quantdag::learn::TooFewRows;
use quantdag::numeric::rng;
use quantdag::table::Frame;
use rand::RngExt;
use serde_json::{Value, json};

use super::{assert_close, features, labels, predict, results};

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn models(classes: usize) -> Vec<Value> {
    let mut models = vec![
        json!({"model": "knn", "neighbors": 2, "weights": "distance"}),
        json!({"model": "svm"}),
        json!({"model": "svm", "kernel": "linear"}),
    ];
    match classes {
        0 => models.push(json!({"model": "linear", "alpha": 0})),
        _ => models.extend(["naive_bayes", "logistic"].map(|model| json!({"model": model}))),
    }
    models
}

/// Whole numbers below `levels`, so with ties and copies, in units of `unit`; and random labels.
fn data(
    seed: u64,
    (rows, width): (usize, usize),
    levels: u32,
    unit: f64,
    classes: usize,
) -> (Frame, Frame) {
    let mut rng = rng(seed, 0);
    let mut draw = |below: u32| f64::from(rng.random_range(0..below));
    let row = |_| (0..width).map(|_| unit * draw(levels)).collect();
    let x = features("A", &(0..rows).map(row).collect::<Vec<_>>());
    let y: Vec<f64> = (0..rows).map(|_| draw(classes.max(2) as u32)).collect();
    let y = labels(&x, classes, &y, 1);
    (x, y)
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn predictions_are_sound_and_a_row_does_not_depend_on_the_others(
        seed: u64,
        shape in (2..80_usize, 1..6_usize),
        levels in prop::sample::select(vec![1, 2, 1000]),
        unit in prop::sample::select(vec![1e-30, 1.0, 1e30]),
        classes in prop::sample::select(vec![0, 2, 3]),
    ) {
        let (x, y) = data(seed, shape, levels, unit, classes);
        for model in models(classes) {
            let whole = match predict(model.clone(), &x, &y, &x) {
                Err(error) if error.is::<TooFewRows>() && x.len() < 10 => continue,
                whole => results(&whole.unwrap().0),
            };
            let part = x.len() / 3..x.len() / 3 + 1;
            let alone = results(&predict(model.clone(), &x, &y, &x.slice(part.clone())).unwrap().0);
            for (whole, alone) in whole.iter().zip(alone) {
                prop_assert!(whole.iter().all(|value| value.is_finite()), "{model}");
                prop_assert_eq!(whole.slice(part.clone()), alone, "{}", model);
            }
            for row in (0..x.len()).filter(|_| classes > 0) {
                assert_close(whole.iter().map(|p| p[row]).sum(), 1.0, 1e-12, &model);
            }
        }
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn neighbours_are_those_of_a_plain_search_with_ties_to_the_earlier_row(
        seed: u64,
        shape in (100..700_usize, 1..12_usize),
        neighbors in 1..100_usize,
    ) {
        let (x, _) = data(seed, shape, 6, 1.0, 0);
        let (test, _) = data(!seed, (20, shape.1), 8, 1.0, 0);
        let y: Vec<f64> = (0..x.len()).map(|row| row as f64).collect();
        let settings = json!({"model": "knn", "neighbors": neighbors});
        let ours = results(&predict(settings, &x, &labels(&x, 0, &y, 1), &test).unwrap().0);
        for (query, &ours) in ours[0].iter().enumerate() {
            let mut rows: Vec<usize> = (0..x.len()).collect();
            rows.sort_by_cached_key(|&row| {
                let columns = x.columns.iter().zip(&test.columns);
                columns.map(|(a, b)| (a.values[row] - b.values[query]).powi(2) as u32).sum::<u32>()
            });
            let expected = rows[..neighbors].iter().sum::<usize>() as f64 / neighbors as f64;
            prop_assert_eq!(ours, expected);
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    for classes in [0, 3] {
        for model in models(classes) {
            // Each is enough for several chunks of its kind of work.
            let rows = if model == json!({"model": "svm"}) {
                2100
            } else {
                17_000
            };
            let (x, y) = data(7, (rows, 2), 1000, 0.001, classes);
            let with = |threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
                pool.unwrap()
                    .install(|| predict(model.clone(), &x, &y, &x.slice(0..600)).unwrap().0)
            };
            assert_eq!(with(1), with(3), "{model}");
        }
    }
}
