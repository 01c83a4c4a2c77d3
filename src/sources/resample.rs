//! Longer bars from shorter ones, by count or by the calendar on the source's own wall clock.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::table::time::{DAY, HOUR, SECOND};
use crate::table::{Clock, Column, Frame, Index, Span, Time};

/// One bar for every `count` rows, from the first. Rows left over make none, as nothing says when
/// their bar would end.
pub fn by_count(frame: &Frame, count: usize) -> Frame {
    let firsts: Vec<usize> = (0..frame.len() / count).map(|bar| bar * count).collect();
    let lasts: Vec<usize> = firsts.iter().map(|first| first + count - 1).collect();
    let periods: Vec<_> = firsts.iter().map(|&first| first..first + count).collect();
    let (opening, closing) = (frame.index.take(&firsts), frame.index.take(&lasts));
    let index = Index {
        known: closing.known,
        member: closing.member,
        ..opening
    };
    let columns = frame.columns.iter().map(|column| combine(column, &periods));
    Frame::new(frame.symbol.clone(), index, columns.collect())
}

/// Each bar is stamped at its period's start, and known at its end even if the rows stop sooner.
pub fn by_calendar(frame: &Frame, every: Span) -> Result<Frame> {
    let index = &frame.index;
    if !index.is_empty() && !index.delay_stated {
        let (stamp, known) = (index.time[0], index.known[0]);
        ensure!(
            every.shift(stamp, 1) + HOUR.min((known - stamp) / 24) >= known,
            "the bars of {} are longer than {every}; resampling only makes bars longer",
            frame.symbol
        );
    }
    let is_daily = !matches!(every, Span::Fixed(length) if length % DAY != 0);
    ensure!(
        is_daily || index.clock != Clock::Date,
        "daily bars cannot make bars of {every}; use whole days"
    );
    let shift = |row| Time::from(index.offset(row)) * SECOND;
    let (mut periods, mut time) = (Vec::<Range<usize>>::new(), Vec::new());
    let mut current = 0..0;
    for row in 0..index.len() {
        let wall = index.local(row);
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
        periods
            .iter_mut()
            .rev()
            .take(1)
            .for_each(|rows| rows.end = row + 1);
    }
    let firsts: Vec<usize> = periods.iter().map(|rows| rows.start).collect();
    let lasts: Vec<usize> = periods.iter().map(|rows| rows.end - 1).collect();
    let mut latest = Time::MIN;
    let known = |&last: &usize| {
        let end = every.period_start(every.period(index.local(last)) + 1) - shift(last);
        latest = latest.max(end).max(index.known[last]);
        latest
    };
    let offsets = index.offsets.as_ref().filter(|_| !is_daily);
    let resampled = Index {
        clock: if is_daily { Clock::Date } else { index.clock },
        time: time.into(),
        known: lasts.iter().map(known).collect(),
        offsets: offsets.map(|offsets| offsets.take(&firsts)),
        member: index.member.as_ref().map(|member| member.take(&lasts)),
        delay_stated: index.delay_stated,
        ..Index::days(0)
    };
    let columns = frame.columns.iter().map(|column| combine(column, &periods));
    Ok(Frame::new(
        frame.symbol.clone(),
        resampled,
        columns.collect(),
    ))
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
