//! A comparison as one flat table, for a spreadsheet.

use indexmap::IndexSet;
use serde_json::Value;

use super::comparison::{Baseline, Comparison, LeaderboardRow};
use super::text;
use crate::table::{Cell, ResultTable};

const IDENTITY: [&str; 7] = ["rank", "source", "variant", "node", "mark", "from", "to"];
const LUCK: [&str; 13] = [
    "sharpe_low",
    "sharpe_high",
    "difference_low",
    "difference_high",
    "deflated_sharpe",
    "deflated_alpha",
    "deflated_alpha_buy_and_hold",
    "deflated_alpha_equal_weights",
    "deflated_alpha_benchmark",
    "replay_sharpe",
    "replay_return",
    "replay_sharpe_low",
    "replay_deflated_alpha",
];
const JUDGEMENT: [&str; 4] = [
    "verdict",
    "costliest_term",
    "price_levels",
    "among_survivors",
];

pub fn comparison(comparison: &Comparison) -> ResultTable {
    let rows = &comparison.rows;
    let metrics: IndexSet<&str> = rows
        .iter()
        .flat_map(|row| row.metrics.keys())
        .map(String::as_str)
        .collect();
    let own = (comparison.parameters.iter().map(String::as_str)).chain(metrics.iter().copied());
    let mut table = ResultTable::new(
        "comparison",
        IDENTITY.into_iter().chain(own).chain(LUCK).chain(JUDGEMENT),
    );
    for (row, rank) in rows.iter().zip(1_usize..) {
        let period = row.curve.as_ref().map(super::comparison::Period::of);
        let (from, to) = period
            .map(|period| (period.from, period.to))
            .unwrap_or_default();
        let texts = [
            &*comparison.runs[row.run].label,
            &row.configuration.name,
            row.backtest.or(row.model).unwrap_or_default(),
            row.standing.mark().unwrap_or_default(),
            &from,
            &to,
        ];
        let mut cells = vec![Cell::from(rank)];
        cells.extend(texts.map(Cell::from));
        cells.extend(
            comparison
                .parameters
                .iter()
                .map(|key| parameter(row.parameter(key))),
        );
        cells.extend(metrics.iter().map(|name| Cell::from(row.metric(name))));
        cells.extend(luck(row).map(Cell::from));
        cells.extend(judgement(row).map(Cell::from));
        table.rows.push(cells);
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

fn luck(row: &LeaderboardRow) -> [f64; LUCK.len()] {
    row.luck.as_ref().map_or([f64::NAN; LUCK.len()], |luck| {
        let ([low, high], [least, most]) = (luck.tests.sharpe_interval, luck.difference_interval);
        let alpha = |baseline| {
            *luck
                .tests
                .deflated_alphas
                .get(&baseline)
                .unwrap_or(&f64::NAN)
        };
        let replay = luck.replay.as_ref();
        let retested = replay.and_then(|replay| replay.tests.as_ref());
        [
            low,
            high,
            least,
            most,
            luck.deflated_sharpe,
            luck.tests.deflated_alpha,
            alpha(Baseline::BuyAndHold),
            alpha(Baseline::EqualWeights),
            alpha(Baseline::Benchmark),
            replay.map_or(f64::NAN, |replay| replay.sharpe),
            replay.map_or(f64::NAN, |replay| replay.total_return),
            retested.map_or(f64::NAN, |tests| tests.sharpe_interval[0]),
            retested.map_or(f64::NAN, |tests| tests.deflated_alpha),
        ]
    })
}

fn judgement(row: &LeaderboardRow) -> [String; JUDGEMENT.len()] {
    let costliest = row.replay().and_then(|replay| replay.losses.keys().next());
    [
        text::name(&row.verdict()),
        costliest.map_or_else(String::new, text::name),
        row.price_levels.join(" "),
        row.is_among_survivors().to_string(),
    ]
}
