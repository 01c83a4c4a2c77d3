//! Weeks and months from a download of days. Yahoo's own weeks start on whichever weekday a
//! request does, and its last one may count a day twice.

use anyhow::Result;
use jiff::civil::Weekday;

use crate::sources::bars::ADJUSTED_CLOSE;
use crate::sources::resample;
use crate::table::time::{self, DAY};
use crate::table::{Clock, Column, Frame, Index, Span, Time};

/// The finished periods, as rows read from a file are: with quoted closes, and not yet timed.
pub fn from_days(days: &Frame, interval: Span, adjust: bool) -> Result<Frame> {
    let mut days = days.slice(0..finished(&days.index.time, interval));
    days.index = Index::new(Clock::Date, days.index.time.to_vec(), DAY);
    if adjust {
        days = on_scale_of_last_day(&days, interval);
    }
    let mut bars = resample::by_calendar(&days, interval)?;
    bars.index = Index::new(Clock::Naive, bars.index.time.to_vec(), 0);
    Ok(bars)
}

/// How many days lie in periods that have no trading day left.
fn finished(days: &[Time], interval: Span) -> usize {
    let Some(&last) = days.last() else {
        return 0;
    };
    let is_weekend = |day: &Time| {
        matches!(
            time::to_civil(*day).weekday(),
            Weekday::Saturday | Weekday::Sunday
        )
    };
    let trades_at_weekends = days.iter().rev().take(7).any(is_weekend);
    let period = interval.period(last);
    let mut rest = (last + DAY..interval.period_start(period + 1)).step_by(DAY as usize);
    match rest.all(|day| !trades_at_weekends && is_weekend(&day)) {
        true => days.len(),
        false => days.partition_point(|&day| day < interval.period_start(period)),
    }
}

/// A period is adjusted by the factor of its last day, so the days before a dividend inside it
/// are put on that day's scale first.
fn on_scale_of_last_day(days: &Frame, interval: Span) -> Frame {
    let Some((adjusted, close)) = days.internal(ADJUSTED_CLOSE).zip(days.get("close")) else {
        return days.clone();
    };
    let (mut scales, mut last) = (vec![1.0; days.len()], None);
    for row in (0..days.len()).rev() {
        let (factor, period) = (
            adjusted.values[row] / close.values[row],
            interval.period(days.index.time[row]),
        );
        match last {
            _ if !(factor > 0.0 && factor.is_finite()) => {}
            Some((of_last, own)) if own == period => scales[row] = factor / of_last,
            _ => last = Some((factor, period)),
        }
    }
    let scaled = |column: &Column| {
        let values = column.values.iter().zip(&scales);
        match column.name.as_str() {
            "open" | "high" | "low" => {
                column.with_values(Vec::from_iter(values.map(|(v, scale)| v * scale)))
            }
            "volume" => column.with_values(Vec::from_iter(values.map(|(v, scale)| v / scale))),
            _ => column.clone(),
        }
    };
    days.with_columns(days.columns.iter().map(scaled).collect())
}
