//! The as-of join: which row of another series each row may see.

use anyhow::{Result, bail};

use crate::table::spacing::{SHORTEST_DAY, shortest_gaps};
use crate::table::time::{DAY, start_of_day};
use crate::table::{Clock, Index, Time};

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
