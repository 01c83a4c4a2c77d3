//! The `importance` node.

mod rises;
mod summary;

use std::sync::Arc;

use anyhow::anyhow;
use futures::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::nodes::inner::{Decision, InnerEvaluator, Job, Nested, Shuffle};
use crate::nodes::{Edge, Invalid, Node, Port, Reads, Traits, Width, Work};
use crate::tasks::{Output, Pending, all, concurrently};
use rises::{Metric, Rises, side_by_side};
use summary::Summary;

const USUAL_REPEATS: usize = 3;

/// Measures how much each feature matters to a model on its test rows. Each feature's mean is a
/// metric, and a row of the table `importance`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Importance {
    /// A model, an ensemble or a tuner.
    input: String,
    /// How importance is measured.
    #[serde(default)]
    method: Method,
    /// For `permutation`: how often each feature is shuffled; 3 unless given.
    #[schemars(range(min = 1, max = 100))]
    repeats: Option<usize>,
    /// For `permutation`: the metric that is compared before and after a shuffle; `loss` unless
    /// given.
    metric: Option<Metric>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// How much worse the predictions get when the feature is shuffled among the test rows.
    #[default]
    Permutation,
    /// The mean absolute value of its exact SHAP values, for trees. `show` prints each row's
    /// values.
    Shap,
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

    fn check(&self) -> Result<(), Invalid> {
        let given = [
            ("repeats", self.repeats.is_some()),
            ("metric", self.metric.is_some()),
        ];
        match given
            .iter()
            .find(|own| own.1 && self.method == Method::Shap)
        {
            Some((name, _)) => Err(Invalid::new(
                name,
                format!("`{name}` needs `method: permutation`"),
            )),
            None => Ok(()),
        }
    }

    fn width(&self, features: Width) -> Width {
        let each = match self.method {
            Method::Permutation => size_of::<f32>(),
            Method::Shap => size_of::<f64>(),
        };
        Width {
            bytes: each * features.columns,
            ..features
        }
    }

    fn working_bytes(&self, features: Width) -> usize {
        features.bytes
    }

    fn traits(&self) -> Traits {
        Traits {
            seeded: self.method == Method::Permutation,
            ..Traits::default()
        }
    }
}

impl Nested for Importance {
    fn decide<'a>(&'a self, inner: &'a dyn InnerEvaluator) -> Pending<'a, Decision> {
        async move {
            if self.method == Method::Shap {
                return Ok(Decision {
                    requests: Vec::new(),
                    combine: Some(inner.explanation().await?),
                    findings: Default::default(),
                });
            }
            let (features, repeats) = (
                inner.features().await?,
                self.repeats.unwrap_or(USUAL_REPEATS),
            );
            if features.is_empty() {
                return Err(inner.fail(anyhow!(
                    "`{}` has no fitted model whose features could be shuffled",
                    self.input
                )));
            }
            let labels = inner.outcomes().await?;
            let rises = |feature: &String| {
                let shuffle = |repeat| Shuffle {
                    column: feature.clone(),
                    seed: inner.seed().wrapping_add(repeat as u64),
                };
                let rises = Rises {
                    metric: self.metric.unwrap_or_default(),
                    feature: feature.clone(),
                    pooled: inner.pooled(),
                };
                let job = Job {
                    settings: json!(["rises", rises]),
                    inputs: vec![labels.clone()],
                    is_fit: false,
                    run: Arc::new(move |inputs, _| Ok(Output::Panel(rises.of(inputs)?))),
                };
                inner.after_shuffles((0..repeats).map(shuffle).collect(), job)
            };
            let combine = Job {
                settings: json!("importance"),
                inputs: all(concurrently(inner.width(), features.iter().map(rises)).await)?,
                is_fit: false,
                run: Arc::new(|rises, _| Ok(Output::Panel(side_by_side(rises)))),
            };
            Ok(Decision {
                requests: Vec::new(),
                combine: Some(combine),
                findings: Default::default(),
            })
        }
        .boxed_local()
    }

    fn summary(&self) -> Option<Arc<dyn Node>> {
        Some(Arc::new(Summary {
            method: self.method,
            metric: self.metric.unwrap_or_default(),
        }))
    }
}
