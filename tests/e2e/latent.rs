//! Principal components, mixtures and autoencoders.

use quantdag::nodes::Inputs;
use quantdag::table::{Cell, Findings, Frame, Panel};
use serde_json::{Value, json};

use crate::models::reference::{REFERENCE, read, split};
use crate::models::{assert_close, features, fit_and_apply};

fn transform(
    kind: &str,
    settings: Value,
    seed: u64,
    train: &Frame,
    test: &Frame,
) -> (Frame, Findings) {
    let training = (&Inputs::new(train.clone()), seed);
    let (mut outputs, findings) =
        fit_and_apply(kind, settings, training, &[test.clone().into()]).unwrap();
    (outputs.remove(0).frames.remove(0), findings)
}

fn blobs() -> Frame {
    features("A", &read::<Vec<_>>(&REFERENCE["blobs"]))
}

fn table(findings: &Findings, name: &str) -> Vec<Vec<f64>> {
    let table = findings.details.tables.iter().find(|s| s.name == name);
    let number = |cell: &Cell| match cell {
        Cell::Number(number) => *number,
        other => panic!("{other:?} is not a number"),
    };
    let rows = table.unwrap().rows.iter();
    rows.map(|row| row.iter().map(number).collect()).collect()
}

#[test]
fn components_agree_with_scikit_learn() {
    let ((train, test), reference) = (split(), &REFERENCE["pca"]);
    let (ours, findings) = transform("pca", json!({"variance": 0.9}), 0, &train, &test);
    let expected: Vec<Vec<f64>> = read(&reference["expected"]);
    assert_eq!(ours.columns.len(), expected[0].len());
    for (row, expected) in expected.iter().enumerate() {
        for (column, &expected) in ours.columns.iter().zip(expected) {
            assert_close(column.values[row], expected, 1e-8, &column.name);
        }
    }
    let share = findings.scores.overall["explained_variance"];
    assert_close(share, read(&reference["share"]), 1e-9, "share");
}

#[test]
fn pooled_components_are_those_of_the_rows_that_are_not_hidden() {
    let (train, test) = split();
    let mut second = Frame {
        symbol: "B".into(),
        ..train.slice(300..600)
    };
    second.hide(|row| row % 7 == 0);
    let pooled = |second| {
        let both = Inputs::new(Panel::from_iter([train.slice(0..300), second]));
        let (mut all, _) =
            fit_and_apply("pca", json!({}), (&both, 0), &[test.clone().into()]).unwrap();
        all.remove(0).frames.remove(0)
    };
    let ours = pooled(second.clone());
    assert_eq!(ours, pooled(second.take(&second.trainable_rows())));
    // One symbol with the same rows sums them in another order.
    let kept: Vec<usize> = (0..600)
        .filter(|&r| r < 300 || (r - 300) % 7 != 0)
        .collect();
    let (expected, _) = transform("pca", json!({}), 0, &train.take(&kept), &test);
    assert_eq!(ours.names(), expected.names());
    for (own, expected) in ours.columns.iter().zip(&expected.columns) {
        for (&value, &expected) in own.values.iter().zip(expected.values.iter()) {
            assert_close(value, expected, 1e-10, &own.name);
        }
    }
}

#[test]
fn a_row_is_transformed_alike_in_any_company_and_a_gap_stays_a_gap() {
    let mut rows: Vec<Vec<f64>> = read(&REFERENCE["blobs"]);
    (rows[70][1], rows[71][2]) = (f64::NAN, f64::INFINITY);
    let x = features("A", &rows);
    for (kind, settings) in [
        ("pca", json!({"components": 2})),
        ("gmm", json!({"clusters": 4})),
        ("autoencoder", json!({"epochs": 1, "early_stopping": 1})),
    ] {
        let (whole, findings) = transform(kind, settings.clone(), 0, &x, &x);
        assert_eq!(findings.notes[0].count, 2, "{kind}");
        let (part, _) = transform(kind, settings, 0, &x, &x.slice(70..137));
        assert_eq!(part, whole.slice(70..137), "{kind}");
        assert_eq!(part.complete()[..3], [false, false, true], "{kind}");
    }
}

#[test]
fn mixtures_agree_with_scikit_learn() {
    for reference in REFERENCE["mixtures"].as_array().unwrap() {
        let settings = json!({"clusters": 3, "covariance": reference["covariance"]});
        let (_, findings) = transform("gmm", settings, 0, &blobs(), &blobs());
        let criteria = &table(&findings, "criteria")[0];
        for (&ours, name) in criteria[1..].iter().zip(["bic", "aic", "silhouette"]) {
            assert_close(ours, read(&reference[name]), 1e-4, name);
        }
        let means: Vec<Vec<f64>> = read(&reference["means"]);
        for (ours, expected) in table(&findings, "centroids").iter().zip(means) {
            for (&ours, expected) in ours[2..].iter().zip(expected) {
                assert_close(ours, expected, 1e-4, "mean");
            }
        }
    }
}

#[test]
fn clear_clusters_are_counted_and_numbered_alike_by_any_seed() {
    let expected = [[1.0; 90].as_slice(), &[2.0; 70], &[0.0; 40]].concat();
    for seed in 0..6 {
        let choose_by = ["bic", "silhouette"][seed as usize % 2];
        let settings = json!({"clusters": {"min": 1, "max": 5}, "choose_by": choose_by});
        let (ours, findings) = transform("gmm", settings, seed, &blobs(), &blobs());
        assert_eq!(findings.scores.overall["clusters"], 3.0, "seed {seed}");
        assert_eq!(ours.names(), ["cluster", "p_0", "p_1", "p_2"]);
        assert_eq!(ours.columns[0].values[..], expected, "seed {seed}");
    }
}

#[test]
fn singular_data_still_gives_a_usable_model() {
    let line: Vec<f64> = (0..50).map(|row| f64::from(row % 5) * 1e9).collect();
    let copies = Frame::daily("A", &[("a", &line), ("b", &line), ("c", &[3.0; 50])]);
    let constant = Frame::daily("A", &[("a", &[3.0; 50])]);
    for x in [copies, constant] {
        for (kind, settings) in [
            ("pca", json!({})),
            ("gmm", json!({"clusters": 8})),
            (
                "gmm",
                json!({"clusters": {"max": 3}, "choose_by": "silhouette"}),
            ),
        ] {
            let (ours, _) = transform(kind, settings, 0, &x, &x);
            assert!(ours.complete().iter().all(|&complete| complete), "{kind}");
        }
    }
}
