//! What the gaps between stamps say about the length of a bar.

use std::collections::VecDeque;

use super::time::{DAY, HOUR, WEEK};
use super::{Clock, Index, Span, Time};

/// When the clocks go forward.
pub const SHORTEST_DAY: Time = 23 * HOUR;
/// The longest gap that a weekend and a holiday make.
pub const LONG_WEEKEND: Time = 4 * DAY;
const RECENT_ROWS: usize = 256;

/// The span that a gap stands for, without what holidays, months and changes of the clocks add.
pub fn nominal(gap: Time) -> Span {
    match (gap + DAY / 2) / DAY {
        _ if gap < SHORTEST_DAY => Span::Fixed(gap),
        5..=10 => Span::Fixed(WEEK),
        days @ ..25 => Span::Fixed(days * DAY),
        days => Span::Months((days as f64 / 30.44).round() as i64),
    }
}

/// For each row, the shortest recent gap between stamps: no bar is longer than that, however
/// many are missing. The first row takes the gap after it.
pub fn shortest_gaps(stamps: &[Time]) -> impl Iterator<Item = Time> {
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

/// A length that the latest bars surely have, if they show one. A gap counts only if it is among
/// the shortest and most gaps are like it, so a listing that seldom traded does not pass for weekly.
pub(super) fn bar_length(index: &Index) -> Option<Time> {
    let stamps = &index.time[index.len().saturating_sub(RECENT_ROWS)..];
    let mut gaps: Vec<Time> = stamps.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable();
    let short = *gaps.get(gaps.len() / 4)?;
    let alike = gaps
        .iter()
        .filter(|&&gap| gap.abs_diff(short) <= short as u64 / 5);
    let is_regular = gaps.len() > 1 && 2 * alike.count() > gaps.len();
    match short {
        SHORTEST_DAY..=LONG_WEEKEND if index.clock == Clock::Date || is_regular => Some(DAY),
        _ if is_regular => Some(short),
        _ => (index.clock == Clock::Date).then_some(DAY),
    }
}
