//! The tables `trades`, `orders`, `holdings` and `benchmark`, each made only if it is shown.

use super::layout::Traded;
use super::ledger::{Ledger, Series};
use super::track::Track;
use crate::nodes::Context;
use crate::table::Cell;
use crate::trading::journal::{Order, Position};
use crate::trading::{Exit, Trade};

#[rustfmt::skip]
const TRADES: [&str; 11] = [
    "symbol", "side", "entry_time", "entry_price", "exit_time", "exit_price", "bars", "return",
    "profit", "costs", "exit",
];
#[rustfmt::skip]
const ORDERS: [&str; 9] = [
    "symbol", "time", "side", "shares", "price", "value", "costs", "unfilled", "reason",
];
const HOLDINGS: [&str; 6] = ["symbol", "time", "weight", "shares", "price", "value"];

const CURVES: [(&str, Series); 5] = [
    ("equity", Series::Equity),
    ("benchmark", Series::Benchmark),
    ("buy_and_hold", Series::BuyAndHold),
    ("equal_weights", Series::EqualWeights),
    ("replay", Series::Replay),
];

/// By symbol, then by time. Each account started with `capital`.
pub fn of_symbols(traded: &[Traded], capital: f64, context: &mut Context) {
    let all = || traded.iter();
    let trades = all().flat_map(|own| own.trades.iter().map(|one| trade(&own.ledger, one)));
    context.table("trades", TRADES, trades);
    let orders = all().flat_map(|own| {
        own.orders
            .iter()
            .map(move |one| order(&own.ledger, one, capital))
    });
    context.table("orders", ORDERS, orders);
    let holdings = all().flat_map(|own| {
        own.positions
            .iter()
            .map(move |one| holding(own, one, capital))
    });
    context.table("holdings", HOLDINGS, holdings);
}

/// The whole account beside what it is judged against. Its benchmark is buy and hold unless named.
pub fn of_baselines(track: &Track, context: &mut Context) {
    let series = &track.series;
    let curves = CURVES.map(|(_, kind)| series.get(kind).unwrap_or(&series[Series::BuyAndHold]));
    let row = |step: usize| {
        let values = curves.map(|curve| Cell::from(curve[step]));
        [Cell::time(&track.index, step)]
            .into_iter()
            .chain(values)
            .collect()
    };
    let columns = ["time"].into_iter().chain(CURVES.map(|(name, _)| name));
    context.table("benchmark", columns, (0..track.index.len()).map(row));
}

fn trade(ledger: &Ledger, trade: &Trade) -> Vec<Cell> {
    let time = |row: usize| Cell::time(&ledger.index, row);
    vec![
        ledger.symbol.as_str().into(),
        if trade.side > 0 { "long" } else { "short" }.into(),
        time(trade.entry_row),
        trade.entry_price.into(),
        time(trade.exit_row),
        trade.exit_price.into(),
        (trade.exit_row - trade.entry_row).into(),
        (trade.profit / trade.size).into(),
        trade.profit.into(),
        trade.costs.into(),
        reason(trade.exit),
    ]
}

fn order(ledger: &Ledger, order: &Order, capital: f64) -> Vec<Cell> {
    let shares = order.shares.abs() * capital;
    vec![
        ledger.symbol.as_str().into(),
        Cell::time(&ledger.index, order.row),
        if order.shares + order.unfilled > 0.0 {
            "buy"
        } else {
            "sell"
        }
        .into(),
        shares.into(),
        order.price.into(),
        (shares * order.price.abs()).into(),
        (order.costs * capital).into(),
        (order.unfilled.abs() * capital).into(),
        reason(order.reason),
    ]
}

fn holding(own: &Traded, position: &Position, capital: f64) -> Vec<Cell> {
    let shares = position.shares * capital;
    vec![
        own.ledger.symbol.as_str().into(),
        Cell::time(&own.timeline, position.step),
        position.weight.into(),
        shares.into(),
        position.price.into(),
        (shares * position.price).into(),
    ]
}

fn reason(exit: Exit) -> Cell {
    Cell::from(match exit {
        Exit::Signal => "signal",
        Exit::StopLoss => "stop_loss",
        Exit::TakeProfit => "take_profit",
        Exit::TrailingStop => "trailing_stop",
        Exit::MaxHold => "max_hold",
        Exit::Delisted => "delisted",
        Exit::Ruin => "ruin",
        Exit::Open => "open",
    })
}
