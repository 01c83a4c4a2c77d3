//! Divides a symbol's rows into stretches, and gives each the rhythm of the rows before it.

use std::ops::Range;

use super::Timing;
use super::rhythm::{Days, Rhythm, STRETCH};
use crate::table::spacing::LONG_WEEKEND;
use crate::table::time::{self, DAY};
use crate::table::{Index, Span, Time};

/// A table's first rows may span years, so its period is settled by fewer of them.
const FIRST_TABLE_ROWS: usize = 4;
const YEAR: Span = Span::Months(12);

impl Timing {
    /// The rows in turn, each stretch with the rhythm of the rows up to its first.
    pub(super) fn stretches(self, index: &Index) -> impl Iterator<Item = (Range<usize>, Rhythm)> {
        let first = if self.is_table {
            FIRST_TABLE_ROWS
        } else {
            STRETCH
        };
        let (mut start, mut since) = (0, 0);
        std::iter::from_fn(move || {
            if start >= index.len() {
                return None;
            }
            let (mut end, seen) = match start {
                0 => (first, 0..first.min(index.len())),
                _ => (
                    start + (start - since).min(STRETCH),
                    start.saturating_sub(STRETCH).max(since)..start + 1,
                ),
            };
            let rhythm = self.rhythm(index, seen.clone());
            if let Span::Fixed(length @ ..DAY) = rhythm.interval
                && !self.is_table
            {
                // Intraday stretches that see only the same gap have the same rhythm.
                let pairs = index.time[seen.start..].windows(2);
                let even = pairs.take_while(|pair| pair[1] - pair[0] == length).count();
                end = end.max((seen.start + even) / STRETCH * STRETCH + STRETCH);
            }
            // A table that slows down, as from days to months, starts afresh after two long gaps.
            let long = rhythm.interval.longest() * 3 / 2 + LONG_WEEKEND;
            let is_long = |row: usize| index.time[row] - index.time[row - 1] > long;
            let watched = if self.is_table && rhythm.is_regular {
                index.len().min(end + 1)
            } else {
                0
            };
            let slowed = (start.max(1) + 1..watched).find(|&row| is_long(row) && is_long(row - 1));
            let rows = start..slowed.unwrap_or(end.min(index.len()));
            (start, since) = (rows.end, slowed.map_or(since, |row| row - 2));
            Some((rows, rhythm))
        })
    }

    fn rhythm(self, index: &Index, rows: Range<usize>) -> Rhythm {
        let (stamps, wall) = (&index.time[rows.clone()], |place| {
            index.local(rows.start + place)
        });
        let mut rhythm = Rhythm::of(stamps, wall, self.interval);
        if self.interval.is_none() {
            rhythm.cover_gaps(stamps, !self.is_table);
        }
        let is_lone_quarter =
            index.len() == 1 && self.interval.is_none() && is_end_of_quarter(wall(0));
        if self.is_table && (is_lone_quarter || rhythm.interval.longest() > YEAR.longest()) {
            (rhythm.interval, rhythm.is_regular) = (YEAR, false);
            rhythm.days = Days::Scattered;
        }
        rhythm
    }
}

fn is_end_of_quarter(wall: Time) -> bool {
    let date = time::to_civil(wall).date();
    date.month() % 3 == 0 && date == date.last_of_month()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::IndexedRandom;

    use super::*;
    use crate::numeric::rng;
    use crate::table::Clock;
    use crate::table::time::{HOUR, MINUTE};

    #[test]
    fn a_long_even_stretch_has_the_rhythm_of_each_of_its_parts() {
        let (rng, timing, mut longest) = (&mut rng(0, 0), Timing::default(), 0);
        for _ in 0..200 {
            let mut stamps = vec![0];
            while stamps.len() < 400 {
                let gap = *[MINUTE, 5 * MINUTE, HOUR, DAY].choose(rng).unwrap();
                for _ in 0..rng.random_range(1..100) {
                    stamps.push(stamps[stamps.len() - 1] + gap);
                }
            }
            let index = Index::new(Clock::Naive, stamps, 0);
            for (rows, rhythm) in timing.stretches(&index) {
                longest = longest.max(rows.len());
                for start in rows.step_by(STRETCH).filter(|&start| start > 0) {
                    let own = timing.rhythm(&index, start - STRETCH..start + 1);
                    assert_eq!(own.interval, rhythm.interval);
                    assert_eq!(own.is_regular, rhythm.is_regular);
                }
            }
        }
        assert!(longest > 4 * STRETCH);
    }
}
