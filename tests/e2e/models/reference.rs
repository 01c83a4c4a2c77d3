//! Predictions against scikit-learn's, from `tests/reference/models.py`, and against linfa's.

use std::sync::LazyLock;

use linfa::DatasetBase;
use linfa::traits::{Fit, Predict};
use linfa_bayes::NaiveBayes;
use ndarray::{Array1, Array2};
use quantdag::table::Frame;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{assert_close, features, labels, predict, results};

pub static REFERENCE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../reference/models.json")).unwrap());

pub fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

/// The training and the test features.
pub fn split() -> (Frame, Frame) {
    let all = features("A", &read::<Vec<_>>(&REFERENCE["x"]));
    let train = read(&REFERENCE["train"]);
    (all.slice(0..train), all.slice(train..all.len()))
}

pub fn labels_named(name: &str, rows: &Frame) -> Frame {
    let classes = ["value", "", "two", "three"]
        .iter()
        .position(|&n| n == name);
    let values: Vec<f64> = read(&REFERENCE["labels"][name]);
    labels(rows, classes.unwrap(), &values[..rows.len()], 1)
}

#[test]
fn every_classical_model_agrees_with_scikit_learn() {
    let (train, test) = split();
    for case in REFERENCE["supervised"].as_array().unwrap() {
        let y = labels_named(case["labels"].as_str().unwrap(), &train);
        let (predictions, _) = predict(case["settings"].clone(), &train, &y, &test).unwrap();
        let expected: Vec<Vec<f64>> = read(&case["expected"]);
        let ours = results(&predictions);
        assert_eq!(ours.len(), expected[0].len());
        for (row, expected) in expected.iter().enumerate() {
            for (ours, &expected) in ours.iter().zip(expected) {
                assert_close(
                    ours[row],
                    expected,
                    read(&case["within"]),
                    &case["settings"],
                );
            }
        }
    }
}

#[test]
fn bayes_and_the_linear_models_agree_with_linfa() {
    let (train, test) = split();
    let matrix = |f: &Frame| Array2::from_shape_fn((f.len(), 4), |(i, j)| f.columns[j].values[i]);
    let (classes, values) = (labels_named("two", &train), labels_named("value", &train));
    let column = |labels: &Frame| Array1::from(labels.columns[0].values.to_vec());
    let data = DatasetBase::new(
        matrix(&train),
        column(&classes).mapv(|class| class as usize),
    );
    let agree = |settings: Value, y: &Frame, class: usize, expected: Array1<f64>, within| {
        let ours = results(&predict(settings.clone(), &train, y, &test).unwrap().0);
        for (&ours, &expected) in ours[class].iter().zip(&expected) {
            assert_close(ours, expected, within, &settings);
        }
    };

    let bayes = linfa_bayes::GaussianNb::params().fit(&data).unwrap();
    let expected = bayes
        .predict_proba(matrix(&test).view())
        .0
        .column(0)
        .to_owned();
    agree(json!({"model": "naive_bayes"}), &classes, 0, expected, 1e-9);

    let logistic = linfa_logistic::LogisticRegression::default()
        .fit(&data)
        .unwrap();
    let (class, expected) = (
        logistic.labels().pos.class,
        logistic.predict_probabilities(&matrix(&test)),
    );
    agree(
        json!({"model": "logistic"}),
        &classes,
        class,
        expected,
        2e-4,
    );

    let data = DatasetBase::new(matrix(&train), column(&values));
    let linear = linfa_linear::LinearRegression::new().fit(&data).unwrap();
    let expected = linear.predict(&matrix(&test));
    agree(
        json!({"model": "linear", "alpha": 0}),
        &values,
        0,
        expected,
        1e-9,
    );
}

#[test]
fn calibrated_probabilities_match_how_often_classes_occur() {
    let (train, _) = split();
    for name in ["two", "three"] {
        let y = labels_named(name, &train);
        let (x, unseen) = (train.slice(0..400), train.slice(400..600));
        let (predictions, _) =
            predict(json!({"model": "svm"}), &x, &y.slice(0..400), &unseen).unwrap();
        let highest = |row| {
            results(&predictions)
                .iter()
                .map(|p| p[row])
                .fold(0.0, f64::max)
        };
        let confidence = (0..200).map(highest).sum::<f64>() / 200.0;
        let metrics = quantdag::nodes::models::metrics(&predictions.into(), &y.into(), false);
        assert!(
            metrics["accuracy"] > metrics["baseline_accuracy"] + 0.2,
            "{metrics:?}"
        );
        assert_close(confidence, metrics["accuracy"], 0.08, name);
    }
}
