//! Longer bars from shorter ones, by count or by the calendar on the source's own wall clock.

use std::ops::Range;

use anyhow::{Result, ensure};
use jiff::civil::Weekday;

use super::timing::expiry;
use crate::table::spacing::SHORTEST_DAY;
use crate::table::time::{self, DAY, HOUR, SECOND, start_of_day};
use crate::table::{Clock, Column, Frame, Index, Span, Time};

/// The earliest that a day opens on the day before: New Zealand's midnight, written in UTC.
const EARLIEST_EVENING: Time = 11 * HOUR;
/// How many of the first rows show whether days open the evening before.
const FIRST_ROWS: usize = 16;

/// One bar for every `count` rows, from the first. Rows left over make none, as nothing says when
/// their bar would end.
pub fn by_count(frame: &Frame, count: usize) -> Frame {
    let firsts: Vec<usize> = (0..frame.len() / count).map(|bar| bar * count).collect();
    let lasts: Vec<usize> = firsts.iter().map(|first| first + count - 1).collect();
    let periods: Vec<_> = firsts.iter().map(|&first| first..first + count).collect();
    let (opening, closing) = (frame.index.take(&firsts), frame.index.take(&lasts));
    let bars = || 0..firsts.len();
    let expires = |bar: usize| {
        let known = closing.known[bar];
        expiry(known, Span::Fixed(known - opening.time[bar])).max(closing.expires(bar))
    };
    let index = Index {
        decides: Some(bars().map(|bar| closing.decides(bar)).collect()),
        expires: Some(bars().map(expires).collect()),
        known: closing.known,
        member: closing.member,
        ..opening
    };
    combined(frame, index, &periods)
}

/// Days start at midnight, unless the bars are days that open the evening before.
pub fn by_calendar(frame: &Frame, every: Span) -> Result<Frame> {
    let is_early = opens_the_evening_before(&frame.index);
    by_periods(
        frame,
        every,
        if is_early { DAY - EARLIEST_EVENING } else { 0 },
    )
}

/// Days start at this time of day: from noon on it is that of the day before.
pub fn by_trading_days(frame: &Frame, every: Span, day_start: Time) -> Result<Frame> {
    let lead = if day_start >= DAY / 2 {
        DAY - day_start
    } else {
        -day_start
    };
    by_periods(frame, every, lead)
}

/// Daily bars stamped in the evening from Sunday to Thursday can only be stamped at their start.
fn opens_the_evening_before(index: &Index) -> bool {
    let rows = || 0..index.len().min(FIRST_ROWS);
    let any_on = |day| rows().any(|row| time::to_civil(index.local(row)).weekday() == day);
    let is_day = |row: usize| row == 0 || index.time[row] - index.time[row - 1] >= SHORTEST_DAY;
    let is_late = |row| index.local(row).rem_euclid(DAY) >= EARLIEST_EVENING;
    !index.stamped_at_end
        && rows().all(|row| is_day(row) && is_late(row))
        && any_on(Weekday::Sunday)
        && !any_on(Weekday::Friday)
        && !any_on(Weekday::Saturday)
}

/// Each bar is stamped at its period's start, and known at its end even if the rows stop sooner.
/// The calendar runs `lead` ahead of the wall clock.
fn by_periods(frame: &Frame, every: Span, lead: Time) -> Result<Frame> {
    let index = &frame.index;
    every.ensure_covers_a_bar("every", index)?;
    let is_timed = index.clock != Clock::Date;
    let is_daily = !matches!(every, Span::Fixed(length) if length % DAY != 0);
    ensure!(
        is_daily || is_timed || index.len() < 2,
        "daily bars cannot make bars of {every}; use whole days"
    );
    let offset = |row| Time::from(index.offset(row)) * SECOND;
    let shift = |row| offset(row) + if is_timed { lead } else { 0 };
    // A bar that closes on the boundary lies before it.
    let inward = Time::from(is_timed && index.stamped_at_end);
    let placed = |row: usize| index.time[row] + shift(row) - inward;
    let (mut periods, mut time) = (Vec::<Range<usize>>::new(), Vec::new());
    let mut current = 0..0;
    for row in 0..index.len() {
        let wall = placed(row);
        // When the clocks go back, one hour on the wall is two periods.
        let repeats =
            row > 0 && shift(row) != shift(row - 1) && current.end - current.start <= HOUR;
        if repeats || !current.contains(&wall) {
            let period = every.period(wall);
            current = every.period_start(period)..every.period_start(period + 1);
            let stamp = current.start - if is_daily { 0 } else { shift(row) };
            if time.last().is_none_or(|&last| last < stamp) {
                time.push(stamp);
                periods.push(row..row);
            }
        }
        if let Some(rows) = periods.last_mut() {
            rows.end = row + 1;
        }
    }
    let firsts: Vec<usize> = periods.iter().map(|rows| rows.start).collect();
    let lasts: Vec<usize> = periods.iter().map(|rows| rows.end - 1).collect();
    let end = |last: usize| every.period_start(every.period(placed(last)) + 1);
    let mut latest = Time::MIN;
    let known = lasts.iter().map(|&last| {
        // If the clocks go forward over the weekend, the next period opens an hour sooner.
        let shift = shift(last).max(shift((last + 1).min(index.len() - 1)).min(shift(last) + HOUR));
        latest = latest.max(end(last) - shift).max(index.known[last]);
        latest
    });
    let known: Vec<Time> = known.collect();
    // A bar's prices are those of its last row, however much of the period is left.
    let decides = |&last: &usize| match index.decides(last) {
        moment if is_daily && is_timed => {
            let is_end = index.stamped_at_end || moment > index.time[last];
            start_of_day(moment + offset(last) - Time::from(is_end)).min(end(last) - DAY)
        }
        moment => moment,
    };
    let offsets = index.offsets.as_ref().filter(|_| !is_daily);
    let resampled = Index {
        clock: if is_daily { Clock::Date } else { index.clock },
        time: time.into(),
        decides: Some(lasts.iter().map(decides).collect()),
        expires: Some(known.iter().map(|&known| expiry(known, every)).collect()),
        known: known.into(),
        offsets: offsets.map(|offsets| offsets.take(&firsts)),
        member: index.member.as_ref().map(|member| member.take(&lasts)),
        delay_stated: index.delay_stated,
        stamped_at_end: false,
        known_early_by: 0,
        named_months: 0,
    };
    Ok(combined(frame, resampled, &periods))
}

fn combined(frame: &Frame, index: Index, periods: &[Range<usize>]) -> Frame {
    let columns = frame.columns.iter().map(|column| combine(column, periods));
    Frame::new(frame.symbol.clone(), index.compacted(), columns.collect())
}

/// Missing values are passed over; a period with no others is missing.
fn combine(column: &Column, periods: &[Range<usize>]) -> Column {
    let step: fn(f64, f64) -> f64 = match column.name.as_str() {
        "open" => |first, _| first,
        "high" => f64::max,
        "low" => f64::min,
        "volume" => |sum, next| sum + next,
        _ => |_, last| last,
    };
    let combined = |rows: &Range<usize>| {
        let present = column.values[rows.clone()].iter().filter(|v| !v.is_nan());
        present.copied().reduce(step).unwrap_or(f64::NAN)
    };
    column.with_values(periods.iter().map(combined).collect::<Vec<_>>())
}
