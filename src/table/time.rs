//! Points in time, and how they are written.

use std::ops::Range;

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// Microseconds since 1970: in UTC on a [`Clock::Zoned`] index, else on the source's wall clock.
pub type Time = i64;

pub const SECOND: Time = 1_000_000;
pub const MINUTE: Time = 60 * SECOND;
pub const HOUR: Time = 60 * MINUTE;
pub const DAY: Time = 24 * HOUR;
/// A longer time without a price ends a listing. It is a year, and the days by which yearly bars vary.
pub const LONGEST_GAP: Time = 370 * DAY;
pub const WEEK: Time = 7 * DAY;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// How much a source says about its times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    /// Dates alone, held as their midnight.
    Date,
    /// Dates and times with no offset.
    Naive,
    /// Instants.
    Zoned,
    /// No time: a symbol's one row of attributes, which holds at every time.
    Undated,
}

impl Clock {
    /// `2024-03-08`, or RFC 3339. `offset` is in seconds east of UTC.
    pub fn format(self, time: Time, offset: i32) -> String {
        match self {
            Clock::Date => to_civil(time).date().to_string(),
            Clock::Undated => String::new(),
            Clock::Naive => to_civil(time).to_string(),
            Clock::Zoned => {
                let offset = Offset::from_seconds(offset).unwrap_or(Offset::UTC);
                let instant = Timestamp::from_microsecond(time).unwrap_or_default();
                instant.display_with_offset(offset).to_string()
            }
        }
    }
}

pub fn to_civil(time: Time) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_micros(time))
}

pub fn from_civil(civil: DateTime) -> Time {
    civil.duration_since(EPOCH).as_micros() as Time
}

pub fn from_date(date: Date) -> Time {
    from_civil(date.into())
}

/// Each calendar year of some rising times, with its rows.
pub fn years(times: &[Time]) -> impl Iterator<Item = (i16, Range<usize>)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, year) = (end, to_civil(*times.get(end)?).year());
        end = times.partition_point(|&time| to_civil(time).year() <= year);
        Some((year, start..end))
    })
}

/// The midnight that starts the day of `time`.
pub fn start_of_day(time: Time) -> Time {
    time.div_euclid(DAY) * DAY
}
