//! Dropout: while training, zeroes a share of the values and scales up the rest.

use serde::{Deserialize, Serialize};

use super::{Backward, Layer, Pass, Shape};
use crate::numeric::simd::vectorized;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dropout {
    pub input: Shape,
    pub rate: f64,
}

impl Dropout {
    /// The mask is a hash of the position, so it vectorises and the way back can draw it again.
    fn thin(&self, noise: Option<u64>, from: &[f32], to: &mut [f32]) {
        let Some(noise) = noise else {
            return to.copy_from_slice(from);
        };
        let cutoff = (self.rate * f64::from(u32::MAX)) as u32;
        let scale = (1.0 / (1.0 - self.rate)) as f32;
        vectorized(
            #[inline(always)]
            move || {
                for (position, (to, from)) in to.iter_mut().zip(from).enumerate() {
                    let hash = (position as u32)
                        .wrapping_add(noise as u32)
                        .wrapping_mul(0x9e37_79b1);
                    let hash = (hash ^ hash >> 16 ^ (noise >> 32) as u32).wrapping_mul(0x85eb_ca6b);
                    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
                    let kept = from * scale;
                    *to = if hash < cutoff { 0.0 } else { kept };
                }
            },
        );
    }
}

impl Layer for Dropout {
    fn output(&self) -> Shape {
        self.input
    }

    fn forward(&self, pass: &Pass, output: &mut [f32], _: &mut [f32]) {
        self.thin(pass.noise, pass.input, output);
    }

    fn backward(&self, pass: &Pass, back: Backward) {
        if let Some(d_input) = back.d_input {
            self.thin(pass.noise, back.d_output, d_input);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_drops_its_share_independently_and_keeps_the_mean() {
        let layer = Dropout {
            input: Shape {
                steps: 1,
                width: 20_000,
            },
            rate: 0.25,
        };
        let [a, b] = [1, 1 << 40 | 1].map(|noise| {
            let mut thinned = vec![0.0; 20_000];
            layer.thin(Some(noise), &[0.75; 20_000], &mut thinned);
            thinned
        });
        let both_kept =
            |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>() / 2e4;
        assert!((both_kept(&a, &a) - 0.75).abs() < 0.01);
        for other in [&b[..], &a[1..], &a[64..]] {
            assert!((both_kept(&a, other) - 0.5625).abs() < 0.015);
        }
    }
}
