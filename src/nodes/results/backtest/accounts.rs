//! Runs the accounts, and what they are judged against.

use anyhow::Result;
use rayon::prelude::*;

use super::Backtest;
use super::benchmark::hold;
use super::layout::Traded;
use super::ledger::{Series, SeriesSet};
use super::phases::Phases;
use super::settings::Positions;
use super::signals::{Opening, Signals};
use crate::nodes::Inputs;
use crate::table::{Findings, Frame, Index, Panel, clock};
use crate::trading::ledger::{self, Statement};
use crate::trading::strategy::{
    Follow, LONGEST_CLOSURE, Places, Rank, Schedule, Shared, Weigh, rebalances,
};
use crate::trading::{Market, Terms};

/// Weights that add up to more are probably scores that nobody meant as weights.
const HIGH_LEVERAGE: f64 = 5.0;

/// What a backtest is run for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The metrics of a tuner's trial. So that all trials are scored on the same bars, accounts
    /// open at the first row of `input`, with or without a prediction.
    Trial,
    /// A verdict, which needs equal weights and the replay too. The seed breaks ties.
    Verdict { seed: u64, keeps_journal: bool },
    /// The weights and the open orders, with nothing to judge them against.
    Positions { seed: u64 },
}

/// The symbols of one account, on the union of their stamps.
pub struct Account<'a> {
    pub signals: &'a [Signals],
    pub timeline: &'a Index,
    pub rebalances: Option<Vec<bool>>,
    pub phases: &'a Phases<'a>,
    /// Those on which the strategy trades.
    pub terms: Terms<'a>,
    seed: u64,
}

impl Backtest {
    pub(super) fn trade(
        &self,
        inputs: &Inputs,
        purpose: Purpose,
        findings: &mut Findings,
    ) -> Result<Vec<Traded>> {
        let (frames, phases) = (&inputs.input().frames, Phases::new(self, inputs.changes())?);
        let inputs = &*Self::with_comparisons(inputs, &phases)?;
        let opening = match purpose {
            Purpose::Trial => Opening::FirstRow,
            Purpose::Verdict { .. } | Purpose::Positions { .. } => Opening::FirstPrediction,
        };
        let is_delisted = ends_early(inputs.input());
        let signals = |frame: &Frame, findings: &mut Findings| {
            let mut own = self.signals(frame, inputs, &phases, opening, findings)?;
            let listing = &mut own.listing;
            let bars = inputs.port("prices").get(&own.symbol).map_or(0, Frame::len);
            listing.is_delisted =
                self.delisting_return.is_some() && listing.rows.end == bars && is_delisted(frame);
            listing.funding = self.funding(&own.symbol, &listing.index, inputs, findings)?;
            Ok(own)
        };
        if self.shares_account() && !frames.is_empty() {
            let signals = each(frames, findings, signals)?;
            return self.account(signals, inputs, &phases, purpose, findings);
        }
        let accounts = each(frames, findings, |frame, findings| {
            self.account(
                vec![signals(frame, findings)?],
                inputs,
                &phases,
                purpose,
                findings,
            )
        })?;
        Ok(accounts.into_iter().flatten().collect())
    }

