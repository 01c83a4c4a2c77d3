//! Gradient-boosted trees, by XGBoost's histogram algorithm.
//!
//! `fit` runs the rounds. `sums` adds the rows' `gradients` by their `cells` into a `histogram`, in
//! which `search` finds the best rule, and `split` decides on it for `depth_first` or `best_first`.
//! Those additions are most of a large fit's time, so `bundles` and `residuals` each save some.

mod best_first;
mod bundles;
mod cells;
mod coarse;
mod criterion;
mod depth_first;
mod fit;
mod gradients;
mod histogram;
mod layout;
mod leaves;
mod margins;
mod masks;
mod ranking;
mod residuals;
mod scan;
mod search;
mod split;
mod sums;

use anyhow::{Result, ensure};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bins::{Binned, Edges, MAX_BINS};
use super::shap;
use super::tree::Tree;
use crate::learn::{Learner, Loss, Needs, Problem, Samples, Task};
use margins::Margins;

const USUAL_DEPTH: usize = 6;
const DEEPEST: usize = 64;

/// Gradient-boosted trees, with XGBoost's algorithm. Each split learns which way missing values go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Boosting {
    /// Rounds of boosting. With more than two classes, a round adds one tree for each class.
    #[schemars(range(min = 1, max = 100_000))]
    pub trees: usize,
    /// The shrinkage: the fraction of each tree's correction that is applied.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub learning_rate: f64,
    /// The most splits between a tree's root and a leaf: 6 unless this or `max_leaves` is given.
    #[schemars(range(min = 1, max = 64))]
    pub max_depth: Option<usize>,
    /// The most leaves in a tree. It then grows by splitting the leaf that gains the most.
    #[schemars(range(min = 2, max = 4096))]
    pub max_leaves: Option<usize>,
    /// The loss that a regressor minimises; `squared` unless given.
    pub objective: Option<Objective>,
    /// For `huber`: the error, in the labels' units, beyond which the loss grows linearly. The
    /// default is 1.345 standard deviations of the labels, estimated from their median absolute
    /// deviation.
    #[schemars(range(max = 1e12), extend("exclusiveMinimum" = 0))]
    pub delta: Option<f64>,
    /// The smallest sum of hessians in a leaf, as in XGBoost. A row adds 1 in a regression, and at
    /// most 0.25 with two classes.
    #[schemars(range(min = 0, max = 1e12))]
    pub min_child_weight: f64,
    /// The fraction of the rows that is sampled for each round.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub subsample: f64,
    /// The fraction of the features that is sampled for each round.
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// The squared error.
    Squared,
    /// Squared for small errors and linear for large ones, so that wild labels count for less.
    Huber,
    /// How well the symbols of each date are put in the order of their labels. Needs `scope: pooled`.
    Rank,
}

impl Boosting {
    fn depth(&self) -> usize {
        let usual = self.max_leaves.map_or(USUAL_DEPTH, |_| DEEPEST);
        self.max_depth.unwrap_or(usual)
    }

    /// Whether summing rows is most of the work, so that it pays to spend more on each histogram.
    fn has_large_leaves(&self, rows: usize) -> bool {
        let by_depth = 1 << self.depth().min(30);
        rows / self.max_leaves.unwrap_or(by_depth).min(by_depth).max(64) >= 1024
    }
}

impl Default for Boosting {
    fn default() -> Self {
        Self {
            trees: 100,
            learning_rate: 0.1,
            max_depth: None,
            max_leaves: None,
            objective: None,
            delta: None,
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

impl BoostingModel {
    pub(crate) fn bin(&self, samples: &Samples) -> Binned {
        self.edges.apply(samples.columns())
    }

    pub(crate) fn predict(&self, x: &Binned) -> Array2<f64> {
        let mut margins = Margins::new(self.task, &self.start, x.rows);
        margins.add(&self.trees, x);
        margins.predictions()
    }
}

impl Learner for Boosting {
    type Model = BoostingModel;

    const STEP: &str = "round";

    fn check(&self) -> Result<()> {
        let is_huber = self.objective == Some(Objective::Huber);
        ensure!(
            is_huber || self.delta.is_none(),
            "`delta` needs `objective: huber`"
        );
        Ok(())
    }

    fn check_for_classes(&self) -> Result<()> {
        ensure!(
            self.objective.is_none(),
            "`objective` is for a `regressor`; a classifier lowers the log-loss"
        );
        Ok(())
    }

    fn needs(&self) -> Needs {
        Needs {
            window: None,
            missing_values: true,
            categories: true,
            by_column: true,
            value_bits: 11,
            holdout: self.early_stopping.map(|_| 0.2),
            seeded: self.subsample < 1.0 || self.colsample < 1.0,
        }
    }

    fn fit(&self, problem: &Problem, history: &mut Vec<Loss>) -> Result<BoostingModel> {
        super::check_size(&problem.train)?;
        if problem.task != Task::Regression {
            self.check_for_classes()?;
        }
        fit::fit(self, problem, history)
    }

    fn predict(&self, model: &BoostingModel, samples: &Samples) -> Array2<f64> {
        model.predict(&model.bin(samples))
    }

    /// A classifier's outputs are its margins, since only those are sums of leaves.
    fn explain(
        &self,
        model: &BoostingModel,
        samples: &Samples,
        sides: &[f64],
    ) -> Option<Array2<f64>> {
        let factors = match *sides {
            [first, second] => &[(second - first).clamp(-1.0, 1.0)],
            _ => sides,
        };
        let value = |tree: usize, leaf: u32| {
            factors[tree % factors.len()] * f64::from(f32::from_bits(leaf))
        };
        let start = factors
            .iter()
            .zip(&model.start)
            .map(|(factor, start)| factor * start);
        Some(shap::values(
            &model.trees,
            &value,
            start.sum(),
            &model.bin(samples),
        ))
    }
}
