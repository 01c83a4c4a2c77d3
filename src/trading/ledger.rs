//! Runs one account through time.
//!
//! At each stamp, in this order: borrowed cash pays interest, listings that have ended are sold,
//! shorts pay for borrowing, orders fill at the open, stops fire, holdings are marked at the close
//! and pay their funding, earlier orders fill at the close, the strategy decides, and under
//! [`Fill::Close`] its orders fill. Nothing reads a later price.

use std::ops::Range;

use super::account::{Account, Exit, Flows, Trade};
use super::holding::Holding;
use super::journal::Journal;
use super::market::{Fill, LONGEST_GAP, Market, SuspectBars, Terms, accrued};
use super::orders::{self, Moment};
use super::stops;
use super::strategy::Strategy;
use crate::table::Time;

/// What an account that started with 1 did. The first three have a value for each stamp.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statement {
    pub equity: Vec<f64>,
    /// The part of the equity that is cash. The rest is the net exposure.
    pub cash: Vec<f64>,
    pub flows: Vec<Flows>,
    /// One for each market.
    pub weights: Vec<Weights>,
    /// In the order in which they ended.
    pub trades: Vec<Trade>,
    /// Empty unless the terms ask for it.
    pub journal: Journal,
}

/// A value for each of one market's bars.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Weights {
    /// Decided at the close.
    pub decided: Vec<f64>,
    /// Held when that decision is taken, as prices have moved it.
    pub held: Vec<f64>,
    /// What it has added to the equity since its last bar, after costs. Empty if the account has no
    /// other market.
    pub gained: Vec<f64>,
    /// Whether an order is open after the decision on its last bar.
    pub has_order: bool,
}

/// `timeline` holds every stamp of any market and no other, rising.
pub fn run(
    timeline: &[Time],
    markets: &[Market],
    terms: Terms,
    strategy: &mut impl Strategy,
) -> Statement {
    match markets {
        // With the length known, the loops over holdings vanish.
        [only] => run_on(timeline, &mut [Holding::new(0, only)], terms, strategy),
        _ => {
            let holding = |(position, market)| Holding::new(position, market);
            let mut holdings: Vec<_> = markets.iter().enumerate().map(holding).collect();
            run_on(timeline, &mut holdings, terms, strategy)
        }
    }
}

