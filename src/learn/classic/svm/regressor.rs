//! Support vector regression: one machine, for which small errors cost nothing.

use anyhow::{Result, ensure};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Decisions, Machine, Subproblem};
use crate::learn::{Learner, Loss, Problem, Samples, Task};
use crate::numeric::stats::deviation;

/// Support vector regression. The features should be scaled.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Svr {
    #[serde(flatten)]
    pub machine: Machine,
    /// Errors smaller than this are not penalised. The default is a tenth of the training labels'
    /// standard deviation, since a fixed 0.1 would exceed nearly every return.
    #[schemars(range(min = 0, max = 1e12))]
    pub epsilon: Option<f64>,
}

impl Learner for Svr {
    type Model = Decisions;

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Decisions> {
        let (numbers, y) = (problem.task == Task::Regression, &problem.train.y);
        ensure!(numbers, "support vector regression needs numbers as labels");
        let subproblem = Subproblem {
            rows: (0..y.len()).collect(),
            y: y.clone(),
            epsilon: Some(self.epsilon.unwrap_or(0.1 * deviation(y, 0))),
        };
        self.machine.train(problem, &[subproblem])
    }

    fn predict(&self, decisions: &Decisions, samples: &Samples) -> Array2<f64> {
        decisions.values(&samples.x)
    }
}
