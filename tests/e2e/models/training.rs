//! Which rows a model learns from, and what it makes of too little.

use quantdag::learn::{Needs, TooFewRows};
use quantdag::nodes::models::{Sampling, TrainingSet};
use quantdag::table::{Findings, Frame, Length, Panel};
use serde_json::json;

use super::{labels, predict, results};

/// One feature that counts the rows from `first`.
fn counting(symbol: &str, first: usize, rows: usize) -> Frame {
    let values: Vec<f64> = (first..first + rows).map(|row| row as f64).collect();
    Frame::daily(symbol, &[("x", &values)])
}

fn training_set(frames: &[Frame], horizon: i64, sampling: Sampling) -> TrainingSet {
    let alternate = |frame: &Frame| {
        let classes: Vec<f64> = (0..frame.len()).map(|row| (row % 2) as f64).collect();
        labels(frame, 2, &classes, horizon)
    };
    let (x, y): (Panel, Panel) = (
        frames.iter().cloned().collect(),
        frames.iter().map(alternate).collect(),
    );
    TrainingSet::new(&x, &y, 0, sampling, &mut Findings::default()).unwrap()
}

fn needing(window: Option<usize>, holdout: Option<f64>) -> Sampling {
    let needs = Needs {
        window,
        holdout,
        ..Needs::default()
    };
    Sampling {
        needs,
        ..Sampling::default()
    }
}

#[test]
fn a_holdout_is_last_in_time_and_training_is_purged_against_it() {
    let frames = [counting("A", 0, 12), counting("B", 0, 12)];
    let training_set = training_set(&frames, 2, needing(None, Some(0.34)));
    assert_eq!(training_set.train.0, [[0, 1, 2, 3, 4, 5]; 2]);
    assert_eq!(training_set.holdout.0, [[8, 9, 10, 11]; 2]);
}

#[test]
fn a_window_crosses_neither_symbols_nor_gaps() {
    let gappy = Frame::daily(
        "A",
        &[("x", &[0.0, 1.0, 2.0, 3.0, f64::NAN, 5.0, 6.0, 7.0])],
    );
    let training_set = training_set(&[gappy, counting("B", 100, 4)], 1, needing(Some(3), None));
    let samples = &training_set.problem.train.samples;
    let window = |&end: &usize| [2, 1, 0].map(|back| samples.x[(end - back, 0)] as usize);
    let windows: Vec<_> = samples.ends.as_ref().unwrap().iter().map(window).collect();
    assert_eq!(
        windows,
        [
            [0, 1, 2],
            [1, 2, 3],
            [5, 6, 7],
            [100, 101, 102],
            [101, 102, 103]
        ]
    );
}

#[test]
fn sample_takes_the_first_usable_row_of_each_span() {
    let mut days = counting("A", 0, 70);
    days.hide(|row| row == 31);
    let rows = |every| {
        let sampling = Sampling {
            every: Some(every),
            ..Sampling::default()
        };
        training_set(&[days.clone()], 1, sampling).train.0.remove(0)
    };
    assert_eq!(rows(Length::Span("1mo".parse().unwrap())), [0, 32, 59]);
    assert_eq!(rows(Length::Bars(25)), [0, 25, 51]);
}

#[test]
fn gaps_are_counted_but_warm_up_is_not() {
    let (gap, far) = (f64::NAN, f64::INFINITY);
    let x = Frame::daily("A", &[("x", &[gap, gap, 1.0, 2.0, gap, 3.0, far, 4.0])]);
    let y = labels(&x, 0, &[1.0; 8], 1);
    let run = |model| {
        let (predictions, findings) = predict(json!({"model": model}), &x, &y, &x).unwrap();
        let predicted = results(&predictions)[0]
            .iter()
            .filter(|v| !v.is_nan())
            .count();
        let notes: Vec<_> = findings.notes.iter().map(|note| note.count).collect();
        (
            findings.diagnostics.training_rows.unwrap() as f64,
            predicted,
            notes,
        )
    };
    assert_eq!(run("linear"), (4.0, 4, vec![2, 2]));
    assert_eq!(run("boosted_trees"), (6.0, 6, vec![]));
}

#[test]
fn a_fold_with_one_of_three_classes_gives_three_probabilities_and_a_warning() {
    let x = counting("A", 0, 20);
    for model in [
        "naive_bayes",
        "logistic",
        "svm",
        "knn",
        "boosted_trees",
        "mlp",
    ] {
        let y = labels(&x, 3, &[2.0; 20], 1);
        let (predictions, findings) = predict(json!({"model": model}), &x, &y, &x).unwrap();
        assert_eq!(
            predictions.names(),
            ["prediction", "p_up", "p_flat", "p_down", "score"]
        );
        let first: Vec<f64> = predictions.shown().map(|c| c.values[0]).collect();
        assert_eq!(first, [2.0, 0.0, 0.0, 1.0, -1.0]);
        assert!(findings.notes[0].text.contains("was `down`"));
    }
}

#[test]
fn an_absent_class_keeps_its_place() {
    let x = counting("A", 0, 20);
    let y = labels(&x, 3, &[[0.0; 8].as_slice(), &[2.0; 12]].concat(), 1);
    let (predictions, findings) = predict(json!({"model": "knn"}), &x, &y, &x).unwrap();
    let ends: Vec<_> = results(&predictions)
        .iter()
        .map(|p| [p[0], p[19]])
        .collect();
    assert_eq!(ends, [[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]]);
    assert_eq!(predictions.internal("baseline").unwrap().values[0], 2.0);
    assert!(findings.notes[0].text.contains("was `flat`"));
}

#[test]
fn too_few_rows_skip_the_fold() {
    for (model, rows) in [("linear", 1), ("knn", 4), ("cnn", 20)] {
        let x = counting("A", 0, rows);
        let y = labels(&x, 0, &x.columns[0].values, 1);
        let error = predict(json!({"model": model}), &x, &y, &x).unwrap_err();
        assert!(error.is::<TooFewRows>(), "{model}: {error}");
    }
}

#[test]
fn a_gaussian_svm_refuses_too_many_rows_and_the_linear_one_takes_them() {
    let x = counting("A", 0, 200_001);
    let (y, test) = (labels(&x, 0, &x.columns[0].values, 1), x.slice(500..501));
    let error = predict(json!({"model": "svm"}), &x, &y, &test).unwrap_err();
    assert!(error.to_string().contains("kernel: linear"), "{error}");
    let linear = json!({"model": "svm", "kernel": "linear", "epsilon": 0});
    let predicted = results(&predict(linear, &x, &y, &test).unwrap().0)[0][0];
    super::assert_close(predicted, 500.0, 1e-3, "a straight line");
}
