//! The deflated Sharpe ratio of Bailey and López de Prado (2014).
//!
//! With ratios for one bar, T returns of skewness γ₃ and kurtosis γ₄, and N trials whose ratios
//! have deviation σ:
//!
//! ```text
//! SR₀ = σ · ((1 − γ) Φ⁻¹(1 − 1/N) + γ Φ⁻¹(1 − 1/(N e)))        γ: Euler's constant
//! DSR = Φ((SR − SR₀) √(T − 1) ÷ √(1 − γ₃ SR + (γ₄ − 1)/4 · SR²))
//! ```

use std::f64::consts::E;

use super::FEWEST_RETURNS;
use super::normal::{upper_quantile, upper_tail};
use crate::numeric::stats::{deviation, mean, sum_by};
use crate::trading::performance::{Year, sharpe};

const EULER: f64 = 0.577_215_664_901_532_9;

/// The Sharpe ratio that the best of `trials` configurations with no skill is expected to show
/// over `bars` returns: 0 for one trial.
///
/// σ is what chance alone gives independent trials, 1 ÷ √(T − 1). The paper takes the trials' own
/// spread, by which a strategy looks the luckier the further it outdoes its rivals.
pub fn expected_best_sharpe(trials: usize, bars: usize, year: Year) -> f64 {
    if trials < 2 {
        return 0.0;
    }
    (year.periods / (bars as f64 - 1.0)).sqrt() * expected_maximum(trials)
}

/// Of so many standard normal values.
fn expected_maximum(count: usize) -> f64 {
    let tail = 1.0 / count as f64;
    (1.0 - EULER) * upper_quantile(tail) + EULER * upper_quantile(tail / E)
}

/// The confidence, from 0 to 1, that the true Sharpe ratio of `returns` is above `hurdle`, which
/// is [`expected_best_sharpe`].
pub fn deflated_sharpe(returns: &[f64], hurdle: f64, year: Year) -> f64 {
    if returns.len() < FEWEST_RETURNS {
        return f64::NAN;
    }
    let root = year.periods.sqrt();
    let observed = sharpe(returns, year) / root;
    let variance = sharpe_variance(returns, observed);
    confidence(observed, hurdle / root, returns.len() as f64, variance)
}

/// The variance of a bar's Sharpe ratio `sharpe`, as a multiple of 1 ÷ (T − 1).
pub(super) fn sharpe_variance(returns: &[f64], sharpe: f64) -> f64 {
    let (bars, mean, scale) = (returns.len() as f64, mean(returns), deviation(returns, 0));
    let skewness = sum_by(returns, |r| (r - mean).powi(3)) / bars / scale.powi(3);
    let kurtosis = sum_by(returns, |r| (r - mean).powi(4)) / bars / scale.powi(4);
    variance_given(sharpe, skewness, kurtosis)
}

fn variance_given(sharpe: f64, skewness: f64, kurtosis: f64) -> f64 {
    1.0 - skewness * sharpe + (kurtosis - 1.0) / 4.0 * sharpe * sharpe
}

fn confidence(sharpe: f64, hurdle: f64, bars: f64, variance: f64) -> f64 {
    upper_tail((hurdle - sharpe) * ((bars - 1.0) / variance).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The paper's example: a yearly ratio of 2.5 over 1,250 days, among trials of variance ½.
    #[test]
    fn the_published_example_is_reproduced() {
        let daily = |yearly: f64| yearly / 250.0_f64.sqrt();
        let hurdle = |trials| daily(0.5_f64.sqrt() * expected_maximum(trials));
        let deflated = |trials, skewness, kurtosis| {
            let variance = variance_given(daily(2.5), skewness, kurtosis);
            confidence(daily(2.5), hurdle(trials), 1250.0, variance)
        };
        assert!((hurdle(100) - 0.1132).abs() < 5e-5);
        assert!((deflated(100, -3.0, 10.0) - 0.9004).abs() < 5e-5);
        assert!((deflated(46, -3.0, 10.0) - 0.9505).abs() < 5e-5);
        assert!((deflated(88, 0.0, 3.0) - 0.9505).abs() < 5e-5);
    }
}
