//! The one Arrow type that a column of times takes: dates, wall clocks, or instants in a zone.

use std::sync::Arc;

use arrow_array::{ArrayRef, Date32Array, TimestampMicrosecondArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::time::{Clock, DAY, SECOND, Time};

/// Tried first, since many zones share their offsets.
const EXCHANGE_ZONES: [&str; 13] = [
    "UTC",
    "America/New_York",
    "America/Chicago",
    "Europe/London",
    "Europe/Berlin",
    "Asia/Tokyo",
    "Asia/Shanghai",
    "Asia/Kolkata",
    "Australia/Sydney",
    "America/Sao_Paulo",
    "America/Los_Angeles",
    "Europe/Athens",
    "Europe/Moscow",
];

pub struct TimeType {
    clock: Clock,
    pub zone: Option<String>,
}

impl TimeType {
    /// `times` gives each time with its offset. A mixture of clocks is shown on the wall clock.
    pub fn of(
        mut clocks: impl Iterator<Item = Clock>,
        times: impl Iterator<Item = (Time, i32)> + Clone,
    ) -> Self {
        let first = clocks.next().unwrap_or(Clock::Date);
        let clock = if clocks.all(|clock| clock == first) {
            first
        } else {
            Clock::Naive
        };
        Self {
            clock,
            zone: (clock == Clock::Zoned).then(|| zone_with(times)),
        }
    }

    /// `offsets` has one for each time, if any has one.
    pub fn array(
        &self,
        times: ScalarBuffer<Time>,
        offsets: Option<&[i32]>,
        nulls: Option<NullBuffer>,
    ) -> ArrayRef {
        let times = match (self.clock, offsets) {
            (Clock::Date, _) => {
                let days = times.iter().map(|time| time.div_euclid(DAY) as i32);
                return Arc::new(Date32Array::new(days.collect(), nulls));
            }
            (Clock::Naive, Some(offsets)) => {
                let wall = |(time, &offset): (&Time, &i32)| time + Time::from(offset) * SECOND;
                times.iter().zip(offsets).map(wall).collect()
            }
            _ => times,
        };
        Arc::new(TimestampMicrosecondArray::new(times, nulls).with_timezone_opt(self.zone.clone()))
    }
}

/// A zone that has every one of these offsets at its time, or else UTC. Tables keep offsets, and
/// not the zone that they came from.
fn zone_with(times: impl Iterator<Item = (Time, i32)> + Clone) -> String {
    let fits = |name: &String| {
        let has = |zone: &TimeZone, (time, offset)| {
            Timestamp::from_microsecond(time).is_ok_and(|at| zone.to_offset(at).seconds() == offset)
        };
        TimeZone::get(name).is_ok_and(|zone| times.clone().all(|time| has(&zone, time)))
    };
    let fixed = || {
        let offset = times.clone().next()?.1;
        let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
        let is_fixed = offset % 60 == 0 && times.clone().all(|time| time.1 == offset);
        is_fixed.then(|| format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60))
    };
    let any = || {
        jiff::tz::db()
            .available()
            .map(|name| name.to_string())
            .find(fits)
    };
    let usual = EXCHANGE_ZONES.into_iter().map(String::from).find(fits);
    usual
        .or_else(fixed)
        .or_else(any)
        .unwrap_or_else(|| "UTC".to_owned())
}
