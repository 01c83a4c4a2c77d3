//! The `importance` node.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use futures::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::forecasts_on;
use crate::nodes::inner::{Decision, InnerEvaluator, Job, Nested, Request, Shuffle};
use crate::nodes::{Context, Edge, Evaluator, Inputs, Node, Port, Reads, Traits, Work};
use crate::numeric::stats;
use crate::table::{Column, Forecast, Frame, Panel, Plot, ResultTable, Role, Target};
use crate::tasks::{Output, Pending};

/// Keeps the loss finite where a model is certain and wrong.
const LEAST_PROBABILITY: f64 = 1e-6;
const MOST_BARS: usize = 40;

/// Measures how much worse a model predicts its test rows when one feature is shuffled among them.
/// Each feature's mean rise in loss is a metric, and a row of the table `importance`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Importance {
    /// A model, an ensemble or a tuner.
    input: String,
    /// How often each feature is shuffled.
    #[serde(default = "default_repeats")]
    #[schemars(range(min = 1, max = 100))]
    repeats: usize,
    #[serde(default)]
    metric: Metric,
}

fn default_repeats() -> usize {
    3
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Metric {
    /// The rise in log-loss, or for a regressor in squared error.
    #[default]
    Loss,
    /// The fall in accuracy.
    Accuracy,
}

impl Node for Importance {
    fn ports(&self) -> Vec<Port> {
        vec![
            Port::new("input", Reads::Predictions, &self.input),
            Port::own_labels(),
        ]
    }

    fn output(&self) -> Edge {
        Edge::Findings
    }

    fn work(&self) -> Work<'_> {
        Work::Nested(self)
    }

    fn traits(&self) -> Traits {
        Traits {
            seeded: true,
            ..Traits::default()
        }
    }
}

impl Nested for Importance {
    fn decide<'a>(&'a self, inner: &'a dyn InnerEvaluator) -> Pending<'a, Decision> {
        async move {
            let features = inner.features().await?;
            if features.is_empty() {
                return Err(inner.fail(anyhow!(
                    "`{}` has no fitted model whose features could be shuffled",
                    self.input
                )));
            }
            let shuffles = features.iter().flat_map(|column| {
                let seeds =
                    (0..self.repeats as u64).map(|repeat| inner.seed().wrapping_add(repeat));
                seeds.map(|seed| {
                    Some(Shuffle {
                        column: column.clone(),
                        seed,
                    })
                })
            });
            let requests = std::iter::once(None)
                .chain(shuffles)
                .map(|shuffle| Request {
                    shuffle,
                    ..Request::default()
                })
                .collect();
            let own = self.clone();
            let combine = Job {
                settings: json!(["importance", self.metric, features]),
                inputs: vec![inner.outcomes().await?],
                is_fit: false,
                run: Arc::new(move |inputs, _| Ok(Output::Panel(own.rises(&features, inputs)?))),
            };
            Ok(Decision {
                requests,
                combine: Some(combine),
                findings: Default::default(),
            })
        }
        .boxed_local()
    }

    fn summary(&self) -> Option<Arc<dyn Node>> {
        Some(Arc::new(Summary))
    }
}

impl Importance {
    /// Each test row's rise in loss, in one column for each feature. Takes the labels, the plain
    /// predictions, and then each feature's shuffled ones.
    fn rises(&self, features: &[String], inputs: &[Arc<Output>]) -> Result<Panel> {
        inputs[0].panel().map(|labels| {
            let targets = Target::all(labels);
            let losses = |predictions: &Arc<Output>| -> Result<Vec<f64>> {
                let mut sums = vec![0.0; labels.len()];
                for (target, forecast) in targets
                    .iter()
                    .zip(forecasts_on(predictions.panel(), labels))
                {
                    ensure!(
                        self.metric == Metric::Loss || forecast.role != Role::Value,
                        "a regressor has no accuracy; use `metric: loss`"
                    );
                    for (row, sum) in sums.iter_mut().enumerate() {
                        *sum += self.loss(&forecast, row, target.label[row]) / targets.len() as f64;
                    }
                }
                Ok(sums)
            };
            let plain = losses(&inputs[1])?;
            let mut columns = Vec::new();
            for (feature, repeats) in features.iter().zip(inputs[2..].chunks(self.repeats)) {
                let shuffled = repeats.iter().map(losses).collect::<Result<Vec<_>>>()?;
                let rise = |row: usize| {
                    shuffled
                        .iter()
                        .map(|loss| loss[row] - plain[row])
                        .sum::<f64>()
                        / self.repeats as f64
                };
                columns.push(Column::new(
                    feature,
                    Vec::from_iter((0..labels.len()).map(rise)),
                ));
            }
            Ok(labels.with_columns(columns))
        })
    }

    fn loss(&self, forecast: &Forecast, row: usize, label: f64) -> f64 {
        let prediction = forecast.prediction[row];
        match (self.metric, forecast.probabilities.get(label as usize)) {
            _ if prediction.is_nan() || label.is_nan() => f64::NAN,
            (Metric::Accuracy, _) => f64::from(prediction != label),
            (Metric::Loss, Some(probabilities)) => -probabilities[row].max(LEAST_PROBABILITY).ln(),
            (Metric::Loss, None) => (prediction - label).powi(2),
        }
    }
}

/// Averages the rises over folds and symbols.
struct Summary;

impl Node for Summary {
    fn ports(&self) -> Vec<Port> {
        vec![Port::new("input", Reads::Features, "rises")]
    }

    fn output(&self) -> Edge {
        Edge::Findings
    }

    fn work(&self) -> Work<'_> {
        Work::Evaluator(self)
    }
}

impl Evaluator for Summary {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        for frame in &inputs.input().frames {
            let means = ranked(std::slice::from_ref(frame))
                .into_iter()
                .map(|(name, mean, _)| (name, mean));
            context
                .findings
                .scores
                .symbols
                .insert(frame.symbol.clone(), means.collect());
        }
        Ok(inputs.input().clone())
    }

    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()> {
        let ranked = ranked(&evaluated.frames);
        let mut table = ResultTable::new("importance", ["feature", "importance", "standard_error"]);
        for (name, mean, error) in &ranked {
            context.findings.metric(name, *mean);
            table
                .rows
                .push(vec![name.clone().into(), (*mean).into(), (*error).into()]);
        }
        context.findings.table(table);
        let (categories, means) = ranked
            .into_iter()
            .take(MOST_BARS)
            .map(|(name, mean, _)| (name, mean))
            .unzip();
        let series = vec![("importance".to_owned(), means)];
        context.findings.figure(
            "Permutation importance",
            Plot::Bars {
                categories,
                y: "rise in loss".to_owned(),
                series,
            },
        );
        Ok(())
    }
}

/// Each feature's mean rise, and its standard error if rows were independent; the largest first.
fn ranked(frames: &[Frame]) -> Vec<(String, f64, f64)> {
    let names = frames.first().map(Frame::names).unwrap_or_default();
    let measure = |name: &str| {
        let columns = frames.iter().filter_map(|frame| frame.get(name));
        let rises = stats::present(columns.flat_map(|column| column.values.iter().copied()));
        (
            name.to_owned(),
            stats::mean(&rises),
            stats::deviation(&rises, 1) / (rises.len() as f64).sqrt(),
        )
    };
    let mut ranked: Vec<_> = names.into_iter().map(measure).collect();
    ranked.sort_by(|a, b| b.1.max(f64::MIN).total_cmp(&a.1.max(f64::MIN)));
    ranked
}
