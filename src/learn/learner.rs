//! What every supervised model is given, and what it gives back.

use anyhow::Result;
use ndarray::Array2;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Columns;
use crate::cancel::Cancel;

/// A model's settings.
pub trait Learner {
    /// What it learns. It is stored with postcard, so untagged and flattened fields will not do.
    type Model: Serialize + DeserializeOwned + Sync;

    /// What one step of its history of losses is called.
    const STEP: &'static str = "epoch";

    /// Refuses settings that cannot fit any input.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Refuses settings that suit only numbers as labels.
    fn check_for_classes(&self) -> Result<()> {
        Ok(())
    }

    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// A model that learns in steps records its loss in `history`.
    fn fit(&self, problem: &Problem, history: &mut Vec<Loss>) -> Result<Self::Model>;

    /// One row for each sample: a probability for each class, or the predicted value. A sample's
    /// row has the same bits whichever other samples are in the call.
    fn predict(&self, model: &Self::Model, samples: &Samples) -> Array2<f64>;

    /// One row for each sample: each feature's exact SHAP value, and last the base value. They
    /// explain the sum of the model's outputs, each times its entry in `sides`.
    fn explain(&self, _: &Self::Model, _: &Samples, _sides: &[f64]) -> Option<Array2<f64>> {
        None
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// Each sample is this many consecutive rows.
    pub window: Option<usize>,
    /// It takes NaN as a missing value. Other models get complete rows only.
    pub missing_values: bool,
    /// It takes a category as one feature; see [`Columns::is_category`]. Other models get a column
    /// of 0 and 1 for each of its values.
    pub categories: bool,
    /// It reads [`Samples::columns`] and not [`Samples::x`], which is then left without rows.
    pub by_column: bool,
    /// If it reads by column, the bits that it holds for each training value.
    pub value_bits: usize,
    /// The share of the training window to hold out, for early stopping or calibration.
    pub holdout: Option<f64>,
    /// It draws from [`Problem::seed`].
    pub seeded: bool,
}

pub struct Problem {
    pub task: Task,
    /// Not empty. Every class occurs in it.
    pub train: Dataset,
    /// The window's last rows, if asked for; `train` is purged against them. Not empty.
    pub holdout: Option<Dataset>,
    pub seed: u64,
    pub cancel: Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub enum Task {
    /// This many, at least two.
    Classes(usize),
    Regression,
}

impl Task {
    /// The columns of a prediction.
    pub fn columns(self) -> usize {
        match self {
            Self::Classes(classes) => classes,
            Self::Regression => 1,
        }
    }
}

pub struct Dataset {
    pub samples: Samples,
    /// For each sample, its class counted from 0, or its value.
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

pub struct Samples {
    /// Rows by features, in standard layout.
    pub x: Array2<f64>,
    /// For a model with a window: the last row of each sample. Otherwise each row is a sample.
    pub ends: Option<Vec<usize>>,
    /// What stands in for `x` if the model reads by column.
    pub source: Option<Box<dyn Columns>>,
}

impl Samples {
    pub fn columns(&self) -> &dyn Columns {
        self.source.as_deref().unwrap_or(&self.x)
    }

    pub fn len(&self) -> usize {
        self.ends
            .as_ref()
            .map_or_else(|| self.columns().rows(), Vec::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl From<Array2<f64>> for Samples {
    fn from(x: Array2<f64>) -> Self {
        Self {
            x,
            ends: None,
            source: None,
        }
    }
}

/// The mean loss after one epoch or round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loss {
    pub train: f64,
    pub holdout: Option<f64>,
}

/// A training window that holds too little to fit on. The engine skips the fold and says so.
#[derive(Debug, thiserror::Error)]
#[error("too few usable training rows")]
pub struct TooFewRows;