    fn account(
        &self,
        signals: Vec<Signals>,
        inputs: &Inputs,
        phases: &Phases,
        purpose: Purpose,
        findings: &mut Findings,
    ) -> Result<Vec<Traded>> {
        let (seed, keeps_journal) = match purpose {
            Purpose::Trial => (0, false),
            Purpose::Positions { seed } => (seed, false),
            Purpose::Verdict {
                seed,
                keeps_journal,
            } => (seed, keeps_journal),
        };
        let listings = Vec::from_iter(signals.iter().map(|own| &own.listing));
        let timeline = clock::timeline(&Vec::from_iter(listings.iter().map(|l| &l.index)));
        for settings in phases.all() {
            for (parameter, length) in [
                ("rebalance", settings.rebalance),
                ("max_hold", settings.max_hold),
            ] {
                length.map_or(Ok(()), |length| {
                    length.ensure_covers_a_bar(parameter, &timeline)
                })?;
            }
        }
        let rates = self.risk_free_rates(&timeline, inputs, findings)?;
        let mut max_hold = phases.map(|settings| settings.max_hold);
        if max_hold.iter().all(|phase| phase.1.is_none()) {
            max_hold.clear();
        }
        let account = Account {
            signals: &signals,
            timeline: &timeline,
            rebalances: decisions(&signals, &timeline).or_else(|| schedule(phases, &timeline)),
            phases,
            terms: Terms {
                // No other account borrows more than its commission.
                interest: rates
                    .as_deref()
                    .filter(|_| self.positions == Positions::Weights),
                max_hold: &max_hold,
                ..self.terms()
            },
            seed,
        };
        let markets = self.markets(&account, self.capital.unwrap_or(1.0));
        let terms = Terms {
            keeps_journal,
            ..account.terms
        };
        let statement = self.run(&account, &markets, terms, findings);

        let mut series = SeriesSet::default();
        if let Purpose::Positions { .. } = purpose {
            let orders = Vec::from_iter(statement.weights.iter().map(|own| own.has_order));
            let mut traded = self.lay_out(signals, &timeline, statement, series);
            for (own, has_order) in traded.iter_mut().zip(orders) {
                own.ledger.end_with(Series::HasOrder, has_order.into());
            }
            return Ok(traded);
        }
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
            let equal = self.equal_weights(&account, &series[Series::BuyAndHold]);
            series.insert(Series::EqualWeights, equal);
            self.replay(&account, &markets, &statement, &mut series);
            self.resize(&account, &mut series);
        }
        if let Some(rates) = rates.filter(|_| inputs.optional("risk_free").is_some()) {
            series.insert(Series::RiskFree, rates);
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

    pub(super) fn run(
        &self,
        account: &Account,
        markets: &[Market],
        terms: Terms,
        findings: &mut Findings,
    ) -> Statement {
        let (time, rebalances) = (&account.timeline.time, account.rebalances.as_deref());
        let signals = account.signals;
        match self.positions {
            Positions::LongFlat | Positions::LongShort => {
                let mut follow = Follow {
                    sides: &signals[0].sides,
                    filter: signals[0].filter.as_deref(),
                    rebalances,
                };
                ledger::run(time, markets, terms, &mut follow)
            }
            Positions::Top => {
                let selections = account.phases.map(Backtest::selection);
                let mut rank = Rank::new(&selections, account.seed);
                rank.keeps_sides = signals.iter().any(|own| own.is_rule);
                for own in signals {
                    let (scores, closes) = (
                        [&*own.candidate_score, &own.score],
                        own.listing.all_closes(),
                    );
                    rank.add(&own.symbol, scores, own.filter.as_deref(), closes);
                }
                let mut shared = Shared::new(rank, markets.len(), rebalances);
                let statement = ledger::run(time, markets, terms, &mut shared);
                self.warn_of_places(signals.len(), shared.chooser.ties, findings);
                statement
            }
            Positions::Weights => {
                let mut weigh = Weigh::default();
                for own in signals {
                    weigh.add(
                        &own.candidate_score,
                        own.filter.as_deref(),
                        own.decisions.as_deref(),
                    );
                }
                let mut shared = Shared::new(weigh, markets.len(), rebalances);
                let statement = ledger::run(time, markets, terms, &mut shared);
                if shared.most_leverage > HIGH_LEVERAGE {
                    findings.warn(format!(
                        "the weights add up to as much as {:.1} times the equity, and no margin is ever called",
                        shared.most_leverage
                    ));
                }
                statement
            }
        }
    }

    fn warn_of_places(&self, symbols: usize, ties: usize, findings: &mut Findings) {
        let count = |side: Places| side.among(0);
        let places = count(self.selection().top) + count(self.selection().bottom);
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
}

/// Whether a symbol's rows end so long before the last of any that no holiday explains it.
pub fn ends_early(all: &Panel) -> impl Fn(&Frame) -> bool + Sync {
    let times = || all.frames.iter().map(|frame| &frame.index.time);
    let start = times()
        .filter_map(|time| time.first().copied())
        .min()
        .unwrap_or(0);
    let end = times()
        .filter_map(|time| time.last().copied())
        .max()
        .unwrap_or(0);
    let slack = LONGEST_CLOSURE.min((end - start) / 10);
    move |frame| {
        frame
            .index
            .time
            .last()
            .is_some_and(|last| end - last > slack)
    }
}

/// A phase without a schedule, among others that have one, rebalances on every bar.
fn schedule(phases: &Phases, timeline: &Index) -> Option<Vec<bool>> {
    phases.all().find(|settings| settings.rebalance.is_some())?;
    Some(phases.splice(timeline, |settings, steps| {
        match settings.rebalances(&timeline.slice(0..steps.end)) {
            Some(mut due) => due.split_off(steps.start),
            None => vec![true; steps.len()],
        }
    }))
}

/// If the weights come with their own schedule: the first stamp, and those at which most symbols
/// that have a bar have a new weight. One that missed such a stamp catches up alone.
fn decisions(signals: &[Signals], timeline: &Index) -> Option<Vec<bool>> {
    let mut votes = vec![0; timeline.len()];
    for own in signals {
        let steps = clock::steps(&own.listing.index.time, &timeline.time);
        for (step, &is_new) in steps.zip(own.decisions.as_ref()?) {
            votes[step] += if is_new { 1 } else { -1 };
        }
    }
    let is_due = |(step, &votes): (usize, &i32)| step == 0 || votes > 0;
    Some(votes.iter().enumerate().map(is_due).collect())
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
