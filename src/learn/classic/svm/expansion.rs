//! Sums of Gaussian kernels, `f(x) = Σ coefficientᵢ · exp(-gamma ‖x - centreᵢ‖²)`.
//!
//! The `x` lie in the lanes of a tile and the centres pass by in order, so each `x` has its own
//! sum. Several sums share the centres, and so the kernel values.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::learn::chunks;
use crate::learn::distance::{LANES, Lanes, Space, Tiles, point, squared_distances};
use crate::numeric::simd::{exp, vectorized};
use crate::table::Buffer;

#[derive(Serialize, Deserialize)]
pub struct Expansion {
    gamma: f32,
    centres: Buffer<f32>,
    /// For each centre, where its terms end.
    ends: Vec<usize>,
    /// The sum that a term belongs to, and its coefficient.
    terms: Vec<(usize, f64)>,
}

#[inline(always)]
pub fn gaussian(tile: &[Lanes], centre: &[f32], gamma: f32) -> [f32; LANES] {
    let mut values = squared_distances(tile, centre);
    for value in &mut values {
        *value = exp(-gamma * *value);
    }
    values
}

impl Expansion {
    /// Each term is a position in `points`, a sum and a coefficient.
    pub fn new(
        points: &[f32],
        width: usize,
        gamma: f32,
        mut terms: Vec<(usize, usize, f64)>,
    ) -> Self {
        terms.retain(|term| term.2 != 0.0);
        terms.sort_by_key(|term| term.0);
        let (mut centres, mut ends) = (Vec::new(), Vec::new());
        for shared in terms.chunk_by(|a, b| a.0 == b.0) {
            centres.extend_from_slice(point(points, width, shared[0].0));
            ends.push(ends.last().unwrap_or(&0) + shared.len());
        }
        Self {
            gamma,
            centres: centres.into(),
            ends,
            terms: terms.iter().map(|term| (term.1, term.2)).collect(),
        }
    }

    /// Adds each function's values at the tile's points to its sums.
    pub fn add_to(&self, sums: &mut [[f64; LANES]], tile: &[Lanes]) {
        vectorized(
            #[inline(always)]
            || {
                let mut start = 0;
                for (centre, &end) in self.centres.chunks_exact(tile.len()).zip(&self.ends) {
                    let values = gaussian(tile, centre, self.gamma);
                    for &(function, coefficient) in &self.terms[start..end] {
                        for (sum, &value) in sums[function].iter_mut().zip(&values) {
                            *sum = coefficient.mul_add(value.into(), *sum);
                        }
                    }
                    start = end;
                }
            },
        );
    }

    /// For each row, each function's value plus its bias.
    pub fn values(&self, space: &Space, biases: &[f64], x: &Array2<f64>) -> Array2<f64> {
        chunks::matrix((x.nrows(), biases.len()), LANES, |rows, out| {
            let points = space.points(chunks::rows_of(x, rows));
            let tiles = Tiles::new(x.ncols(), points.chunks_exact(x.ncols()));
            let mut sums: Vec<_> = biases.iter().map(|&bias| [bias; LANES]).collect();
            self.add_to(&mut sums, tiles.tile(0));
            for (lane, out) in out.chunks_exact_mut(biases.len()).enumerate() {
                (out.iter_mut().zip(&sums)).for_each(|(out, sums)| *out = sums[lane]);
            }
        })
    }
}
