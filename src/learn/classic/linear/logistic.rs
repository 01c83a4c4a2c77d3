//! Logistic regression: one plane of log odds for two classes, and a softmax of planes for more.

use anyhow::{Result, bail};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CHUNK, Cost, Objective, Plane};
use crate::learn::classic::softmax;
use crate::learn::{Learner, Loss, Problem, Samples, Task, chunks};

/// Logistic regression with an intercept and a ridge penalty; multinomial for several classes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Logistic {
    /// The inverse of the penalty's strength: a smaller value gives smaller weights.
    #[schemars(range(min = 1e-12, max = 1e12))]
    pub c: f64,
}

impl Default for Logistic {
    fn default() -> Self {
        Self { c: 1.0 }
    }
}

impl Learner for Logistic {
    type Model = Vec<Plane>;

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Vec<Plane>> {
        let cost = match problem.task {
            Task::Classes(2) => Cost::Logistic,
            Task::Classes(classes) => Cost::Softmax(classes),
            Task::Regression => bail!("logistic regression needs classes"),
        };
        let objective = Objective {
            x: &problem.train.samples.x,
            y: &problem.train.y,
            weights: problem.train.weights.as_deref(),
            cost,
            c: self.c,
        };
        objective.minimize()
    }

    fn predict(&self, planes: &Vec<Plane>, samples: &Samples) -> Array2<f64> {
        let (heights, classes) = (Plane::heights(planes, &samples.x), planes.len().max(2));
        chunks::matrix((samples.len(), classes), CHUNK, |rows, out| {
            let heights = chunks::rows_of(&heights, rows).chunks_exact(planes.len());
            for (heights, out) in heights.zip(out.chunks_exact_mut(classes)) {
                // With one plane, the first class keeps log odds of 0.
                out[classes - planes.len()..].copy_from_slice(heights);
                softmax(out);
            }
        })
    }
}
