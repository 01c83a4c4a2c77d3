//! The prices at which an account trades, and what trading costs.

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
pub struct Terms {
    pub fill: Fill,
    /// Of the value traded.
    pub cost: f64,
    /// Of the value held short, for each 365 days.
    pub borrow_rate: f64,
    /// Distances from a trade's entry price.
    pub stop_loss: Option<f64>,
    pub take_profit: Option<f64>,
    /// A stop fills at the close of the bar that touched it, not at its level.
    pub stops_at_close: bool,
    pub suspect_bars: SuspectBars,
}

impl Terms {
    pub fn has_stops(self) -> bool {
        self.stop_loss.or(self.take_profit).is_some()
    }

    pub fn without_stops(self) -> Self {
        Self {
            stop_loss: None,
            take_profit: None,
            ..self
        }
    }
}

/// 1 for long, -1 for short, 0 for neither.
#[inline]
pub(super) fn side_of(weight: f64) -> i8 {
    i8::from(weight > 0.0) - i8::from(weight < 0.0)
}

/// The share of a yearly rate that accrues between two times.
#[inline]
pub(super) fn accrued(from: Time, to: Time) -> f64 {
    (to - from) as f64 / (365 * DAY) as f64
}
