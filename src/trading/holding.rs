//! An account's stake in one symbol: its shares, its latest price, and the order that it has open.

use super::account::{Exit, Trade};
use super::market::{LONGEST_GAP, Market, SuspectBars, side_of};
use super::stops::Levels;
use crate::table::Time;

#[derive(Clone, Debug)]
pub struct Holding<'a> {
    pub(super) market: &'a Market<'a>,
    /// How many of the market's bars have begun.
    pub(super) seen: usize,
    /// Whether the market has a bar at the account's present stamp.
    pub(super) trading: bool,
    pub(super) shares: f64,
    /// The latest price, and the stamp of its bar.
    pub(super) mark: f64,
    pub(super) marked_at: Time,
    /// The weight decided.
    pub(super) target: f64,
    /// The target of the last order that was filled.
    pub(super) filled: f64,
    /// The market took only a part of that order, and the rest is carried on.
    pub(super) is_unfinished: bool,
    /// The shares bought and sold in its latest bar.
    pub(super) traded: f64,
    /// Why its trade is being closed, if it is.
    pub(super) exit: Exit,
    pub(super) levels: Levels,
    /// Restore the target even if it has been filled.
    pub(super) resize: bool,
    /// The strategy has a new weight for it, which must wait for a bar under way to end.
    pub(super) awaits_target: bool,
    /// It could not be traded when others were, so it ties up capital.
    pub(super) ties_up_capital: bool,
    /// Its last order was cut short, since others tied up the capital.
    pub(super) lacks_capital: bool,
    /// The side that a stop closed. It stays shut until the strategy wants something else.
    pub(super) stopped: i8,
    /// The product of the moves of suspect bars since the last fill.
    pub(super) suspect_move: f64,
    /// The cash that it has brought in, over all its trades.
    pub(super) flows: f64,
    /// [`Self::profit`] when its latest bar opened.
    pub(super) profit_at_open: f64,
    /// [`Self::profit`] at the last close that was recorded.
    pub(super) profit_recorded: f64,
    pub(super) trade: Trade,
}

impl<'a> Holding<'a> {
    pub(super) fn new(position: usize, market: &'a Market<'a>) -> Self {
        Self {
            market,
            seen: 0,
            trading: false,
            shares: 0.0,
            mark: 0.0,
            marked_at: Time::MAX,
            target: 0.0,
            filled: 0.0,
            is_unfinished: false,
            traded: 0.0,
            exit: Exit::Signal,
            levels: Levels::at(0.0),
            resize: false,
            awaits_target: false,
            ties_up_capital: false,
            lacks_capital: false,
            stopped: 0,
            suspect_move: 1.0,
            flows: 0.0,
            profit_at_open: 0.0,
            profit_recorded: 0.0,
            trade: Trade {
                market: position,
                ..Trade::default()
            },
        }
    }

    /// The row of the latest bar.
    #[inline]
    pub(super) fn row(&self) -> usize {
        self.seen - 1
    }

    /// The same, but a listing that has ended may have later bars, which its trade did not reach.
    #[inline]
    pub(super) fn last_row(&self) -> usize {
        match self.exit {
            Exit::Delisted => self
                .market
                .time
                .partition_point(|&time| time < self.marked_at),
            _ => self.row(),
        }
    }

    #[inline]
    pub(super) fn aim(&mut self, weight: f64) {
        if side_of(weight) != self.stopped {
            self.stopped = 0;
        }
        self.target = if self.stopped == 0 { weight } else { 0.0 };
        if side_of(self.target) == self.trade.side {
            self.exit = Exit::Signal;
        }
    }

    /// Gives up the side of its trade, until the strategy wants something else.
    #[inline]
    pub(super) fn shut(&mut self, exit: Exit) {
        (self.stopped, self.exit, self.lacks_capital) = (self.trade.side, exit, false);
        if side_of(self.target) == self.stopped {
            self.target = 0.0;
        }
    }

    #[inline]
    pub(super) fn has_order(&self) -> bool {
        self.target != self.filled || self.resize || self.is_unfinished
    }

    /// Whether it has had no price for so long that its listing has ended.
    #[inline]
    pub(super) fn has_lapsed(&self, now: Time) -> bool {
        now.saturating_sub(self.marked_at) > LONGEST_GAP
    }

    /// The value of its shares, negative if it is short, whatever the sign of the price.
    #[inline]
    pub(super) fn exposure(&self) -> f64 {
        self.shares * self.mark.abs()
    }

    #[inline]
    pub(super) fn profit(&self) -> f64 {
        self.flows + self.shares * self.mark
    }

    /// What it has gained within its latest bar, if that bar ends after `time`.
    #[inline]
    pub(super) fn gain_unknown_at(&self, time: Time) -> f64 {
        match self.seen > 0 && self.market.known[self.row()] > time {
            true => self.profit() - self.profit_at_open,
            false => 0.0,
        }
    }

    /// The latest price, made worse for one who buys `shares`, or sells if they are negative.
    #[inline(always)]
    pub(super) fn slipped(&self, shares: f64) -> f64 {
        let mut slippage = self.market.slippage[self.row()];
        if let Some(liquidity) = &self.market.liquidity {
            slippage += liquidity.impact(self.row(), shares.abs(), slippage);
        }
        self.mark + (self.mark * slippage).copysign(shares)
    }

    /// The most shares that can be bought (`direction` above zero) or sold at the latest price.
    #[inline(always)]
    pub(super) fn room(&self, direction: f64, at_close: bool) -> f64 {
        let is_locked = self.market.price_limits.is_some_and(|limits| {
            let [floor, ceiling] = limits[self.row()];
            (direction > 0.0 && self.mark >= ceiling) || (direction < 0.0 && self.mark <= floor)
        });
        match &self.market.liquidity {
            _ if is_locked => 0.0,
            Some(liquidity) => (liquidity.room(self.row(), at_close) - self.traded).max(0.0),
            None => f64::INFINITY,
        }
    }

    /// Moves to a price of the present bar. A move that is not to count changes the shares instead,
    /// as a split does. Returns the value that this takes away.
    #[inline(always)]
    pub(super) fn reprice(&mut self, price: f64, rule: SuspectBars) -> f64 {
        let before = std::mem::replace(&mut self.mark, price);
        self.marked_at = self.market.time[self.row()];
        if rule == SuspectBars::Count || !self.market.suspect[self.row()] || price * before <= 0.0 {
            return 0.0;
        }
        let counted = |moved: f64| match rule {
            SuspectBars::NoGain if self.shares * price > 0.0 => moved.min(1.0),
            SuspectBars::NoGain => moved.max(1.0),
            _ => 1.0,
        };
        let total = self.suspect_move * price / before;
        let shares = self.shares * counted(total) / counted(self.suspect_move) * before / price;
        self.suspect_move = total;
        (std::mem::replace(&mut self.shares, shares) - shares) * price
    }
}

/// When the first of the present stamp's bars is known. A decision is taken then.
#[inline]
pub(super) fn closing_time(holdings: &[Holding]) -> Time {
    let trading = holdings.iter().filter(|holding| holding.trading);
    let known = trading.map(|holding| holding.market.known[holding.row()]);
    known.min().unwrap_or(Time::MAX)
}
