//! Whether a result is more than luck. Returns are for each bar; Sharpe ratios are yearly.

mod alpha;
mod bootstrap;
mod choice;
mod deflated;
mod draws;
mod normal;
mod overfitting;

pub use alpha::Hedged;
pub use bootstrap::{Interval, SharpeIntervals, sharpe_intervals};
pub use choice::tries_in_choice;
pub use deflated::{deflated_sharpe, expected_best_sharpe};
pub use draws::Draws;
pub use normal::{beyond_luck, upper_quantile};
pub use overfitting::overfitting_probability;

/// With fewer returns than this, every statistic here is NaN.
pub const FEWEST_RETURNS: usize = 32;

/// What every test for skill must reach.
pub const CONFIDENCE: f64 = 0.95;

/// How many consecutive bars are kept together, since returns may depend on their neighbours.
fn block_length(bars: usize) -> usize {
    (bars as f64).cbrt().round() as usize
}
