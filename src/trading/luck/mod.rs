//! Whether a result is more than luck. Returns are for each bar; Sharpe ratios are yearly.

mod bootstrap;
mod deflated;
mod overfitting;

pub use bootstrap::{Interval, SharpeIntervals, sharpe_intervals};
pub use deflated::{deflated_sharpe, expected_best_sharpe};
pub use overfitting::overfitting_probability;

/// With fewer returns than this, every statistic here is NaN.
pub const FEWEST_RETURNS: usize = 32;
