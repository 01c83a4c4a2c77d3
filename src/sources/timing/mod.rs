//! Gives each of a symbol's rows its times: when it decides, when it is known and when it expires.
//!
//! A stamp may be a period's start or its end. Unless that is settled, a row decides at its
//! earliest possible end and is known at its latest. The period is read from the stretch of rows
//! before it (for the first stretch, from that stretch), so appending rows changes no earlier one.

mod filings;
mod filled;
mod rhythm;
mod stretches;

use anyhow::{Result, ensure};
use jiff::civil::Weekday;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::numeric::pages;
use crate::table::spacing::shortest_gaps;
use crate::table::time::{self, DAY, HOUR, SECOND, start_of_day};
use crate::table::{Clock, Column, Findings, Frame, Index, SHORTEST_LIFE, Span, Time};
use rhythm::{Days, ONE_DAY, ONE_MONTH, Rhythm};

const LONGEST_DEFAULT_DELAY: Span = Span::Months(6);
const FOR_GOOD: Span = Span::Months(12 * 1000);
/// A regular series is carried for this many periods.
const PERIODS_CARRIED: i64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stamped {
    /// When the period opens; a date is its first day.
    Start,
    /// When the period closes; a date is its last day.
    End,
}

/// What the user says about a source's times.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub interval: Option<Span>,
    pub stamped: Option<Stamped>,
    /// How long after its stamp a row is known.
    pub delay: Option<Span>,
    /// How long a row is carried after it is known.
    pub max_age: Option<Span>,
    /// The rows are figures, which are published after their period and may be irregular.
    pub is_table: bool,
}

pub fn are_dates(index: &Index) -> bool {
    (0..index.len()).all(|row| index.local(row) % DAY == 0)
}

/// The same rows, as read, on their wall clock.
pub fn as_dates(index: &Index) -> Index {
    let local = |times: &[Time]| {
        let shifted = |(row, time): (usize, &Time)| time + Time::from(index.offset(row)) * SECOND;
        times.iter().enumerate().map(shifted).collect()
    };
    let mut dates = index.clone();
    dates.clock = Clock::Date;
    if dates.offsets.take().is_some() {
        (dates.time, dates.known) = (local(&index.time), local(&index.known));
    }
    dates
}

/// When a row of a regular series, known at `known`, stops being carried.
#[inline]
pub fn expiry(known: Time, interval: Span) -> Time {
    let periods = interval.shift(known, PERIODS_CARRIED);
    periods.max(known.saturating_add(SHORTEST_LIFE))
}

impl Timing {
    /// Takes rows as read: in order, and known at their stamp unless a column says when.
    pub fn apply(mut self, frame: &Frame, findings: &mut Findings) -> Result<Frame> {
        let mut frame = frame.clone();
        let are_events = self.is_table && self.stamped.is_none() && frame.index.named_months == 0;
        if are_events && frame.shown().all(Column::is_category) {
            // Changes of sector keep to no period, whatever the gaps between a symbol's few rows.
            self.interval = Some(ONE_DAY);
            self.max_age.get_or_insert(FOR_GOOD);
        }
        if let months @ 1.. = std::mem::take(&mut frame.index.named_months) {
            self.date_periods(&mut frame.index, Span::Months(months));
        }
        let is_intraday = matches!(self.interval, Some(Span::Fixed(length)) if length % DAY != 0);
        if are_dates(&frame.index) {
            let dates = as_dates(&frame.index);
            self.refuse_minutes(&dates)?;
            if !is_intraday {
                frame.index = dates;
            }
        }
        if frame.index.delay_stated {
            frame = filings::latest_figures(&frame, findings);
        } else if self.is_table && self.delay.is_none() {
            frame = filled::hold_back(self, &frame, findings);
        }
        frame.index = self.timed(&frame.index, findings)?;
        Ok(frame)
    }

    /// A label such as `2024Q1` is read as its period's first day, and gives a lone row its length.
    fn date_periods(&mut self, index: &mut Index, period: Span) {
        if index.len() == 1 {
            self.interval.get_or_insert(period);
        }
        if self.stamped == Some(Stamped::End) {
            index.time = index
                .time
                .iter()
                .map(|&first| period.shift(first, 1) - DAY)
                .collect();
        }
    }

    /// On dates, `3m` is a slip for `3mo`. Longer spans may well be shorter than a row's period.
    fn refuse_minutes(self, dates: &Index) -> Result<()> {
        let spans = [
            ("interval", self.interval),
            ("delay", self.delay),
            ("max_age", self.max_age),
        ];
        for (parameter, span) in spans {
            if let Some(span) = span.filter(|span| span.longest() < HOUR) {
                span.ensure_covers_a_bar(parameter, dates)?;
            }
        }
        Ok(())
    }

