//! The recurrent network.

use anyhow::{Result, ensure};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::network::Stack;
use super::{Predictor, Training};
use crate::learn::{Learner, Loss, Needs, Problem, Samples};

/// LSTM layers over the latest bars, then dense layers with ReLU units. It has at most 10 million
/// weights, and needs scaled features.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Lstm {
    /// The bars in each sample.
    #[schemars(range(min = 1, max = 4096))]
    pub window: usize,
    /// The units in each LSTM layer, for each direction.
    #[schemars(length(min = 1, max = 16), inner(range(min = 1, max = 1024)))]
    pub units: Vec<usize>,
    /// Whether each layer also reads the window from its newest bar to its oldest. Neither direction
    /// sees past the window's end.
    pub bidirectional: bool,
    /// The units in each hidden dense layer.
    #[schemars(length(max = 32), inner(range(min = 1, max = 8192)))]
    pub layers: Vec<usize>,
    #[serde(flatten)]
    pub training: Training,
}

impl Default for Lstm {
    fn default() -> Self {
        Self {
            window: 28,
            units: vec![32, 32],
            bidirectional: true,
            layers: vec![16],
            training: Training::default(),
        }
    }
}

impl Lstm {
    fn hidden(&self, features: usize) -> Result<Stack> {
        ensure!(
            !self.units.is_empty(),
            "`units` must list at least one layer"
        );
        let (directions, dropout) = (1 + usize::from(self.bidirectional), self.training.dropout);
        let mut stack = Stack::new(self.window, features);
        for (index, &units) in self.units.iter().enumerate() {
            stack = stack
                .recurrent(units, directions, index + 1 < self.units.len())
                .dropout(dropout);
        }
        Ok(stack.hidden(self.layers.iter().copied(), dropout))
    }
}

impl Learner for Lstm {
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
