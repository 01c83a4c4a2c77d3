//! The settings that all networks share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::Needs;

/// How a network is trained: by Adam, on batches shuffled anew for each epoch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Training {
    /// The share of each hidden dense or LSTM layer's outputs that is zeroed while training.
    #[schemars(range(min = 0.0), extend("exclusiveMaximum" = 1))]
    pub dropout: f64,
    /// Passes over the training rows.
    #[schemars(range(min = 1, max = 100_000))]
    pub epochs: usize,
    /// Samples in each step. Larger batches train faster, and can use more cores.
    #[schemars(range(min = 1, max = 10_000_000))]
    pub batch: usize,
    /// Adam's step size.
    #[schemars(range(max = 100.0), extend("exclusiveMinimum" = 0))]
    pub learning_rate: f64,
    /// Holds out the last fifth of the training window, stops when the loss there has not fallen
    /// for this many epochs, and keeps the best epoch's weights.
    #[schemars(range(min = 1, max = 100_000))]
    pub early_stopping: Option<usize>,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            dropout: 0.0,
            epochs: 50,
            batch: 32,
            learning_rate: 0.001,
            early_stopping: None,
        }
    }
}

impl Training {
    pub(super) fn needs(&self, window: Option<usize>) -> Needs {
        let holdout = self.early_stopping.map(|_| 0.2);
        Needs {
            window,
            by_column: window.is_none(),
            value_bits: 32,
            holdout,
            seeded: true,
            ..Needs::default()
        }
    }
}
