//! A dense layer with one linear output: `out = bias + in·w`.
//!
//! A matrix product would fill one lane of each vector. The weights are `w`, then the bias.

use serde::{Deserialize, Serialize};

use super::{Backward, Layer, Pass, Shape, sum_rows, uniform};
use crate::numeric::Rng;
use crate::numeric::simd::{Start, vectorized};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Readout {
    pub inputs: usize,
}

impl Layer for Readout {
    fn output(&self) -> Shape {
        Shape { steps: 1, width: 1 }
    }

    fn weights(&self) -> usize {
        self.inputs + 1
    }

    fn work(&self) -> usize {
        self.weights()
    }

    fn initialize(&self, weights: &mut [f32], rng: &mut Rng) {
        uniform(&mut weights[..self.inputs], self.inputs, rng);
    }

    fn forward(&self, pass: &Pass, output: &mut [f32], _: &mut [f32]) {
        let (weights, bias) = pass.weights.split_at(self.inputs);
        vectorized(
            #[inline(always)]
            || {
                for (output, row) in output.iter_mut().zip(pass.input.chunks_exact(self.inputs)) {
                    *output = bias[0] + dot(row, weights);
                }
            },
        );
    }

    fn backward(&self, pass: &Pass, mut back: Backward) {
        let (d_weights, d_bias) = back.d_weights.split_at_mut(self.inputs);
        sum_rows(d_bias, back.start, back.d_output);
        if matches!(back.start, Start::Zero) {
            d_weights.fill(0.0);
        }
        vectorized(
            #[inline(always)]
            || {
                for (row, &d) in back.d_output.iter().enumerate() {
                    let first = row * self.inputs;
                    for (d_weight, input) in d_weights.iter_mut().zip(&pass.input[first..]) {
                        *d_weight = input.mul_add(d, *d_weight);
                    }
                    if let Some(d_input) = &mut back.d_input {
                        for (d_input, weight) in
                            d_input[first..][..self.inputs].iter_mut().zip(pass.weights)
                        {
                            *d_input = d * weight;
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    lanes.into_iter().chain(rest).sum()
}
