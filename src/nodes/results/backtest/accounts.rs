//! Runs the accounts and what they are judged against, and lays out each symbol's part.

use anyhow::Result;
use rayon::prelude::*;

use super::Backtest;
use super::benchmark::hold;
use super::ledger::{Ledger, Series, SeriesSet};
use super::listing::Listing;
use super::signals::{Opening, Signals};
use crate::nodes::Inputs;
use crate::table::{Buffer, Findings, Frame, Harshness, Index, clock};
use crate::trading::ledger::{self, Statement};
use crate::trading::replay::{self, Replayed};
use crate::trading::strategy::{Follow, Rank, Schedule, rebalances};
use crate::trading::{Fill, Market, SuspectBars, Terms, Trade};

/// What a backtest is run for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The metrics of a tuner's trial. So that all trials are scored on the same bars, accounts
    /// open at the first row of `input`, with or without a prediction.
    Trial,
    /// A verdict, which needs equal weights and the replay too. The seed breaks ties.
    Verdict { seed: u64 },
}

/// One symbol's part of an account.
pub struct Traded {
    pub ledger: Ledger,
    /// The ledger's rows, after those that come before the first prediction.
    pub index: Index,
    pub trades: Vec<Trade>,
}

/// The symbols of one account, on the union of their stamps.
struct Account<'a> {
    signals: &'a [Signals],
    timeline: &'a Index,
    rebalances: Option<Vec<bool>>,
    seed: u64,
}

impl Backtest {
    pub(super) fn trade(
        &self,
        inputs: &Inputs,
        purpose: Purpose,
        findings: &mut Findings,
    ) -> Result<Vec<Traded>> {
        let frames = &inputs.input().frames;
        let size = if self.shares_account() {
            frames.len().max(1)
        } else {
            1
        };
        let account = |frames: &[Frame], findings: &mut Findings| {
            self.account(frames, inputs, purpose, findings)
        };
        let accounts = each(
            &Vec::from_iter(frames.chunks(size)),
            findings,
            |frames, findings| account(frames, findings),
        )?;
        Ok(accounts.into_iter().flatten().collect())
    }

    fn account(
        &self,
        predictions: &[Frame],
        inputs: &Inputs,
        purpose: Purpose,
        findings: &mut Findings,
    ) -> Result<Vec<Traded>> {
        let (opening, seed) = match purpose {
            Purpose::Trial => (Opening::FirstRow, 0),
            Purpose::Verdict { seed } => (Opening::FirstPrediction, seed),
        };
        let signals = each(predictions, findings, |frame, findings| {
            self.signals(frame, inputs, opening, findings)
        })?;
        let listings: Vec<&Listing> = signals.iter().map(|own| &own.listing).collect();
        let timeline = clock::timeline(&Vec::from_iter(listings.iter().map(|l| &l.index)));
        if let Some(every) = self.rebalance {
            every.ensure_covers_a_bar("rebalance", &timeline)?;
        }
        let account = Account {
            signals: &signals,
            timeline: &timeline,
            rebalances: self.rebalances(&timeline),
            seed,
        };
        let markets: Vec<Market> = listings.iter().map(|listing| listing.market()).collect();
        let (statement, ties) = self.run(&account, &markets, self.terms());
        self.warn(signals.len(), ties, findings);

        let mut series = SeriesSet::default();
        let held = hold(&listings, &timeline, self.terms(), Schedule::OnChange);
        series.insert(Series::BuyAndHold, held);
        let mut benchmark_symbol = None;
        if let Some(bars) = inputs.optional("benchmark") {
            let named = self.named_benchmark(bars, &signals, &timeline, findings)?;
            series.insert(Series::Benchmark, named.equity);
            series.insert(Series::Shared, named.shared);
            benchmark_symbol = named.symbol;
        }
        if purpose != Purpose::Trial {
            let equal = self.equal_weights(&account, &listings, &series[Series::BuyAndHold]);
            series.insert(Series::EqualWeights, equal);
            self.replay(&account, &statement, &mut series);
        }
        let mut traded = self.lay_out(signals, &timeline, statement, series);
        for own in &mut traded {
            own.ledger.benchmark_symbol.clone_from(&benchmark_symbol);
        }
        Ok(traded)
    }

    /// The bars of `timeline` on which to rebalance.
    pub(super) fn rebalances(&self, timeline: &Index) -> Option<Vec<bool>> {
        let times = (0..timeline.len()).map(|step| timeline.local(step));
        self.rebalance.map(|every| rebalances(every, times))
    }

