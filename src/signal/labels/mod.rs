//! What happened after each bar. These are the only series that look ahead.

mod across;
mod moves;
mod paths;
mod tradable;
mod trades;

pub use across::{Comparison, compare_symbols};
pub use moves::{directions, forward_returns, settling_rows};
pub use paths::{Barriers, Path, barriers, policies};
pub use tradable::NextFills;
pub use trades::{judge_calls, winning_trades};

use crate::table::Time;

/// What became of each row. Anything that is not known is NaN.
pub struct Outcomes {
    /// A number, a side (-1, 0 or 1), or a position among classes.
    pub label: Vec<f64>,
    /// When the label and the return became known.
    pub resolved: Vec<f64>,
    pub forward_return: Vec<f64>,
    /// The row at whose close a trade would be ended; the count of rows if there is none.
    pub ends: Vec<usize>,
}

/// The price at which a decision taken at a bar's close is carried out.
#[derive(Clone, Copy)]
pub struct Fills<'a> {
    pub prices: &'a [f64],
    pub known: &'a [Time],
    /// 0 for that close, 1 for the next bar's open.
    pub delay: usize,
}

impl Fills<'_> {
    fn price(&self, decision: usize) -> f64 {
        *self.prices.get(decision + self.delay).unwrap_or(&f64::NAN)
    }

    /// When the bar of the fill is known.
    fn known(&self, decision: usize) -> f64 {
        self.known
            .get(decision + self.delay)
            .map_or(f64::NAN, |&known| known as f64)
    }

    /// The return between the fills of two decisions.
    fn change(&self, entry: usize, exit: usize) -> f64 {
        relative(self.price(entry), self.price(exit))
    }
}

/// A move as a share of the first price's size, so that a rise from a negative price is a gain.
fn relative(entry: f64, exit: f64) -> f64 {
    super::series::finite((exit - entry) / entry.abs())
}

/// Whether one return is above another by more than rounding: 100 to 101 does not exceed 1%.
fn exceeds(change: f64, limit: f64) -> bool {
    change > limit + 1e-12
}
