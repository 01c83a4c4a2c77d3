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
            let rows = chunks::rows_of(x, rows).chunks_exact(x.ncols());
            for (row, out) in rows.zip(out.chunks_exact_mut(planes.len())) {
                for (out, plane) in out.iter_mut().zip(planes) {
                    *out = plane.bias + dot(&plane.weights, row);
                }
            }
        })
    }
}

#[inline]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..4 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}
