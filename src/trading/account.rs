//! Book-keeping: cash, the shares of each symbol, and the trades that they make up.

use super::holding::Holding;
use super::market::{Terms, side_of};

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
    /// The value of the first fill.
    pub size: f64,
    /// After costs. While the trade is open, the sum of its cash flows.
    pub profit: f64,
    /// Commission, slippage and borrowing.
    pub costs: f64,
    pub exit: Exit,
}

/// Why a trade ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Signal,
    StopLoss,
    TakeProfit,
    Delisted,
    Ruin,
    /// It has not: it is valued at the last close.
    #[default]
    Open,
}

/// Amounts since the last close that was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flows {
    /// Commission, slippage and borrowing.
    pub costs: f64,
    /// The value bought and sold.
    pub traded: f64,
    /// What the moves of suspect bars were not allowed to earn.
    pub forfeited: f64,
    /// What stops lost by filling at the close.
    pub lost_to_stops: f64,
}

#[derive(Debug)]
pub(super) struct Account {
    pub terms: Terms,
    pub cash: f64,
    pub flows: Flows,
    /// A holding that tied up capital has been closed since orders last filled.
    pub capital_freed: bool,
    pub trades: Vec<Trade>,
}

impl Account {
    pub fn new(terms: Terms) -> Self {
        Self {
            terms,
            cash: 1.0,
            flows: Flows::default(),
            capital_freed: false,
            trades: Vec::new(),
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

    /// Trades at the latest price until shares = `worth` ÷ the size of the fill price.
    #[inline(always)]
    pub fn fill(&mut self, holding: &mut Holding, worth: f64) {
        let side = side_of(worth);
        if holding.shares != 0.0 && side != holding.trade.side {
            self.sell(holding, holding.slipped(-holding.shares), Exit::Signal);
        }
        if side != 0 {
            let direction = worth - holding.exposure();
            let price = holding.slipped(direction);
            if holding.shares == 0.0 {
                holding.trade = Trade {
                    market: holding.trade.market,
                    side,
                    entry_row: holding.row(),
                    entry_price: price,
                    size: worth.abs(),
                    ..Trade::default()
                };
            }
            // A change smaller than the slippage would otherwise fill at a better price.
            let shares = worth / price.abs() - holding.shares;
            if shares * direction > 0.0 {
                self.exchange(holding, shares, price);
            }
        }
        (holding.filled, holding.resize) = (holding.target, false);
        (holding.ties_up_capital, holding.suspect_move) = (false, 1.0);
    }

    /// Closes the position.
    #[inline(always)]
    pub fn sell(&mut self, holding: &mut Holding, price: f64, exit: Exit) {
        self.exchange(holding, -holding.shares, price);
        self.record(holding, price, exit);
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
        // A listing that has ended may have later bars, which the trade did not reach.
        let begun = &holding.market.time[..holding.seen];
        let exit_row = match exit {
            Exit::Delisted => begun.partition_point(|&time| time < holding.marked_at),
            _ => holding.row(),
        };
        self.trades.push(Trade {
            exit_row,
            exit_price,
            exit,
            ..holding.trade
        });
        (holding.shares, holding.filled, holding.held) = (0.0, 0.0, 0.0);
        self.capital_freed |= std::mem::take(&mut holding.ties_up_capital);
    }
}
