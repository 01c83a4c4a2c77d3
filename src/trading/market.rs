//! The prices at which an account trades, and what trading costs.

use super::liquidity::Liquidity;
use super::stops::Stops;
use crate::table::Length;
use crate::table::time::{DAY, Time};

pub use crate::table::time::LONGEST_GAP;

/// One symbol's bars. All slices have one length. A price at which nothing can be traded is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Market<'a> {
    pub time: &'a [Time],
    pub known: &'a [Time],
    pub open: &'a [f64],
    pub high: &'a [f64],
    pub low: &'a [f64],
    pub close: &'a [f64],
    /// How much worse than the quoted price a fill is, as a share of it.
    pub slippage: &'a [f64],
    /// The bar has a bad tick, or jumps as a split would.
    pub suspect: &'a [bool],
    /// The symbol has no opens at this time, so an order for the open fills at the close.
    pub lacks_opens: &'a [bool],
    /// The share of its value that a long holding pays on each bar, and a short one gets.
    pub funding: Option<&'a [f64]>,
    /// Its listing ends with its last bar, while the market goes on.
    pub is_delisted: bool,
    pub stops: Option<Stops<'a>>,
    pub liquidity: Option<Liquidity<'a>>,
    /// Nothing can be sold at or below the first price, nor bought at or above the second.
    pub price_limits: Option<&'a [[f64; 2]]>,
}

/// The price at which a weight decided at a close is bought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fill {
    #[default]
    NextOpen,
    NextClose,
    Close,
}

/// What a holding makes of the move of a suspect bar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SuspectBars {
    #[default]
    Count,
    /// Between two fills, such moves together may lose but not gain.
    NoGain,
    Ignore,
}

/// All as fractions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms<'a> {
    pub fill: Fill,
    /// Of the value traded.
    pub cost: f64,
    /// Of the value held short, for each 365 days.
    pub borrow_rate: f64,
    /// From each stamp on, the yearly rate on borrowed cash.
    pub interest: Option<&'a [f64]>,
    /// On the last price of a listing that has ended.
    pub delisting_return: f64,
    /// How long a trade may last, in [phases](in_phase). Empty if there is never a limit.
    pub max_hold: &'a [(Time, Option<Length>)],
    /// A stop fills at the close of the bar that touched it, not at its level.
    pub stops_at_close: bool,
    pub suspect_bars: SuspectBars,
    /// The statement is to list every order and every holding.
    pub keeps_journal: bool,
}

/// 1 for long, -1 for short, 0 for neither.
#[inline]
pub fn side_of(weight: f64) -> i8 {
    i8::from(weight > 0.0) - i8::from(weight < 0.0)
}

/// The share of a yearly rate that accrues between two times.
#[inline]
pub(super) fn accrued(from: Time, to: Time) -> f64 {
    (to - from) as f64 / (365 * DAY) as f64
}

/// The setting for a decision that is known at `time`. Each holds after its own time, which must
/// rise; the first also holds before.
#[inline]
pub(super) fn in_phase<T: Copy>(phases: &[(Time, T)], time: Time) -> T {
    let begun = phases.partition_point(|phase| phase.0 < time);
    phases[begun.saturating_sub(1)].1
}
