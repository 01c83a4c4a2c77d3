//! Runs one account through time.
//!
//! At each stamp, in this order: symbols whose prices have ended are sold, shorts pay for
//! borrowing, orders fill at the open, stops fire, holdings are marked at the close, the strategy
//! decides, and orders fill at the close. Nothing reads a later price.

use super::account::{Account, Exit, Holding, Trade};
use super::market::{Fill, Market, Terms, side_of};
use super::strategy::Strategy;
use crate::table::time::{DAY, Time};

const YEAR: f64 = (365 * DAY) as f64;

/// What an account that started with 1 did. The first three have a value for each stamp.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statement {
    pub equity: Vec<f64>,
    /// Commission, slippage and borrowing paid on each bar.
    pub costs: Vec<f64>,
    /// The value bought and sold on each bar.
    pub traded: Vec<f64>,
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
    /// Held going into the close: the weight last filled, not its drift since.
    pub held: Vec<f64>,
}

/// `timeline` holds every stamp of any market, rising.
pub fn run(
    timeline: &[Time],
    markets: &[Market],
    terms: Terms,
    strategy: &mut impl Strategy,
) -> Statement {
    match *markets {
        // With the length known, the loops over holdings vanish.
        [only] => run_on(timeline, &mut [Holding::new(0, only)], terms, strategy),
        _ => {
            let holding = |(position, market): (usize, &_)| Holding::new(position, *market);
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
    let zeros = || vec![0.0; timeline.len()];
    let (mut equity, mut costs, mut traded) = (zeros(), zeros(), zeros());
    let blank = |holding: &Holding| Weights {
        decided: vec![0.0; holding.market.time.len()],
        held: vec![0.0; holding.market.time.len()],
    };
    let mut weights: Vec<Weights> = holdings.iter().map(blank).collect();
    let mut account = Account::new(terms);
    let has_stops = terms.stop_loss.or(terms.take_profit).is_some();

    for (step, &now) in timeline.iter().enumerate() {
        for holding in holdings.iter_mut() {
            arrive(&mut account, holding, now, timeline[step.saturating_sub(1)]);
        }
        let mut solvent = true;
        if terms.fill == Fill::NextOpen {
            solvent = fill_orders(&mut account, holdings, |market| market.open);
        }
        if solvent {
            for (holding, weights) in holdings.iter_mut().zip(&mut weights) {
                if holding.trading {
                    if has_stops && holding.shares != 0.0 {
                        fire_stop(&mut account, holding);
                    }
                    holding.quote(holding.market.close);
                    weights.held[holding.row()] = holding.held;
                }
            }
            solvent = account.equity(holdings) > 0.0;
        }
        if solvent {
            strategy.decide(step, now, holdings);
            for (holding, weights) in holdings.iter().zip(&mut weights) {
                if holding.trading {
                    weights.decided[holding.row()] = holding.target;
                }
            }
            if terms.fill == Fill::Close {
                fill_orders(&mut account, holdings, |market| market.close);
            }
        }
        if step == 0 {
            // What a fill at the first close costs shows on the second bar.
            equity[0] = 1.0;
            continue;
        }
        (costs[step], traded[step]) = (account.costs, account.traded);
        (account.costs, account.traded) = (0.0, 0.0);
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
        costs,
        traded,
        weights,
        trades: account.trades,
    }
}

#[inline(always)]
fn arrive(account: &mut Account, holding: &mut Holding, now: Time, before: Time) {
    let next = holding.market.time.get(holding.seen);
    holding.trading = next == Some(&now);
    holding.seen += usize::from(holding.trading);
    if next.is_none() && holding.shares != 0.0 {
        account.sell(holding, 0.0, Exit::Delisted);
    }
    if account.terms.borrow_rate > 0.0 && holding.shares < 0.0 {
        let rate = account.terms.borrow_rate * (now - before) as f64 / YEAR;
        account.charge(holding, -holding.shares * holding.mark * rate);
    }
}

/// All orders are sized on the equity before any of them. One without a price waits for the next.
/// Returns whether there was any equity.
#[inline(always)]
fn fill_orders<'a>(
    account: &mut Account,
    holdings: &mut [Holding<'a>],
    prices: impl Fn(&Market<'a>) -> &'a [f64],
) -> bool {
    for holding in holdings.iter_mut() {
        holding.quote(prices(&holding.market));
    }
    let equity = account.equity(holdings);
    if equity > 0.0 {
        for holding in holdings {
            if holding.has_order() && holding.quote(prices(&holding.market)) {
                account.fill(holding, equity);
            }
        }
    }
    equity > 0.0
}

#[inline(always)]
fn fire_stop(account: &mut Account, holding: &mut Holding) {
    if let Some((price, exit)) = holding.stop(&account.terms) {
        holding.mark = price;
        account.sell(holding, account.terms.slippage, exit);
        holding.stopped = holding.trade.side;
        if side_of(holding.target) == holding.stopped {
            holding.target = 0.0;
        }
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
