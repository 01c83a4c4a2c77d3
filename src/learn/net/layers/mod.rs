//! The layers, and what each must do.
//!
//! Activations are laid out `[step][row][feature]`, a row being one sample of the batch. One step
//! of all rows is then a matrix, and so is any run of steps: a convolution needs no unfolded copy.

mod affine;
mod dropout;
mod gates;
mod pool;
mod readout;
mod recurrent;

use ndarray::{ArrayView2, ArrayViewMut2};
use rand::RngExt;
use serde::{Deserialize, Serialize};

pub use affine::Affine;
pub use dropout::Dropout;
pub use pool::Pool;
pub use readout::Readout;
pub use recurrent::Recurrent;

use crate::numeric::Rng;
use crate::numeric::simd::{Start, vectorized};

/// One sample's activations.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub steps: usize,
    pub width: usize,
}

impl Shape {
    pub fn size(self) -> usize {
        self.steps * self.width
    }
}

pub trait Layer: Sync {
    fn output(&self) -> Shape;

    fn weights(&self) -> usize {
        0
    }

    /// Multiplications for one sample on the way forward.
    fn work(&self) -> usize {
        0
    }

    /// Values that it keeps for one sample on the way forward, besides its output.
    fn memory(&self) -> usize {
        0
    }

    /// The weights are zero before.
    fn initialize(&self, _weights: &mut [f32], _rng: &mut Rng) {}

    fn forward(&self, pass: &Pass, output: &mut [f32], memory: &mut [f32]);

    /// Whether it would rather have [`Backward::factors`] than `d_output`.
    fn takes_factors(&self, _rows: usize) -> bool {
        false
    }

    fn backward(&self, pass: &Pass, back: Backward);
}

/// What a layer reads in both directions.
pub struct Pass<'a> {
    pub rows: usize,
    pub weights: &'a [f32],
    pub input: &'a [f32],
    /// Seeds dropout while training.
    pub noise: Option<u64>,
}

/// `d_x` is the gradient of the loss with respect to `x`.
pub struct Backward<'a> {
    pub output: &'a [f32],
    pub memory: &'a mut [f32],
    pub d_output: &'a mut [f32],
    /// In place of `d_output`, which after a [`Readout`] is a factor for each row times one for each
    /// column.
    pub factors: Option<[&'a [f32]; 2]>,
    pub d_weights: &'a mut [f32],
    /// [`Start::Out`] to add to `d_weights`, or [`Start::Zero`] to overwrite them.
    pub start: Start<'a, f32>,
    /// The first layer has no use for it.
    pub d_input: Option<&'a mut [f32]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AnyLayer {
    Affine(Affine),
    Dropout(Dropout),
    Pool(Pool),
    Readout(Readout),
    Recurrent(Recurrent),
}

impl std::ops::Deref for AnyLayer {
    type Target = dyn Layer;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Affine(layer) => layer,
            Self::Dropout(layer) => layer,
            Self::Pool(layer) => layer,
            Self::Readout(layer) => layer,
            Self::Recurrent(layer) => layer,
        }
    }
}

fn matrix(values: &[f32], columns: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((values.len() / columns, columns), values).expect("whole rows")
}

fn matrix_mut(values: &mut [f32], columns: usize) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape((values.len() / columns, columns), values).expect("whole rows")
}

/// PyTorch's start. Glorot's is wider, and with it convolutions and LSTMs learn noisy series more slowly.
fn uniform(weights: &mut [f32], fan_in: usize, rng: &mut Rng) {
    let limit = (fan_in as f32).sqrt().recip();
    weights.fill_with(|| limit * (2.0 * rng.random::<f32>() - 1.0));
}

/// The gradient of a bias: the sum of the rows of `d_output`.
fn sum_rows(sums: &mut [f32], start: Start<f32>, d_output: &[f32]) {
    /// Sums as many bands of `N` columns as fit, each in registers, and returns where they end.
    #[inline(always)]
    fn bands<const N: usize>(sums: &mut [f32], mut first: usize, d_output: &[f32]) -> usize {
        let width = sums.len();
        while let Some(band) = sums[first..].first_chunk_mut::<N>() {
            let mut total = *band;
            for row in d_output.chunks_exact(width) {
                for (total, value) in total.iter_mut().zip(&row[first..first + N]) {
                    *total += value;
                }
            }
            *band = total;
            first += N;
        }
        first
    }
    if matches!(start, Start::Zero) {
        sums.fill(0.0);
    }
    vectorized(
        #[inline(always)]
        || {
            let done = bands::<32>(sums, 0, d_output);
            let done = bands::<8>(sums, done, d_output);
            bands::<1>(sums, done, d_output);
        },
    );
}
