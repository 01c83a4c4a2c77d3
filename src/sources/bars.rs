//! Turns a symbol's rows as read into bars that can be traded on: checked, then adjusted.

use crate::table::{Buffer, Column, Findings, Frame};

pub const COLUMNS: [&str; 5] = ["open", "high", "low", "close", "volume"];
/// The internal column of rows as read that [`finish`] uses up.
pub const ADJUSTED_CLOSE: &str = "adj_close";

/// Rounding in a file may put a close this far outside its range.
const RANGE_SLACK: f64 = 1e-4;
/// How near a whole ratio a jump must be to look like a split.
const SPLIT_SLACK: f64 = 0.04;

/// With `adjust`, the prices are scaled by adjusted close ÷ close, over that ratio at the first bar.
pub fn finish(frame: &Frame, adjust: bool, findings: &mut Findings) -> Frame {
    let mut columns: Vec<Column> = frame.shown().cloned().collect();
    let mut report = |what: &str, is_hit: &dyn Fn(usize) -> bool| {
        let mut rows = (0..frame.len()).filter(|&row| is_hit(row));
        if let Some(first) = rows.next() {
            let (symbol, first) = (&frame.symbol, frame.index.format(first));
            let text = format!("{symbol}: bars {what}: {{n}}, the first on {first}");
            findings.count(1 + rows.count(), text);
        }
    };
    for column in columns.iter_mut().filter(|column| is_price(column)) {
        let values: &[f64] = &column.values;
        if values.iter().any(|&price| price <= 0.0) {
            let what = format!(
                "whose {} is zero or less and counts as missing",
                column.name
            );
            report(&what, &|row| values[row] <= 0.0);
            let kept = |&price: &f64| if price > 0.0 { price } else { f64::NAN };
            column.values = values.iter().map(kept).collect();
        }
    }
    let named = |name| {
        Some(
            columns
                .iter()
                .find(|c| c.name == name)?
                .values
                .double()
                .clone(),
        )
    };
    let Some(close) = named("close") else {
        return frame.clone();
    };
    let closes: &[f64] = &close;
    if closes.iter().any(|close| close.is_nan()) {
        let quoted = frame
            .get("close")
            .map_or(closes, |column| column.values.double());
        report("with no close", &|row| quoted[row].is_nan());
    }
    if let (Some(high), Some(low)) = (named("high"), named("low")) {
        let open = named("open").unwrap_or(close.clone());
        let (open, high, low): (&[f64], &[f64], &[f64]) = (&open, &high, &low);
        let is_outside = |row: usize| {
            open[row].max(closes[row]) > high[row] * (1.0 + RANGE_SLACK)
                || open[row].min(closes[row]) < low[row] * (1.0 - RANGE_SLACK)
        };
        report("whose high is below their low", &|row| high[row] < low[row]);
        let is_hit = |row| is_outside(row) && high[row] >= low[row];
        report("that open or close outside their range", &is_hit);
    }
    match frame.internal(ADJUSTED_CLOSE).filter(|_| adjust) {
        Some(adjusted) => {
            let factors = factors(&adjusted.values, closes);
            for column in columns.iter_mut().filter(|column| is_price(column)) {
                let scaled = column.values.iter().zip(factors.iter());
                column.values = scaled.map(|(price, factor)| price * factor).collect();
            }
        }
        None => {
            let is_hit = |row| row > 0 && looks_like_split(closes[row] / closes[row - 1]);
            report("with a jump that looks like an unadjusted split", &is_hit);
        }
    }
    for column in columns.iter().filter(|_| !frame.is_empty()) {
        if column.values.iter().all(|value| value.is_nan()) {
            findings.warn(format!("{}: `{}` has no values", frame.symbol, column.name));
        }
    }
    columns.push(Column::internal(Frame::QUOTED_CLOSE, close));
    frame.with_columns(columns)
}

fn is_price(column: &Column) -> bool {
    COLUMNS[..4].contains(&column.name.as_str())
}

/// A bar that lacks either close keeps the factor of the bar before it.
fn factors(adjusted: &[f64], closes: &[f64]) -> Buffer<f64> {
    let (mut anchor, mut factor) = (None, 1.0);
    let next = |(adjusted, close): (&f64, &f64)| {
        let ratio = adjusted / close;
        if ratio > 0.0 && ratio.is_finite() {
            factor = ratio / *anchor.get_or_insert(ratio);
        }
        factor
    };
    adjusted.iter().zip(closes).map(next).collect()
}

fn looks_like_split(ratio: f64) -> bool {
    if ratio > 0.6 && ratio < 1.8 {
        return false;
    }
    let size = ratio.max(1.0 / ratio);
    size > 4.5 || (size / size.round() - 1.0).abs() < SPLIT_SLACK
}
