//! Decides whether a symbol's rows are daily, and when each became known.
//!
//! A row is known when its period ends. The period is the commonest gap in the stretch of rows
//! before it (for the first stretch, in that stretch), so appending rows changes no earlier one.

use jiff::civil::Weekday;

use crate::table::time::{self, DAY, HOUR, SECOND};
use crate::table::{Clock, Findings, Index, Span, Time};

const STRETCH: usize = 16;
const WEEK: Span = Span::Fixed(7 * DAY);
const MONTH: Span = Span::Months(1);

#[derive(Clone, Copy, Default)]
pub struct Timing {
    /// The length of a bar, if the user says.
    pub interval: Option<Span>,
    /// How long after its stamp a row is known, if the user says.
    pub delay: Option<Span>,
    /// The rows may be events, so a stamp opens a period only if it is at a period's start.
    pub may_be_events: bool,
}

pub fn are_dates(index: &Index) -> bool {
    (0..index.len()).all(|row| index.local(row) % DAY == 0)
}

/// The same rows on their wall clock.
pub fn as_dates(index: &Index) -> Index {
    let local = |times: &[Time]| {
        let shifted = |(row, time): (usize, &Time)| time + Time::from(index.offset(row)) * SECOND;
        times.iter().enumerate().map(shifted).collect()
    };
    if index.offsets.is_none() {
        return Index {
            clock: Clock::Date,
            ..index.clone()
        };
    }
    Index {
        clock: Clock::Date,
        time: local(&index.time),
        known: local(&index.known),
        offsets: None,
        ..index.clone()
    }
}

impl Timing {
    pub fn apply(self, index: &Index, symbol: &str, findings: &mut Findings) -> Index {
        let is_intraday = matches!(self.interval, Some(Span::Fixed(length)) if length % DAY != 0);
        let mut index = match !is_intraday && are_dates(index) {
            true => as_dates(index),
            false => index.clone(),
        };
        let mut known = match self.delay {
            Some(delay) => {
                let after = |row| in_utc(&index, row, delay.shift(index.local(row), 1));
                (0..index.len()).map(after).collect()
            }
            None if index.delay_stated => index.known.to_vec(),
            None => self.period_ends(&index, symbol, findings),
        };
        for row in 1..known.len() {
            known[row] = known[row].max(known[row - 1]);
        }
        index.known = known.into();
        index.delay_stated |= self.delay.is_some();
        index
    }

    fn period_ends(self, index: &Index, symbol: &str, findings: &mut Findings) -> Vec<Time> {
        let mut known = Vec::with_capacity(index.len());
        let (mut opens_in_the_evening, mut is_slow) = (false, false);
        for start in (0..index.len()).step_by(STRETCH) {
            let rows = start..index.len().min(start + STRETCH);
            let seen = if start == 0 {
                rows.clone()
            } else {
                start - STRETCH..start + 1
            };
            let interval = self
                .interval
                .or_else(|| usual_gap(&index.time[seen.clone()]));
            let interval = interval.unwrap_or(Span::Fixed(DAY));
            if let Span::Fixed(length @ ..DAY) = interval {
                known.extend(index.time[rows].iter().map(|time| time + length));
                continue;
            }
            let mostly = |weekday| {
                let is_on = |&row: &usize| time::to_civil(index.local(row)).weekday() == weekday;
                interval == WEEK && 2 * seen.clone().filter(is_on).count() > seen.len()
            };
            let weekday = [Weekday::Friday, Weekday::Monday]
                .into_iter()
                .find(|&day| mostly(day));
            is_slow |= interval != Span::Fixed(DAY);
            for row in rows {
                let wall = index.local(row);
                let end = if is_evening(index, wall) && !self.may_be_events {
                    opens_in_the_evening = true;
                    interval.shift(wall, 1)
                } else {
                    self.end(time::start_of_day(wall), interval, weekday)
                };
                known.push(in_utc(index, row, end));
            }
        }
        if opens_in_the_evening && index.len() > 1 {
            findings.warn(format!(
                "{symbol}: bars stamped late in the day are taken to open then; if they close \
                 then, set `delay: 0s`, or set `timezone` to show their local dates"
            ));
        }
        if is_slow && self.may_be_events {
            findings.warn(
                "with no `delay` or `known_at`, each row counts as known when its period ends; \
                 figures are usually published later than that",
            );
        }
        known
    }

    /// The end of the period of a day or more that `day` stands for. In a file of weeks, most rows
    /// may fall on `weekday`.
    fn end(self, day: Time, interval: Span, weekday: Option<Weekday>) -> Time {
        let next = |span: Span| span.period_start(span.period(day) + 1);
        if interval == Span::Fixed(DAY) {
            return day + DAY;
        }
        let date = time::to_civil(day);
        match (interval, weekday) {
            (_, Some(Weekday::Friday)) => (next(WEEK) - 2 * DAY).max(day + DAY),
            (_, Some(Weekday::Monday)) => next(WEEK),
            (Span::Months(_), _) if date.day() > 25 => next(MONTH),
            (Span::Months(months), _) if date.day() <= 7 => MONTH.shift(next(MONTH), months - 1),
            _ if self.may_be_events && date.weekday() != Weekday::Sunday => day + DAY,
            _ if self.may_be_events && interval != WEEK => day + DAY,
            _ => interval.shift(day, 1),
        }
    }
}

