//! The first and last times to keep.

use std::ops::Range;

use anyhow::{Context, Result};

use crate::table::time::{self, DAY};
use crate::table::{Clock, Index, Span, Time};

/// One end of a window.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    /// The first moment that the text covers, and the first after it.
    pub from: Time,
    pub until: Time,
    /// What to take from the times above to reach UTC, if the text gave an offset.
    offset: Option<Time>,
}

impl Bound {
    /// A year, a month, a date, or a date and time, as in ISO 8601.
    pub fn parse(text: &str) -> Result<Self> {
        let (full, span) = match text.len() {
            4 => (format!("{text}-01-01"), Span::Months(12)),
            7 => (format!("{text}-01"), Span::Months(1)),
            ..=10 => (text.to_owned(), Span::Fixed(DAY)),
            _ => (text.to_owned(), Span::Fixed(1)),
        };
        let from = full.parse().ok().map(time::from_civil);
        let instant = full
            .parse::<jiff::Timestamp>()
            .ok()
            .map(|at| at.as_microsecond());
        let from = from.or(instant).with_context(|| {
            format!("`{text}` is not a date such as 2020-01-31, or a time such as 2020-01-31T09:30")
        })?;
        Ok(Self {
            from,
            until: span.shift(from, 1),
            offset: instant.map(|instant| from - instant),
        })
    }

    /// How many rows lie before `wall`, which is one of this bound's times.
    fn rows_before(self, index: &Index, wall: Time) -> usize {
        match self.offset.filter(|_| index.clock == Clock::Zoned) {
            Some(offset) => index.time.partition_point(|&time| time < wall - offset),
            None => (0..index.len())
                .take_while(|&row| index.local(row) < wall)
                .count(),
        }
    }
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub start: Option<Bound>,
    pub end: Option<Bound>,
}

impl Window {
    /// Whether a stamp is inside, by its wall clock and, if it has a zone, its instant.
    pub fn holds(self, wall: Time, instant: Option<Time>) -> bool {
        let is_before = |bound: Bound, limit: Time| match instant.zip(bound.offset) {
            Some((instant, offset)) => instant < limit - offset,
            None => wall < limit,
        };
        self.start.is_none_or(|start| !is_before(start, start.from))
            && self.end.is_none_or(|end| is_before(end, end.until))
    }

    pub fn rows(self, index: &Index) -> Range<usize> {
        let first = self
            .start
            .map_or(0, |start| start.rows_before(index, start.from));
        let end = self
            .end
            .map_or(index.len(), |end| end.rows_before(index, end.until));
        first..end.max(first)
    }
}
