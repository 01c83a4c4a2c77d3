//! Puts the columns of several inputs side by side on the first one's rows, each as it was known
//! at the time.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::sources::bars;
use crate::spec::Step;
use crate::table::clock::as_of;
use crate::table::time::DAY;
use crate::table::{Clock, Column, Findings, Frame, Index, Panel};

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

impl Joined {
    pub fn new(first: &Arc<Step>, other: &Arc<Step>, broadcast: bool) -> Self {
        Self {
            name: other.name().to_owned(),
            same_rows: other.spine().key == first.spine().key,
            same_source: other.source().key == first.source().key,
            broadcast,
        }
    }
}

pub fn join(first: &Panel, others: &[(&Joined, &Panel)]) -> Result<Panel> {
    let join = |frame: &Frame| {
        let mut joined = frame.clone();
        let mut columns: Vec<Column> = frame.shown().cloned().collect();
        let mut warmup = frame.warmup;
        for (how, panel) in others {
            let Some(model) = panel.frames.first() else {
                return Err(crate::learn::TooFewRows.into());
            };
            // Attributes are always a symbol's own.
            let broadcast = how.broadcast && model.index.clock != Clock::Undated;
            let other = if broadcast {
                Some(model)
            } else {
                panel.get(&frame.symbol)
            };
            let rows = match other {
                Some(other) if how.same_rows && other.index.time == frame.index.time => None,
                Some(other) if how.same_rows => Some(frame.index.matches(&other.index)),
                Some(other) => Some(as_of(
                    &frame.index,
                    &other.index,
                    &how.name,
                    how.same_source,
                )?),
                None => Some(vec![None; frame.len()]),
            };
            let other = other.unwrap_or(model);
            let source_row = |row: usize| rows.as_ref().map_or(Some(row), |rows| rows[row]);
            let is_optional = !how.same_source && !broadcast;
            let warm = (0..frame.len())
                .find(|&row| source_row(row).is_some_and(|row| row >= other.warmup));
            if !is_optional {
                warmup = warmup.max(warm.unwrap_or(frame.len()));
            }
            if how.same_rows && other.hidden.is_some() {
                joined.hide(|row| source_row(row).is_some_and(|row| other.is_hidden(row)));
            }
            // A stock that lacks a volume must not be given the index's.
            let are_bars = frame.get("close").is_some() && other.get("close").is_some();
            for column in other.shown() {
                let mut column = rows
                    .as_ref()
                    .map_or_else(|| column.clone(), |rows| column.gather(rows));
                column.is_optional |= is_optional;
                if are_bars && bars::COLUMNS.contains(&&*column.name) {
                    column.name = format!("{}.{}", how.name, column.name);
                }
                while columns.iter().any(|taken| taken.name == column.name) {
                    column.name = format!("{}.{}", how.name, column.name);
                }
                columns.push(column);
            }
        }
        Ok(Frame {
            columns: columns.into(),
            warmup,
            ..joined
        })
    };
    // Not `Panel::map`, so that deferred columns stay so.
    let frames: Vec<_> = first.frames.par_iter().map(join).collect();
    frames.into_iter().collect()
}

/// Names the daily series that join daily bars a bar late only because nobody has said when they are known.
pub fn warn_of_late_joins(first: &Panel, others: &[(&Joined, &Panel)], findings: &mut Findings) {
    let is_daily = |frame: &&Frame| {
        let Index {
            clock, time, known, ..
        } = &frame.index;
        *clock == Clock::Date && time.first().is_some_and(|stamp| known[0] == stamp + DAY)
    };
    for (how, other) in others.iter().filter(|(how, _)| !how.same_source) {
        // The day on which a sector changes is of no consequence.
        let is_late =
            |own: &Frame| !own.index.delay_stated && !own.shown().all(Column::is_category);
        if first.frames.iter().any(|own| is_daily(&own))
            && other.frames.iter().find(is_daily).is_some_and(is_late)
        {
            findings.warn(format!(
                "`{}` joins one bar late, since dates do not say when it was known; give its source \
                 `delay: 0d` if each row is known by that day's close, or `delay: 1d` if by the next",
                how.name
            ));
        }
    }
}
