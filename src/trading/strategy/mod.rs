//! Turns what a model thinks into the weights that an account should hold.

mod follow;
mod hold;
mod rank;
mod schedule;
mod shared;
mod weigh;

pub use follow::Follow;
pub use hold::Hold;
pub use rank::{Places, Rank, Selection, Weighting};
pub use schedule::{Schedule, rebalances};
pub use shared::Shared;
pub use weigh::Weigh;

use super::Holding;
use super::market::side_of;
use crate::table::time::{DAY, Time};

/// How long a symbol with no bar is taken to be on holiday. After that it is taken to be gone.
pub const LONGEST_CLOSURE: Time = 4 * DAY;

pub trait Strategy {
    /// Sets the holdings' targets at the close of the account's bar number `step`.
    fn decide(&mut self, step: usize, now: Time, holdings: &mut [Holding]);

    /// In an account of one market, whether it is sure to change nothing at this step.
    fn rests(&self, _step: usize, _holding: &Holding) -> bool {
        false
    }

    /// The multiple of the equity that its latest decision means to hold, and at least 1.
    fn leverage(&self) -> f64 {
        1.0
    }
}

impl Holding<'_> {
    /// The latest row, unless it is too old to act on. Whether more bars follow plays no part.
    #[inline]
    fn current_row(&self, now: Time) -> Option<usize> {
        let row = self.seen.checked_sub(1)?;
        let is_recent = self.trading || now - self.market.time[row] <= LONGEST_CLOSURE;
        (is_recent && !self.has_lapsed(now)).then_some(row)
    }

    /// The latest row that is known at `time`, unless the symbol has stopped trading.
    #[inline]
    fn known_row(&self, now: Time, time: Time) -> Option<usize> {
        let begun = &self.market.known[..=self.current_row(now)?];
        begun.iter().rposition(|&known| known <= time)
    }

    /// Whether a filter lets it take `side`. A filter judges entries only.
    #[inline]
    fn may_take(&self, side: i8, filter: Option<i8>) -> bool {
        filter.is_none_or(|filter| {
            filter == side || side == side_of(self.target) || side == self.stopped
        })
    }
}
