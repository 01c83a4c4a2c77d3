//! Gradient-boosted trees, by XGBoost's histogram algorithm.

mod fit;
mod gradients;
mod histogram;
mod margins;
mod scan;
mod split;
mod sums;

use anyhow::Result;
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bins::{Edges, MAX_BINS};
use super::tree::Tree;
use crate::learn::{Learner, Loss, Needs, Problem, Samples, Task};
use margins::Margins;

/// Gradient-boosted trees, with XGBoost's algorithm. Each split learns which way missing values go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Boosting {
    /// Rounds of boosting. With more than two classes, a round adds one tree for each class.
    #[schemars(range(min = 1, max = 100_000))]
    pub trees: usize,
    /// The share of each tree's correction that is applied.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub learning_rate: f64,
    /// The most splits between a tree's root and a leaf.
    #[schemars(range(min = 1, max = 64))]
    pub max_depth: usize,
    /// The least sum of the loss's second derivative in a leaf. A row adds 1 in a regression, and
    /// at most 0.25 with two classes.
    #[schemars(range(min = 0, max = 1e12))]
    pub min_child_weight: f64,
    /// The share of the rows that each round draws.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub subsample: f64,
    /// The share of the features that each round draws.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub colsample: f64,
    /// The L2 penalty on leaf values.
    #[schemars(range(min = 0, max = 1e12))]
    pub lambda: f64,
    /// The L1 penalty on leaf values.
    #[schemars(range(min = 0, max = 1e12))]
    pub alpha: f64,
    /// The gain that a split must exceed.
    #[schemars(range(min = 0, max = 1e12))]
    pub gamma: f64,
    /// The most bins that a feature's values are sorted into, one of them for missing values.
    /// Fewer make a small fit quicker, and place a sharp threshold less exactly.
    #[schemars(range(min = 3, max = 256))]
    pub max_bins: usize,
    /// Holds out the last fifth of the training window, stops when the loss there has not fallen
    /// for this many rounds, and keeps the trees up to the best round.
    #[schemars(range(min = 1, max = 100_000))]
    pub early_stopping: Option<usize>,
}

impl Default for Boosting {
    fn default() -> Self {
        Self {
            trees: 100,
            learning_rate: 0.1,
            max_depth: 6,
            min_child_weight: 1.0,
            subsample: 1.0,
            colsample: 1.0,
            lambda: 1.0,
            alpha: 0.0,
            gamma: 0.0,
            max_bins: MAX_BINS,
            early_stopping: None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct BoostingModel {
    task: Task,
    edges: Edges,
    /// Each output's margin before the first tree.
    start: Vec<f64>,
    /// Round by round, one for each output.
    trees: Vec<Tree>,
}

impl Learner for Boosting {
    type Model = BoostingModel;

    const STEP: &str = "round";

    fn needs(&self) -> Needs {
        Needs {
            window: None,
            missing_values: true,
            by_column: true,
            holdout: self.early_stopping.map(|_| 0.2),
            seeded: self.subsample < 1.0 || self.colsample < 1.0,
        }
    }

    fn fit(&self, problem: &Problem, history: &mut Vec<Loss>) -> Result<BoostingModel> {
        super::check_size(&problem.train)?;
        Ok(fit::fit(self, problem, history)?)
    }

    fn predict(&self, model: &BoostingModel, samples: &Samples) -> Array2<f64> {
        let x = model.edges.apply(samples.columns());
        let mut margins = Margins::new(model.task, &model.start, x);
        margins.add(&model.trees);
        margins.predictions()
    }
}
