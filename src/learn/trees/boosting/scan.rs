//! Finds the best bin to split at for eight features at once.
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

use super::gradients::{Pair, unpack};
use super::histogram::{LANES, Line};

/// The settings, in the units of the pairs.
#[derive(Clone, Copy)]
pub struct Penalties {
    pub lambda: f64,
    pub alpha: f64,
    /// At least 1.
    pub min_h: i32,
}

/// For each lane, the best score (or -∞) and the last bin on its left. Ties go to the lower bin.
/// `left` holds the sums before the first line.
#[inline(always)]
pub fn scan<const ALPHA: bool>(
    lines: &[Line],
    left: [Pair; LANES],
    total: Pair,
    penalties: &Penalties,
) -> ([f32; LANES], [i32; LANES]) {
    let (total_g, total_h) = unpack(total);
    let (lambda, alpha) = (penalties.lambda as f32, penalties.alpha as f32);
    let (min_h, max_h) = (penalties.min_h, total_h - penalties.min_h);
    let (g, s) = (total_g as f32, total_h as f32 + 2.0 * lambda);
    let mean = g / s;

    let mut left_g = left.map(|pair| unpack(pair).0);
    let mut left_h = left.map(|pair| unpack(pair).1);
    let (mut best, mut best_bin) = ([f32::NEG_INFINITY; LANES], [0; LANES]);
    for (line, bin) in lines.iter().zip(0..) {
        for lane in 0..LANES {
            left_g[lane] += unpack(line.0[lane]).0;
            left_h[lane] += unpack(line.0[lane]).1;
            let l = left_g[lane] as f32;
            let a = left_h[lane] as f32 + lambda;
            let b = (total_h - left_h[lane]) as f32 + lambda;
            let score = if ALPHA {
                let cut = |sum: f32| sum.max(-alpha).min(alpha);
                let lost = cut(l) + cut(g - l);
                let gap = l - cut(l) - a * (g - lost) / s;
                gap * gap / (a * b) + lost * (lost - 2.0 * g) / (s * s)
            } else {
                let gap = l - a * mean;
                gap * gap / (a * b)
            };
            let allowed = (left_h[lane] >= min_h) & (left_h[lane] <= max_h);
            let better = allowed & (score > best[lane]);
            best[lane] = if better { score } else { best[lane] };
            best_bin[lane] = if better { bin } else { best_bin[lane] };
        }
    }
    (best, best_bin)
}
