//! The as-of join: which row of another series each row may see.

use std::collections::VecDeque;

use anyhow::{Result, bail};

use crate::table::time::{DAY, HOUR, start_of_day};
use crate::table::{Clock, Index, Time};

/// When the clocks go forward.
const SHORTEST_DAY: Time = 23 * HOUR;
const RECENT_ROWS: usize = 256;

/// For each row, the last row of `other` that was known by then.
///
/// `name` is what errors call `other`. With `same_source`, both stem from one source, so their
/// clocks agree.
pub fn as_of(
    own: &Index,
    other: &Index,
    name: &str,
    same_source: bool,
) -> Result<Vec<Option<usize>>> {
    if let (Clock::Naive, Clock::Zoned) | (Clock::Zoned, Clock::Naive) = (own.clock, other.clock) {
        bail!(
            "the times of `{}` cannot be ordered against those of the first input, since only one of them has offsets; give the other a `timezone`",
            name
        );
    }
    // `known` is the latest that a bar can have ended, which is safe for the joined side. This
    // side needs the earliest.
    let day_long = |row: usize| own.known[row].max(own.time[row] + DAY);
    let dated_at_once = other.clock == Clock::Date
        && other.delay_stated
        && other.known.first() == other.time.first();
    let cutoff = |(row, gap): (usize, Time)| {
        let (stamp, known) = (own.time[row], own.known[row]);
        match own.clock == Clock::Date || gap >= SHORTEST_DAY {
            true if same_source => known,
            true if own.clock != Clock::Date => stamp,
            true => {
                let end = if own.delay_stated {
                    day_long(row).min(stamp + gap.max(DAY))
                } else {
                    known
                };
                // Resampled days end at a local midnight.
                let midnight = start_of_day(end + DAY / 2);
                if other.delay_stated {
                    end.min(midnight) - 1
                } else {
                    midnight - DAY
                }
            }
            // `delay: 0` gives a daily bar the same day's close, but no earlier bar of that day.
            false if dated_at_once => known.min(stamp + gap) - DAY,
            false => known.min(stamp + gap),
        }
    };
    let cutoffs = shortest_gaps(&own.time).enumerate().map(cutoff);
    Ok(cutoffs
        .map(|cutoff| other.known_by(cutoff).checked_sub(1))
        .collect())
}

/// For each row, the shortest recent gap between stamps: no bar is longer than that, however
/// many are missing.
fn shortest_gaps(stamps: &[Time]) -> impl Iterator<Item = Time> {
    let mut rising: VecDeque<(usize, Time)> = VecDeque::new();
    (0..stamps.len()).map(move |row| {
        let gap = stamps
            .get(row.max(1))
            .map_or(0, |stamp| stamp - stamps[row.max(1) - 1]);
        while rising.pop_back_if(|(_, longer)| *longer >= gap).is_some() {}
        rising.push_back((row, gap));
        rising.pop_front_if(|(oldest, _)| *oldest + RECENT_ROWS <= row);
        rising[0].1
    })
}
