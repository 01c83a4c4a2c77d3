//! Stacking: a model on top of the members' out-of-fold predictions.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use futures::FutureExt;
use futures::future::{join, join_all};
use serde_json::{Value, json};

use super::Ensemble;
use crate::nodes::inner::{Decision, InnerEvaluator, InnerSplit, Job, Nested, Request};
use crate::nodes::models::{Classifier, Regressor};
use crate::nodes::nested::{forecasts_on, frame_of};
use crate::nodes::params::Many;
use crate::nodes::{Context, Fitted, Inputs};
use crate::numeric::stats;
use crate::table::{Column, Forecast, Frame, Index, Panel, ResultTable, Role, Target};
use crate::tasks::{Handle, Output, Pending, all};

type Stage = fn(&Ensemble, &[Arc<Output>], &mut Context) -> Result<Output>;

impl Nested for Ensemble {
    fn decide<'a>(&'a self, inner: &'a dyn InnerEvaluator) -> Pending<'a, Decision> {
        async move {
            let split = InnerSplit {
                share: self.validation.unwrap_or(InnerSplit::OUT_OF_FOLD.share),
                folds: self.inner_folds.unwrap_or(InnerSplit::OUT_OF_FOLD.folds),
            };
            let requests: Vec<_> = (0..self.input.len())
                .map(|member| Request {
                    member,
                    ..Request::default()
                })
                .collect();
            let members = join_all(
                requests
                    .iter()
                    .map(|request| inner.validate(request.clone(), split)),
            );
            let (labels, members) = join(inner.validation_labels(split), members).await;
            let state = inner
                .compute(self.job(
                    "fit stack",
                    all(std::iter::once(labels).chain(members).collect())?,
                    fit,
                ))
                .await?;
            Ok(Decision {
                requests,
                combine: self.combination(state),
                findings: Default::default(),
            })
        }
        .boxed_local()
    }

    fn combination(&self, state: Handle) -> Option<Job> {
        Some(self.job("apply stack", vec![state], apply))
    }
}

impl Ensemble {
    fn job(&self, name: &str, inputs: Vec<Handle>, run: Stage) -> Job {
        let stack = self.clone();
        Job {
            settings: json!([name, self.model]),
            inputs,
            is_fit: name == "fit stack",
            run: Arc::new(move |inputs, context| run(&stack, inputs, context)),
        }
    }
}

/// Takes the labels, then the members.
fn fit(stack: &Ensemble, inputs: &[Arc<Output>], context: &mut Context) -> Result<Output> {
    let labels = inputs[0].panel();
    let features = features(&inputs[1..], labels)?;
    let classifies = labels
        .frames
        .iter()
        .flat_map(Target::all)
        .any(|target| target.role != Role::Value);
    let top = top_model(stack, classifies)?;
    let state = top.fit_bytes(
        &Inputs::new(features.clone()).with("labels", labels.clone()),
        context,
    )?;
    context.findings.table(weights(&*top, &state, &features)?);
    Ok(Output::Bytes(state.into()))
}

/// Takes the state, then the members.
fn apply(stack: &Ensemble, inputs: &[Arc<Output>], context: &mut Context) -> Result<Output> {
    let first = inputs[1].panel();
    let classifies = first
        .frames
        .iter()
        .flat_map(Forecast::all)
        .any(|forecast| forecast.role != Role::Value);
    let features = Inputs::new(features(&inputs[1..], first)?);
    let stacked =
        top_model(stack, classifies)?.apply_bytes(inputs[0].bytes(), &features, context)?;
    // The baseline is that of the whole training window, not of the part that the stack saw.
    let with_baseline = |frame: &Frame| {
        let pairs = Forecast::all(frame)
            .into_iter()
            .zip(forecasts_on(first, frame));
        Ok(frame_of(
            pairs.map(|(own, member)| Forecast {
                baseline: member.baseline.or(own.baseline.clone()),
                ..own
            }),
            frame,
        ))
    };
    Ok(Output::Panel(stacked.map(with_baseline)?))
}

fn top_model(stack: &Ensemble, classifies: bool) -> Result<Box<dyn Fitted>> {
    if let Some(model) = stack.estimator.clone() {
        // Only the labels decide what it learns, so a regressor's node serves classes too.
        return Ok(Box::new(Regressor {
            input: Many(Vec::new()),
            labels: String::new(),
            fitting: Default::default(),
            model,
        }));
    }
    let mut parameters = match &stack.model {
        Some(map @ Value::Object(_)) => map.clone(),
        Some(name) => json!({"model": name}),
        None => json!({"model": if classifies { "logistic" } else { "linear" }}),
    };
    let unfit = format!(
        "{} cannot learn {}",
        parameters["model"],
        if classifies { "classes" } else { "returns" }
    );
    (parameters["input"], parameters["labels"]) = (json!("members"), json!("labels"));
    Ok(match classifies {
        true => Box::new(serde_json::from_value::<Classifier>(parameters).context(unfit)?),
        false => Box::new(serde_json::from_value::<Regressor>(parameters).context(unfit)?),
    })
}

/// As in scikit-learn: each member's probabilities, of two classes only the second; or its value.
/// Members are named by position, so that renaming one refits nothing.
fn features(members: &[Arc<Output>], rows: &Panel) -> Result<Panel> {
    rows.map(|frame| {
        let mut columns = Vec::new();
        for (member, position) in members.iter().zip(1..) {
            for Forecast {
                suffix,
                role,
                probabilities,
                prediction,
                ..
            } in forecasts_on(member.panel(), frame)
            {
                let Role::Class(classes) = role else {
                    columns.push(Column::new(
                        format!("member{position}.score{suffix}"),
                        prediction,
                    ));
                    continue;
                };
                let kept = classes
                    .iter()
                    .zip(probabilities)
                    .skip(usize::from(classes.len() == 2));
                columns.extend(kept.map(|(class, values)| {
                    Column::new(format!("member{position}.p_{}{suffix}", class.name), values)
                }));
            }
        }
        Ok(Frame::new(
            frame.symbol.clone(),
            frame.index.clone(),
            columns,
        ))
    })
}

/// The slope of the stack's score in each feature, one deviation either side of the means. It is
/// defined for any model on top.
fn weights(top: &dyn Fitted, state: &[u8], features: &Panel) -> Result<ResultTable> {
    let names = features.names();
    let mut deviations = Vec::new();
    let mut columns = Vec::new();
    for (position, name) in names.iter().enumerate() {
        let values = stats::present(
            features
                .frames
                .iter()
                .filter_map(|frame| frame.get(name))
                .flat_map(|column| column.values.to_vec()),
        );
        let (mean, deviation) = (stats::mean(&values), stats::deviation(&values, 0));
        let mut probe = vec![mean; 2 * names.len()];
        probe[2 * position] -= deviation;
        probe[2 * position + 1] += deviation;
        columns.push(Column::new(*name, probe));
        deviations.push(deviation);
    }
    let probes = Inputs::new(Frame::new("probe", Index::days(2 * names.len()), columns));
    let answers = top.apply_bytes(state, &probes, &mut Context::default())?;
    let mut table = ResultTable::new("weights", ["target", "feature", "weight"]);
    for Forecast { suffix, score, .. } in answers.frames.iter().flat_map(Forecast::all) {
        for ((name, deviation), pair) in names.iter().zip(&deviations).zip(score.chunks(2)) {
            let slope = (pair[1] - pair[0]) / (2.0 * deviation);
            table.rows.push(vec![
                format!("label{suffix}").into(),
                (*name).into(),
                slope.into(),
            ]);
        }
    }
    Ok(table)
}
