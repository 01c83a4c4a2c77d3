//! The k-means centres from which a mixture starts.

use anyhow::{Result, anyhow, ensure};
use linfa::DatasetBase;
use linfa::traits::Fit;
use linfa_clustering::{KMeans, KMeansInit};
use ndarray::{Array2, Axis};
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use crate::learn::algebra::TOO_LARGE;
use crate::numeric::Rng;

/// The rows of `x` are in random order, and at least `count`.
pub fn centres(x: Array2<f64>, count: usize, rng: &mut Rng) -> Result<Vec<Vec<f64>>> {
    let (seeds, squares) = seeds(&x, count, rng)?;
    let close = (0.02 * (squares / x.nrows() as f64).sqrt()).max(f64::MIN_POSITIVE);
    let search = KMeans::params(count).init_method(KMeansInit::Precomputed(seeds));
    let search = search.n_runs(1).max_n_iterations(10).tolerance(close);
    let found = search.fit(&DatasetBase::from(x));
    let found = found.map_err(|error| anyhow!("k-means found no start: {error}"))?;
    Ok(found.centroids().outer_iter().map(|c| c.to_vec()).collect())
}

/// Greedy k-means++: of several rows drawn by their squared distance from the seeds, the next seed
/// is the one that lowers the sum of those most. Also returns that sum. linfa draws only one,
/// which often misses a clear cluster.
fn seeds(x: &Array2<f64>, count: usize, rng: &mut Rng) -> Result<(Array2<f64>, f64)> {
    let columns: Vec<Vec<f64>> = x.columns().into_iter().map(|c| c.to_vec()).collect();
    let with = |seed: usize, nearest: &[f64]| {
        let mut squares = vec![0.0; x.nrows()];
        for column in &columns {
            let centre = column[seed];
            (squares.iter_mut().zip(column)).for_each(|(sum, v)| *sum += (v - centre).powi(2));
        }
        (squares.iter_mut().zip(nearest)).for_each(|(square, near)| *square = square.min(*near));
        (squares.iter().sum::<f64>(), seed, squares)
    };
    let (mut sum, _, mut nearest) = with(0, &vec![f64::INFINITY; x.nrows()]);
    ensure!(sum < 1e280, TOO_LARGE);
    let (mut seeds, trials) = (vec![0; count], 4 + 2 * count.ilog2() as usize);
    for seed in &mut seeds[1..] {
        // There is nothing to draw once every row equals a seed.
        let Ok(rows) = WeightedIndex::new(&nearest) else {
            break;
        };
        let tried = rows
            .sample_iter(&mut *rng)
            .take(trials)
            .map(|row| with(row, &nearest));
        (sum, *seed, nearest) = tried
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are trials");
    }
    Ok((x.select(Axis(0), &seeds), sum))
}
