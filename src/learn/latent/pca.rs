//! Exact principal components: the eigenvectors of `C = Σ (x - m)(x - m)ᵀ / (n - 1)`.
//!
//! Columns are read where they lie, a block of rows at a time, and projected into columns.

use anyhow::{Result, anyhow};
use faer::Side;
use ndarray::{Array2, aview_mut2, aview2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::learn::algebra::Scatter;
use crate::learn::{Columns, TooFewRows};
use crate::numeric::simd::{Start, product, vectorized};

const CHUNK: usize = 16_384;
/// The rows that are projected side by side.
const BLOCK: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Components {
    pub mean: Vec<f64>,
    /// One unit vector for each component, by falling variance. Its largest entry is positive.
    pub loadings: Vec<Vec<f64>>,
    /// Each component's share of the whole variance.
    pub shares: Vec<f64>,
}

impl Components {
    /// Finds as many components as there are columns. No value may be missing.
    pub fn fit(x: &dyn Columns) -> Result<Self> {
        if x.rows() < 2 {
            return Err(TooFewRows.into());
        }
        let (width, Scatter { mean, products }) =
            (x.features(), Scatter::of_columns(x, None, None)?);
        let eigen = products
            .self_adjoint_eigen(Side::Lower)
            .map_err(|_| anyhow!("the eigenvectors of the covariance did not converge"))?;
        let variances: Vec<f64> = (0..width).rev().map(|k| eigen.S()[k].max(0.0)).collect();
        let whole = variances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let loadings = |k| oriented(eigen.U().col(k).iter().copied().collect());
        Ok(Self {
            mean,
            loadings: (0..width).rev().map(loadings).collect(),
            shares: variances.iter().map(|v| v / whole).collect(),
        })
    }

    /// The fewest components that explain more than `share` of the variance; all of them for 1.
    pub fn needed_for(&self, share: f64) -> usize {
        if share >= 1.0 {
            return self.shares.len();
        }
        let mut explained = 0.0;
        let falls_short = |part: &&f64| {
            explained += **part;
            explained <= share && **part > 0.0
        };
        (self.shares.iter().take_while(falls_short).count() + 1).min(self.shares.len())
    }

    pub fn truncate(&mut self, count: usize) {
        self.loadings.truncate(count);
        self.shares.truncate(count);
    }

    /// One column for each component. A row with a missing or infinite value is missing in all.
    pub fn project(&self, columns: &[&[f64]]) -> Vec<Vec<f64>> {
        let rows = columns.first().map_or(0, |column| column.len());
        let mut projected: Vec<_> = self.loadings.iter().map(|_| vec![0.0; rows]).collect();
        let mut pieces: Vec<Vec<&mut [f64]>> = Vec::new();
        pieces.resize_with(rows.div_ceil(CHUNK), Vec::new);
        for column in &mut projected {
            for (piece, values) in pieces.iter_mut().zip(column.chunks_mut(CHUNK)) {
                piece.push(values);
            }
        }
        let shape = (self.loadings.len(), columns.len());
        let loadings = Array2::from_shape_fn(shape, |(k, j)| self.loadings[k][j]);
        pieces.into_par_iter().enumerate().for_each(|(n, mut out)| {
            let range = n * CHUNK..rows.min((n + 1) * CHUNK);
            let columns: Vec<_> = columns.iter().map(|c| &c[range.clone()]).collect();
            vectorized(
                #[inline(always)]
                || self.project_into(&loadings, &columns, &mut out),
            );
        });
        projected
    }

    #[inline(always)]
    fn project_into(&self, loadings: &Array2<f64>, columns: &[&[f64]], out: &mut [&mut [f64]]) {
        let rows = columns[0].len();
        let mut centred = vec![[0.0; BLOCK]; columns.len()];
        let mut sums = vec![[0.0; BLOCK]; out.len()];
        for start in (0..rows).step_by(BLOCK) {
            let range = start..rows.min(start + BLOCK);
            for ((line, column), mean) in centred.iter_mut().zip(columns).zip(&self.mean) {
                for (out, value) in line.iter_mut().zip(&column[range.clone()]) {
                    *out = value - mean;
                }
            }
            product(
                aview_mut2(&mut sums),
                Start::Zero,
                loadings.view(),
                aview2(&centred),
            );
            for (out, sums) in out.iter_mut().zip(&sums) {
                for (out, &sum) in out[range.clone()].iter_mut().zip(sums) {
                    *out = if sum.abs() < f64::INFINITY {
                        sum
                    } else {
                        f64::NAN
                    };
                }
            }
        }
    }
}

fn oriented(mut vector: Vec<f64>) -> Vec<f64> {
    let larger = |a: f64, &b: &f64| if b.abs() > a.abs() { b } else { a };
    let sign = vector.iter().fold(0.0, larger).signum();
    vector.iter_mut().for_each(|entry| *entry *= sign);
    vector
}
