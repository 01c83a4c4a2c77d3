//! Dense and 1-D convolution layers, with an optional rectifier.
//!
//! `out[t] = bias + Σₖ in[t + k]·W[k]` for `k < taps`, with no padding. A dense layer has a tap for
//! every step of its input. The weights are `[tap][input][output]`, then the bias.

use serde::{Deserialize, Serialize};

use super::{Backward, Layer, Pass, Shape, matrix, matrix_mut, sum_rows, uniform};
use crate::numeric::Rng;
use crate::numeric::simd::{Binary, Start, product, sparse_product, vectorized};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Affine {
    pub input: Shape,
    pub taps: usize,
    pub width: usize,
    pub rectify: bool,
    /// The input comes from a rectifier, so that half of it or more is zero.
    pub sparse_input: bool,
}

impl Affine {
    fn tap_size(&self) -> usize {
        self.input.width * self.width
    }

    /// Apart from its factors, the gradient says only which units were on.
    fn backward_by_bits(&self, pass: &Pass, back: Backward, [by_row, by_column]: [&[f32]; 2]) {
        let (d_kernel, d_bias) = back.d_weights.split_at_mut(self.tap_size());
        if matches!(back.start, Start::Zero) {
            d_bias.fill(0.0);
        }
        vectorized(
            #[inline(always)]
            || {
                for (outputs, row) in back.output.chunks_exact(self.width).zip(by_row) {
                    for ((d, &output), column) in d_bias.iter_mut().zip(outputs).zip(by_column) {
                        *d += row * column * is_on(output);
                    }
                }
            },
        );
        let d_output = Binary::new(back.output, by_row, by_column);
        let (input, kernel) = (self.input.width, &pass.weights[..self.tap_size()]);
        let d_kernel = matrix_mut(d_kernel, self.width).reversed_axes();
        (d_output.transposed()).product(d_kernel, back.start, matrix(pass.input, input));
        if let Some(d_input) = back.d_input {
            let kernel = matrix(kernel, self.width);
            d_output.product(matrix_mut(d_input, input), Start::Zero, kernel.t());
        }
    }

    /// The part of the input that a tap reads.
    fn reach(&self, tap: usize, rows: usize) -> std::ops::Range<usize> {
        let step = rows * self.input.width;
        tap * step..(tap + self.output().steps) * step
    }
}

/// A factor, since a choice would become a masked store, which is slow on AMD.
#[inline(always)]
fn is_on(output: f32) -> f32 {
    if output > 0.0 { 1.0 } else { 0.0 }
}

impl Layer for Affine {
    fn output(&self) -> Shape {
        Shape {
            steps: self.input.steps + 1 - self.taps,
            width: self.width,
        }
    }

    fn weights(&self) -> usize {
        self.taps * self.tap_size() + self.width
    }

    fn work(&self) -> usize {
        self.output().steps * self.weights()
    }

    fn initialize(&self, weights: &mut [f32], rng: &mut Rng) {
        let kernel = &mut weights[..self.taps * self.tap_size()];
        uniform(kernel, self.taps * self.input.width, rng);
    }

    fn forward(&self, pass: &Pass, output: &mut [f32], _: &mut [f32]) {
        let multiply = if self.sparse_input {
            sparse_product
        } else {
            product
        };
        let (kernel, bias) = pass.weights.split_at(self.taps * self.tap_size());
        for (tap, weights) in kernel.chunks_exact(self.tap_size()).enumerate() {
            let input = matrix(&pass.input[self.reach(tap, pass.rows)], self.input.width);
            let start = if tap == 0 {
                Start::Row(bias)
            } else {
                Start::Out
            };
            multiply(
                matrix_mut(output, self.width),
                start,
                input,
                matrix(weights, self.width),
            );
        }
        if self.rectify {
            vectorized(
                #[inline(always)]
                || {
                    for value in output {
                        *value = value.max(0.0);
                    }
                },
            );
        }
    }

    /// If it is a dense rectified layer, and large enough to repay a [`Binary`] product's tables.
    fn takes_factors(&self, rows: usize) -> bool {
        self.rectify
            && self.input.steps == 1
            && rows.min(self.width) >= 64
            && self.input.width >= 128
    }

    fn backward(&self, pass: &Pass, back: Backward) {
        if let Some(factors) = back.factors {
            return self.backward_by_bits(pass, back, factors);
        }
        if self.rectify {
            vectorized(
                #[inline(always)]
                || {
                    for (d, &output) in back.d_output.iter_mut().zip(back.output) {
                        *d *= is_on(output);
                    }
                },
            );
        }
        let (d_kernel, d_bias) = back.d_weights.split_at_mut(self.taps * self.tap_size());
        sum_rows(d_bias, back.start, back.d_output);

        let d_output = matrix(back.d_output, self.width);
        let multiply = if self.sparse_input {
            sparse_product
        } else {
            product
        };
        for (tap, d_weights) in d_kernel.chunks_exact_mut(self.tap_size()).enumerate() {
            let input = matrix(&pass.input[self.reach(tap, pass.rows)], self.input.width);
            multiply(
                matrix_mut(d_weights, self.width),
                back.start,
                input.t(),
                d_output,
            );
        }

        let Some(d_input) = back.d_input else { return };
        let multiply = if self.rectify {
            sparse_product
        } else {
            product
        };
        d_input[self.reach(0, pass.rows).end..].fill(0.0);
        for (tap, weights) in pass
            .weights
            .chunks(self.tap_size())
            .take(self.taps)
            .enumerate()
        {
            let d_input = matrix_mut(&mut d_input[self.reach(tap, pass.rows)], self.input.width);
            let start = if tap == 0 { Start::Zero } else { Start::Out };
            multiply(d_input, start, d_output, matrix(weights, self.width).t());
        }
    }
}
