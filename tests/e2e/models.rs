//! Classical models and their scores.

mod intervals;
mod properties;
pub mod reference;
mod runs;
mod scores;
mod tradable;
mod training;
mod weights;

use quantdag::nodes::{Context, Inputs, Work, kinds};
use quantdag::table::{Buffer, Class, Column, Findings, Frame, Index, Panel, Role, Target};
use serde_json::{Value, json};

/// Features from their rows.
pub fn features(symbol: &str, rows: &[Vec<f64>]) -> Frame {
    let column = |j: usize| {
        let values: Vec<f64> = rows.iter().map(|row| row[j]).collect();
        Column::new(format!("x{j}"), values)
    };
    let columns = (0..rows[0].len()).map(column).collect();
    Frame::new(symbol, Index::days(rows.len()), columns)
}

/// Two or three classes, of which the first is long and the last short; numbers for any other count.
fn role(classes: usize) -> Role {
    match classes {
        2 => Role::Class(Class::list(&[("up", 1), ("down", -1)])),
        3 => Role::Class(Class::list(&[("up", 1), ("flat", 0), ("down", -1)])),
        _ => Role::Value,
    }
}

/// Labels on the rows of `frame`, each settled `horizon` days on.
fn labels(frame: &Frame, classes: usize, values: &[f64], horizon: i64) -> Frame {
    let resolved = |known: &i64| (known + horizon * quantdag::table::time::DAY) as f64;
    let target = Target {
        suffix: String::new(),
        role: role(classes),
        label: values.to_vec().into(),
        resolved: frame
            .index
            .known
            .iter()
            .map(resolved)
            .collect::<Buffer<_>>(),
        forward_return: values.to_vec().into(),
        tradable: None,
    };
    frame.with_columns(target.into_columns())
}

/// Fits a node on `training`, and applies it to each of `panels`.
pub fn fit_and_apply(
    kind: &str,
    mut settings: Value,
    (training, seed): (&Inputs, u64),
    panels: &[Panel],
) -> anyhow::Result<(Vec<Panel>, Findings)> {
    (settings["input"], settings["labels"]) = (json!("features"), json!("target"));
    let kind = kinds().find(|known| known.name == kind).unwrap();
    let (node, _) = (kind.parse)(settings)?;
    let Work::Fitted(node) = node.work() else {
        panic!("{} fits nothing", kind.name);
    };
    let mut context = Context {
        seed,
        ..Context::default()
    };
    let state = node.fit_bytes(training, &mut context)?;
    let apply = |rows: &Panel| node.apply_bytes(&state, &Inputs::new(rows.clone()), &mut context);
    let outputs = panels.iter().map(apply).collect::<anyhow::Result<_>>()?;
    Ok((outputs, context.findings))
}

/// A classifier's or a regressor's predictions for `test`.
fn predict(
    settings: Value,
    x: &Frame,
    y: &Frame,
    test: &Frame,
) -> anyhow::Result<(Frame, Findings)> {
    let classes = y.columns[0].classes();
    let kind = classes.map_or("regressor", |_| "classifier");
    let training = Inputs::new(x.clone()).with("labels", y.clone());
    let (mut outputs, findings) =
        fit_and_apply(kind, settings, (&training, 0), &[test.clone().into()])?;
    Ok((outputs.remove(0).frames.remove(0), findings))
}

/// The probabilities, or else the predicted values.
fn results(predictions: &Frame) -> Vec<Buffer<f64>> {
    let forecast = quantdag::table::Forecast::all(predictions).remove(0);
    match forecast.role {
        Role::Class(_) => forecast.probabilities,
        _ => vec![forecast.prediction],
    }
}

#[track_caller]
pub fn assert_close(ours: f64, expected: f64, within: f64, what: impl std::fmt::Display) {
    let close = (ours - expected).abs() <= within;
    assert!(close, "{what}: {ours} is not within {within} of {expected}");
}
