//! Max pooling over pairs of steps.

use serde::{Deserialize, Serialize};

use super::{Backward, Layer, Pass, Shape};
use crate::numeric::simd::vectorized;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pool {
    pub input: Shape,
}

impl Pool {
    /// The size of a step, and of what is left out. Of an odd number of steps that is the oldest,
    /// where Keras would lose the newest bar.
    fn sizes(&self, rows: usize) -> (usize, usize) {
        let step = rows * self.input.width;
        (step, self.input.steps % 2 * step)
    }
}

impl Layer for Pool {
    fn output(&self) -> Shape {
        Shape {
            steps: self.input.steps / 2,
            ..self.input
        }
    }

    fn forward(&self, pass: &Pass, output: &mut [f32], _: &mut [f32]) {
        let (step, odd) = self.sizes(pass.rows);
        let pairs = pass.input[odd..].chunks_exact(2 * step);
        vectorized(
            #[inline(always)]
            || {
                for (pair, output) in pairs.zip(output.chunks_exact_mut(step)) {
                    let (earlier, later) = pair.split_at(step);
                    for ((output, &earlier), &later) in output.iter_mut().zip(earlier).zip(later) {
                        *output = if later > earlier { later } else { earlier };
                    }
                }
            },
        );
    }

    fn backward(&self, pass: &Pass, back: Backward) {
        let Some(d_input) = back.d_input else { return };
        let (step, odd) = self.sizes(pass.rows);
        d_input[..odd].fill(0.0);
        let pairs = pass.input[odd..].chunks_exact(2 * step);
        let pairs = pairs.zip(d_input[odd..].chunks_exact_mut(2 * step));
        vectorized(
            #[inline(always)]
            || {
                for ((pair, d_pair), d_output) in pairs.zip(back.d_output.chunks_exact(step)) {
                    let (earlier, later) = pair.split_at(step);
                    let (d_earlier, d_later) = d_pair.split_at_mut(step);
                    let values = earlier.iter().zip(later).zip(d_output);
                    for (((earlier, later), &d), to) in
                        values.zip(d_earlier.iter_mut().zip(d_later))
                    {
                        let to_later = if later > earlier { d } else { 0.0 };
                        (*to.0, *to.1) = (d - to_later, to_later);
                    }
                }
            },
        );
    }
}
