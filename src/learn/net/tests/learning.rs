//! What the fitted models can do, and what they refuse.

use ndarray::{Array2, s};
use rayon::prelude::*;
use serde_json::json;

use super::super::descent::shard_count;
use super::super::network::Stack;
use super::super::*;
use super::{noise, reference, samples};
use crate::learn::{Dataset, Learner, Problem, Samples, Task};
use crate::numeric::stats::{deviation, mean};

fn settings<T: serde::de::DeserializeOwned>(mut given: serde_json::Value) -> T {
    for (key, value) in [("epochs", json!(12)), ("learning_rate", json!(0.01))] {
        given.as_object_mut().unwrap().entry(key).or_insert(value);
    }
    serde_json::from_value(given).unwrap()
}

/// A noisy product of two features, of earlier rows if there is a window; and the test rows.
fn planted(window: usize, task: Task, count: usize) -> (Problem, Dataset) {
    let Samples { x, ends, .. } = samples(1500, window, 2, 5);
    let (ends, lags) = (ends.unwrap(), if window == 1 { [0, 0] } else { [1, 2] });
    let label = |(&end, noise): (&usize, f64)| {
        let value = x[[end - lags[0], 0]] * x[[end - lags[1], 1]] + 0.3 * noise;
        match task {
            Task::Regression => value,
            Task::Classes(2) => f64::from(value > 0.0),
            Task::Classes(_) => f64::from(value > -0.4) + f64::from(value > 0.4),
        }
    };
    let y: Vec<f64> = ends.iter().zip(noise(1500, 6)).map(label).collect();
    let [train, test] = [0..count, 1000..1500].map(|rows| Dataset {
        samples: Samples {
            source: None,
            x: x.clone(),
            ends: Some(ends[rows.clone()].to_vec()),
        },
        y: y[rows].to_vec(),
        weights: None,
    });
    (
        Problem {
            task,
            train,
            holdout: None,
            seed: 0,
            cancel: Default::default(),
        },
        test,
    )
}

fn predictions(learner: &impl Learner, problem: &Problem, test: &Dataset) -> Array2<f64> {
    let model = learner.fit(problem, &mut Vec::new()).unwrap();
    let stored = postcard::to_stdvec(&model).unwrap();
    learner.predict(&postcard::from_bytes(&stored).unwrap(), &test.samples)
}

fn loss(predicted: &Array2<f64>, y: &[f64]) -> f64 {
    let loss = |(row, &y): (usize, &f64)| match predicted.ncols() {
        1 => (predicted[[row, 0]] - y).powi(2),
        _ => -predicted[[row, y as usize]].ln(),
    };
    mean(&Vec::from_iter(y.iter().enumerate().map(loss)))
}

/// Of one fit's deviation, 0.82 is three of the gap between means of twenty and of forty.
#[track_caller]
fn is_within_noise_of_pytorch(case: &str, learner: &impl Learner, window: usize, task: Task) {
    let found = mean(&Vec::from_iter((0..20).map(|seed| {
        let (problem, test) = planted(window, task, 1000);
        loss(
            &predictions(learner, &Problem { seed, ..problem }, &test),
            &test.y,
        )
    })));
    let [mean, deviation] = reference("held_out", case)[..] else {
        panic!("two numbers")
    };
    assert!(
        (found - mean).abs() < 0.82 * deviation,
        "{found} against {mean} ± {deviation}"
    );
}

#[test]
fn the_dense_network_scores_as_pytorch_does() {
    let mlp: Mlp = settings(json!({"layers": [16, 16]}));
    is_within_noise_of_pytorch("mlp_classes", &mlp, 1, Task::Classes(3));
    is_within_noise_of_pytorch("mlp_values", &mlp, 1, Task::Regression);
}

#[test]
fn the_convolutional_network_scores_as_pytorch_does() {
    let cnn: Cnn = settings(json!({"window": 5, "filters": 16, "kernel": 2, "layers": [16]}));
    is_within_noise_of_pytorch("cnn", &cnn, 5, Task::Classes(2));
}

#[test]
fn the_recurrent_network_scores_as_pytorch_does() {
    let lstm: Lstm = settings(json!({"window": 4, "units": [8]}));
    is_within_noise_of_pytorch("lstm", &lstm, 4, Task::Classes(2));
}

#[test]
fn the_dense_network_cannot_see_earlier_rows() {
    let (problem, test) = planted(4, Task::Classes(2), 1000);
    let mlp: Mlp = settings(json!({"layers": [16]}));
    assert!(loss(&predictions(&mlp, &problem, &test), &test.y) > 0.68);
}

#[test]
fn tiny_targets_are_learnt_as_well_as_large_ones() {
    let mlp: Mlp = settings(json!({"layers": [8], "epochs": 2}));
    let (mut problem, test) = planted(1, Task::Regression, 200);
    let large = predictions(&mlp, &problem, &test);
    problem.train.y.iter_mut().for_each(|y| *y /= 4096.0);
    assert_eq!(predictions(&mlp, &problem, &test) * 4096.0, large);
    problem.train.y.fill(0.25);
    assert!(
        predictions(&mlp, &problem, &test)
            .iter()
            .all(|&value| value == 0.25)
    );
}