#[inline(always)]
fn run_on(
    timeline: &[Time],
    holdings: &mut [Holding],
    terms: Terms,
    strategy: &mut impl Strategy,
) -> Statement {
    let (mut equity, mut cash) = (vec![0.0; timeline.len()], vec![0.0; timeline.len()]);
    let mut flows = vec![Flows::default(); timeline.len()];
    let is_shared = holdings.len() > 1;
    let blank = |holding: &Holding| Weights {
        decided: vec![0.0; holding.market.time.len()],
        held: vec![0.0; holding.market.time.len()],
        gained: vec![0.0; holding.market.time.len() * usize::from(is_shared)],
        has_order: false,
    };
    let mut weights: Vec<Weights> = holdings.iter().map(blank).collect();
    let mut account = Account::new(terms);

    let mut next = 0;
    while let Some(&now) = timeline.get(next) {
        let step = next;
        next += 1;
        let last = step.saturating_sub(1);
        if let Some(rates) = terms.interest {
            pay_interest(
                &mut account,
                holdings,
                rates[last] * accrued(timeline[last], now),
            );
        }
        for holding in holdings.iter_mut() {
            arrive(&mut account, holding, now, timeline[last]);
        }
        trade_bar(&mut account, holdings, now);
        let mut worth = account.equity(holdings);
        let is_solvent = worth > 0.0;
        if is_solvent {
            strategy.decide(step, now, holdings);
            account.leverage = strategy.leverage();
            if !terms.max_hold.is_empty() {
                stops::expire(holdings, &terms);
            }
        }
        let base = if is_solvent { worth } else { equity[last] };
        for (holding, weights) in holdings.iter().zip(&mut weights) {
            if holding.trading {
                weights.held[holding.row()] = holding.exposure() / base;
                weights.decided[holding.row()] = if is_solvent { holding.target } else { 0.0 };
                weights.has_order = is_solvent && holding.has_order();
            }
        }
        if is_solvent && terms.fill == Fill::Close {
            orders::fill(&mut account, holdings, Moment::Close);
            worth = account.equity(holdings);
        }
        if is_solvent && step + 1 == timeline.len() {
            delist_at_end(&mut account, holdings, &mut weights);
            worth = account.equity(holdings);
        }
        if terms.keeps_journal && worth > 0.0 {
            account.journal.list(step, holdings, worth);
        }
        cash[step] = account.cash;
        if step == 0 {
            // What a fill at the first close costs shows on the second bar.
            equity[0] = 1.0;
            continue;
        }
        flows[step] = std::mem::take(&mut account.flows);
        if worth <= 0.0 {
            write_off(&mut account, holdings);
            break;
        }
        equity[step] = worth;
        if is_shared {
            record_gains(holdings, &mut weights, |holding| holding.trading);
        } else if let ([holding], [weights]) = (&mut *holdings, &mut weights[..]) {
            let until = quiet_until(&account, holding, strategy, next..timeline.len() - 1);
            let closes = &holding.market.close[next..until];
            let marked = equity[next..until]
                .iter_mut()
                .zip(&mut weights.held[next..until]);
            for ((equity, held), &close) in marked.zip(closes) {
                *equity = account.cash + holding.shares * close;
                *held = holding.shares * close.abs() / *equity;
            }
            cash[next..until].fill(account.cash);
            weights.decided[next..until].fill(holding.target);
            if let Some(&close) = closes.last() {
                (holding.seen, holding.mark) = (until, close);
                holding.marked_at = timeline[until - 1];
            }
            next = until;
        }
    }
    value_all(&mut account, holdings, Exit::Open);
    if is_shared {
        record_gains(holdings, &mut weights, |holding| holding.seen > 0);
    }
    Statement {
        equity,
        cash,
        flows,
        weights,
        trades: account.trades,
        journal: account.journal,
    }
}

/// The first of `steps` at which an account of one market may do more than mark its holding. Most
/// bars of most strategies lie before it, and are marked in one go.
#[inline(always)]
fn quiet_until(
    account: &Account,
    holding: &Holding,
    strategy: &impl Strategy,
    steps: Range<usize>,
) -> usize {
    let (market, terms, shares) = (holding.market, &account.terms, holding.shares);
    let is_watched = market.stops.is_some()
        || market.funding.is_some()
        || terms.interest.is_some()
        || !terms.max_hold.is_empty()
        || (terms.borrow_rate > 0.0 && shares < 0.0);
    if holding.has_order() || terms.keeps_journal || (is_watched && shares != 0.0) {
        return steps.start;
    }
    let doubts = terms.suspect_bars != SuspectBars::Count;
    let (mut step, mut marked_at) = (steps.start, holding.marked_at);
    while step < steps.end {
        let (time, open, close) = (market.time[step], market.open[step], market.close[step]);
        // A missing price fails these tests, as one that ruins the account does.
        let is_solvent = |price: f64| account.cash + shares * price > 0.0;
        let is_quiet = is_solvent(close)
            && (is_solvent(open) || open.is_nan())
            && time.saturating_sub(marked_at) <= LONGEST_GAP
            && !(doubts && market.suspect[step])
            && strategy.rests(step, holding);
        if !is_quiet {
            break;
        }
        (step, marked_at) = (step + 1, time);
    }
    step
}

/// Borrowed cash pays the rate, and idle cash a negative one: an account that was spared that would
/// beat the rate by doing nothing. The holdings bear it, in proportion to their sizes.
fn pay_interest(account: &mut Account, holdings: &mut [Holding], rate: f64) {
    if account.cash < 0.0 || rate < 0.0 {
        let gross: f64 = holdings.iter().map(|own| own.exposure().abs()).sum();
        let share = -account.cash * rate / gross;
        for holding in holdings.iter_mut().filter(|own| own.exposure() != 0.0) {
            account.charge(holding, holding.exposure().abs() * share);
        }
    }
}

