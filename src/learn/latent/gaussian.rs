//! One weighted normal density of a mixture, and the sums from which it is estimated.
//!
//! `ln density = offset - ½ ‖W (x - mean)‖²`, where the lower triangle `W` whitens the covariance.
//! Rows come in blocks, feature after feature, so all arithmetic runs along the rows.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::algebra::{Cholesky, TOO_LARGE};

pub const BLOCK: usize = 128;
/// The rows whose sums stay in registers.
const STRIP: usize = 32;
/// Added to every variance.
const RIDGE: f64 = 1e-6;

/// One value for each row of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Line(pub [f64; BLOCK]);

/// A sum that is kept in lanes until a pass ends.
pub type Sum = [f64; 4];

pub const ZEROS: Line = Line([0.0; BLOCK]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    /// Each cluster has its own variances and correlations.
    #[default]
    Full,
    /// Each cluster has its own variances, and no correlations.
    Diagonal,
}

impl Covariance {
    /// The features up to `feature` that it covaries with. Triangles are packed in this order.
    #[inline(always)]
    fn partners(self, feature: usize) -> std::ops::Range<usize> {
        match self {
            Self::Full => 0..feature + 1,
            Self::Diagonal => feature..feature + 1,
        }
    }

    /// The count of one Gaussian's parameters, which is also that of its sums.
    pub fn parameters(self, width: usize) -> usize {
        1 + width + (0..width).map(|j| self.partners(j).len()).sum::<usize>()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gaussian {
    /// Its share of the rows.
    pub weight: f64,
    pub mean: Vec<f64>,
    covariance: Covariance,
    whitener: Vec<f64>,
    offset: f64,
}

impl Gaussian {
    /// A round one, whose density only tells how near a row is.
    pub fn around(mean: Vec<f64>) -> Self {
        Self {
            weight: 1.0,
            covariance: Covariance::Diagonal,
            whitener: vec![1.0; mean.len()],
            offset: 0.0,
            mean,
        }
    }

    /// The Gaussian of the rows that [`Self::add_sums`] measured from this one's mean.
    pub fn estimate(&self, sums: &[f64], covariance: Covariance, rows: usize) -> Result<Self> {
        ensure!(sums.iter().all(|sum| sum.is_finite()), TOO_LARGE);
        let width = self.mean.len();
        let (mass, products) = (sums[0] + 10.0 * f64::EPSILON, &sums[1 + width..]);
        let shifts: Vec<f64> = sums[1..=width].iter().map(|sum| sum / mass).collect();
        let spread =
            |at: usize, i: usize, j: usize| match products[at] / mass - shifts[i] * shifts[j] {
                variance if i == j => variance.max(0.0) + RIDGE,
                covariance => covariance,
            };
        let whitener: Vec<f64> = match covariance {
            Covariance::Diagonal => (0..width).map(|j| spread(j, j, j).sqrt().recip()).collect(),
            Covariance::Full => {
                Cholesky::new(width, &|i, j| spread(i * (i + 1) / 2 + j, i, j))?.whitener()
            }
        };
        let (mut end, mut offset) = (0, -0.5 * width as f64 * std::f64::consts::TAU.ln());
        for feature in 0..width {
            end += covariance.partners(feature).len();
            offset += whitener[end - 1].ln();
        }
        let weight = mass / rows as f64;
        Ok(Self {
            weight,
            mean: self.mean.iter().zip(shifts).map(|(m, s)| m + s).collect(),
            covariance,
            whitener,
            offset: offset + weight.ln(),
        })
    }

    #[inline(always)]
    pub fn centre(&self, block: &[Line], centred: &mut [Line]) {
        for ((out, line), mean) in centred.iter_mut().zip(block).zip(&self.mean) {
            for (out, value) in out.0.iter_mut().zip(&line.0) {
                *out = value - mean;
            }
        }
    }

    #[inline(always)]
    pub fn log_density(&self, centred: &[Line], out: &mut Line) {
        for (strip, out) in out.0.as_chunks_mut::<STRIP>().0.iter_mut().enumerate() {
            out.fill(self.offset);
            let mut factors = &self.whitener[..];
            for feature in 0..centred.len() {
                let (lines, own) = (&centred[self.covariance.partners(feature)], factors);
                factors = &factors[lines.len()..];
                let mut white = [0.0; STRIP];
                for (line, &factor) in lines.iter().zip(own) {
                    for (white, value) in
                        white.iter_mut().zip(&line.0.as_chunks::<STRIP>().0[strip])
                    {
                        *white = value.mul_add(factor, *white);
                    }
                }
                for (out, white) in out.iter_mut().zip(white) {
                    *out = white.mul_add(-0.5 * white, *out);
                }
            }
        }
    }

    /// Adds the rows' shares, then their weighted features, then those features' products.
    #[inline(always)]
    pub fn add_sums(covariance: Covariance, centred: &[Line], shares: &Line, sums: &mut [Sum]) {
        const ONES: Line = Line([1.0; BLOCK]);
        add_dot(&mut sums[0], shares, &ONES);
        let (sums, mut products) = sums[1..].split_at_mut(centred.len());
        for (feature, (line, sum)) in centred.iter().zip(sums).enumerate() {
            let mut weighted = ZEROS;
            for ((out, value), share) in weighted.0.iter_mut().zip(&line.0).zip(&shares.0) {
                *out = value * share;
            }
            add_dot(sum, &weighted, &ONES);
            let (partners, own);
            partners = &centred[covariance.partners(feature)];
            (own, products) = products.split_at_mut(partners.len());
            for (product, partner) in own.iter_mut().zip(partners) {
                add_dot(product, &weighted, partner);
            }
        }
    }
}

#[inline(always)]
pub fn add_dot(total: &mut Sum, a: &Line, b: &Line) {
    let mut sums = [0.0; 16];
    for (a, b) in a.0.as_chunks::<16>().0.iter().zip(b.0.as_chunks::<16>().0) {
        for ((sum, a), &b) in sums.iter_mut().zip(a).zip(b) {
            *sum = a.mul_add(b, *sum);
        }
    }
    *total = std::array::from_fn(|lane| {
        total[lane] + ((sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12]))
    });
}
