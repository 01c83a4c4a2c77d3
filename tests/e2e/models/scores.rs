//! The metrics of predictions, against scikit-learn and sums by hand.

use quantdag::nodes::models::{METRICS, Scoring, metrics};
use quantdag::nodes::{Context, Evaluator, Inputs};
use quantdag::table::{Cell, Column, FOLD, Forecast, Frame, Metrics, Panel, Role};

use super::reference::{REFERENCE, labels_named, read, split};
use super::{assert_close, labels};

/// Predicted values, beside a baseline of 0, and their labels.
fn regression(symbol: &str, predicted: &[f64], truth: &[f64]) -> (Frame, Frame) {
    let rows = Frame::daily(symbol, &[("x", predicted)]);
    let forecast = Forecast {
        suffix: String::new(),
        role: Role::Value,
        prediction: predicted.to_vec().into(),
        probabilities: Vec::new(),
        score: predicted.to_vec().into(),
        baseline: Some(vec![0.0; predicted.len()].into()),
    };
    (
        rows.with_columns(forecast.into_columns()),
        labels(&rows, 0, truth, 1),
    )
}

fn classification(labels: &Frame, probabilities: Vec<Vec<f64>>) -> Frame {
    let probabilities = probabilities.into_iter().map(Into::into).collect();
    let classes = labels.columns[0].classes().unwrap();
    let forecast = Forecast::from_probabilities("", classes, probabilities, None);
    labels.with_columns(forecast.into_columns())
}

#[test]
fn class_metrics_agree_with_scikit_learn() {
    for case in REFERENCE["scores"].as_array().unwrap() {
        let mut y = labels_named(case["labels"].as_str().unwrap(), &split().0);
        y.columns[2].values = labels_named("value", &split().0).columns[0].values.clone();
        let (y, votes) = (y.slice(100..200), read::<Vec<Vec<f64>>>(&case["votes"]));
        let shares = |class: usize| votes.iter().map(|row| row[class] / 7.0).collect();
        let predictions = classification(&y, (0..votes[0].len()).map(shares).collect());
        let ours = metrics(&predictions.into(), &y.into(), false);
        for (name, expected) in read::<Metrics>(&case["expected"]) {
            assert_close(ours[&name], expected, 1e-8, name);
        }
        assert!(!ours.contains_key("baseline_accuracy"));
        assert!(ours.keys().all(|name| METRICS.iter().any(|m| m.0 == name)));
    }
}

#[test]
fn errors_leave_out_rows_without_a_prediction_a_label_or_membership() {
    let predicted = [1.0, 2.0, 6.0, f64::NAN, 9.0, 9.0];
    let (mut predictions, y) = regression("A", &predicted, &[1.0, 3.0, 5.0, 7.0, f64::NAN, 0.0]);
    predictions.index.member = Some(vec![1, 1, 1, 1, 1, 0].into());
    let ours = metrics(&predictions.into(), &y.into(), false);
    assert_close(ours["rmse"], (2.0_f64 / 3.0).sqrt(), 1e-12, "rmse");
    assert_close(
        ours["baseline_rmse"],
        (35.0_f64 / 3.0).sqrt(),
        1e-12,
        "baseline",
    );
    assert_close(ours["r2"], 1.0 - 2.0 / 8.0, 1e-12, "r2");
    assert_eq!(ours["scored_rows"], 3.0);
}

#[test]
fn pooled_coefficients_are_means_over_dates() {
    // By date, the correlations are 1, 0.5 and undefined.
    let (predictions, y): (Vec<_>, Vec<_>) = [
        regression("A", &[1.0, 11.0, 5.0], &[1.0, 1.0, 1.0]),
        regression("B", &[2.0, 12.0, 5.0], &[2.0, 3.0, 2.0]),
        regression("C", &[3.0, 13.0, 5.0], &[3.0, 2.0, 3.0]),
    ]
    .into_iter()
    .unzip();
    let (predictions, y) = (Panel::from_iter(predictions), Panel::from_iter(y));
    let ours = metrics(&predictions, &y, true);
    assert_close(ours["ic"], 0.75, 1e-12, "ic");
    assert_close(ours["rank_ic"], 0.75, 1e-12, "rank_ic");
    assert_close(ours["icir"], 0.75 / 0.125_f64.sqrt(), 1e-12, "icir");
    assert!(!metrics(&predictions, &y, false).contains_key("icir"));
}

#[test]
fn a_review_scores_each_symbol_each_fold_and_the_pooled_rows() {
    let symbol = |name, up: &[f64], truth: &[f64], folds: &[f64]| {
        let y = labels(&Frame::daily(name, &[("x", up)]), 2, truth, 1);
        let down = up.iter().map(|p| 1.0 - p).collect();
        let mut predictions = classification(&y, vec![up.to_vec(), down]);
        predictions
            .columns
            .push(Column::internal(FOLD, folds.to_vec()));
        (predictions, y)
    };
    let a = symbol(
        "A",
        &[0.9, 0.8, 0.7, 0.1],
        &[0.0, 1.0, 0.0, 1.0],
        &[0.0, 0.0, 1.0, 1.0],
    );
    let b = symbol("B", &[0.2], &[0.0], &[0.0]);
    let inputs =
        Inputs::new(Panel::from_iter([a.0, b.0])).with("labels", Panel::from_iter([a.1, b.1]));
    let mut context = Context::default();
    let evaluated = Scoring.evaluate(&inputs, &mut context).unwrap();
    Scoring.conclude(&evaluated, &mut context).unwrap();

    let (scores, details) = (context.findings.scores, context.findings.details);
    assert_eq!(scores.overall["accuracy"], 0.6);
    assert_eq!(
        ["A", "B"].map(|s| scores.symbols[s]["accuracy"]),
        [0.75, 0.0]
    );
    assert_eq!(
        [0, 1].map(|f| scores.folds[&f]["accuracy"]),
        [1.0 / 3.0, 1.0]
    );
    assert!(scores.symbols["B"]["auc"].is_nan());
    let down_in_a: [Cell; 4] = ["A".into(), "down".into(), 1.0.into(), 1.0.into()];
    assert_eq!(details.tables[0].rows.len(), 4);
    assert_eq!(details.tables[0].rows[1], down_in_a);
    let titles: Vec<_> = details.figures.iter().map(|f| &f.title).collect();
    assert_eq!(titles, ["Confusion", "ROC"]);
}
