//! Finds the best bin to split a feature at.
//!
//! With `l` and `r` the children's sums of `g`, `a` and `b` their sums of `h` plus lambda, and
//! `s = a + b`, the score to maximise is
//!
//! ```text
//! l²/a + r²/b  =  s (l - a (l + r) / s)² / (a b)  +  (l + r)² / s
//! ```
//!
//! The last term is the same for every split of a node, unless alpha shrinks `l` and `r`. Leaving
//! it out saves a division and keeps single precision from cancelling.

use pulp::Simd;

use super::gradients::{Pair, unpack};
use super::histogram::Totals;

/// The settings, in the units of the pairs.
#[derive(Clone, Copy)]
pub struct Penalties {
    pub lambda: f64,
    pub alpha: f64,
    /// At least 1.
    pub min_h: i32,
}

/// The splits that are scored at once.
pub const LANES: usize = 16;

/// A split's score, as the bits of a float whose last byte has made way for the bin. The greatest
/// is the best, ties go to the lower bin, and one of 0 or less is no split.
pub type Candidate = i32;

/// The last bin on the left.
pub fn last_left(candidate: Candidate) -> Option<u8> {
    (candidate > 0).then_some(!candidate as u8)
}

/// What all of a node's features share.
pub struct Scan {
    g: f32,
    s: f32,
    mean: f32,
    lambda: f32,
    alpha: f32,
    min_h: i32,
    /// What the left child may hold beyond `min_h`.
    spare_h: u32,
}

impl Scan {
    /// `total` holds at least twice `min_h`.
    #[inline(always)]
    pub fn new(total: Pair, penalties: &Penalties) -> Self {
        let (g, h) = unpack(total);
        // Two units in the last place of `s` keep `s - a` above 0.
        let lambda = (penalties.lambda as f32).max(2.0 * f32::EPSILON * h as f32);
        let s = h as f32 + 2.0 * lambda;
        Self {
            g: g as f32,
            s,
            mean: g as f32 / s,
            lambda,
            alpha: penalties.alpha as f32,
            min_h: penalties.min_h,
            spare_h: (h - 2 * penalties.min_h) as u32,
        }
    }

    /// The best in each lane. `bins` holds the bin of each total. `moved` is taken from the left
    /// child and given to the right.
    #[inline(always)]
    pub fn best<S: Simd>(&self, simd: S, totals: Totals, bins: &[i32], moved: Pair) -> S::i32s {
        match self.alpha > 0.0 {
            true => self.best_by(
                simd,
                totals,
                bins,
                moved,
                #[inline(always)]
                |l, a| self.shrunk_score(l, a),
            ),
            false => self.best_by(
                simd,
                totals,
                bins,
                moved,
                #[inline(always)]
                |l, a| self.score(l, a),
            ),
        }
    }

    #[inline(always)]
    fn best_by<S: Simd>(
        &self,
        simd: S,
        totals: Totals,
        bins: &[i32],
        moved: Pair,
        score: impl Fn(f32, f32) -> f32,
    ) -> S::i32s {
        let (moved_g, moved_h) = unpack(moved);
        let [g, h, bins] = [totals.g, totals.h, bins].map(|own| own.as_chunks::<LANES>().0);
        let mut best = simd.splat_i32s(0);
        for ((g, h), bins) in g.iter().zip(h).zip(bins) {
            let mut own = [0; LANES];
            for lane in 0..LANES {
                let (g, h) = (g[lane] - moved_g, h[lane] - moved_h);
                let score = score(g as f32, h as f32 + self.lambda);
                let allowed = -i32::from((h - self.min_h) as u32 <= self.spare_h);
                own[lane] = ((score.to_bits() as i32 | 0xff) ^ bins[lane]) & allowed;
            }
            for &own in S::as_simd_i32s(&own).0 {
                best = simd.max_i32s(best, own);
            }
        }
        best
    }

    #[inline(always)]
    fn score(&self, l: f32, a: f32) -> f32 {
        let gap = a.mul_add(-self.mean, l);
        gap * gap / (a * (self.s - a))
    }

    /// Measured from the node's own shrunk score, so that a negative one is no gain.
    #[inline(always)]
    fn shrunk_score(&self, l: f32, a: f32) -> f32 {
        let shrink = |sum: f32| sum - sum.max(-self.alpha).min(self.alpha);
        let (both, whole) = (
            (shrink(l) + shrink(self.g - l)) / self.s,
            shrink(self.g) / self.s,
        );
        let gap = a.mul_add(-both, shrink(l));
        gap * gap / (a * (self.s - a)) + (both - whole) * (both + whole)
    }
}
