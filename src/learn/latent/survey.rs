//! Mixtures of several sizes from k-means starts, and the criteria for choosing among them.

use std::ops::RangeInclusive;

use anyhow::{Result, anyhow, ensure};
use linfa::DatasetBase;
use linfa::traits::Fit;
use linfa_clustering::KMeans;
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::mixture::Blocks;
use super::{Covariance, Mixture};
use crate::learn::algebra::TOO_LARGE;
use crate::learn::distance::silhouettes;
use crate::learn::{TooFewRows, chunks, rng};
use crate::signal::stats::deviation;

const SILHOUETTE_ROWS: usize = 1000;
/// With full covariances the time grows with the square of the columns.
const MOST_FULL_COLUMNS: usize = 1000;

pub struct Survey {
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

impl Survey {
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

        let sample = self.sample(x, SILHOUETTE_ROWS, 0);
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
            let centres = self.start(x, count, (count as u64) << 32 | restart as u64)?;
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

    /// The k-means centres of a sample. EM refines them on all rows, so a small one will do.
    fn start(&self, x: &Array2<f64>, count: usize, stream: u64) -> Result<Vec<Vec<f64>>> {
        let sample = self.sample(x, (x.nrows() / 8).clamp(128, 4096).max(16 * count), stream);
        let spread = |column: ndarray::ArrayView1<f64>| deviation(&column.to_vec(), 0).powi(2);
        let spread = sample.columns().into_iter().map(spread).sum::<f64>().sqrt();
        ensure!(spread < 1e140, TOO_LARGE);
        let search = KMeans::params(count).n_runs(RUNS).max_n_iterations(10);
        let search = search.tolerance((0.02 * spread).max(f64::MIN_POSITIVE));
        let found = search.fit(&DatasetBase::from(sample));
        let found = found.map_err(|error| anyhow!("k-means found no start: {error}"))?;
        Ok(found.centroids().outer_iter().map(|c| c.to_vec()).collect())
    }

    /// At most `size` rows, in random order.
    fn sample(&self, x: &Array2<f64>, size: usize, stream: u64) -> Array2<f64> {
        let size = size.min(x.nrows());
        let rows = rand::seq::index::sample(&mut rng(self.seed, stream), x.nrows(), size);
        x.select(Axis(0), &rows.into_vec())
    }
}
const RUNS: usize = 1;
