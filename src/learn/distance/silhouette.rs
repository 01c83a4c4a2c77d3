//! The mean silhouette `(b - a) / max(a, b)`, where `a` is a row's mean distance to the rest of its
//! cluster and `b` that to the nearest other cluster. A row alone in its cluster has 0.

use ndarray::Array2;

use super::{LANES, Space, Tiles, squared_distances};
use crate::learn::chunks;
use crate::numeric::simd::vectorized;

/// One for each way to cluster the rows of `x`, which share the distances. NaN for one cluster.
pub fn silhouettes(x: &Array2<f64>, clusterings: &[Vec<usize>]) -> Vec<f64> {
    let (count, width) = x.dim();
    let points = Space::of(x).points(chunks::rows_of(x, 0..count));
    let tiles = Tiles::new(width, points.chunks_exact(width));
    let sizes = |clusters: &Vec<usize>| {
        let mut sizes = vec![0_usize; clusters.iter().max().map_or(0, |last| last + 1)];
        clusters.iter().for_each(|&cluster| sizes[cluster] += 1);
        sizes
    };
    let sizes: Vec<_> = clusterings.iter().map(sizes).collect();
    let mut totals = vec![0.0; clusterings.len()];
    for start in (0..count).step_by(LANES) {
        let blank = |sizes: &Vec<usize>| vec![[0.0_f32; LANES]; sizes.len()];
        let mut sums: Vec<_> = sizes.iter().map(blank).collect();
        vectorized(
            #[inline(always)]
            || {
                for (row, point) in points.chunks_exact(width).enumerate() {
                    let mut distances = squared_distances(tiles.tile(start / LANES), point);
                    for distance in &mut distances {
                        *distance = distance.sqrt();
                    }
                    for (sums, clusters) in sums.iter_mut().zip(clusterings) {
                        for (sum, distance) in sums[clusters[row]].iter_mut().zip(&distances) {
                            *sum += distance;
                        }
                    }
                }
            },
        );
        for (way, clusters) in clusterings.iter().enumerate() {
            for (lane, &own) in clusters[start..].iter().take(LANES).enumerate() {
                let sum = |cluster: usize| f64::from(sums[way][cluster][lane]);
                totals[way] += of_row(own, &sizes[way], sum);
            }
        }
    }
    totals.iter().map(|total| total / count as f64).collect()
}

fn of_row(own: usize, sizes: &[usize], sum: impl Fn(usize) -> f64) -> f64 {
    let others = (0..sizes.len()).filter(|&cluster| cluster != own && sizes[cluster] > 0);
    let Some(nearest) = others.map(|c| sum(c) / sizes[c] as f64).reduce(f64::min) else {
        return f64::NAN;
    };
    if sizes[own] == 1 {
        return 0.0;
    }
    let within = sum(own) / (sizes[own] - 1) as f64;
    (nearest - within) / nearest.max(within).max(f64::MIN_POSITIVE)
}
