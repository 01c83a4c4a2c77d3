//! Adam, with Keras's constants and its place for ε.
//!
//! `m ← 0.9 m + 0.1 g`, `v ← 0.999 v + 0.001 g²`, `w ← w - α m / (√v + ε)`, where `α` is the learning
//! rate corrected for the zero start of `m` and `v`.

use rayon::prelude::*;

use crate::numeric::load::least_share;
use crate::numeric::simd::vectorized;

const MEAN_DECAY: f64 = 0.9;
const SQUARE_DECAY: f64 = 0.999;
const EPSILON: f32 = 1e-7;
/// Weights updated together: their summed gradient stays in the first-level cache.
const CHUNK: usize = 1024;
/// Fewer chunks than this are not worth handing to another thread.
const CHUNKS_PER_THREAD: usize = 16;

/// Zeroes what is far too small to move a weight. Left to decay, it would turn subnormal, which
/// some processors multiply a hundred times slower.
#[inline(always)]
pub fn flush(value: f32) -> f32 {
    if value.abs() < 1e-16 { 0.0 } else { value }
}

pub struct Adam {
    learning_rate: f64,
    /// The two decays to the power of the steps taken.
    decayed: (f64, f64),
    means: Vec<f32>,
    squares: Vec<f32>,
}

impl Adam {
    pub fn new(weights: usize, learning_rate: f64) -> Self {
        let (means, squares) = (vec![0.0; weights], vec![0.0; weights]);
        Self {
            learning_rate,
            decayed: (1.0, 1.0),
            means,
            squares,
        }
    }

    /// One step along the sum of `gradients`, which are added in their order.
    pub fn step(&mut self, weights: &mut [f32], gradients: &[&[f32]]) {
        self.decayed = (self.decayed.0 * MEAN_DECAY, self.decayed.1 * SQUARE_DECAY);
        let rate = self.learning_rate * (1.0 - self.decayed.1).sqrt() / (1.0 - self.decayed.0);
        let moments = self
            .means
            .par_chunks_mut(CHUNK)
            .zip(self.squares.par_chunks_mut(CHUNK));
        let chunks = weights.par_chunks_mut(CHUNK).zip(moments).enumerate();
        chunks
            .with_min_len(least_share(CHUNKS_PER_THREAD))
            .for_each(|(chunk, (weights, (means, squares)))| {
                vectorized(
                    #[inline(always)]
                    || {
                        update(
                            rate as f32,
                            weights,
                            means,
                            squares,
                            gradients,
                            chunk * CHUNK,
                        )
                    },
                );
            });
    }
}

#[inline(always)]
fn update(
    rate: f32,
    weights: &mut [f32],
    means: &mut [f32],
    squares: &mut [f32],
    gradients: &[&[f32]],
    first: usize,
) {
    let (last, others) = gradients.split_last().expect("a gradient");
    let mut sums;
    let others = match others {
        [only] => &only[first..],
        _ => {
            sums = [0.0; CHUNK];
            for gradient in others {
                for (sum, part) in sums.iter_mut().zip(&gradient[first..]) {
                    *sum += part;
                }
            }
            &sums
        }
    };
    let gradient = others.iter().zip(&last[first..]);
    for ((weight, (mean, square)), (sum, part)) in weights
        .iter_mut()
        .zip(means.iter_mut().zip(squares))
        .zip(gradient)
    {
        let g = flush(sum + part);
        let m = flush((g - *mean).mul_add((1.0 - MEAN_DECAY) as f32, *mean));
        let v = g
            .mul_add(g, -*square)
            .mul_add((1.0 - SQUARE_DECAY) as f32, *square)
            .max(1e-30);
        (*weight, *mean, *square) = (*weight - rate * m / (v.sqrt() + EPSILON), m, v);
    }
}
