//! A backtest's holdings, turnover and trades, as its report shows them.

use super::Backtest;
use super::book::BookEntry;
use super::layout::Traded;
use super::ledger::{Ledger, Series};
use super::track::Track;
use crate::table::{HeldSymbol, Holdings, ListedTrade, Trading, clock};
use crate::trading::{Fill, LONGEST_GAP, Trade};

/// Past either limit, dates are left out. 500 symbols that are all held for six years stay whole.
const MOST_WEIGHTS: usize = 800_000;
const MOST_DATES: usize = 20_000;

pub fn trades(traded: &[Traded]) -> Trading {
    let of_symbol = |own: &Traded| {
        let listed = |trade: &Trade| ListedTrade {
            is_long: trade.side > 0,
            times: [trade.entry_row, trade.exit_row].map(|row| own.ledger.index.time[row]),
            prices: [trade.entry_price as f32, trade.exit_price as f32],
            bars: trade.exit_row - trade.entry_row,
            earned: (trade.profit / trade.size) as f32,
            profit: trade.profit as f32,
            exit: trade.exit,
        };
        let latest = &own.trades[own.trades.len().saturating_sub(Trading::MOST_TRADES)..];
        let trades = latest.iter().map(listed).collect();
        (own.ledger.symbol.clone(), trades)
    };
    let mut trading = Trading {
        trades: traded.iter().map(of_symbol).collect(),
        holdings: None,
    };
    trading.keep_latest();
    trading
}

impl Backtest {
    /// The track must have a stamp.
    pub(super) fn holdings(&self, ledgers: &[Ledger], track: &Track) -> Trading {
        let bars = track.index.len();
        let held = |own: &Ledger| {
            let weights = own.series[Series::Held].iter();
            weights.filter(|&&weight| weight != 0.0).count()
        };
        let weights: usize = ledgers.iter().map(held).sum();
        let stride = (weights.div_ceil(MOST_WEIGHTS)).max(bars.div_ceil(MOST_DATES));

        let (turned, mut before) = (track.turnover(), 0);
        let since = |bar: usize| {
            let from = std::mem::replace(&mut before, bar);
            Holdings::in_units(turned[from..bar].iter().sum())
        };
        let symbols = self.entries(ledgers, track);
        let symbols = symbols.map(|entry| self.held_symbol(entry, track, stride));
        Trading {
            trades: Vec::new(),
            holdings: Some(Holdings {
                stride,
                turnover: Holdings::dates(bars, stride).map(since).collect(),
                symbols: symbols.filter(|own| !own.runs.is_empty()).collect(),
            }),
        }
    }

    /// A symbol is still held on the dates on which only others have a bar.
    fn held_symbol(&self, entry: BookEntry, track: &Track, stride: usize) -> HeldSymbol {
        let (time, equity) = (&*track.index.time, &*track.series[Series::Equity]);
        let steps = Vec::from_iter(clock::steps(&entry.index.time, time));
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        // An order that fills at the close of its decision shows first in the next bar's weight.
        let ahead = usize::from(self.terms().fill == Fill::Close);
        let mut row = 0;
        let weight = |(date, step): (usize, usize)| {
            while steps.get(row + 1).is_some_and(|&next| next <= step) {
                row += 1;
            }
            let share = match time[step] - time[steps[row]] {
                0 => entry.weight[row],
                gap if gap > LONGEST_GAP || equity[step] <= 0.0 => 0.0,
                _ => entry.weight[row + ahead] * equity[steps[row + ahead]] / equity[step],
            };
            (date, Holdings::in_units(share))
        };
        let dates = Holdings::dates(time.len(), stride).enumerate();
        let listed = dates.filter(|(_, step)| (first..=last).contains(step));
        HeldSymbol::new(entry.symbol, listed.map(weight))
    }
}
