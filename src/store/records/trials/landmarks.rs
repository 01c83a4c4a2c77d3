//! Recognises a price series by what it did, whatever it is called.
//!
//! A landmark is the hash of 64 consecutive moves, each only up or down, so rescaled prices have
//! the same ones. Of each stretch of the series, the window with the lowest hash is kept. Two
//! series that overlap keep some of the same windows, so new bars, a later start or a revision
//! leave landmarks in common. Days and weeks get landmarks too, to match coarser bars.

use std::ops::{Range, RangeInclusive};

use twox_hash::XxHash3_64;

use crate::numeric::simd::vectorized;
use crate::table::time::DAY;
use crate::table::{Frame, Span, Time};

const MOVES: usize = u64::BITS as usize;
/// A trend or a zigzag turns more or less often than this, and could be any series.
const TURNS: RangeInclusive<u32> = 16..=50;
const STRETCHES: usize = 16;
/// Days and weeks, with the number of stretches for each.
const COARSER: [(i64, usize); 2] = [(DAY, STRETCHES), (7 * DAY, 6)];
/// Fewer rows than this are not worth handing to another thread.
const TASK_ROWS: usize = 1 << 16;
/// Few enough for any JSON reader to keep.
const BITS: u32 = 48;

/// Rising, and empty for a series that is too short or too regular to be recognised.
pub fn landmarks(bars: &Frame) -> Vec<u64> {
    let Some(prices) = bars
        .get("close")
        .or(bars.shown().find(|c| !c.is_category()))
    else {
        return Vec::new();
    };
    let moves = |length: i64| {
        let mut moves = Moves::default();
        for (row, &price) in prices.values.iter().enumerate() {
            if !price.is_nan() {
                moves.add(length, bars.index.local(row), price);
            }
        }
        moves.end_period();
        moves
    };
    let own = || {
        let moves = moves(1);
        (lowest_hashes(&moves.are_up, STRETCHES), moves.periods)
    };
    let coarser = || COARSER.map(|(length, stretches)| (moves(length), stretches));
    let ((mut landmarks, mut finer), coarser) = match bars.len() < TASK_ROWS {
        true => (own(), coarser()),
        false => rayon::join(own, coarser),
    };
    for (moves, stretches) in coarser {
        if std::mem::replace(&mut finer, moves.periods) != moves.periods {
            landmarks.extend(lowest_hashes(&moves.are_up, stretches));
        }
    }
    landmarks.iter_mut().for_each(|hash| *hash %= 1 << BITS);
    landmarks.sort_unstable();
    landmarks.dedup();
    landmarks
}

/// The changes from each period's last price to the next one's.
#[derive(Default)]
struct Moves {
    are_up: Vec<bool>,
    periods: usize,
    period: Range<Time>,
    close: f64,
    close_before: f64,
}

impl Moves {
    #[inline(always)]
    fn add(&mut self, length: i64, time: Time, price: f64) {
        if !self.period.contains(&time) {
            self.end_period();
            let span = Span::Fixed(length);
            // A division on every row would take most of the time.
            let start = if length == 1 {
                time
            } else {
                span.period_start(span.period(time))
            };
            self.period = start..start + length;
            self.periods += 1;
        }
        self.close = price;
    }

    #[inline(always)]
    fn end_period(&mut self) {
        if self.periods > 1 && self.close != self.close_before {
            self.are_up.push(self.close > self.close_before);
        }
        self.close_before = self.close;
    }
}

/// One for each of at most so many stretches, which hold equal numbers of windows.
fn lowest_hashes(are_up: &[bool], stretches: usize) -> Vec<u64> {
    let mut count: usize = 0;
    each_window(are_up, |_| count += 1);
    let length = count.div_ceil(stretches);
    let (mut all, mut lowest, mut left) = (Vec::new(), u64::MAX, length);
    each_window(are_up, |pattern| {
        lowest = lowest.min(XxHash3_64::oneshot(&pattern.to_le_bytes()));
        left -= 1;
        if left == 0 {
            all.push(lowest);
            (lowest, left) = (u64::MAX, length);
        }
    });
    all.extend((left < length).then_some(lowest));
    all
}

#[inline(always)]
fn each_window(are_up: &[bool], mut visit: impl FnMut(u64)) {
    vectorized(
        #[inline(always)]
        || {
            let mut pattern = 0_u64;
            for (earlier, &is_up) in are_up.iter().enumerate() {
                pattern = pattern << 1 | u64::from(is_up);
                if earlier >= MOVES - 1 && TURNS.contains(&(pattern ^ pattern >> 1).count_ones()) {
                    visit(pattern);
                }
            }
        },
    );
}