    /// Also counts the decisions at which a place went by lot.
    fn run(&self, account: &Account, markets: &[Market], terms: Terms) -> (Statement, usize) {
        let (time, rebalances) = (&account.timeline.time, account.rebalances.as_deref());
        if self.shares_account() {
            let mut rank = Rank::new(self.selection(), rebalances, account.seed);
            rank.keeps_sides = account.signals.iter().any(|own| own.is_rule);
            for own in account.signals {
                let closes = own.listing.all_closes();
                rank.add(
                    &own.symbol,
                    &own.candidate_score,
                    own.filter.as_deref(),
                    closes,
                );
            }
            return (ledger::run(time, markets, terms, &mut rank), rank.ties);
        }
        let mut follow = Follow {
            sides: &account.signals[0].sides,
            filter: account.signals[0].filter.as_deref(),
            rebalances,
        };
        (ledger::run(time, markets, terms, &mut follow), 0)
    }

    fn warn(&self, symbols: usize, ties: usize, findings: &mut Findings) {
        let places = self.places();
        if places > symbols {
            findings.warn(format!(
                "{places} holdings are wanted from {symbols} symbols"
            ));
        }
        findings.count(
            ties,
            "ties decided the holdings at {n} decisions: of equal scores, the seed picked one",
        );
    }

    /// A symbol with an account of its own is just held; its weight is restored when the accounts
    /// are summed.
    fn equal_weights(
        &self,
        account: &Account,
        listings: &[&Listing],
        held: &Buffer<f64>,
    ) -> Buffer<f64> {
        let schedule = match &account.rebalances {
            _ if listings.len() == 1 && !listings[0].has_suspect_bars() => return held.clone(),
            _ if listings.len() == 1 => Schedule::OnChange,
            Some(due) => Schedule::Steps(due),
            None => Schedule::EveryBar,
        };
        let terms = Terms {
            suspect_bars: SuspectBars::Ignore,
            ..self.terms()
        };
        hold(listings, account.timeline, terms, schedule).into()
    }

    fn replay(&self, account: &Account, original: &Statement, series: &mut SeriesSet) {
        let listings = account.signals.iter().map(|own| &own.listing);
        let slippages = Vec::from_iter(listings.clone().map(Listing::harsher_slippage));
        let markets = listings
            .clone()
            .zip(&slippages)
            .map(|(listing, slippage)| Market {
                slippage,
                ..listing.market()
            });
        let terms = self.terms();
        let differs = [
            (Harshness::NextBar, terms.fill == Fill::Close),
            (Harshness::Spread, self.slippage().fraction().is_some()),
            (Harshness::StopsAtClose, terms.has_stops()),
        ];
        let rerun =
            differs.iter().any(|term| term.1) || listings.clone().any(Listing::has_suspect_bars);
        let harsher = rerun.then(|| {
            self.run(account, &Vec::from_iter(markets), replay::harsher(terms))
                .0
        });
        let replayed = Replayed {
            timeline: &account.timeline.time,
            original,
            harsher: harsher.as_ref().unwrap_or(original),
            financing_rate: self.financing_rate(),
        };
        series.insert(Series::Replay, replayed.equity());
        let always = [(Harshness::SuspectBars, true), (Harshness::Financing, true)];
        for (term, _) in differs.into_iter().chain(always).filter(|term| term.1) {
            series.insert(Series::Loss(term), replayed.losses(term));
        }
    }

    /// `series` are on the account's `timeline`.
    fn lay_out(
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
        let mut trades = vec![Vec::new(); signals.len()];
        match &mut trades[..] {
            [only] => *only = statement.trades,
            several => {
                (statement.trades.iter()).for_each(|&trade| several[trade.market].push(trade))
            }
        }
        let parts = signals.into_iter().zip(statement.weights).zip(trades);
        let traded = parts.map(|((own, weights), trades)| {
            let mut series = on_own_bars(&series, &own.listing.index, timeline);
            let mut profit = vec![f64::NAN; own.listing.index.len()];
            for trade in &trades {
                profit[trade.entry_row] = trade.profit;
            }
            series.insert(Series::Position, weights.decided);
            series.insert(Series::Held, weights.held);
            series.insert(Series::Profit, profit);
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
            }
        });
        traded.collect()
    }
}

/// Works on each item, in parallel, and keeps the notes in the items' order.
fn each<T: Sync, R: Send>(
    items: &[T],
    findings: &mut Findings,
    work: impl Fn(&T, &mut Findings) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if let [only] = items {
        return Ok(vec![work(only, findings)?]);
    }
    let noted = |item: &T| {
        let mut findings = Findings::default();
        anyhow::Ok((work(item, &mut findings)?, findings.notes))
    };
    let results: Vec<_> = items.par_iter().map(noted).collect();
    let keep = |result: Result<(R, Vec<_>)>| {
        let (value, notes) = result?;
        findings.notes.extend(notes);
        Ok(value)
    };
    results.into_iter().map(keep).collect()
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
