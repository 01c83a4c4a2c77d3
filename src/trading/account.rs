//! Book-keeping: cash, the shares of each symbol, and the trades that they make up.

use super::market::{Market, Terms, is_price, side_of};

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

/// An account's stake in one symbol.
#[derive(Clone, Debug)]
pub struct Holding<'a> {
    pub(super) market: Market<'a>,
    /// How many of the market's bars have begun.
    pub(super) seen: usize,
    /// Whether the market has a bar at the account's present stamp.
    pub(super) trading: bool,
    pub(super) shares: f64,
    /// The latest price.
    pub(super) mark: f64,
    /// The weight decided.
    pub(super) target: f64,
    /// The weight last filled.
    pub(super) held: f64,
    /// Restore the target even if it is the weight held.
    pub(super) resize: bool,
    /// The side that a stop closed. It stays shut until the strategy wants something else.
    pub(super) stopped: i8,
    pub(super) trade: Trade,
}

impl<'a> Holding<'a> {
    pub(super) fn new(position: usize, market: Market<'a>) -> Self {
        Self {
            market,
            seen: 0,
            trading: false,
            shares: 0.0,
            mark: 0.0,
            target: 0.0,
            held: 0.0,
            resize: false,
            stopped: 0,
            trade: Trade {
                market: position,
                ..Trade::default()
            },
        }
    }

    /// The row of the latest bar.
    #[inline]
    pub(super) fn row(&self) -> usize {
        self.seen - 1
    }

    #[inline]
    pub(super) fn aim(&mut self, weight: f64) {
        if side_of(weight) != self.stopped {
            self.stopped = 0;
        }
        self.target = if self.stopped == 0 { weight } else { 0.0 };
    }

    #[inline]
    pub(super) fn has_order(&self) -> bool {
        self.target != self.held || self.resize
    }

    /// Takes this bar's entry of `prices` as the latest price, if there is one.
    #[inline]
    pub(super) fn quote(&mut self, prices: &[f64]) -> bool {
        let quoted = self.trading && is_price(prices[self.row()]);
        if quoted {
            self.mark = prices[self.row()];
        }
        quoted
    }

    /// The price at which this bar sets off a stop, and which one.
    #[inline(always)]
    pub(super) fn stop(&self, terms: &Terms) -> Option<(f64, Exit)> {
        let (market, row, side) = (&self.market, self.row(), f64::from(self.trade.side));
        let level = |distance: f64| self.trade.entry_price * (1.0 + side * distance);
        // An absent stop is NaN, which no price reaches.
        let loss = level(-terms.stop_loss.unwrap_or(f64::NAN));
        let gain = level(terms.take_profit.unwrap_or(f64::NAN));
        let loses = |price: f64| is_price(price) && side * (price - loss) <= 0.0;
        let gains = |price: f64| is_price(price) && side * (price - gain) >= 0.0;
        let jump = |price: f64| {
            let stopped = loses(price).then_some((price, Exit::StopLoss));
            stopped.or(gains(price).then_some((price, Exit::TakeProfit)))
        };
        let (high, low) = (market.high[row], market.low[row]);
        jump(market.open[row])
            .or((loses(low) || loses(high)).then_some((loss, Exit::StopLoss)))
            .or((gains(low) || gains(high)).then_some((gain, Exit::TakeProfit)))
            .or(jump(market.close[row]))
    }
}

#[derive(Debug)]
pub(super) struct Account {
    pub terms: Terms,
    pub cash: f64,
    /// Paid and traded since the last close that was recorded.
    pub costs: f64,
    pub traded: f64,
    pub trades: Vec<Trade>,
}

impl Account {
    pub fn new(terms: Terms) -> Self {
        Self {
            terms,
            cash: 1.0,
            costs: 0.0,
            traded: 0.0,
            trades: Vec::new(),
        }
    }

    #[inline]
    pub fn equity(&self, holdings: &[Holding]) -> f64 {
        let worth = |sum, holding: &Holding| sum + holding.shares * holding.mark;
        holdings.iter().fold(self.cash, worth)
    }

    /// Trades at the latest price until shares = target × `equity` ÷ fill price.
    #[inline(always)]
    pub fn fill(&mut self, holding: &mut Holding, equity: f64) {
        let (side, worth) = (side_of(holding.target), holding.target * equity);
        if holding.shares != 0.0 && side != holding.trade.side {
            self.sell(holding, self.terms.slippage, Exit::Signal);
        }
        if side != 0 {
            let direction = worth - holding.shares * holding.mark;
            let price = holding.mark * (1.0 + self.terms.slippage.copysign(direction));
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
            let shares = worth / price - holding.shares;
            if shares * direction > 0.0 {
                self.exchange(holding, shares, price);
            }
        }
        (holding.held, holding.resize) = (holding.target, false);
    }

    /// Closes the position at the latest price.
    #[inline(always)]
    pub fn sell(&mut self, holding: &mut Holding, slippage: f64, exit: Exit) {
        let price = holding.mark * (1.0 - slippage.copysign(holding.shares));
        self.exchange(holding, -holding.shares, price);
        self.record(holding, price, exit);
    }

    /// Ends the trade at the latest price, with no sale and so no cost.
    pub fn value(&mut self, holding: &mut Holding, exit: Exit) {
        holding.trade.profit += holding.shares * holding.mark;
        self.cash += holding.shares * holding.mark;
        self.record(holding, holding.mark, exit);
    }

    #[inline]
    pub fn charge(&mut self, holding: &mut Holding, fee: f64) {
        self.settle(holding, fee, fee);
    }

    #[inline(always)]
    fn exchange(&mut self, holding: &mut Holding, shares: f64, price: f64) {
        let value = shares.abs() * price;
        let fee = self.terms.cost * value;
        let slipped = shares * (price - holding.mark);
        self.settle(holding, shares * price + fee, fee + slipped);
        self.traded += value;
        holding.shares += shares;
    }

    #[inline(always)]
    fn settle(&mut self, holding: &mut Holding, paid: f64, costs: f64) {
        self.cash -= paid;
        self.costs += costs;
        holding.trade.profit -= paid;
        holding.trade.costs += costs;
    }

    #[inline(always)]
    fn record(&mut self, holding: &mut Holding, exit_price: f64, exit: Exit) {
        self.trades.push(Trade {
            exit_row: holding.row(),
            exit_price,
            exit,
            ..holding.trade
        });
        (holding.shares, holding.held) = (0.0, 0.0);
    }
}
