//! Book-keeping: cash, the shares of each symbol, and the trades that they make up.

use super::holding::Holding;
use super::journal::{Journal, Order};
use super::market::{SuspectBars, Terms, side_of};
use super::stops::Levels;
pub use crate::table::Exit;

/// From opening a position until it is closed or reversed. Resizing it starts no new trade.
/// Amounts are fractions of the account's starting equity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trade {
    /// The position of its symbol among the account's markets.
    pub market: usize,
    pub side: i8,
    pub entry_row: usize,
    pub exit_row: usize,
    pub entry_price: f64,
    pub exit_price: f64,
    /// The largest weight that a fill gave it, and its value then.
    pub weight: f64,
    pub size: f64,
    /// After costs. While the trade is open, the sum of its cash flows.
    pub profit: f64,
    /// Commission, slippage, borrowing and funding.
    pub costs: f64,
    pub exit: Exit,
}

/// Amounts since the last close that was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flows {
    /// Commission, slippage, borrowing and funding.
    pub costs: f64,
    /// The value bought and sold.
    pub traded: f64,
    /// What the moves of suspect bars were not allowed to earn.
    pub forfeited: f64,
    /// What stops lost by filling at the close.
    pub lost_to_stops: f64,
}

#[derive(Debug)]
pub(super) struct Account<'a> {
    pub terms: Terms<'a>,
    pub cash: f64,
    pub flows: Flows,
    /// A holding that tied up capital has been closed since orders last filled.
    pub capital_freed: bool,
    /// What the sizes of the holdings may add up to, as a multiple of the equity.
    pub leverage: f64,
    pub trades: Vec<Trade>,
    pub journal: Journal,
}

impl<'a> Account<'a> {
    pub fn new(terms: Terms<'a>) -> Self {
        Self {
            terms,
            cash: 1.0,
            flows: Flows::default(),
            capital_freed: false,
            leverage: 1.0,
            trades: Vec::new(),
            journal: Journal::default(),
        }
    }

    #[inline]
    pub fn equity(&self, holdings: &[Holding]) -> f64 {
        let worth = |sum, holding: &Holding| sum + holding.shares * holding.mark;
        holdings.iter().fold(self.cash, worth)
    }

    /// Takes a price of the holding's present bar as its latest, unless it is missing.
    #[inline(always)]
    pub fn mark(&mut self, holding: &mut Holding, price: f64) {
        if !price.is_nan() {
            self.flows.forfeited += holding.reprice(price, self.terms.suspect_bars);
        }
    }

    /// Fills the holding's order at the latest price, as far as `room` shares allow.
    #[inline(always)]
    pub fn fill(&mut self, holding: &mut Holding, weight: f64, equity: f64, room: f64) {
        let is_whole = self.trade(holding, weight * equity, room);
        if holding.shares != 0.0 {
            let (size, weight) = match is_whole {
                true => ((weight * equity).abs(), weight.abs()),
                false => (holding.exposure().abs(), holding.exposure().abs() / equity),
            };
            if weight > holding.trade.weight {
                (holding.trade.size, holding.trade.weight) = (size, weight);
            }
        }
        (holding.filled, holding.resize) = (holding.target, false);
        holding.ties_up_capital &= !is_whole;
        holding.suspect_move = 1.0;
    }

