//! When each row of a frame happened, and when it became known.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::time::{DAY, SECOND};
use super::{Buffer, Clock, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub clock: Clock,
    /// Each row's stamp, strictly rising.
    pub time: Buffer<Time>,
    /// When each row became known, never falling. Joins, folds and purging use this, not `time`.
    /// A bar is known when its period ends: a daily bar at the next midnight.
    pub known: Buffer<Time>,
    /// Seconds east of UTC for each row of a zoned index; absent means UTC.
    pub offsets: Option<Buffer<i32>>,
    /// 1 where the symbol belongs to the universe; absent means always.
    pub member: Option<Buffer<u8>>,
    /// Whether the user said when rows become known (`delay`, `known_at`). If not, a daily series
    /// joins another source's bars one bar late.
    pub delay_stated: bool,
}

impl Index {
    /// Rows that each become known `delay` after their stamp.
    pub fn new(clock: Clock, time: Vec<Time>, delay: Time) -> Self {
        Self {
            clock,
            known: time.iter().map(|time| time + delay).collect(),
            time: time.into(),
            offsets: None,
            member: None,
            delay_stated: false,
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

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            time: self.time.slice(rows.clone()),
            known: self.known.slice(rows.clone()),
            offsets: self.offsets.as_ref().map(|o| o.slice(rows.clone())),
            member: self.member.as_ref().map(|member| member.slice(rows)),
            ..*self
        }
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        Self {
            time: self.time.take(rows),
            known: self.known.take(rows),
            offsets: self.offsets.as_ref().map(|offsets| offsets.take(rows)),
            member: self.member.as_ref().map(|member| member.take(rows)),
            ..*self
        }
    }
}
