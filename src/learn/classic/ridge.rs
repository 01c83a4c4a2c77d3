//! Ridge regression, which solves `(XᵀX + alpha·I) w = Xᵀy` on centred data.

use anyhow::{Result, ensure};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::algebra::{Cholesky, Scatter};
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
    type Model = (Vec<f64>, f64);

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Self::Model> {
        let (x, y) = (&problem.train.samples.x, &problem.train.y);
        ensure!(
            problem.task == Task::Regression && problem.train.weights.is_none(),
            "a linear model needs unweighted numbers as labels"
        );
        let width = x.ncols();
        let Scatter { mean, products } = Scatter::new((y.len(), width + 1), &|rows, out| {
            let features = chunks::rows_of(x, rows.clone()).chunks_exact(width);
            for ((out, features), y) in out.chunks_mut(width + 1).zip(features).zip(&y[rows]) {
                out[..width].copy_from_slice(features);
                out[width] = *y;
            }
        })?;
        let penalised = |i, j| products[(i, j)] + if i == j { self.alpha } else { 0.0 };
        let mut weights: Vec<f64> = (0..width).map(|j| products[(width, j)]).collect();
        Cholesky::new(width, &penalised)?.solve(&mut weights);
        let at_mean: f64 = weights.iter().zip(&mean).map(|(w, m)| w * m).sum();
        Ok((weights, mean[width] - at_mean))
    }

    fn predict(&self, (weights, bias): &Self::Model, samples: &Samples) -> Array2<f64> {
        let value = |(row, _)| {
            let terms = samples.x.row(row).into_iter().zip(weights);
            bias + terms.map(|(x, w)| x * w).sum::<f64>()
        };
        Array2::from_shape_fn((samples.len(), 1), value)
    }
}
