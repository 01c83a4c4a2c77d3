//! The as-of join: which row of another series each row may see.

use anyhow::{Result, bail};

use crate::table::spacing::{SHORTEST_DAY, shortest_gaps};
use crate::table::time::DAY;
use crate::table::{Clock, Index, Time};

/// For each row, the last row of `other` that was known when it decides, unless that has expired.
///
/// `name` is what errors call `other`. With `same_source`, both stem from one source, so their
/// clocks agree.
pub fn as_of(
    own: &Index,
    other: &Index,
    name: &str,
    same_source: bool,
) -> Result<Vec<Option<usize>>> {
    if other.clock == Clock::Undated {
        return Ok(vec![other.len().checked_sub(1); own.len()]);
    }
    if own.clock == Clock::Undated {
        bail!(
            "the first input has no dates, so it has no rows for those of `{name}`; list `{name}` first"
        );
    }
    if let (Clock::Naive, Clock::Zoned) | (Clock::Zoned, Clock::Naive) = (own.clock, other.clock) {
        bail!(
            "the times of `{}` cannot be ordered against those of the first input, since only one of them has offsets; give the other a `timezone`",
            name
        );
    }
    let seen = |(row, gap): (usize, Time)| {
        let (stamp, known, decides) = (own.time[row], own.known[row], own.decides(row));
        let is_intraday = own.clock != Clock::Date && gap < SHORTEST_DAY;
        let cutoff = match (same_source, is_intraday) {
            (true, true) => known.min(stamp + gap),
            // With `delay: 0`, the day after a week is known at the very time that the week is.
            (true, false) => known - Time::from(other.known_early_by > own.known_early_by),
            // A daily bar may see the same day's close, but no earlier bar of that day may.
            (false, true) => decides - other.known_early_by,
            // A day that was resampled ends at a local midnight.
            (false, _) if own.clock == Clock::Date && other.delay_stated => {
                match own.delay_stated {
                    true => decides + DAY - 1,
                    false => known.min(decides + DAY) - 1,
                }
            }
            (false, _) => decides,
        };
        let latest = other.known_by(cutoff).checked_sub(1)?;
        // An unfinished period is known long after its last bar, which is no older for that.
        (cutoff.min(decides + DAY) < other.expires(latest)).then_some(latest)
    };
    Ok(shortest_gaps(&own.time).enumerate().map(seen).collect())
}
