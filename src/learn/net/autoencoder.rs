//! The autoencoder: a network that learns to pass its input through a few numbers.

use anyhow::Result;
use ndarray::{Array2, ArrayView2};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Training;
use super::descent::Descent;
use super::examples::{Examples, Inputs};
use super::loss::Criterion;
use super::network::{Network, Stack};
use super::predictor::Standard;
use crate::cancel::Cancel;
use crate::learn::{Loss, Needs, TooFewRows};

/// A dense network that squeezes the features into a few and learns to restore them. Each feature
/// is standardised first, so all count alike. It has at most 10 million weights.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Autoencoder {
    /// How many features come out. This layer is linear.
    #[schemars(range(min = 1, max = 1024))]
    pub latent: usize,
    /// The ReLU units in each hidden layer of the encoder. The decoder mirrors them.
    #[schemars(length(max = 16), inner(range(min = 1, max = 8192)))]
    pub layers: Vec<usize>,
    #[serde(flatten)]
    pub training: Training,
}

/// The first half of a fitted [`Autoencoder`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoder {
    columns: Vec<Standard>,
    network: Network,
}

impl Default for Autoencoder {
    fn default() -> Self {
        Self {
            latent: 3,
            layers: vec![32],
            training: Training::default(),
        }
    }
}

impl Autoencoder {
    pub fn needs(&self) -> Needs {
        self.training.needs(None)
    }

    /// Refuses settings that cannot fit any input.
    pub fn check(&self) -> Result<()> {
        self.stack(1).0.check()
    }

    /// `x` and `holdout` are rows by features, with none missing.
    pub fn fit(
        &self,
        x: ArrayView2<f64>,
        holdout: Option<ArrayView2<f64>>,
        seed: u64,
        cancel: &Cancel,
        history: &mut Vec<Loss>,
    ) -> Result<Encoder> {
        if x.nrows() == 0 || holdout.is_some_and(|rows| rows.nrows() == 0) {
            return Err(TooFewRows.into());
        }
        let columns: Vec<_> = x
            .columns()
            .into_iter()
            .map(|column| Standard::of(&column.to_vec()))
            .collect();
        let examples = |inputs| Examples {
            inputs,
            targets: None,
            weights: None,
        };
        let descent = Descent {
            settings: &self.training,
            criterion: Criterion::Squared,
            train: examples(standardised(&columns, x)),
            holdout: holdout.map(|rows| examples(standardised(&columns, rows))),
            seed,
            cancel: cancel.clone(),
        };
        let (stack, encoder_depth) = self.stack(x.ncols());
        let mut network = descent.fit(stack, history)?;
        network.truncate(encoder_depth);
        Ok(Encoder { columns, network })
    }

    /// With the number of layers that encode.
    fn stack(&self, features: usize) -> (Stack, usize) {
        let (widths, dropout) = (self.layers.iter().copied(), self.training.dropout);
        let encoder = Stack::new(1, features)
            .hidden(widths.clone(), dropout)
            .linear(self.latent);
        let depth = encoder.depth();
        (
            encoder.hidden(widths.rev(), dropout).linear(features),
            depth,
        )
    }
}

impl Encoder {
    /// Rows by `latent`. A row has the same bits whichever other rows are in the call.
    pub fn encode(&self, x: ArrayView2<f64>) -> Array2<f64> {
        let codes = self.network.infer(&standardised(&self.columns, x));
        let shape = (x.nrows(), self.network.stack.output().width);
        Array2::from_shape_vec(shape, codes.into_iter().map(f64::from).collect())
            .expect("whole rows")
    }
}

fn standardised(columns: &[Standard], x: ArrayView2<f64>) -> Inputs<'static> {
    assert_eq!(x.ncols(), columns.len());
    let values = x
        .iter()
        .zip(columns.iter().cycle())
        .map(|(&value, column)| column.score(value));
    Inputs {
        values: values.collect(),
        features: columns.len(),
        ends: None,
    }
}