    fn timed(self, index: &Index, findings: &mut Findings) -> Result<Index> {
        let mut timed = index.clone();
        timed.delay_stated |= self.delay.is_some();
        let is_stated = timed.delay_stated;
        let (mut known, mut decides, mut expires) = (Vec::with_capacity(index.len()), None, None);
        pages::prepare(&mut known, index.len());
        if !index.time.is_sorted_by(|earlier, later| earlier < later) {
            // A restatement is stamped a microsecond after the row that it restates.
            let rising = index.time.iter().scan(Time::MIN, |last, &stamp| {
                *last = stamp.max(*last + 1);
                Some(*last)
            });
            timed.time = rising.collect();
        }
        let stamps: &[Time] = &timed.time;
        let opens = self.stamped == Some(Stamped::Start);
        let mut gaps = opens.then(|| shortest_gaps(&index.time));
        let mut latest = Time::MIN;
        let (mut opens_in_the_evening, mut waits) = (false, false);
        for (rows, rhythm) in self.stretches(index) {
            let stamped = self.reading(&rhythm);
            if rows.start == 0 && stamped == Some(Stamped::End) {
                timed.stamped_at_end = true;
                // Such a delay says where the stamps fall, not when the bars are published.
                if !self.is_table && rhythm.is_intraday() && self.delay.is_some_and(Span::is_zero) {
                    timed.delay_stated = false;
                }
            }
            if let Some(delay) = self.delay.filter(|_| rows.start == 0) {
                timed.known_early_by = self.rest_of_day(delay, &rhythm, index);
            }
            let is_slow = rhythm.is_slower_than_daily();
            waits |= self.is_table && is_slow && !is_stated;
            let is_guess =
                !(self.is_table || is_stated || rhythm.is_intraday()) && stamped.is_none();
            // The longest series are of intraday bars with no delay or age, so they go first.
            let says_nothing =
                stamped != Some(Stamped::End) && !is_stated && self.max_age.is_none();
            let are_usual = (opens || decides.is_none()) && expires.is_none();
            if rhythm.is_intraday() && !self.is_table && says_nothing && are_usual {
                known.extend(stamps[rows.clone()].iter().map(|&stamp| {
                    latest = rhythm.interval.shift(stamp, 1).max(latest + 1);
                    latest
                }));
                for (row, gap) in rows.zip(gaps.iter_mut().flatten()) {
                    let earliest = earliest_end(index.time[row], rhythm.interval, gap);
                    push_unusual(&mut decides, row, earliest, |row| stamps[row]);
                }
                continue;
            }
            for row in rows {
                let wall = index.local(row);
                let offset = wall - index.time[row];
                let gap = gaps.as_mut().and_then(Iterator::next).unwrap_or(0);
                let end = self.end(&rhythm, index, wall);
                opens_in_the_evening |= is_guess && is_evening(index, wall);
                let at = match self.delay {
                    Some(delay) => self.after(delay, wall, end, &rhythm)? - offset,
                    None if is_stated => index.known[row],
                    None => self.published(&rhythm, end) - offset,
                };
                // Two bars that were known at once would each see the other.
                latest = at.max(latest + Time::from(!self.is_table));
                let earliest = match stamped {
                    _ if self.is_table && is_stated && is_slow && index.clock == Clock::Date => {
                        start_of_day(latest - 1).max(wall)
                    }
                    Some(Stamped::Start) if rhythm.is_intraday() => {
                        earliest_end(wall, rhythm.interval, gap)
                    }
                    Some(Stamped::Start) if !rhythm.is_uneven => last_weekday(end - DAY).max(wall),
                    _ if is_slow => last_weekday(wall),
                    _ => wall,
                };
                known.push(latest);
                let end_of_life = match self.max_age {
                    Some(age) => age.shift(latest, 1),
                    None if self.is_table && !rhythm.is_regular => Time::MAX,
                    None => expiry(latest, rhythm.interval),
                };
                push_unusual(&mut decides, row, earliest - offset, |row| stamps[row]);
                push_unusual(&mut expires, row, end_of_life, |row| {
                    known[row].saturating_add(SHORTEST_LIFE)
                });
            }
        }
        if opens_in_the_evening && index.len() > 1 {
            findings.warn(
                "bars stamped late in the day may open then, so they are known a day later; set \
                 `stamped: start` or `stamped: end`",
            );
        }
        if waits {
            findings.warn(
                "with no `delay` or `known_at`, a row is known one further period after its own \
                 ends, and at most six months after; set either to when the figures were published",
            );
        }
        timed.known = known.into();
        timed.decides = decides.map(Into::into);
        timed.expires = expires.map(Into::into);
        Ok(timed)
    }

    /// Which end of their periods the stamps are at, if the user says or the rows leave no doubt.
    fn reading(self, rhythm: &Rhythm) -> Option<Stamped> {
        let ends_week = matches!(rhythm.weekday, Some(Weekday::Friday | Weekday::Saturday));
        let is_end = match (rhythm.interval, self.delay) {
            // Only a bar that has closed can be known so soon.
            (Span::Fixed(length @ ..DAY), Some(delay)) => delay.longest() < length,
            _ if !rhythm.is_slower_than_daily() => false,
            (Span::Months(_), _) if self.is_table => rhythm.days != Days::Opening,
            (Span::Months(_), Some(_)) => rhythm.days == Days::Closing,
            (_, delay) => self.is_table && (!rhythm.is_regular || ends_week && delay.is_some()),
        };
        self.stamped.or(is_end.then_some(Stamped::End))
    }

