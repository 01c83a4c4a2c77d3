//! Pairs the bars of two series that close together, however each is stamped. It serves to compare
//! returns afterwards. It says nothing of what was known when, which is the as-of join's job.

use crate::table::spacing::{SHORTEST_DAY, bar_length};
use crate::table::time::{DAY, HOUR, start_of_day, to_civil};
use crate::table::{Clock, Index, Time};
use jiff::civil::Weekday;

/// Enough bars to tell on which days of the week a series has them.
const FIRST_BARS: usize = 16;

/// For each row of `own`, the row of `other` that closes with it. Daily bars pair by date. Where
/// one series has longer bars, each of them pairs with the last shorter bar within it.
pub fn same_closes(own: &Index, other: &Index) -> Vec<Option<usize>> {
    let lengths = [own, other].map(length);
    let (short, long) = (lengths[0].min(lengths[1]), lengths[0].max(lengths[1]));
    let in_utc = long < DAY && own.clock == Clock::Zoned && other.clock == Clock::Zoned;
    let (own_ends, other_ends) = (
        ends(own, lengths[0], in_utc),
        ends(other, lengths[1], in_utc),
    );
    // One week may be said to end on Friday and the same week on Sunday.
    let slack = if short > DAY && 2 * short > long {
        long / 2
    } else {
        0
    };
    let last_within = |ends: &[Time], end: Time| {
        let row = ends
            .partition_point(|&own| own <= end + slack)
            .checked_sub(1);
        row.filter(|&row| ends[row] > end + slack - long)
    };
    if lengths[0] == long {
        return own_ends
            .iter()
            .map(|&end| last_within(&other_ends, end))
            .collect();
    }
    let mut pairs = vec![None; own.len()];
    for (other_row, &end) in other_ends.iter().enumerate() {
        if let Some(row) = last_within(&own_ends, end) {
            pairs[row] = Some(other_row);
        }
    }
    pairs
}

fn length(index: &Index) -> Time {
    let shortest = || index.time.windows(2).map(|pair| pair[1] - pair[0]).min();
    match bar_length(index).or_else(|| Some(shortest()?.min(DAY))) {
        Some(length) if !(SHORTEST_DAY..2 * DAY).contains(&length) => length,
        _ => DAY,
    }
}

/// When each bar ends, on the wall clock unless `in_utc`. A day ends at the midnight after its date.
fn ends(index: &Index, length: Time, in_utc: bool) -> Vec<Time> {
    let is_eve = length == DAY && is_stamped_on_the_eve(index);
    let end = |row: usize| {
        let wall = index.local(row);
        let at_end = index.stamped_at_end || index.known[row] == index.time[row];
        match length {
            ..DAY => (if in_utc { index.time[row] } else { wall }) + Time::from(!at_end) * length,
            _ if length == DAY || index.delay_stated => {
                start_of_day(wall) + DAY + Time::from(is_eve) * DAY
            }
            // Such a bar is known a period late unless `stamped` settles it, to be safe in joins.
            _ if index.decides(row) <= index.time[row] && likely_closes(wall, length) => {
                start_of_day(wall) + DAY
            }
            _ => start_of_day(wall + index.known[row] - index.time[row] + HOUR),
        }
    };
    (0..index.len()).map(end).collect()
}

/// Whether the stamp of a week or month is where vendors put a period's last trading day.
fn likely_closes(wall: Time, length: Time) -> bool {
    let stamp = to_civil(wall);
    match length < 25 * DAY {
        true => stamp.weekday().since(Weekday::Thursday) <= 2,
        false => stamp.day() > 25,
    }
}

/// Whether daily bars are stamped late on Sunday to Thursday, and so on the day before their date:
/// as a session is that opens in the evening, and an eastern midnight that is written in UTC.
fn is_stamped_on_the_eve(index: &Index) -> bool {
    let stamps = (0..index.len().min(FIRST_BARS)).map(|row| to_civil(index.local(row)));
    let has = |day: Weekday| stamps.clone().any(|stamp| stamp.weekday() == day);
    stamps.clone().all(|stamp| stamp.hour() >= 11) && has(Weekday::Sunday) && !has(Weekday::Friday)
}
