//! Every order and every holding of an account, kept only when a table is to show them.
//!
//! Shares and amounts are those of an account that started with 1.

use super::account::Exit;
use super::holding::Holding;
use super::market::Terms;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Journal {
    /// Both in the order of time.
    pub orders: Vec<Order>,
    pub positions: Vec<Position>,
}

/// What one order did on one bar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Order {
    pub market: usize,
    pub row: usize,
    /// Bought; negative if sold.
    pub shares: f64,
    pub price: f64,
    pub costs: f64,
    /// The shares that the market did not take, with the same sign.
    pub unfilled: f64,
    pub reason: Exit,
}

/// What is held of one market after one stamp's last fill.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub step: usize,
    pub market: usize,
    pub shares: f64,
    pub price: f64,
    pub weight: f64,
}

impl Journal {
    /// The order that led from the totals `before` to those `after`, unless it asked for nothing.
    #[inline(always)]
    pub(super) fn add(&mut self, after: Order, before: Order, terms: Terms) {
        let shares = after.shares - before.shares;
        // Restoring a weight that has not drifted trades a rounding error.
        let is_dust = shares.abs() <= 1e-12 * before.shares.abs();
        if terms.keeps_journal && (!is_dust || after.unfilled != 0.0) {
            self.orders.push(Order {
                shares,
                costs: after.costs - before.costs,
                unfilled: after.unfilled,
                ..before
            });
        }
    }

    pub(super) fn list(&mut self, step: usize, holdings: &[Holding], equity: f64) {
        let held = holdings.iter().filter(|holding| holding.shares != 0.0);
        self.positions.extend(held.map(|holding| Position {
            step,
            market: holding.trade.market,
            shares: holding.shares,
            price: holding.mark,
            weight: holding.exposure() / equity,
        }));
    }
}
