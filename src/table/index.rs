//! When each row of a frame happened, and when it became known.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::time::{DAY, SECOND};
use super::{Buffer, Clock, Element, Time};

/// How long a row stays current after it is known, unless its series is slower than daily.
pub const SHORTEST_LIFE: Time = 14 * DAY;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub clock: Clock,
    /// Each row's stamp, strictly rising.
    pub time: Buffer<Time>,
    /// When each row became known, never falling. Joins, folds and purging use this, not `time`.
    /// A bar is known at the latest that its period can end: a daily bar at the next midnight.
    pub known: Buffer<Time>,
    /// See [`Index::decides`]; absent if every row decides at its stamp.
    pub decides: Option<Buffer<Time>>,
    /// See [`Index::expires`]; absent if every row lives for [`SHORTEST_LIFE`].
    pub expires: Option<Buffer<Time>>,
    /// Seconds east of UTC for each row of a zoned index; absent means UTC.
    pub offsets: Option<Buffer<i32>>,
    /// 1 where the symbol belongs to the universe; absent means always.
    pub member: Option<Buffer<u8>>,
    /// Whether the user said when rows become known (`delay`, `known_at`). If not, a daily series
    /// joins another source's bars one bar late.
    pub delay_stated: bool,
    /// Whether each stamp is known to be the end of its period.
    pub stamped_at_end: bool,
    /// By how much a stated delay falls short of a row's day. Intraday bars wait that much longer.
    pub known_early_by: Time,
    /// In rows as read, the months that each stamp names, as `2024Q1` names three; else 0.
    pub named_months: i64,
}

impl Index {
    /// Rows that each become known `delay` after their stamp.
    pub fn new(clock: Clock, time: Vec<Time>, delay: Time) -> Self {
        let known = time.iter().map(|time| time + delay).collect();
        Self::known_at(clock, time.into(), known)
    }

    pub fn known_at(clock: Clock, time: Buffer<Time>, known: Buffer<Time>) -> Self {
        Self {
            clock,
            time,
            known,
            decides: None,
            expires: None,
            offsets: None,
            member: None,
            delay_stated: false,
            stamped_at_end: false,
            known_early_by: 0,
            named_months: 0,
        }
    }

    /// Consecutive days from 1970-01-01.
    pub fn days(count: usize) -> Self {
        let days = (0..count as Time).map(|day| day * DAY);
        Self::new(Clock::Date, days.collect(), DAY)
    }

    pub fn len(&self) -> usize {
        self.time.len()
    }

    pub fn is_empty(&self) -> bool {
        self.time.is_empty()
    }

    pub fn offset(&self, row: usize) -> i32 {
        self.offsets.as_ref().map_or(0, |offsets| offsets[row])
    }

    /// A row's stamp on the wall clock of its source.
    pub fn local(&self, row: usize) -> Time {
        self.time[row] + Time::from(self.offset(row)) * SECOND
    }

    pub fn format(&self, row: usize) -> String {
        self.clock.format(self.time[row], self.offset(row))
    }

    pub fn is_member(&self, row: usize) -> bool {
        self.member.as_ref().is_none_or(|member| member[row] != 0)
    }

    /// The earliest that a row's period can have ended, so the latest that it may know of other
    /// series. On a [`Clock::Date`] index it is the start of the day in which the period ends.
    pub fn decides(&self, row: usize) -> Time {
        self.decides.as_ref().unwrap_or(&self.time)[row]
    }

    /// When a row is too old to be joined to another series, even if no newer row has come.
    pub fn expires(&self, row: usize) -> Time {
        match &self.expires {
            Some(expires) => expires[row],
            None => self.known[row].saturating_add(SHORTEST_LIFE),
        }
    }

    /// How many rows are known at `time`.
    pub fn known_by(&self, time: Time) -> usize {
        self.known.partition_point(|&known| known <= time)
    }

    /// For each row, the row of `other` with the same stamp.
    pub fn matches(&self, other: &Index) -> Vec<Option<usize>> {
        let first = self.time.first().copied().unwrap_or_default();
        let mut next = other.time.partition_point(|&time| time < first);
        let find = |&time: &Time| {
            while other.time.get(next).is_some_and(|&other| other < time) {
                next += 1;
            }
            (other.time.get(next) == Some(&time)).then_some(next)
        };
        self.time.iter().map(find).collect()
    }

    /// The bytes of everything that has one entry for each row. Keys are made of these, so every
    /// field is named here.
    pub fn row_buffers(&self) -> impl Iterator<Item = &[u8]> {
        let Self {
            time,
            known,
            decides,
            expires,
            offsets,
            member,
            clock: _,
            delay_stated: _,
            stamped_at_end: _,
            known_early_by: _,
            named_months: _,
        } = self;
        let times = [Some(time), Some(known), decides.as_ref(), expires.as_ref()]
            .map(|times| times.map(Buffer::bytes));
        times
            .into_iter()
            .chain([offsets.as_ref().map(Buffer::bytes), member.as_deref()])
            .flatten()
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let times = |times: &Buffer<Time>| times.slice(rows.clone());
        Self {
            offsets: self.offsets.as_ref().map(|o| o.slice(rows.clone())),
            member: self.member.as_ref().map(|m| m.slice(rows.clone())),
            ..self.map_times(times)
        }
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        Self {
            offsets: self.offsets.as_ref().map(|offsets| offsets.take(rows)),
            member: self.member.as_ref().map(|member| member.take(rows)),
            ..self.map_times(|times| times.take(rows))
        }
    }

    /// The rows of each index in turn, on the clock of the first. There must be one.
    pub fn concatenate(pieces: &[&Index]) -> Self {
        fn all<T: Element>(pieces: &[&Index], value: impl Fn(&Index, usize) -> T) -> Buffer<T> {
            let mut values = Vec::with_capacity(pieces.iter().map(|piece| piece.len()).sum());
            for piece in pieces {
                values.extend((0..piece.len()).map(|row| value(piece, row)));
            }
            values.into()
        }
        let any = |has: fn(&Index) -> bool| pieces.iter().any(|piece| has(piece));
        let member = |index: &Index, row| u8::from(index.is_member(row));
        Self {
            time: all(pieces, |index, row| index.time[row]),
            known: all(pieces, |index, row| index.known[row]),
            decides: any(|i| i.decides.is_some()).then(|| all(pieces, Self::decides)),
            expires: any(|i| i.expires.is_some()).then(|| all(pieces, Self::expires)),
            offsets: any(|i| i.offsets.is_some()).then(|| all(pieces, Self::offset)),
            member: any(|i| i.member.is_some()).then(|| all(pieces, member)),
            ..*pieces[0]
        }
    }

    /// Leaves out `decides` and `expires` where they say nothing, so that equal rows have equal
    /// bytes whatever rows they were cut from.
    pub fn compacted(mut self) -> Self {
        self.decides.take_if(|decides| *decides == self.time);
        self.expires.take_if(|expires| {
            let mut pairs = expires.iter().zip(self.known.iter());
            pairs.all(|(&expires, known)| expires == known.saturating_add(SHORTEST_LIFE))
        });
        self
    }

    /// Each buffer of times through `each`, with no offsets or members.
    fn map_times(&self, each: impl Fn(&Buffer<Time>) -> Buffer<Time>) -> Self {
        let index = Self {
            time: each(&self.time),
            known: each(&self.known),
            decides: self.decides.as_ref().map(&each),
            expires: self.expires.as_ref().map(&each),
            offsets: None,
            member: None,
            ..*self
        };
        index.compacted()
    }
}
