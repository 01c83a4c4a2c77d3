//! The table `trades`.

use super::accounts::Traded;
use super::ledger::Ledger;
use crate::table::{Cell, ResultTable};
use crate::trading::{Exit, Trade};

const COLUMNS: [&str; 11] = [
    "symbol",
    "side",
    "entry_time",
    "entry_price",
    "exit_time",
    "exit_price",
    "bars",
    "return",
    "profit",
    "costs",
    "exit",
];

/// By symbol, then by time.
pub fn table(traded: &[Traded]) -> ResultTable {
    let mut table = ResultTable::new("trades", COLUMNS);
    for own in traded {
        let rows = own.trades.iter().map(|trade| row(&own.ledger, trade));
        table.rows.extend(rows);
    }
    table
}

fn row(ledger: &Ledger, trade: &Trade) -> Vec<Cell> {
    let time = |row: usize| Cell::time(&ledger.index, row);
    let exit = match trade.exit {
        Exit::Signal => "signal",
        Exit::StopLoss => "stop_loss",
        Exit::TakeProfit => "take_profit",
        Exit::Delisted => "delisted",
        Exit::Ruin => "ruin",
        Exit::Open => "open",
    };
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
        exit.into(),
    ]
}
