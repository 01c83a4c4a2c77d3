//! Sizes and fills an account's open orders, with the equity that is known and the capital that is free.

use super::account::Account;
use super::holding::{Holding, closing_time};
use crate::table::Time;

/// A share of an order this near 0 or 1 is rounding.
const DUST: f64 = 1e-9;

/// When, in the bars of one stamp, orders fill. Holdings have been marked at that price.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    Open(Time),
    Close,
    /// The close, for the symbols that have no opens.
    CloseForOpen,
}

impl Moment {
    #[inline(always)]
    fn has_price(self, holding: &Holding) -> bool {
        let market = holding.market;
        holding.trading
            && match self {
                Moment::Open(_) => !market.open[holding.row()].is_nan(),
                Moment::Close => !market.close[holding.row()].is_nan(),
                Moment::CloseForOpen => {
                    market.lacks_opens[holding.row()] && !market.close[holding.row()].is_nan()
                }
            }
    }

    #[inline(always)]
    fn fills(self, holding: &Holding) -> bool {
        holding.has_order() && self.has_price(holding)
    }

    /// The most shares of a holding's order that the market takes.
    #[inline(always)]
    fn room(self, holding: &Holding, equity: f64) -> f64 {
        let direction = holding.target * equity - holding.exposure();
        holding.room(direction, !matches!(self, Moment::Open(_)))
    }

    /// The value that a holding's order can bring it to.
    fn reach(self, holding: &Holding, equity: f64) -> f64 {
        let room = self.room(holding, equity) * holding.mark.abs();
        let (held, wanted) = (holding.exposure(), holding.target * equity);
        wanted.max(held - room).min(held + room)
    }
}

/// All orders are sized on the equity before any of them. One without a price waits for the next,
/// and so does the part of one that the market does not take.
/// Returns whether there was any equity.
#[inline(always)]
pub(super) fn fill(account: &mut Account, holdings: &mut [Holding], moment: Moment) -> bool {
    let mut equity = account.equity(holdings);
    if equity <= 0.0 {
        return false;
    }
    if !account.capital_freed && !holdings.iter().any(|holding| moment.fills(holding)) {
        return true;
    }
    let mut share = 1.0;
    if holdings.len() > 1 {
        let time = match moment {
            Moment::Open(now) => now,
            _ => closing_time(holdings),
        };
        resume_orders(account, holdings, moment);
        equity -= holdings
            .iter()
            .map(|holding| holding.gain_unknown_at(time))
            .sum::<f64>();
        if equity <= 0.0 {
            return true;
        }
        share = affordable_share(holdings, moment, time, equity, account.leverage);
    }
    for holding in holdings.iter_mut().filter(|holding| moment.fills(holding)) {
        let (mut weight, mut is_out_of_reach) = (holding.target, false);
        holding.lacks_capital = false;
        if share < 1.0 {
            let reach = moment.reach(holding, equity);
            let (kept, added) = parts(holding, reach);
            if added > 0.0 {
                is_out_of_reach = reach != weight * equity;
                weight = ((kept + share * added) / equity).copysign(weight) + 0.0;
                holding.lacks_capital = true;
            }
        }
        account.fill(holding, weight, equity, moment.room(holding, equity));
        holding.is_unfinished |= is_out_of_reach;
    }
    account.capital_freed = false;
    true
}

/// Once a holding that tied up capital is traded, the orders that were cut short are tried again.
fn resume_orders(account: &Account, holdings: &mut [Holding], moment: Moment) {
    let frees = |holding: &Holding| holding.ties_up_capital && moment.fills(holding);
    if account.capital_freed || holdings.iter().any(frees) {
        for holding in holdings {
            holding.resize |= holding.lacks_capital;
        }
    }
}

/// How much of what the orders add can be paid for. It is all, unless a holding that should be
/// traded cannot be: then the sizes of all holdings together may not exceed `leverage` × the equity.
fn affordable_share(
    holdings: &mut [Holding],
    moment: Moment,
    time: Time,
    equity: f64,
    leverage: f64,
) -> f64 {
    let (mut free, mut wanted, mut is_tied_up) = (leverage * equity, 0.0, false);
    for holding in holdings {
        if moment.fills(holding) {
            let (reach, aim) = (moment.reach(holding, equity), holding.target * equity);
            let (kept, added) = parts(holding, reach);
            (free, wanted) = (free - kept, wanted + added);
            holding.ties_up_capital = (reach - aim) * reach > 0.0;
            is_tied_up |= holding.ties_up_capital;
        } else if holding.shares != 0.0 {
            let grown = holding.gain_unknown_at(time) * holding.shares.signum();
            free -= holding.exposure().abs() - grown;
            holding.ties_up_capital = holding.has_order() || holding.awaits_target;
            is_tied_up |= holding.ties_up_capital;
        }
    }
    match free / wanted {
        share if !is_tied_up || wanted == 0.0 || share > 1.0 - DUST => 1.0,
        share if share < DUST => 0.0,
        share => share,
    }
}

/// Of the value that an order can `reach`, the part that is held already and the part to be added.
fn parts(holding: &Holding, reach: f64) -> (f64, f64) {
    let kept = (holding.exposure() * reach.signum())
        .max(0.0)
        .min(reach.abs());
    (kept, reach.abs() - kept)
}
