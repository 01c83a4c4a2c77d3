//! Ridge regression, which solves `(XᵀX + alpha·I) w = Xᵀy` on centred data.

use anyhow::{Result, ensure};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Plane, dot};
use crate::learn::algebra::{Cholesky, Layout, Scatter};
use crate::learn::{Learner, Loss, Problem, Samples, Task, chunks};

/// Least squares with an intercept and a ridge penalty.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Linear {
    /// The penalty on the sum of the squared weights. 0 gives ordinary least squares.
    #[schemars(range(min = 0, max = 1e15))]
    pub alpha: f64,
}

impl Default for Linear {
    fn default() -> Self {
        Self { alpha: 1.0 }
    }
}

impl Learner for Linear {
    type Model = Plane;

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Self::Model> {
        let (x, y) = (&problem.train.samples.x, &problem.train.y);
        ensure!(
            problem.task == Task::Regression && problem.train.weights.is_none(),
            "a linear model needs unweighted numbers as labels"
        );
        let width = x.ncols();
        let Scatter { mean, products } =
            Scatter::new((y.len(), width + 1), Layout::Rows, &|rows, out| {
                let features = chunks::rows_of(x, rows.clone()).chunks_exact(width);
                for ((out, features), y) in out.chunks_mut(width + 1).zip(features).zip(&y[rows]) {
                    out[..width].copy_from_slice(features);
                    out[width] = *y;
                }
            })?;
        let penalised = |i, j| products[(i, j)] + if i == j { self.alpha } else { 0.0 };
        let mut weights: Vec<f64> = (0..width).map(|j| products[(width, j)]).collect();
        Cholesky::new(width, &penalised)?.solve(&mut weights);
        let bias = mean[width] - dot(&weights, &mean[..width]);
        Ok(Plane { weights, bias })
    }

    fn predict(&self, plane: &Plane, samples: &Samples) -> Array2<f64> {
        Plane::heights(std::slice::from_ref(plane), &samples.x)
    }
}