/// Moves a holding on to the stamp `now`, and through that bar's open.
#[inline(always)]
fn arrive(account: &mut Account, holding: &mut Holding, now: Time, before: Time) {
    let next = holding.market.time.get(holding.seen);
    let has_lapsed = holding.has_lapsed(now);
    if (next.is_none() || has_lapsed) && holding.shares != 0.0 {
        account.delist(holding, has_lapsed || holding.market.is_delisted);
    }
    if has_lapsed {
        // Any later bars are another listing's, for which no order was meant.
        (holding.target, holding.filled, holding.resize) = (0.0, 0.0, false);
        holding.is_unfinished = false;
    }
    holding.trading = next == Some(&now);
    holding.seen += usize::from(holding.trading);
    if account.terms.borrow_rate > 0.0 && holding.shares < 0.0 {
        let rate = account.terms.borrow_rate * accrued(before, now);
        account.charge(holding, -holding.exposure() * rate);
    }
    if holding.trading {
        account.mark(holding, holding.market.open[holding.row()]);
        (holding.profit_at_open, holding.traded) = (holding.profit(), 0.0);
    }
}

/// From the open to the close, before the decision. It stops short if the open leaves no equity.
#[inline(always)]
fn trade_bar(account: &mut Account, holdings: &mut [Holding], now: Time) {
    let fill = account.terms.fill;
    if fill == Fill::NextOpen && !orders::fill(account, holdings, Moment::Open(now)) {
        return;
    }
    let mut lack_opens = false;
    for holding in holdings.iter_mut().filter(|holding| holding.trading) {
        let (market, row) = (holding.market, holding.row());
        if let Some(stops) = &market.stops {
            stops.fire(account, holding);
        }
        account.mark(holding, market.close[row]);
        if let Some(funding) = market.funding.filter(|_| holding.shares != 0.0) {
            account.charge(holding, holding.exposure() * funding[row]);
        }
        lack_opens |= market.lacks_opens[row];
    }
    match fill {
        Fill::NextOpen if lack_opens => orders::fill(account, holdings, Moment::CloseForOpen),
        Fill::NextClose => orders::fill(account, holdings, Moment::Close),
        _ => true,
    };
}

/// An account of one symbol has no later stamp at which to find that its listing has ended.
#[inline(always)]
fn delist_at_end(account: &mut Account, holdings: &mut [Holding], weights: &mut [Weights]) {
    for (holding, weights) in holdings.iter_mut().zip(weights) {
        if holding.market.is_delisted && holding.shares != 0.0 {
            account.delist(holding, true);
            weights.held[holding.row()] = 0.0;
        }
    }
}

fn record_gains(holdings: &mut [Holding], weights: &mut [Weights], of: impl Fn(&Holding) -> bool) {
    for (holding, weights) in holdings.iter_mut().zip(weights).filter(|own| of(own.0)) {
        let profit = holding.profit();
        weights.gained[holding.row()] += profit - holding.profit_recorded;
        holding.profit_recorded = profit;
    }
}

/// An account cannot lose more than it has, so the worst of its last trades is let off the debt.
#[inline(always)]
fn write_off(account: &mut Account, holdings: &mut [Holding]) {
    let earlier = account.trades.len();
    value_all(account, holdings, Exit::Ruin);
    // With nothing open, the sale that ruined it was the last trade.
    let from = earlier.min(account.trades.len().saturating_sub(1));
    let last = account.trades[from..].iter_mut();
    if let Some(worst) = last.min_by(|a, b| a.profit.total_cmp(&b.profit)) {
        worst.profit -= account.cash;
        holdings[worst.market].flows -= account.cash;
    }
}

#[inline(always)]
fn value_all(account: &mut Account, holdings: &mut [Holding], exit: Exit) {
    for holding in holdings.iter_mut().filter(|holding| holding.shares != 0.0) {
        account.value(holding, exit);
    }
}
