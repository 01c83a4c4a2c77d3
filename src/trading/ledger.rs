//! Runs one account through time.
//!
//! At each stamp, in this order: listings that have ended are sold, shorts pay for borrowing, orders
//! fill at the open, stops fire, holdings are marked at the close, earlier orders fill at the close,
//! the strategy decides, and under [`Fill::Close`] its orders fill. Nothing reads a later price.

use super::account::{Account, Exit, Flows, Trade};
use super::holding::Holding;
use super::market::{Fill, Market, Terms, accrued, side_of};
use super::orders::{self, Moment};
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
}

/// A value for each of one market's bars.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Weights {
    /// Decided at the close.
    pub decided: Vec<f64>,
    /// Held when that decision is taken: the weight last filled, not its drift since.
    pub held: Vec<f64>,
}

/// `timeline` holds every stamp of any market, rising.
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
    let blank = |holding: &Holding| Weights {
        decided: vec![0.0; holding.market.time.len()],
        held: vec![0.0; holding.market.time.len()],
    };
    let mut weights: Vec<Weights> = holdings.iter().map(blank).collect();
    let mut account = Account::new(terms);

    for (step, &now) in timeline.iter().enumerate() {
        for holding in holdings.iter_mut() {
            arrive(&mut account, holding, now, timeline[step.saturating_sub(1)]);
        }
        let is_solvent = trade_bar(&mut account, holdings, now);
        if is_solvent {
            strategy.decide(step, now, holdings);
        }
        for (holding, weights) in holdings.iter().zip(&mut weights) {
            if holding.trading {
                weights.held[holding.row()] = holding.held;
                weights.decided[holding.row()] = if is_solvent { holding.target } else { 0.0 };
            }
        }
        if is_solvent && terms.fill == Fill::Close {
            orders::fill(&mut account, holdings, Moment::Close);
        }
        cash[step] = account.cash;
        if step == 0 {
            // What a fill at the first close costs shows on the second bar.
            equity[0] = 1.0;
            continue;
        }
        flows[step] = std::mem::take(&mut account.flows);
        let worth = account.equity(holdings);
        if worth <= 0.0 {
            write_off(&mut account, holdings);
            break;
        }
        equity[step] = worth;
    }
    value_all(&mut account, holdings, Exit::Open);
    Statement {
        equity,
        cash,
        flows,
        weights,
        trades: account.trades,
    }
}

/// Moves a holding on to the stamp `now`, and through that bar's open.
#[inline(always)]
fn arrive(account: &mut Account, holding: &mut Holding, now: Time, before: Time) {
    let next = holding.market.time.get(holding.seen);
    let has_lapsed = holding.has_lapsed(now);
    if (next.is_none() || has_lapsed) && holding.shares != 0.0 {
        account.sell(holding, holding.mark, Exit::Delisted);
    }
    if has_lapsed {
        // Any later bars are another listing's, for which no order was meant.
        (holding.target, holding.filled, holding.resize) = (0.0, 0.0, false);
    }
    holding.trading = next == Some(&now);
    holding.seen += usize::from(holding.trading);
    if account.terms.borrow_rate > 0.0 && holding.shares < 0.0 {
        let rate = account.terms.borrow_rate * accrued(before, now);
        account.charge(holding, -holding.exposure() * rate);
    }
    if holding.trading {
        account.mark(holding, holding.market.open[holding.row()]);
        holding.profit_at_open = holding.profit();
    }
}

/// From the open to the close, before the decision. Returns whether any equity is left.
#[inline(always)]
fn trade_bar(account: &mut Account, holdings: &mut [Holding], now: Time) -> bool {
    let terms = account.terms;
    if terms.fill == Fill::NextOpen && !orders::fill(account, holdings, Moment::Open(now)) {
        return false;
    }
    let mut lack_opens = false;
    for holding in holdings.iter_mut().filter(|holding| holding.trading) {
        if terms.has_stops() && holding.shares != 0.0 {
            fire_stop(account, holding);
        }
        account.mark(holding, holding.market.close[holding.row()]);
        lack_opens |= holding.market.lacks_opens[holding.row()];
    }
    match terms.fill {
        Fill::NextOpen if lack_opens => orders::fill(account, holdings, Moment::CloseForOpen),
        Fill::NextClose => orders::fill(account, holdings, Moment::Close),
        _ => account.equity(holdings) > 0.0,
    }
}

#[inline(always)]
fn fire_stop(account: &mut Account, holding: &mut Holding) {
    let Some((price, exit)) = holding.stop(&account.terms) else {
        return;
    };
    let close = holding.market.close[holding.row()];
    if account.terms.stops_at_close && !close.is_nan() {
        account.flows.lost_to_stops += holding.shares * (price - close);
        account.mark(holding, close);
    } else {
        account.mark(holding, price);
    }
    account.sell(holding, holding.slipped(-holding.shares), exit);
    (holding.stopped, holding.lacks_capital) = (holding.trade.side, false);
    if side_of(holding.target) == holding.stopped {
        holding.target = 0.0;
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
    }
}

#[inline(always)]
fn value_all(account: &mut Account, holdings: &mut [Holding], exit: Exit) {
    for holding in holdings.iter_mut().filter(|holding| holding.shares != 0.0) {
        account.value(holding, exit);
    }
}