fn in_utc(index: &Index, row: usize, wall: Time) -> Time {
    wall.saturating_sub(Time::from(index.offset(row)) * SECOND)
}

/// Whether a daily bar's stamp may open a session that runs into the next day: as futures and
/// currencies do in the evening, and as an eastern midnight does when it is written in UTC.
fn is_evening(index: &Index, wall: Time) -> bool {
    let within = wall.rem_euclid(DAY);
    let is_utc = index.clock == Clock::Zoned && index.offsets.is_none();
    within >= 17 * HOUR || (is_utc && within >= 11 * HOUR && within % HOUR == 0)
}

/// The commonest gap, and the shortest of equally common ones.
fn usual_gap(times: &[Time]) -> Option<Span> {
    let first = times.get(1)? - times[0];
    if first < 23 * HOUR && times.windows(2).all(|pair| pair[1] - pair[0] == first) {
        return Some(Span::Fixed(first));
    }
    let mut gaps: Vec<Time> = times
        .windows(2)
        .map(|pair| rounded(pair[1] - pair[0]))
        .collect();
    gaps.sort_unstable();
    let runs = gaps.chunk_by(|a, b| a == b);
    let run = runs.min_by_key(|run| std::cmp::Reverse(run.len()))?;
    Some(match run[0] / DAY {
        0 => Span::Fixed(run[0]),
        // Gaps of a few days are weekends and holidays, unless nearly all are alike.
        ..=4 if run.len() < STRETCH - 2 => Span::Fixed(DAY),
        ..30 => Span::Fixed(run[0]),
        days => Span::Months(days / 30),
    })
}

/// Takes out what holidays, months and changes of the clocks add. A month counts as 30 days.
fn rounded(gap: Time) -> Time {
    match (gap + DAY / 2) / DAY {
        _ if gap < 23 * HOUR => gap,
        5..=10 => 7 * DAY,
        days @ ..25 => days * DAY,
        days => (days as f64 / 30.44).round() as Time * 30 * DAY,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timed(timing: Timing, stamps: &[&str]) -> Vec<String> {
        let times = stamps
            .iter()
            .map(|text| time::from_civil(text.parse().unwrap()));
        let index = Index::new(Clock::Naive, times.collect(), 0);
        let index = timing.apply(&index, "A", &mut Findings::default());
        index
            .known
            .iter()
            .map(|&known| index.clock.format(known, 0))
            .collect()
    }

    fn known(stamps: &[&str]) -> Vec<String> {
        timed(Timing::default(), stamps)
    }

    #[test]
    fn a_row_is_known_when_its_period_ends() {
        assert_eq!(
            known(&["2024-03-08", "2024-03-11"]),
            ["2024-03-09", "2024-03-12"]
        );
        let hours = ["2024-03-08T08:00", "2024-03-08T12:00", "2024-03-11T08:00"];
        assert_eq!(known(&hours)[1], "2024-03-08T16:00:00");
        let mondays = ["2024-01-08", "2024-01-16", "2024-01-22"];
        assert_eq!(known(&mondays), ["2024-01-15", "2024-01-22", "2024-01-29"]);
        let fridays = ["2024-03-15", "2024-03-22", "2024-03-28"];
        assert_eq!(known(&fridays), ["2024-03-16", "2024-03-23", "2024-03-30"]);
        assert_eq!(known(&["2024-03-03", "2024-03-10"])[0], "2024-03-10");
        assert_eq!(
            known(&["2024-01-02", "2024-02-01"]),
            ["2024-02-01", "2024-03-01"]
        );
        assert_eq!(
            known(&["2024-02-29", "2024-03-28"]),
            ["2024-03-01", "2024-04-01"]
        );
        assert_eq!(
            known(&["2024-01-01", "2024-04-01"]),
            ["2024-04-01", "2024-07-01"]
        );
        assert_eq!(
            known(&["2024-03-07T16:00", "2024-03-08T16:00"])[0],
            "2024-03-08T00:00:00"
        );
        assert_eq!(
            known(&["2024-03-06T18:00", "2024-03-07T18:00"])[0],
            "2024-03-07T18:00:00"
        );
    }

    #[test]
    fn a_delay_counts_from_the_stamp() {
        let timing = Timing {
            delay: Some(MONTH),
            ..Timing::default()
        };
        assert_eq!(timed(timing, &["2024-01-31"]), ["2024-02-29"]);
    }

    #[test]
    fn appending_rows_changes_no_earlier_row() {
        let gaps = (0..200).map(|row| {
            if row < 60 {
                7 * DAY
            } else {
                (1 + row % 3) * DAY
            }
        });
        let times: Vec<Time> = gaps
            .scan(0, |at, gap| Some(std::mem::replace(at, *at + gap)))
            .collect();
        let known = |rows: usize| {
            let index = Index::new(Clock::Naive, times[..rows].to_vec(), 0);
            Timing::default()
                .apply(&index, "A", &mut Findings::default())
                .known
        };
        for rows in STRETCH..200 {
            assert_eq!(known(rows)[..], known(200)[..rows]);
        }
    }
}
