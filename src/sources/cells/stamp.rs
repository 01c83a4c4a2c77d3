//! A point in time as a file holds it: a wall clock, and perhaps an offset.

use std::fmt;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::spelling;
use crate::table::time::{self, DAY, SECOND};
use crate::table::{Clock, Time};

/// The years 1000 to 8999, about.
const CALENDAR: std::ops::Range<Time> = -354_000 * DAY..2_567_000 * DAY;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    /// What the clock on the wall showed.
    pub wall: Time,
    /// Seconds east of UTC, if the file says.
    pub offset: Option<i32>,
}

impl Stamp {
    /// The text of a cell whose time is outside the calendar.
    pub const TOO_EARLY: &str = "before the year 1000";
    pub const TOO_LATE: &str = "after the year 8999";

    pub fn new(wall: Time, offset: Option<i32>) -> Option<Self> {
        CALENDAR.contains(&wall).then_some(Self { wall, offset })
    }

    /// In UTC if there is an offset, else on the wall clock.
    pub fn time(self) -> Time {
        self.wall - Time::from(self.offset.unwrap_or(0)) * SECOND
    }

    pub fn is_midnight(self) -> bool {
        self.wall % DAY == 0
    }

    /// The stamp on the clocks of `zone`. Where the clocks go back, a wall time is the
    /// first of the two unless that is not after `previous`.
    pub fn in_zone(self, zone: &TimeZone, previous: Time) -> Stamp {
        if self.offset.is_some() {
            return self.seen_in(zone);
        }
        let at = |offset: Offset| Stamp {
            offset: Some(offset.seconds()),
            ..self
        };
        match zone
            .to_ambiguous_timestamp(time::to_civil(self.wall))
            .offset()
        {
            AmbiguousOffset::Unambiguous { offset } => at(offset),
            AmbiguousOffset::Fold { before, after } if at(before).time() <= previous => at(after),
            AmbiguousOffset::Fold { before, .. } | AmbiguousOffset::Gap { before, .. } => {
                at(before)
            }
        }
    }

    /// The same instant on the clocks of `zone`.
    pub fn seen_in(self, zone: &TimeZone) -> Self {
        let instant = Timestamp::from_microsecond(self.time()).unwrap_or_default();
        let offset = zone.to_offset(instant).seconds();
        Self {
            wall: self.time() + Time::from(offset) * SECOND,
            offset: Some(offset),
        }
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let clock = match self.offset {
            Some(_) => Clock::Zoned,
            None if self.is_midnight() => Clock::Date,
            None => Clock::Naive,
        };
        f.write_str(&clock.format(self.time(), self.offset.unwrap_or(0)))
    }
}

/// A zone by its name, or a fixed offset.
pub fn zone(name: &str) -> Result<TimeZone> {
    let fixed = || Offset::from_seconds(spelling::offset(name.as_bytes())?).ok();
    let found = TimeZone::get(name).ok().or(fixed().map(TimeZone::fixed));
    found.ok_or_else(|| anyhow!("`{name}` is not a time zone such as America/New_York or +05:30"))
}