#[test]
fn weights_shift_the_odds() {
    let (mut problem, test) = planted(4, Task::Classes(2), 600);
    problem.train.weights = Some(problem.train.y.iter().map(|y| 100.0 + 300.0 * y).collect());
    let mlp: Mlp = settings(json!({"layers": [], "learning_rate": 0.03}));
    let share = mean(&predictions(&mlp, &problem, &test).column(1).to_vec());
    assert!((share - 0.8).abs() < 0.04, "{share}");
}

#[test]
fn early_stopping_keeps_the_best_epoch() {
    let (mut problem, holdout) = planted(4, Task::Regression, 60);
    problem.holdout = Some(holdout);
    let mlp: Mlp = settings(json!({"layers": [16], "epochs": 500, "early_stopping": 3}));
    let (mut history, holdout) = (Vec::new(), problem.holdout.as_ref().unwrap());
    let model = mlp.fit(&problem, &mut history).unwrap();
    let best = history[history.len() - 4].holdout.unwrap();
    assert!(history.len() < 500 && history.iter().all(|loss| loss.holdout.unwrap() >= best));
    assert!((loss(&mlp.predict(&model, &holdout.samples), &holdout.y) - best).abs() < 1e-6);
}

#[test]
fn bits_depend_on_the_seed_but_not_on_threads_or_neighbours() {
    let lstm: Lstm = settings(json!({"window": 9, "units": [16, 16], "epochs": 1, "dropout": 0.1}));
    let stack = Stack::new(9, 2)
        .recurrent(16, 2, true)
        .recurrent(16, 2, false);
    assert_eq!(shard_count(&stack, 32), 2);
    let fit = |seed| {
        let (problem, _) = planted(9, Task::Classes(2), 49);
        lstm.fit(&Problem { seed, ..problem }, &mut Vec::new())
            .unwrap()
    };
    let bytes = |seed| postcard::to_stdvec(&fit(seed)).unwrap();
    let pool = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
    };
    let alone = pool(1).install(|| bytes(1));
    assert!(alone == pool(2).install(|| bytes(1)));
    let beside: Vec<_> = pool(3).install(|| [2, 1].into_par_iter().map(bytes).collect());
    assert!(alone == beside[1] && alone != beside[0]);
}

#[test]
fn a_prediction_does_not_depend_on_the_other_samples() {
    fn check(learner: &impl Learner) {
        let (problem, Dataset { mut samples, .. }) = planted(5, Task::Classes(3), 20);
        let model = learner.fit(&problem, &mut Vec::new()).unwrap();
        let ends = samples.ends.take().unwrap();
        let mut predict = |rows: std::ops::Range<usize>| {
            samples.ends = Some(ends[rows].to_vec());
            learner.predict(&model, &samples)
        };
        let all = predict(0..270);
        for rows in [0..0, 0..1, 3..8, 250..263] {
            assert_eq!(predict(rows.clone()), all.slice(s![rows, ..]));
        }
    }
    check(&settings::<Mlp>(
        json!({"layers": [20, 70], "epochs": 1, "dropout": 0.5}),
    ));
    check(&settings::<Cnn>(
        json!({"window": 5, "filters": [3, 9], "kernel": 2, "epochs": 1}),
    ));
    check(&settings::<Lstm>(
        json!({"window": 5, "units": [11], "bidirectional": false, "epochs": 1}),
    ));
}

#[test]
fn divergence_and_absurd_sizes_are_clear_errors() {
    for (scale, epochs) in [(1e3, 1), (1e9, 100_000), (1e300, 100_000)] {
        let (mut problem, _) = planted(1, Task::Regression, 100);
        problem.train.samples.x *= scale;
        let mlp: Mlp = settings(json!({"layers": [8], "epochs": epochs}));
        let error = mlp.fit(&problem, &mut Vec::new()).unwrap_err().to_string();
        assert!(
            error.contains("in epoch 1,") && error.contains("`scale`"),
            "{error}"
        );
    }
    let refusals = [
        (
            settings::<Mlp>(json!({"layers": [8192, 8192]})).check(),
            "weights",
        ),
        (settings::<Cnn>(json!({"window": 7})).check(), "at least 8"),
        (
            settings::<Lstm>(json!({"window": 4096, "units": [512]})).check(),
            "shorter `window`",
        ),
    ];
    for (result, hint) in refusals {
        assert!(result.unwrap_err().to_string().contains(hint));
    }
}

#[test]
fn the_autoencoder_finds_a_curve_that_no_line_fits() {
    let along = noise(400, 7);
    let x = Array2::from_shape_fn((400, 4), |(row, column)| {
        [
            1e6 + 1e4 * along[row],
            (2.0 * along[row]).exp(),
            1e-3 * (-2.0 * along[row]).exp(),
            5.0,
        ][column]
    });
    let autoencoder: Autoencoder = settings(json!({"latent": 1, "layers": [16], "epochs": 25}));
    let (train, holdout, mut history) =
        (x.slice(s![..300, ..]), x.slice(s![300.., ..]), Vec::new());
    let encoder = autoencoder
        .fit(train, Some(holdout), 0, &Default::default(), &mut history)
        .unwrap();
    // The first principal component would leave about 0.15.
    assert!(history[24].holdout.unwrap() < 0.02, "{:?}", history[24]);
    let codes = encoder.encode(x.view());
    assert!(codes.dim() == (400, 1) && deviation(codes.as_slice().unwrap(), 0) > 0.1);
    assert_eq!(encoder.encode(holdout), codes.slice(s![300.., ..]));
}
