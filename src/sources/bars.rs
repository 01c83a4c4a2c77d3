//! Turns a symbol's rows as read into bars that can be traded on: checked, then adjusted.

use rayon::prelude::*;

use crate::numeric::simd::{self, any};
use crate::signal::series::all_finite;
use crate::table::{Cell, Column, Findings, Frame, Quality, ResultTable, is_price};

pub const COLUMNS: [&str; 5] = ["open", "high", "low", "close", "volume"];
/// The internal column of rows as read that [`finish`] uses up.
pub const ADJUSTED_CLOSE: &str = "adj_close";

/// Rounding in a file may put a close this far outside its range.
const RANGE_SLACK: f64 = 1e-4;

/// With `adjust`, the prices are scaled by adjusted close ÷ close, over that ratio at the first bar,
/// and the volume is divided by the same factor.
pub fn finish(frame: &Frame, adjust: bool, findings: &mut Findings) -> Frame {
    let mut columns: Vec<Column> = frame.shown().cloned().collect();
    let mut faults = Faults::new(frame, findings);
    let prices = Vec::from_iter(frame.shown().filter(|column| holds_prices(column)));
    let Some(quoted) = frame.get("close") else {
        return frame.clone();
    };
    let lowest = |column: &&Column| any(&column.values, |price| price <= 0.0);
    if prices.par_iter().any(lowest) || !all_finite(&quoted.values) {
        let any = |row: usize, holds: fn(f64) -> bool| prices.iter().any(|c| holds(c.values[row]));
        let lacks = |row| any(row, |price| price == 0.0) || quoted.values[row].is_nan();
        faults.count(
            "with no close, or with a price of zero, which counts as missing",
            lacks,
        );
        faults.count("with a negative price, which counts as a price", |row| {
            any(row, |price| price < 0.0)
        });
        for column in columns.iter_mut().filter(|column| holds_prices(column)) {
            let kept = |&price: &f64| if is_price(price) { price } else { f64::NAN };
            column.values = column.values.iter().map(kept).collect();
        }
    }
    let named = |name| Some(columns.iter().find(|c| c.name == name)?.values.clone());
    let close = named("close").unwrap_or(quoted.values.clone());
    if let (Some(high), Some(low)) = (named("high"), named("low")) {
        let open = named("open").unwrap_or(close.clone());
        let [open, high, low, close] = [&open, &high, &low, &close].map(|own| &own[..frame.len()]);
        faults.count(
            "whose high and low do not enclose their open and close",
            #[inline(always)]
            move |row| {
                (open[row].max(close[row]) > high[row] + high[row].abs() * RANGE_SLACK)
                    | (open[row].min(close[row]) < low[row] - low[row].abs() * RANGE_SLACK)
                    | (high[row] < low[row])
            },
        );
    }
    let adjusts = |adjusted: &&Column| adjust && adjusted.values.double() != close.double();
    if let Some(adjusted) = frame.internal(ADJUSTED_CLOSE).filter(adjusts) {
        let factors = factors(&adjusted.values, &close);
        columns.par_iter_mut().for_each(|column| {
            let pairs = column.values.iter().zip(&factors);
            if holds_prices(column) {
                column.values = pairs.map(|(price, factor)| price * factor).collect();
            } else if column.name == "volume" {
                column.values = pairs.map(|(volume, factor)| volume / factor).collect();
            }
        });
    }
    columns.push(Column::internal(Frame::QUOTED_CLOSE, close));
    let bars = frame.with_columns(columns);
    if !Quality::are_all_calm(&bars) {
        let quality = Quality::of(&bars);
        faults.count("with a jump that looks like an unadjusted split", |row| {
            quality[row].jump
        });
        faults.count(
            "with a bad tick, many times beyond the rest of the bar",
            |row| quality[row].has_bad_tick(),
        );
    }
    faults.finish();
    for column in frame.shown().filter(|_| !frame.is_empty()) {
        if column.values.iter().all(|value| value.is_nan()) {
            findings.warn(format!("`{}` has no values", column.name));
        }
    }
    bars
}

/// Warns of each kind of fault, and lists where it first occurs in the table `faults`.
struct Faults<'a> {
    frame: &'a Frame,
    findings: &'a mut Findings,
    table: ResultTable,
}

impl<'a> Faults<'a> {
    fn new(frame: &'a Frame, findings: &'a mut Findings) -> Self {
        let table = ResultTable::new("faults", ["fault", "bars", "first"]);
        Self {
            frame,
            findings,
            table,
        }
    }

    fn count(&mut self, what: &str, is_hit: impl Fn(usize) -> bool + Copy + Sync) {
        let mut rows = 0..self.frame.len();
        let count = simd::count_rows(rows.clone(), is_hit);
        if count > 0
            && let Some(first) = rows.find(|&row| is_hit(row))
        {
            let first = Cell::time(&self.frame.index, first);
            self.findings.count(count, format!("bars {what}: {{n}}"));
            let fault = format!("bars {what}").into();
            self.table.rows.push(vec![fault, count.into(), first]);
        }
    }

    fn finish(self) {
        if !self.table.rows.is_empty() {
            self.findings.table(self.table);
        }
    }
}

pub(super) fn holds_prices(column: &Column) -> bool {
    COLUMNS[..4].contains(&column.name.as_str()) || column.name == "vwap"
}

/// A bar that lacks either close keeps the factor of the bar before it.
fn factors(adjusted: &[f64], closes: &[f64]) -> Vec<f64> {
    let (mut anchor, mut factor) = (None, 1.0);
    let (mut before, mut has_been_negative) = (None, false);
    let next = |(&adjusted, &close): (&f64, &f64)| {
        let ratio = adjusted / close;
        if is_price(ratio) {
            has_been_negative |= ratio < 0.0;
            match before.replace([adjusted, close]) {
                Some(before) if has_been_negative => factor *= step(before, [adjusted, close]),
                _ => factor = ratio / *anchor.get_or_insert(ratio),
            }
        }
        factor
    };
    adjusted.iter().zip(closes).map(next).collect()
}

/// How the factor changes from one `[adjusted close, close]` to the next, in a series that a vendor
/// has adjusted below zero: by multiplying, or by subtracting payouts. The reading that needs the
/// smaller payout is taken. Where a multiplier changes sign, no payout can be told.
fn step([adjusted, close]: [f64; 2], [next_adjusted, next_close]: [f64; 2]) -> f64 {
    let multiplied = (next_adjusted / next_close) / (adjusted / close);
    let subtracted = (close + next_adjusted - adjusted) / next_close;
    match multiplied > 0.0 {
        true if subtracted > 0.0 && subtracted.ln().abs() < multiplied.ln().abs() => subtracted,
        true => multiplied,
        false => 1.0,
    }
}
