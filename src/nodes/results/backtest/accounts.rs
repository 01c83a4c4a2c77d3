//! Runs the accounts, and lays out what each symbol did as a frame.

use anyhow::Result;
use rayon::prelude::*;

use super::listing::Listing;
use super::opinion::{Opening, Opinion};
use super::{BENCHMARK, Backtest, CLOSE, COSTS, HELD, PROFIT, SCORE, TRADED};
use crate::nodes::Inputs;
use crate::table::clock;
use crate::table::{Buffer, Column, Findings, Frame, Index};
use crate::trading::ledger::{self, Statement};
use crate::trading::strategy::{Follow, Rank, rebalances};
use crate::trading::{Market, Trade};

/// One symbol's part of an account.
pub struct Ledger {
    pub frame: Frame,
    /// The rows of `frame` before its first prediction. Trades count their rows from there.
    pub lead: usize,
    pub trades: Vec<Trade>,
}

impl Backtest {
    pub(super) fn trade(
        &self,
        inputs: &Inputs,
        opening: Opening,
        findings: &mut Findings,
    ) -> Result<Vec<Ledger>> {
        let frames = &inputs.input().frames;
        let account = |frames: &[Frame]| {
            let mut findings = Findings::default();
            let ledgers = self.account(frames, inputs, opening, &mut findings)?;
            anyhow::Ok((ledgers, findings.notes))
        };
        let accounts: Vec<_> = if self.shares_account() || frames.len() == 1 {
            vec![account(frames)]
        } else {
            frames.par_chunks(1).map(account).collect()
        };
        let mut all = Vec::new();
        for account in accounts {
            let (ledgers, notes) = account?;
            all.extend(ledgers);
            findings.notes.extend(notes);
        }
        Ok(all)
    }

    fn account(
        &self,
        predictions: &[Frame],
        inputs: &Inputs,
        opening: Opening,
        findings: &mut Findings,
    ) -> Result<Vec<Ledger>> {
        let opinions = predictions
            .iter()
            .map(|p| self.opinion(p, inputs, opening, findings));
        let opinions: Vec<Opinion> = opinions.collect::<Result<_>>()?;
        let listings: Vec<&Listing> = opinions.iter().map(|o| &o.listing).collect();
        let timeline = clock::timeline(&listings.iter().map(|l| &l.index).collect::<Vec<_>>());
        let benchmark = match inputs.optional("benchmark") {
            Some(bars) => self.named_benchmark(bars, &opinions, &timeline, findings)?,
            None => super::benchmark::buy_and_hold(&listings, &timeline, self.terms()),
        };
        let statement = self.run(&opinions, &timeline);
        if let Some(ruin) = statement.equity.last().filter(|&&equity| equity == 0.0) {
            let step = statement.equity.partition_point(|equity| equity > ruin);
            let date = timeline.format(step);
            findings.warn(format!("the account lost everything on {date}"));
        }
        if self.shares_account() {
            let places = self.top.unwrap_or(0) + self.bottom.unwrap_or(0);
            if places > opinions.len() {
                let symbols = opinions.len();
                findings.warn(format!(
                    "{places} holdings are wanted from {symbols} symbols"
                ));
            }
        }
        Ok(lay_out(opinions, &timeline, statement, benchmark))
    }

    /// The bars of `timeline` on which to rebalance.
    pub(super) fn schedule(&self, timeline: &Index) -> Option<Vec<bool>> {
        let times = (0..timeline.len()).map(|step| timeline.local(step));
        self.rebalance.map(|every| rebalances(every, times))
    }

    fn run(&self, opinions: &[Opinion], timeline: &Index) -> Statement {
        let markets: Vec<Market> = opinions.iter().map(|o| o.listing.market()).collect();
        let schedule = self.schedule(timeline);
        if self.shares_account() {
            let mut rank = Rank::new(self.selection(), schedule.as_deref());
            for opinion in opinions {
                let filter = opinion.filter.as_deref();
                rank.add(&opinion.trusted_score, filter, &opinion.history);
            }
            return ledger::run(&timeline.time, &markets, self.terms(), &mut rank);
        }
        let mut follow = Follow {
            sides: &opinions[0].sides,
            filter: opinions[0].filter.as_deref(),
            rebalances: schedule.as_deref(),
        };
        ledger::run(&timeline.time, &markets, self.terms(), &mut follow)
    }
}

fn lay_out(
    opinions: Vec<Opinion>,
    timeline: &Index,
    statement: Statement,
    benchmark: Vec<f64>,
) -> Vec<Ledger> {
    let of_account = [
        statement.equity,
        benchmark,
        statement.costs,
        statement.traded,
    ]
    .map(Buffer::from);
    let mut trades = vec![Vec::new(); opinions.len()];
    match &mut trades[..] {
        [only] => *only = statement.trades,
        several => (statement.trades.iter()).for_each(|&trade| several[trade.market].push(trade)),
    }
    let parts = opinions.into_iter().zip(statement.weights).zip(trades);
    let ledgers = parts.map(|((opinion, weights), trades)| {
        let Listing { index, close, .. } = opinion.listing;
        let [equity, benchmark, costs, traded] = on_own_bars(&of_account, &index, timeline);
        let mut profit = vec![f64::NAN; index.len()];
        for trade in &trades {
            profit[trade.entry_row] = trade.profit;
        }
        let mut columns = vec![
            Column::new("position", weights.decided),
            Column::new("equity", equity),
            Column::internal(HELD, weights.held),
            Column::internal(BENCHMARK, benchmark),
            Column::internal(COSTS, costs),
            Column::internal(TRADED, traded),
            Column::internal(PROFIT, profit),
            Column::internal(SCORE, opinion.score),
            Column::internal(CLOSE, close),
        ];
        let lead = opinion.index.len() - index.len();
        if lead > 0 {
            for column in &mut columns {
                column.values = [&vec![f64::NAN; lead], &*column.values].concat().into();
            }
        }
        columns.extend(opinion.fold);
        let frame = Frame::new(opinion.symbol, opinion.index, columns);
        Ledger {
            frame,
            lead,
            trades,
        }
    });
    ledgers.collect()
}

/// An account's series at one symbol's stamps, shared and not copied if it misses none in between.
fn on_own_bars(series: &[Buffer<f64>; 4], own: &Index, timeline: &Index) -> [Buffer<f64>; 4] {
    let first = clock::steps(&own.time, &timeline.time).next().unwrap_or(0);
    let run = first..first + own.len();
    if timeline.time[run.clone()].last() == own.time.last() {
        return series.each_ref().map(|values| values.slice(run.clone()));
    }
    let steps: Vec<usize> = clock::steps(&own.time, &timeline.time).collect();
    series.each_ref().map(|values| values.take(&steps))
}
