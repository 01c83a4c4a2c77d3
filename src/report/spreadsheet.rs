//! A comparison as one flat table, for a spreadsheet.

use indexmap::IndexSet;
use serde_json::Value;

use super::comparison::{Comparison, LeaderboardRow};
use super::text;
use crate::table::{Cell, ResultTable};

const IDENTITY: [&str; 7] = ["rank", "source", "variant", "node", "mark", "from", "to"];
const LUCK: [&str; 6] = [
    "sharpe_low",
    "sharpe_high",
    "difference_low",
    "difference_high",
    "deflated_sharpe",
    "deflated_alpha",
];

pub fn comparison(comparison: &Comparison) -> ResultTable {
    let entries = &comparison.entries;
    let metrics: IndexSet<&str> = entries
        .iter()
        .flat_map(|e| e.metrics.keys())
        .map(String::as_str)
        .collect();
    let own = comparison.parameters.iter().chain(&metrics).copied();
    let mut table = ResultTable::new("comparison", IDENTITY.into_iter().chain(own).chain(LUCK));
    for (entry, rank) in entries.iter().zip(1_usize..) {
        let period = entry.curve.as_ref().map(super::comparison::Period::of);
        let (from, to) = period
            .map(|period| (period.from, period.to))
            .unwrap_or_default();
        let texts = [
            &*comparison.sources[entry.source].label,
            &entry.configuration.name,
            entry.backtest.or(entry.model).unwrap_or_default(),
            entry.standing.mark().unwrap_or_default(),
            &from,
            &to,
        ];
        let mut row = vec![Cell::from(rank)];
        row.extend(texts.map(Cell::from));
        row.extend(
            comparison
                .parameters
                .iter()
                .map(|key| parameter(entry.parameter(key))),
        );
        row.extend(metrics.iter().map(|name| Cell::from(entry.metric(name))));
        row.extend(luck(entry).map(Cell::from));
        table.rows.push(row);
    }
    table
}

fn parameter(value: &Value) -> Cell {
    match value {
        Value::Null => f64::NAN.into(),
        Value::Number(number) => number.as_f64().unwrap_or(f64::NAN).into(),
        other => text::parameter(other).into(),
    }
}

fn luck(entry: &LeaderboardRow) -> [f64; LUCK.len()] {
    entry.luck.as_ref().map_or([f64::NAN; LUCK.len()], |luck| {
        let ([low, high], [least, most]) = (luck.sharpe_interval, luck.difference_interval);
        [
            low,
            high,
            least,
            most,
            luck.deflated_sharpe,
            luck.deflated_alpha,
        ]
    })
}
