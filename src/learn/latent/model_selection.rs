//! Mixtures of several sizes from k-means starts, and the criteria for choosing among them.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::mixture::Blocks;
use super::{Covariance, Mixture, kmeans};
use crate::learn::distance::silhouettes;
use crate::learn::{TooFewRows, chunks};
use crate::numeric::{Rng, rng};

const SILHOUETTE_ROWS: usize = 1000;
/// With full covariances the time grows with the square of the columns.
const MOST_FULL_COLUMNS: usize = 1000;

pub struct ModelSelection {
    /// From 1.
    pub clusters: RangeInclusive<usize>,
    pub covariance: Covariance,
    /// The starts for each count, of which the likeliest result is kept. At least 1.
    pub restarts: usize,
    pub seed: u64,
}

pub struct Candidate {
    pub mixture: Mixture,
    pub converged: bool,
    pub bic: f64,
    pub aic: f64,
    /// On a sample of the rows. NaN for one cluster.
    pub silhouette: f64,
}

impl ModelSelection {
    /// One candidate for each count that does not exceed the rows.
    pub fn run(&self, x: &Array2<f64>) -> Result<Vec<Candidate>> {
        let (rows, width) = x.dim();
        if rows < 2.max(*self.clusters.start()) {
            return Err(TooFewRows.into());
        }
        ensure!(
            width <= MOST_FULL_COLUMNS || self.covariance == Covariance::Diagonal,
            "full covariances take at most {MOST_FULL_COLUMNS} columns and there are {width}; put \
             a `pca` node before this one, or use `covariance: diagonal`"
        );
        let data = Blocks::new(chunks::rows_of(x, 0..rows), width);
        let counts: Vec<usize> = self.clusters.clone().filter(|&n| n <= rows).collect();
        let fitted = counts.par_iter().map(|&count| self.best(x, &data, count));
        let fitted: Vec<_> = fitted.collect();
        let mut candidates: Vec<Candidate> = fitted.into_iter().collect::<Result<_>>()?;

        let sample = sample(x, SILHOUETTE_ROWS, &mut rng(self.seed, 0));
        let cluster = |c: &Candidate| Mixture::likeliest(&c.mixture.probabilities(&sample));
        let clusterings: Vec<_> = candidates.iter().map(cluster).collect();
        for (candidate, score) in candidates
            .iter_mut()
            .zip(silhouettes(&sample, &clusterings))
        {
            candidate.silhouette = score;
        }
        Ok(candidates)
    }

    fn best(&self, x: &Array2<f64>, data: &Blocks, count: usize) -> Result<Candidate> {
        let fit = |restart: usize| {
            let rng = &mut rng(self.seed, (count as u64) << 32 | restart as u64);
            // EM refines the centres on all rows, so those of a small sample will do.
            let size = (x.nrows() / 8).clamp(128, 4096).max(16 * count);
            let centres = kmeans::centres(sample(x, size, rng), count, rng)?;
            Mixture::fit(data, centres, self.covariance)
        };
        let mut best = fit(0)?;
        for restart in 1..self.restarts {
            best = Some(fit(restart)?)
                .filter(|next| next.1 > best.1)
                .unwrap_or(best);
        }
        let (mixture, likelihood, converged) = best;
        // The weights add up to 1, so one of them is not free.
        let parameters = (count * self.covariance.parameters(x.ncols()) - 1) as f64;
        Ok(Candidate {
            mixture,
            converged,
            bic: parameters * (x.nrows() as f64).ln() - 2.0 * likelihood,
            aic: 2.0 * parameters - 2.0 * likelihood,
            silhouette: f64::NAN,
        })
    }
}

/// At most `size` rows, in random order.
fn sample(x: &Array2<f64>, size: usize, rng: &mut Rng) -> Array2<f64> {
    let rows = rand::seq::index::sample(rng, x.nrows(), size.min(x.nrows()));
    x.select(Axis(0), &rows.into_vec())
}
