//! Finds weekly, monthly and quarterly figures that were copied onto every day of a table, and
//! holds each back for as long as it would be in a table of its own.

use std::collections::VecDeque;

use super::Timing;
use super::rhythm::{ONE_DAY, ONE_WEEK, Rhythm, STRETCH, fits, is_turn_of_month};
use crate::table::spacing::nominal;
use crate::table::time::{DAY, WEEK};
use crate::table::{Column, Findings, Frame, Index, Span, Time};

const QUARTER: Span = Span::Months(3);
/// How many changes in a row must keep to the calendar.
const RECENT: usize = 4;

pub fn hold_back(timing: Timing, frame: &Frame, findings: &mut Findings) -> Frame {
    let held = |column: &Column| match held_back(timing, &frame.index, &column.values) {
        Some(values) => column.with_values(values),
        None => column.clone(),
    };
    let held = frame.with_columns(frame.columns.iter().map(held).collect());
    if held.columns != frame.columns {
        findings.warn(
            "a daily column changes only once a week, month or quarter, so each figure is held \
             back until one further period has passed; if the rows are dated as published, set \
             `delay: 1d`",
        );
    }
    held
}

/// Absent if no figure is held.
fn held_back(timing: Timing, index: &Index, values: &[f64]) -> Option<Vec<f64>> {
    let (mut changes, mut waiting) = (Vec::new(), VecDeque::<(Time, f64)>::new());
    let (mut latest, mut shown, mut any_held) = (f64::NAN, f64::NAN, false);
    let mut result = Vec::with_capacity(values.len());
    for (row, &value) in values.iter().enumerate() {
        let wall = index.local(row);
        if row == 0 && value.is_nan() {
            changes.push(wall);
        }
        if !value.is_nan() && value != latest {
            latest = value;
            changes.push(wall);
            let period = match row {
                0 => opening_period(index, values),
                _ if fits(wall - index.local(row - 1), ONE_DAY) => period(&changes),
                _ => None,
            };
            if let Some(period) = period {
                // The first value may be stamped in the middle of its period.
                let seen = &changes[changes.len().saturating_sub(STRETCH).max(row.min(1))..];
                let rhythm = Rhythm::of(seen, |change| seen[change], Some(period));
                let due = timing.published(&rhythm, timing.end(&rhythm, index, wall));
                waiting.retain(|&(earlier, _)| earlier < due);
                waiting.push_back((due, value));
                any_held = true;
            } else {
                waiting.clear();
                shown = value;
            }
        }
        let mut is_present = !value.is_nan();
        while let Some((_, value)) = waiting.pop_front_if(|(due, _)| *due <= wall + DAY) {
            (shown, is_present) = (value, true);
        }
        result.push(if is_present { shown } else { f64::NAN });
    }
    any_held.then_some(result)
}

/// The period of a figure that took new values at these times, if the last few keep to the calendar.
fn period(changes: &[Time]) -> Option<Span> {
    let recent = &changes[changes.len().saturating_sub(RECENT).max(1)..];
    let gaps = || recent.windows(2).map(|pair| pair[1] - pair[0]);
    let shortest = match gaps().min() {
        Some(gap) => gap,
        None => recent.first()? - changes[0],
    };
    if shortest < WEEK - DAY {
        return None;
    }
    match (recent.len(), nominal(shortest)) {
        (3.., ONE_WEEK) if gaps().all(|gap| fits(gap, ONE_WEEK)) => Some(ONE_WEEK),
        _ if !recent.iter().all(|&wall| is_turn_of_month(wall)) => None,
        (1, Span::Months(months)) => Some(Span::Months(months.clamp(3, 12))),
        (1, _) if shortest > 2 * WEEK => Some(QUARTER),
        (_, Span::Months(months)) => Some(Span::Months(months.min(12))),
        _ => None,
    }
}

/// The first row has no change before it, so it is judged by the first stretch. A whole number
/// that stands still is more likely a code or a flag than a figure.
fn opening_period(index: &Index, values: &[f64]) -> Option<Span> {
    let stands = values
        .get(..STRETCH)?
        .iter()
        .all(|value| *value == values[0]);
    let is_daily = fits(index.time[1] - index.time[0], ONE_DAY);
    let is_figure = values[0].fract() != 0.0 && is_turn_of_month(index.local(0));
    (stands && is_daily && is_figure).then_some(QUARTER)
}
