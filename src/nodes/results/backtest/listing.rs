//! A stretch of one symbol's bars, in the form that the ledger reads.

use std::ops::Range;

use anyhow::Result;

use crate::table::{Buffer, Column, Frame, Index, Time};
use crate::trading::Market;

pub struct Listing {
    pub index: Index,
    open: Buffer<f64>,
    high: Buffer<f64>,
    low: Buffer<f64>,
    pub close: Buffer<f64>,
}

impl Listing {
    /// Only `close` is needed; any other column that `bars` lacks is missing throughout.
    pub fn new(bars: &Frame, rows: Range<usize>) -> Result<Self> {
        let optional = |name: &str| match bars.get(name) {
            Some(column) => column.values.double().slice(rows.clone()),
            None => vec![f64::NAN; rows.len()].into(),
        };
        Ok(Self {
            index: bars.index.slice(rows.clone()),
            open: optional("open"),
            high: optional("high"),
            low: optional("low"),
            close: bars.values("close")?.slice(rows),
        })
    }

    pub fn market(&self) -> Market<'_> {
        Market {
            time: &self.index.time,
            known: &self.index.known,
            open: &self.open,
            high: &self.high,
            low: &self.low,
            close: &self.close,
        }
    }
}

/// Whether `bars` have closes, but no open at which to fill.
pub fn lacks_opens(bars: &Frame) -> bool {
    let priced = |column: &Column| column.values.iter().any(|&price| price > 0.0);
    !bars.get("open").is_some_and(priced) && bars.get("close").is_some_and(priced)
}

/// For each of `times`, the last of `earlier` that is not after it. Both rise.
pub fn as_of(
    times: impl Iterator<Item = Time>,
    earlier: &[Time],
) -> impl Iterator<Item = Option<usize>> {
    let mut passed = 0;
    times.map(move |time| {
        while earlier.get(passed).is_some_and(|&other| other <= time) {
            passed += 1;
        }
        passed.checked_sub(1)
    })
}
