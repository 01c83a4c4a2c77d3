//! What ends a trade before its signal does: a price, or its age.

use super::account::{Account, Exit};
use super::holding::Holding;
use super::market::{Fill, Terms, in_phase, side_of};
use crate::table::Length;

/// Shares of a price, as they are known at each close. NaN is none, which no price reaches.
#[derive(Clone, Copy, Debug)]
pub struct Stops<'a> {
    /// From a trade's entry price.
    pub loss: &'a [f64],
    pub profit: &'a [f64],
    /// From its best price.
    pub trailing: &'a [f64],
}

/// The distances that a trade keeps for its life, in the order of [`Stops`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Levels {
    distances: [f64; 3],
    /// Up to the bar before, since a bar does not say whether its high or its low came first.
    best: f64,
}

impl Levels {
    pub fn at(entry_price: f64) -> Self {
        Self {
            distances: [f64::NAN; 3],
            best: entry_price,
        }
    }
}

impl Stops<'_> {
    /// Closes the holding, as far as the market allows, if its present bar sets off a stop.
    #[inline(always)]
    pub(super) fn fire(&self, account: &mut Account, holding: &mut Holding) {
        if holding.shares == 0.0 || (holding.is_unfinished && holding.exit != Exit::Signal) {
            return;
        }
        let Some((price, exit)) = self.touched(holding) else {
            return;
        };
        let close = holding.market.close[holding.row()];
        let at_close = account.terms.stops_at_close && !close.is_nan();
        let shares = holding.shares;
        account.mark(holding, if at_close { close } else { price });
        holding.shut(exit);
        let (held, room) = (holding.shares, holding.room(-shares, at_close));
        account.trade(holding, 0.0, room);
        if at_close {
            account.flows.lost_to_stops += shares * (1.0 - holding.shares / held) * (price - close);
        }
    }

    /// The price at which the present bar sets off a stop, and which one.
    #[inline(always)]
    fn touched(&self, holding: &mut Holding) -> Option<(f64, Exit)> {
        let (market, row, side) = (holding.market, holding.row(), f64::from(holding.trade.side));
        let Levels { distances, best } = &mut holding.levels;
        for (kept, stated) in distances
            .iter_mut()
            .zip([self.loss, self.profit, self.trailing])
        {
            if kept.is_nan() {
                *kept = stated[row - 1];
            }
        }
        let level = |from: f64, distance: f64| from * (1.0 + from.signum() * side * distance);
        let entry = holding.trade.entry_price;
        let (fixed, gain) = (level(entry, -distances[0]), level(entry, distances[1]));
        let (loss, kind) = match level(*best, -distances[2]) {
            trailing if fixed.is_nan() || side * (trailing - fixed) > 0.0 => {
                (trailing, Exit::TrailingStop)
            }
            _ => (fixed, Exit::StopLoss),
        };
        let prices = [market.open, market.high, market.low, market.close].map(|all| all[row]);
        let better = |best: f64, price: f64| {
            if side * (price - best) > 0.0 {
                price
            } else {
                best
            }
        };
        *best = prices.into_iter().fold(*best, better);

        let loses = |price: f64| side * (price - loss) <= 0.0;
        let gains = |price: f64| side * (price - gain) >= 0.0;
        let jump = |price: f64| {
            let stopped = loses(price).then_some((price, kind));
            stopped.or(gains(price).then_some((price, Exit::TakeProfit)))
        };
        let [open, high, low, close] = prices;
        jump(open)
            .or((loses(low) || loses(high)).then_some((loss, kind)))
            .or((gains(low) || gains(high)).then_some((gain, Exit::TakeProfit)))
            .or(jump(close))
    }
}

/// Decides to close the trades that will have lasted as long as they may when that decision fills.
#[inline(always)]
pub(super) fn expire(holdings: &mut [Holding], terms: &Terms) {
    for holding in holdings
        .iter_mut()
        .filter(|own| own.trading && own.shares != 0.0)
    {
        let (market, row, entry) = (holding.market, holding.row(), holding.trade.entry_row);
        let Some(longest) = in_phase(terms.max_hold, market.known[row]) else {
            continue;
        };
        let is_over = match (longest, terms.fill) {
            (Length::Bars(bars), Fill::Close) => row - entry >= bars,
            (Length::Bars(bars), _) => row + 1 - entry >= bars,
            (Length::Span(span), Fill::Close) => {
                market.time[row] >= span.shift(market.time[entry], 1)
            }
            (Length::Span(span), _) => market.known[row] >= span.shift(market.time[entry], 1),
        };
        if is_over && side_of(holding.target) == holding.trade.side {
            holding.shut(Exit::MaxHold);
        }
    }
}
