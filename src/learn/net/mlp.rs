//! The dense network.

use anyhow::Result;
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::network::Stack;
use super::{Predictor, Training};
use crate::learn::{Learner, Loss, Needs, Problem, Samples};

/// A dense network with ReLU units, of at most 10 million weights. It needs scaled features.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Mlp {
    /// The units in each hidden layer.
    #[schemars(length(max = 32), inner(range(min = 1, max = 8192)))]
    pub layers: Vec<usize>,
    #[serde(flatten)]
    pub training: Training,
}

impl Default for Mlp {
    fn default() -> Self {
        Self {
            layers: vec![100],
            training: Training::default(),
        }
    }
}

impl Mlp {
    fn hidden(&self, features: usize) -> Stack {
        Stack::new(1, features).hidden(self.layers.iter().copied(), self.training.dropout)
    }
}

impl Learner for Mlp {
    type Model = Predictor;

    fn check(&self) -> Result<()> {
        self.hidden(1).check()
    }

    fn needs(&self) -> Needs {
        self.training.needs(None)
    }

    fn fit(&self, problem: &Problem, history: &mut Vec<Loss>) -> Result<Predictor> {
        let hidden = self.hidden(problem.train.samples.columns().features());
        Predictor::fit(hidden, &self.training, problem, history)
    }

    fn predict(&self, model: &Predictor, samples: &Samples) -> Array2<f64> {
        model.predict(samples)
    }
}
