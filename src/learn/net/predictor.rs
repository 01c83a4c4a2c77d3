//! Turns a stack of hidden layers into a classifier or a regressor.

use anyhow::Result;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::descent::Descent;
use super::examples::{Examples, Inputs, single};
use super::loss::{Criterion, probabilities};
use super::network::{Network, Stack};
use super::training::Training;
use crate::learn::{Dataset, Loss, Problem, Samples, Task};
use crate::numeric::stats::{deviation, mean};

/// A fitted [`Mlp`](super::Mlp), [`Cnn`](super::Cnn) or [`Lstm`](super::Lstm).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Predictor {
    network: Network,
    task: Task,
    target: Standard,
}

/// A mean and a deviation. Returns are tiny beside Adam's steps, so networks learn standard scores.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Standard {
    mean: f64,
    deviation: f64,
}

impl Standard {
    pub fn of(values: &[f64]) -> Self {
        Self {
            mean: mean(values),
            deviation: deviation(values, 0),
        }
    }

    pub fn score(self, value: f64) -> f32 {
        if self.deviation > 0.0 {
            single((value - self.mean) / self.deviation)
        } else {
            0.0
        }
    }
}

impl Predictor {
    pub(super) fn fit(
        hidden: Stack,
        settings: &Training,
        problem: &Problem,
        history: &mut Vec<Loss>,
    ) -> Result<Self> {
        let (criterion, outputs) = Criterion::of(problem.task);
        let target = match problem.task {
            Task::Regression => Standard::of(&problem.train.y),
            Task::Classes(_) => Standard {
                mean: 0.0,
                deviation: 1.0,
            },
        };
        let train = examples(&problem.train, target);
        let holdout = problem
            .holdout
            .as_ref()
            .map(|holdout| examples(holdout, target));
        let descent = Descent {
            settings,
            criterion,
            train,
            holdout,
            seed: problem.seed,
            cancel: problem.cancel.clone(),
        };
        let mut losses = Vec::new();
        let network = descent.fit(hidden.linear(outputs), &mut losses)?;
        let unit = target.deviation * target.deviation;
        history.extend(losses.into_iter().map(|loss| Loss {
            train: loss.train * unit,
            holdout: loss.holdout.map(|loss| loss * unit),
        }));
        Ok(Self {
            network,
            task: problem.task,
            target,
        })
    }

    pub(super) fn predict(&self, samples: &Samples) -> Array2<f64> {
        let outputs = self.network.infer(&Inputs::of(samples));
        match self.task {
            Task::Regression => Array2::from_shape_fn((samples.len(), 1), |(sample, _)| {
                self.target.mean + self.target.deviation * f64::from(outputs[sample])
            }),
            Task::Classes(count) => {
                let mut rows = vec![0.0; samples.len() * count];
                let outputs = outputs.chunks_exact(self.network.stack.output().size());
                for (output, row) in outputs.zip(rows.chunks_exact_mut(count)) {
                    probabilities(output, row);
                }
                Array2::from_shape_vec((samples.len(), count), rows).expect("a row for each sample")
            }
        }
    }
}

fn examples(data: &Dataset, target: Standard) -> Examples<'_> {
    Examples {
        inputs: Inputs::of(&data.samples),
        targets: Some(data.y.iter().map(|&value| target.score(value)).collect()),
        weights: data.weights.as_ref().map(|weights| {
            let mean = mean(weights).max(f64::MIN_POSITIVE);
            weights
                .iter()
                .map(|weight| (weight / mean) as f32)
                .collect()
        }),
    }
}
