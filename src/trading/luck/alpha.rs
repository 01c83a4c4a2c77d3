//! What a strategy earns beyond its exposure to a market, and how sure that is.
//!
//! ```text
//! hedged = own − β · market          both above what cash earns; β by least squares
//! score  = mean(hedged) ÷ its standard error
//! ```
//!
//! The error is that of independent normal returns, widened for negative skew and fat tails, for
//! returns that run in streaks, and for the error in β. Nothing narrows it: the usual credit for
//! positive skew would put a single jump two errors above zero.

use super::deflated::sharpe_variance;
use super::{FEWEST_RETURNS, block_length};
use crate::numeric::stats::{moments, sum_by};

/// Smaller hedged returns are rounding errors, which a ratio would blow up.
const NEGLIGIBLE_RETURN: f64 = 1e-12;

pub struct Hedged {
    pub returns: Vec<f64>,
    /// The market's squared mean ÷ its variance, which is how much an error in β matters.
    leverage: f64,
}

impl Hedged {
    /// `own` and `market` are returns above cash, on the same bars.
    pub fn new(own: &[f64], market: &[f64]) -> Self {
        let (mean, variance) = moments(market);
        let moves = variance.sqrt() > NEGLIGIBLE_RETURN;
        let over_variance = |value: f64| if moves { value / variance } else { 0.0 };
        let pairs = || own.iter().zip(market);
        let products: f64 = pairs().map(|(own, market)| own * (market - mean)).sum();
        let beta = over_variance(products / own.len() as f64);
        let hedge = |(own, market): (&f64, &f64)| match own - beta * market {
            left if left.abs() < NEGLIGIBLE_RETURN => 0.0,
            left => left,
        };
        Self {
            returns: pairs().map(hedge).collect(),
            leverage: over_variance(mean * mean),
        }
    }

    /// Alpha in standard errors. It is 0 where nothing is left after hedging.
    pub fn score(&self) -> f64 {
        let (mean, variance) = moments(&self.returns);
        if self.returns.len() < FEWEST_RETURNS {
            return f64::NAN;
        } else if variance == 0.0 {
            return 0.0;
        }
        let shape = sharpe_variance(&self.returns, mean / variance.sqrt()).max(1.0);
        let variance = self.variance_in_streaks(mean, variance).unwrap_or(variance);
        mean / (variance * shape * (1.0 + self.leverage) / (self.returns.len() - 1) as f64).sqrt()
    }

    /// The variance of a sum of consecutive returns, for each bar in it (Bartlett's estimate), if
    /// that is over two of its standard errors above the `plain` variance. Taking it whenever it is
    /// larger would raise the hurdle by chance half of the time.
    fn variance_in_streaks(&self, mean: f64, plain: f64) -> Option<f64> {
        let length = block_length(self.returns.len());
        let mut sum = sum_by(&self.returns[..length], |r| r - mean);
        let mut squares = sum * sum;
        for (leaving, entering) in self.returns.iter().zip(&self.returns[length..]) {
            sum += entering - leaving;
            squares += sum * sum;
        }
        let variance = squares / (length * (self.returns.len() - length + 1)) as f64;
        let error = (4.0 / 3.0 * length as f64 / self.returns.len() as f64).sqrt();
        (variance > plain * (1.0 + 2.0 * error)).then_some(variance)
    }
}
