//! Models whose outputs are weighted sums of the features.

mod descent;
mod logistic;
mod objective;
mod ridge;

pub use logistic::Logistic;
pub(super) use objective::{Cost, Objective};
pub use ridge::Linear;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::learn::chunks;
use crate::numeric::simd::vectorized;

const CHUNK: usize = 8192;

/// `w·x + b`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plane {
    pub weights: Vec<f64>,
    pub bias: f64,
}

impl Plane {
    /// One column for each plane.
    pub(super) fn heights(planes: &[Plane], x: &Array2<f64>) -> Array2<f64> {
        chunks::matrix((x.nrows(), planes.len()), CHUNK, |rows, out| {
            let mut heights = vec![0.0; rows.len()];
            let values = chunks::rows_of(x, rows);
            for (column, plane) in planes.iter().enumerate() {
                vectorized(
                    #[inline(always)]
                    || fill_heights(&mut heights, values, &plane.weights, plane.bias),
                );
                for (out, &height) in out.chunks_exact_mut(planes.len()).zip(&heights) {
                    out[column] = height;
                }
            }
        })
    }
}

/// A plane's height over each of some rows, which lie one after another.
#[inline(always)]
fn fill_heights(heights: &mut [f64], rows: &[f64], weights: &[f64], bias: f64) {
    let (whole, rest) = weights.as_chunks::<4>();
    for (height, row) in heights.iter_mut().zip(rows.chunks_exact(weights.len())) {
        let (fours, last) = row.as_chunks::<4>();
        let mut sums = [0.0; 4];
        for (values, weights) in fours.iter().zip(whole) {
            for ((sum, value), &weight) in sums.iter_mut().zip(values).zip(weights) {
                *sum = value.mul_add(weight, *sum);
            }
        }
        let mut total = bias;
        for position in 0..3 {
            if let (Some(value), Some(&weight)) = (last.get(position), rest.get(position)) {
                total = value.mul_add(weight, total);
            }
        }
        *height = sums.iter().fold(total, |total, sum| total + sum);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
