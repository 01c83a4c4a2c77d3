//! What a backtest held and traded, in the compact form that a report draws.

use serde::{Deserialize, Serialize};

use super::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trading {
    /// Each symbol's latest trades, oldest first.
    pub trades: Vec<(String, Vec<ListedTrade>)>,
    pub holdings: Option<Holdings>,
}

/// A row of a backtest's table `trades`, in single precision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedTrade {
    pub is_long: bool,
    /// Of the entry and of the exit.
    pub times: [Time; 2],
    pub prices: [f32; 2],
    pub bars: usize,
    /// The profit over the value of the position at its largest weight.
    pub earned: f32,
    /// As a share of the account's starting equity.
    pub profit: f32,
    pub exit: Exit,
}

/// Why a trade ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Signal,
    StopLoss,
    TakeProfit,
    TrailingStop,
    MaxHold,
    Delisted,
    Ruin,
    /// It has not: it is valued at the last close.
    #[default]
    Open,
}

/// Each symbol's share of the equity at a close, before any order that is decided then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holdings {
    /// One close in so many is kept, counting back from the last. These are the *dates*.
    pub stride: usize,
    /// For each date, the value traded since the one before, as a share of the equity, in units.
    pub turnover: Vec<i32>,
    pub symbols: Vec<HeldSymbol>,
}

/// Weights drift slowly and most are 0, so only their changes while the symbol is held are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldSymbol {
    pub symbol: String,
    /// The first of each run of dates on which it is held, and the first after it.
    pub runs: Vec<[usize; 2]>,
    /// For each of those dates, the change from the weight before, in units. The first is from 0.
    pub changes: Vec<i32>,
}

impl Trading {
    pub const MOST_TRADES: usize = 10_000;

    /// Drops all but about [`Self::MOST_TRADES`] trades. Those entered together stay together.
    pub fn keep_latest(&mut self) {
        let all = self.trades.iter().flat_map(|(_, trades)| trades);
        let mut entries = Vec::from_iter(all.map(|trade| trade.times[0]));
        if let Some(older) = entries.len().checked_sub(Self::MOST_TRADES) {
            let first = *entries.select_nth_unstable(older).1;
            for (_, trades) in &mut self.trades {
                trades.retain(|trade| trade.times[0] >= first);
            }
        }
    }
}

impl Holdings {
    /// The units in the whole equity.
    pub const UNITS: f64 = 100_000.0;

    /// Limited, so that the difference of any two is a number of units too.
    pub fn in_units(share: f64) -> i32 {
        let units = (share * Self::UNITS).clamp(-1e9, 1e9);
        // `round` would be a call, for every bar of every backtest.
        (units + 0.5_f64.copysign(units)) as i32
    }

    /// Which of a curve's `bars` are kept at a stride.
    pub fn dates(bars: usize, stride: usize) -> impl Iterator<Item = usize> {
        (bars.saturating_sub(1) % stride..bars).step_by(stride)
    }
}

impl HeldSymbol {
    /// `weights` are in units, at rising dates.
    pub fn new(symbol: String, weights: impl IntoIterator<Item = (usize, i32)>) -> Self {
        let (mut runs, mut changes, mut before) = (Vec::<[usize; 2]>::new(), Vec::new(), 0);
        for (date, weight) in weights.into_iter().filter(|&(_, weight)| weight != 0) {
            match runs.last_mut() {
                Some([_, end]) if *end == date => *end += 1,
                _ => runs.push([date, date + 1]),
            }
            changes.push(weight - std::mem::replace(&mut before, weight));
        }
        Self {
            symbol,
            runs,
            changes,
        }
    }
}
