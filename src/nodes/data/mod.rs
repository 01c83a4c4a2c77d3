//! Nodes that bring in bars and tables.

mod choice;
mod fetch;
mod files;
mod memory;
mod resample;
mod table;

pub use choice::Choice;
pub use memory::MemoryTable;

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<fetch::Fetch>(
        "fetch",
        &[
            "{source: synthetic, symbols: 2, bars: 300, signal: 0.2}",
            "{source: sample, symbols: [AAPL, IBM], start: 2012-01-01}",
            "{source: sample, universe: {where: quoted_close > 5, top: 2, by: close * volume, rebalance: 1mo}}",
        ],
    ),
    Kind::of::<table::Table>("table", &["{path: data/A.csv, keep: volume, delay: 2d}"]),
    Kind::of::<resample::Resample>(
        "resample",
        &["{input: prices, every: 1w}", "{input: prices, every: 4}"],
    ),
];

pub use files::matching;