    /// Trades at the latest price until shares = `worth` ÷ the size of the fill price, but no more
    /// than `room` shares. Returns whether that was enough; if not, the rest is carried on.
    #[inline(always)]
    pub fn trade(&mut self, holding: &mut Holding, worth: f64, room: f64) -> bool {
        let (side, wanted) = (side_of(worth), worth / holding.mark.abs() - holding.shares);
        let price = holding.slipped(wanted.clamp(-room, room));
        let (before, mut room, mut unfilled) = (self.order(holding, price), room, 0.0);
        if holding.shares != 0.0 && side != holding.trade.side {
            let sold = -holding.shares.clamp(-room, room);
            self.exchange(holding, sold, price);
            room -= sold.abs();
            match holding.shares {
                0.0 => self.record(holding, price, holding.exit),
                _ => unfilled = wanted - sold,
            }
        }
        if side != 0 && unfilled == 0.0 {
            if holding.shares == 0.0 {
                holding.levels = Levels::at(price);
                holding.trade = Trade {
                    market: holding.trade.market,
                    side,
                    entry_row: holding.row(),
                    entry_price: price,
                    ..Trade::default()
                };
            }
            // A change smaller than the slippage would otherwise fill at a better price.
            let shares = worth / price.abs() - holding.shares;
            if shares * wanted > 0.0 {
                let bought = shares.clamp(-room, room);
                self.exchange(holding, bought, price);
                unfilled = shares - bought;
            }
        }
        self.journal.add(
            Order {
                unfilled,
                ..self.order(holding, price)
            },
            before,
            self.terms,
        );
        holding.is_unfinished = unfilled != 0.0;
        !holding.is_unfinished
    }

    /// Closes the position of a listing that has ended, less commission. What it is assumed to
    /// return beyond its last price is treated like the move of a suspect bar.
    #[cold]
    pub fn delist(&mut self, holding: &mut Holding, is_certain: bool) {
        let assumed = holding.mark.abs() * self.terms.delisting_return * f64::from(is_certain);
        match (self.terms.suspect_bars, holding.shares * assumed) {
            (SuspectBars::Ignore, _) => {}
            (SuspectBars::NoGain, gain) if gain > 0.0 => self.flows.forfeited += gain,
            _ => holding.mark += assumed,
        }
        holding.exit = Exit::Delisted;
        let before = self.order(holding, holding.mark);
        self.exchange(holding, -holding.shares, holding.mark);
        self.record(holding, holding.mark, Exit::Delisted);
        self.journal
            .add(self.order(holding, holding.mark), before, self.terms);
    }

    /// The holding's shares and the account's costs so far, between two of which lies an order.
    #[inline(always)]
    fn order(&self, holding: &Holding, price: f64) -> Order {
        Order {
            market: holding.trade.market,
            row: holding.last_row(),
            shares: holding.shares,
            price,
            costs: self.flows.costs,
            unfilled: 0.0,
            reason: holding.exit,
        }
    }

    /// Ends the trade at the latest price, with no sale and so no cost.
    pub fn value(&mut self, holding: &mut Holding, exit: Exit) {
        self.settle(holding, -holding.shares * holding.mark, 0.0);
        self.record(holding, holding.mark, exit);
    }

    #[inline]
    pub fn charge(&mut self, holding: &mut Holding, fee: f64) {
        self.settle(holding, fee, fee);
    }

    #[inline(always)]
    fn exchange(&mut self, holding: &mut Holding, shares: f64, price: f64) {
        let value = (shares * price).abs();
        let fee = self.terms.cost * value;
        let slipped = shares * (price - holding.mark);
        self.settle(holding, shares * price + fee, fee + slipped);
        self.flows.traded += value;
        holding.shares += shares;
        holding.traded += shares.abs();
    }

    #[inline(always)]
    fn settle(&mut self, holding: &mut Holding, paid: f64, costs: f64) {
        self.cash -= paid;
        self.flows.costs += costs;
        holding.flows -= paid;
        holding.trade.profit -= paid;
        holding.trade.costs += costs;
    }

    #[inline(always)]
    fn record(&mut self, holding: &mut Holding, exit_price: f64, exit: Exit) {
        self.trades.push(Trade {
            exit_row: holding.last_row(),
            exit_price,
            exit,
            ..holding.trade
        });
        (holding.shares, holding.filled) = (0.0, 0.0);
        (holding.is_unfinished, holding.exit) = (false, Exit::Signal);
        self.capital_freed |= std::mem::take(&mut holding.ties_up_capital);
    }
}
