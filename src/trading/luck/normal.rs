//! The standard normal distribution, and the best of many draws from it.

use std::f64::consts::{SQRT_2, TAU};

/// The chance that a standard normal value exceeds `z`.
pub fn upper_tail(z: f64) -> f64 {
    libm::erfc(z / SQRT_2) / 2.0
}

/// The inverse of [`upper_tail`]. Up to one half the tail is convex, so Newton's method climbs
/// from 0 without overshooting.
pub fn upper_quantile(tail: f64) -> f64 {
    if tail > 0.5 {
        return -upper_quantile(1.0 - tail);
    }
    let density = |z: f64| (-z * z / 2.0).exp() / TAU.sqrt();
    (0..60).fold(0.0, |z, _| z + (upper_tail(z) - tail) / density(z))
}

/// The confidence that an estimate `score` standard errors above zero is not luck: the chance
/// that so many independent `trials` with no skill all stay nearer to zero.
///
/// Both sides count, since a trial that loses steadily would have been turned round.
pub fn beyond_luck(score: f64, trials: f64) -> f64 {
    match score {
        ..=0.0 => 0.0,
        _ => (trials * log_within(score)).exp(),
    }
}

/// The number of trials at which [`beyond_luck`] gives `confidence` for `score`.
pub fn trials_within(score: f64, confidence: f64) -> f64 {
    confidence.ln() / log_within(score)
}

fn log_within(score: f64) -> f64 {
    (-2.0 * upper_tail(score)).ln_1p()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_invert_the_tail() {
        assert!((upper_quantile(0.025) - 1.959_963_984_540_054).abs() < 1e-12);
        assert!((upper_quantile(0.975) + 1.959_963_984_540_054).abs() < 1e-12);
        assert!((upper_tail(upper_quantile(1e-12)) / 1e-12 - 1.0).abs() < 1e-9);
    }
}
