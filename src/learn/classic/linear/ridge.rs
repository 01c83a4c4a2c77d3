//! Ridge regression, which solves `(XᵀX + alpha·I) w = Xᵀy` on centred data.

use anyhow::{Result, ensure};
use ndarray::Array2;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CHUNK, Plane, dot};
use crate::learn::algebra::{Cholesky, Scatter};
use crate::learn::columns::pieces;
use crate::learn::{Learner, Loss, Needs, Problem, Samples, Task};
use crate::numeric::simd::vectorized;

/// Rows whose heights stay in the cache from one feature to the next.
const TILE: usize = 256;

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

    fn needs(&self) -> Needs {
        Needs {
            by_column: true,
            ..Needs::default()
        }
    }

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Self::Model> {
        let (x, y) = (problem.train.samples.columns(), &problem.train.y);
        ensure!(
            problem.task == Task::Regression,
            "a linear model needs numbers as labels"
        );
        let (width, weights) = (x.features(), problem.train.weights.as_deref());
        let Scatter { mean, products } = Scatter::of_columns(x, Some(y), weights)?;
        let penalised = |i, j| products[(i, j)] + if i == j { self.alpha } else { 0.0 };
        let mut weights: Vec<f64> = (0..width).map(|j| products[(width, j)]).collect();
        Cholesky::new(width, &penalised)?.solve(&mut weights);
        let bias = mean[width] - dot(&weights, &mean[..width]);
        Ok(Plane { weights, bias })
    }

    fn predict(&self, plane: &Plane, samples: &Samples) -> Array2<f64> {
        let x = samples.columns();
        let mut heights = vec![plane.bias; x.rows()];
        let parts = pieces(&mut heights, x.parts()).into_par_iter().enumerate();
        parts.for_each(|(part, heights)| {
            let read = x.open_double(part);
            let tiles = heights.par_chunks_mut(TILE).enumerate();
            tiles
                .with_min_len(CHUNK / TILE)
                .for_each(|(tile, heights)| {
                    let (rows, mut values) =
                        (tile * TILE..tile * TILE + heights.len(), [0.0; TILE]);
                    for (feature, &weight) in plane.weights.iter().enumerate() {
                        read(feature, rows.clone(), &mut values[..rows.len()]);
                        vectorized(
                            #[inline(always)]
                            || {
                                for (height, value) in heights.iter_mut().zip(&values) {
                                    *height = value.mul_add(weight, *height);
                                }
                            },
                        );
                    }
                });
        });
        ndarray::Array1::from(heights).insert_axis(ndarray::Axis(1))
    }
}
