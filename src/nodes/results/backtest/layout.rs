//! Divides what an account did among its symbols.

use super::Backtest;
use super::ledger::{Ledger, Series, SeriesSet};
use super::signals::Signals;
use crate::table::{Buffer, Index, clock};
use crate::trading::Trade;
use crate::trading::journal::{Order, Position};
use crate::trading::ledger::Statement;

/// One symbol's part of an account.
pub struct Traded {
    pub ledger: Ledger,
    /// The ledger's rows, after those that come before the first prediction.
    pub index: Index,
    pub trades: Vec<Trade>,
    pub orders: Vec<Order>,
    /// At steps of the account's `timeline`.
    pub positions: Vec<Position>,
    pub timeline: Index,
}

impl Backtest {
    /// `series` are on the account's `timeline`.
    pub(super) fn lay_out(
        &self,
        signals: Vec<Signals>,
        timeline: &Index,
        statement: Statement,
        mut series: SeriesSet,
    ) -> Vec<Traded> {
        let flows = statement.flows.iter();
        series.insert(Series::Equity, statement.equity);
        series.insert(
            Series::Costs,
            Buffer::from_iter(flows.clone().map(|bar| bar.costs)),
        );
        series.insert(
            Series::Traded,
            Buffer::from_iter(flows.map(|bar| bar.traded)),
        );
        let (count, journal) = (signals.len(), statement.journal);
        let trades = by_market(statement.trades, count, |trade| trade.market);
        let orders = by_market(journal.orders, count, |order| order.market);
        let positions = by_market(journal.positions, count, |position| position.market);
        let parts = signals.into_iter().zip(statement.weights).zip(trades);
        let parts = parts.zip(orders.into_iter().zip(positions));
        let traded = parts.map(|(((own, weights), trades), (orders, positions))| {
            let mut series = on_own_bars(&series, &own.listing.index, timeline);
            let mut profit = vec![f64::NAN; own.listing.index.len()];
            for trade in &trades {
                profit[trade.entry_row] = trade.profit;
            }
            series.insert(Series::Position, weights.decided);
            series.insert(Series::Held, weights.held);
            series.insert(Series::Profit, profit);
            if count > 1 {
                series.insert(Series::Gain, weights.gained);
            }
            series.insert(Series::Score, own.score);
            series.insert(Series::Close, own.listing.closes());
            if !self.shares_account() {
                series.insert(Series::Slippage, own.listing.slippage);
            }
            let ledger = Ledger {
                symbol: own.symbol,
                index: own.listing.index,
                series,
                fold: own.fold,
                benchmark_symbol: None,
            };
            Traded {
                ledger,
                index: own.index,
                trades,
                orders,
                positions,
                timeline: timeline.clone(),
            }
        });
        traded.collect()
    }
}

/// Keeps their order.
fn by_market<T>(all: Vec<T>, markets: usize, market: fn(&T) -> usize) -> Vec<Vec<T>> {
    if markets == 1 {
        return vec![all];
    }
    let mut parts = Vec::from_iter((0..markets).map(|_| Vec::new()));
    all.into_iter()
        .for_each(|one| parts[market(&one)].push(one));
    parts
}

/// An account's series at one symbol's stamps, shared and not copied if it misses none in between.
fn on_own_bars(series: &SeriesSet, own: &Index, timeline: &Index) -> SeriesSet {
    let first = clock::steps(&own.time, &timeline.time).next().unwrap_or(0);
    let run = first..first + own.len();
    if timeline.time[run.clone()].last() == own.time.last() {
        return series.map(|values| values.slice(run.clone()));
    }
    let steps: Vec<usize> = clock::steps(&own.time, &timeline.time).collect();
    series.map(|values| values.take(&steps))
}
