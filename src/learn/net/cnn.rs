//! The convolutional network.

use anyhow::{Result, ensure};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::network::Stack;
use super::{Predictor, Training};
use crate::learn::{Learner, Loss, Needs, Problem, Samples};

/// A network over the latest bars: convolution, max pooling by 2, convolution, then dense layers,
/// all with ReLU units and no padding. It has at most 10 million weights, and needs scaled features.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cnn {
    /// The bars in each sample: at least three times `kernel`, less one.
    #[schemars(range(min = 2, max = 4096))]
    pub window: usize,
    /// The filters in both convolutions, or a list of two counts.
    pub filters: Filters,
    /// The steps that each filter spans.
    #[schemars(range(min = 1, max = 256))]
    pub kernel: usize,
    /// The units in each hidden dense layer.
    #[schemars(length(max = 32), inner(range(min = 1, max = 8192)))]
    pub layers: Vec<usize>,
    #[serde(flatten)]
    pub training: Training,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Filters {
    Both(#[schemars(range(min = 1, max = 1024))] usize),
    Each(#[schemars(inner(range(min = 1, max = 1024)))] [usize; 2]),
}

impl Default for Cnn {
    fn default() -> Self {
        Self {
            window: 20,
            filters: Filters::Both(32),
            kernel: 3,
            layers: vec![32, 16],
            training: Training::default(),
        }
    }
}

impl Cnn {
    fn hidden(&self, features: usize) -> Result<Stack> {
        let Self { window, kernel, .. } = *self;
        ensure!(kernel > 0, "`kernel` must be at least 1");
        ensure!(
            window + 1 >= 3 * kernel,
            "a `kernel` of {kernel} needs a `window` of at least {}, not {window}",
            3 * kernel - 1
        );
        let [first, second] = match self.filters {
            Filters::Both(count) => [count; 2],
            Filters::Each(counts) => counts,
        };
        let stack = Stack::new(window, features)
            .convolution(first, kernel)
            .pool();
        Ok(stack
            .convolution(second, kernel)
            .hidden(self.layers.iter().copied(), self.training.dropout))
    }
}

impl Learner for Cnn {
    type Model = Predictor;

    fn check(&self) -> Result<()> {
        self.hidden(1)?.check()
    }

    fn needs(&self) -> Needs {
        self.training.needs(Some(self.window))
    }

    fn fit(&self, problem: &Problem, history: &mut Vec<Loss>) -> Result<Predictor> {
        let hidden = self.hidden(problem.train.samples.x.ncols())?;
        Predictor::fit(hidden, &self.training, problem, history)
    }

    fn predict(&self, model: &Predictor, samples: &Samples) -> Array2<f64> {
        model.predict(samples)
    }
}