    /// The latest that the period stamped `wall` can end, on the wall clock.
    #[inline(always)]
    fn end(self, rhythm: &Rhythm, index: &Index, wall: Time) -> Time {
        let (day, is_timed) = (start_of_day(wall), index.clock != Clock::Date);
        match self.reading(rhythm) {
            Some(Stamped::End) if is_timed && self.stamped.is_some() => wall,
            Some(Stamped::End) if rhythm.is_intraday() => wall,
            Some(Stamped::End) if self.is_table => rhythm.end_on(day),
            Some(Stamped::End) => day + DAY,
            _ if rhythm.is_intraday() => rhythm.interval.shift(wall, 1),
            Some(Stamped::Start) if is_timed => rhythm.interval.shift(wall, 1),
            // A market that trades round the clock starts its day on the hour.
            _ if is_timed && !self.is_table && (rhythm.on_the_hour || is_evening(index, wall)) => {
                rhythm.end_from(day).max(rhythm.interval.shift(wall, 1))
            }
            _ => rhythm.end_from(day),
        }
    }

    /// `delay` after the stamp `wall`, unless that lies inside the period that ends at `end`. A daily
    /// row may be known on its own day, and rows with no rhythm have no period to judge by.
    fn after(self, delay: Span, wall: Time, end: Time, rhythm: &Rhythm) -> Result<Time> {
        let (known, interval) = (delay.shift(wall, 1), rhythm.interval);
        let least = match self.reading(rhythm) {
            None if !rhythm.is_regular && rhythm.days == Days::Opening => ONE_MONTH,
            _ if !rhythm.is_regular || interval == ONE_DAY => return Ok(known),
            None | Some(Stamped::Start) => interval,
            _ if self.is_table && self.stamped.is_none() && rhythm.days == Days::Closing => ONE_DAY,
            Some(Stamped::End) => return Ok(known),
        };
        let otherwise = match self.stamped {
            Some(_) => "",
            None => ", or set `stamped: end` if each stamp is its period's end",
        };
        ensure!(
            known >= end.min(least.shift(wall, 1)),
            "`delay: {delay}` ends inside the row's period of {interval}, since it counts from the \
             stamp; use at least {least}{otherwise}"
        );
        Ok(known)
    }

    /// How long the day of a row may still run when `delay` has passed. A bar stamped at its end,
    /// and a figure with a time of day, are complete at their stamp.
    fn rest_of_day(self, delay: Span, rhythm: &Rhythm, index: &Index) -> Time {
        let is_complete =
            self.is_table || self.stamped == Some(Stamped::End) || rhythm.is_intraday();
        match index.clock != Clock::Date && is_complete {
            true => 0,
            false => (DAY - delay.longest()).max(0),
        }
    }

    /// When a row whose period ends at `end` is known, if the user does not say.
    fn published(self, rhythm: &Rhythm, end: Time) -> Time {
        match self.is_table && rhythm.is_slower_than_daily() {
            true => rhythm
                .interval
                .shift(end, 1)
                .min(LONGEST_DEFAULT_DELAY.shift(end, 1)),
            false => end,
        }
    }
}

/// Adds a row's time to a list that is made only once some row differs from its `usual` time.
#[inline(always)]
fn push_unusual(
    times: &mut Option<Vec<Time>>,
    row: usize,
    time: Time,
    usual: impl Fn(usize) -> Time,
) {
    if times.is_some() || time != usual(row) {
        let earlier = || (0..row).map(&usual).collect();
        times.get_or_insert_with(earlier).push(time);
    }
}

/// An intraday bar is no longer than the shortest recent `gap` between stamps, if there is one.
#[inline(always)]
fn earliest_end(start: Time, interval: Span, gap: Time) -> Time {
    let end = interval.shift(start, 1);
    if gap > 0 { end.min(start + gap) } else { end }
}

/// A period that ends on a weekend may have had its last trade on the Friday.
fn last_weekday(wall: Time) -> Time {
    match time::to_civil(wall).weekday().since(Weekday::Friday) {
        days @ (1 | 2) => start_of_day(wall) - Time::from(days) * DAY,
        _ => wall,
    }
}

/// Whether a daily bar's stamp may open a session that runs into the next day: as futures and
/// currencies do in the evening, and as an eastern midnight does when it is written in UTC.
fn is_evening(index: &Index, wall: Time) -> bool {
    let within = wall.rem_euclid(DAY);
    let is_utc = index.clock == Clock::Zoned && index.offsets.is_none();
    within >= 17 * HOUR || (is_utc && within >= 11 * HOUR && within % HOUR == 0)
}
