//! Puts the columns of several inputs side by side on the first one's rows, each as it was known
//! at the time.

use std::collections::VecDeque;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::table::time::{DAY, HOUR, start_of_day};
use crate::table::{Clock, Column, Frame, Index, Panel, Time};

/// When the clocks go forward.
const SHORTEST_DAY: Time = 23 * HOUR;
const RECENT_ROWS: usize = 256;

/// How an input after the first is joined.
#[derive(Clone, Debug, Serialize)]
pub struct Joined {
    /// The node, which qualifies a column whose name is taken.
    pub name: String,
    /// It has the first input's rows.
    pub same_rows: bool,
    /// It stems from the first input's source, so their clocks agree.
    pub same_source: bool,
    /// It has one symbol, which serves all.
    pub broadcast: bool,
}

pub fn join(first: &Panel, others: &[(&Joined, &Panel)]) -> Result<Panel> {
    first.map(|frame| {
        let mut joined = frame.clone();
        let mut columns: Vec<Column> = frame.shown().cloned().collect();
        let mut warmup = frame.warmup;
        for (how, panel) in others {
            let Some(model) = panel.frames.first() else {
                return Err(crate::learn::TooFewRows.into());
            };
            let other = if how.broadcast {
                Some(model)
            } else {
                panel.get(&frame.symbol)
            };
            let rows = match other {
                Some(other) if how.same_rows && other.index.time == frame.index.time => None,
                Some(other) if how.same_rows => Some(frame.index.matches(&other.index)),
                Some(other) => Some(as_of(&frame.index, &other.index, how)?),
                None => Some(vec![None; frame.len()]),
            };
            let other = other.unwrap_or(model);
            let source_row = |row: usize| rows.as_ref().map_or(Some(row), |rows| rows[row]);
            let warm = (0..frame.len())
                .find(|&row| source_row(row).is_some_and(|row| row >= other.warmup));
            warmup = warmup.max(warm.unwrap_or(frame.len()));
            if how.same_rows && other.hidden.is_some() {
                joined.hide(|row| source_row(row).is_some_and(|row| other.is_hidden(row)));
            }
            for column in other.shown() {
                let mut column = rows
                    .as_ref()
                    .map_or_else(|| column.clone(), |rows| column.gather(rows));
                while columns.iter().any(|taken| taken.name == column.name) {
                    column.name = format!("{}.{}", how.name, column.name);
                }
                columns.push(column);
            }
        }
        Ok(Frame {
            columns,
            warmup,
            ..joined
        })
    })
}

/// For each row, the last row of `other` that was known by then.
fn as_of(own: &Index, other: &Index, how: &Joined) -> Result<Vec<Option<usize>>> {
    if let (Clock::Naive, Clock::Zoned) | (Clock::Zoned, Clock::Naive) = (own.clock, other.clock) {
        bail!(
            "the times of `{}` cannot be ordered against those of the first input, since only one of them has offsets; give the other a `timezone`",
            how.name
        );
    }
    // `known` is the latest that a bar can have ended, which is safe for the joined side. This
    // side needs the earliest.
    let day_long = |row: usize| own.known[row].max(own.time[row] + DAY);
    let dated_at_once = other.clock == Clock::Date
        && other.delay_stated
        && other.known.first() == other.time.first();
    let cutoff = |(row, gap): (usize, Time)| {
        let (stamp, known) = (own.time[row], own.known[row]);
        match own.clock == Clock::Date || gap >= SHORTEST_DAY {
            true if how.same_source => known,
            true if own.clock != Clock::Date => stamp,
            true => {
                let end = if own.delay_stated {
                    day_long(row).min(stamp + gap.max(DAY))
                } else {
                    known
                };
                // Resampled days end at a local midnight.
                let midnight = start_of_day(end + DAY / 2);
                if other.delay_stated {
                    end.min(midnight) - 1
                } else {
                    midnight - DAY
                }
            }
            // `delay: 0` gives a daily bar the same day's close, but no earlier bar of that day.
            false if dated_at_once => known.min(stamp + gap) - DAY,
            false => known.min(stamp + gap),
        }
    };
    let cutoffs = shortest_gaps(&own.time).enumerate().map(cutoff);
    Ok(cutoffs
        .map(|cutoff| other.known_by(cutoff).checked_sub(1))
        .collect())
}

/// For each row, the shortest recent gap between stamps: no bar is longer than that, however
/// many are missing.
fn shortest_gaps(stamps: &[Time]) -> impl Iterator<Item = Time> {
    let mut rising: VecDeque<(usize, Time)> = VecDeque::new();
    (0..stamps.len()).map(move |row| {
        let gap = stamps
            .get(row.max(1))
            .map_or(0, |stamp| stamp - stamps[row.max(1) - 1]);
        while rising.pop_back_if(|(_, longer)| *longer >= gap).is_some() {}
        rising.push_back((row, gap));
        rising.pop_front_if(|(oldest, _)| *oldest + RECENT_ROWS <= row);
        rising[0].1
    })
}
