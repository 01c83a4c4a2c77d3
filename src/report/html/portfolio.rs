//! A backtest's holdings and trades, as the page holds them.

use indexmap::IndexSet;
use serde::Serialize;

use super::curves::Timelines;
use crate::table::{Curve, Exit, Holdings, ListedTrade, Time, Trading};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Portfolio<'a> {
    /// The position of the holdings' dates among the page's timelines.
    timeline: usize,
    holdings: &'a Holdings,
    units: f64,
    /// Each symbol's. Times are in the timeline's unit since 1970.
    trades: Vec<(&'a str, Vec<Line>)>,
    exits: IndexSet<&'static str>,
    /// How many trades the backtest made.
    all_trades: f64,
}

/// The side, the entry and its price, the time held and the price of the exit, the bars, the
/// return, the profit, and a position in `exits`.
type Line = (i8, Time, f32, Time, f32, usize, f32, f32, usize);

impl<'a> Portfolio<'a> {
    /// `curve` is the backtest's own, on all of its bars.
    pub fn new(
        trading: &'a Trading,
        curve: &Curve,
        all_trades: f64,
        timelines: &mut Timelines,
    ) -> Option<Self> {
        let holdings = trading.holdings.as_ref()?;
        let dates = Holdings::dates(curve.time.len(), holdings.stride);
        let (unit, mut exits) = (Timelines::unit(curve.clock), IndexSet::new());
        let mut line = |trade: &ListedTrade| -> Line {
            let [entry, exit] = trade.times.map(|time| time.div_euclid(unit));
            (
                if trade.is_long { 1 } else { -1 },
                entry,
                trade.prices[0],
                exit - entry,
                trade.prices[1],
                trade.bars,
                trade.earned,
                trade.profit,
                exits.insert_full(words(trade.exit)).0,
            )
        };
        let mut trades = Vec::new();
        for (symbol, own) in trading.trades.iter().filter(|own| !own.1.is_empty()) {
            trades.push((symbol.as_str(), own.iter().map(&mut line).collect()));
        }
        Some(Self {
            timeline: timelines.add(curve.clock, dates.map(|bar| curve.time[bar])),
            holdings,
            units: Holdings::UNITS,
            trades,
            exits,
            all_trades,
        })
    }

    /// About how much of the page it takes.
    pub fn bytes(&self) -> usize {
        let weights = self.holdings.symbols.iter().map(|own| own.changes.len());
        let trades = self.trades.iter().map(|(_, own)| own.len());
        4 * weights.sum::<usize>() + 55 * trades.sum::<usize>()
    }
}

fn words(exit: Exit) -> &'static str {
    match exit {
        Exit::Signal => "signal",
        Exit::StopLoss => "stop loss",
        Exit::TakeProfit => "take profit",
        Exit::TrailingStop => "trailing stop",
        Exit::MaxHold => "longest hold",
        Exit::Delisted => "delisted",
        Exit::Ruin => "ruin",
        Exit::Open => "still open",
    }
}
