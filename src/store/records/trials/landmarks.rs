//! Recognises a price series by what it did, whatever it is called.
//!
//! A landmark is the hash of 64 consecutive moves, each only up or down, so rescaled prices have
//! the same ones. Of each stretch of the series, the window with the lowest hash is kept. Two
//! series that overlap keep some of the same windows, so new bars, a later start or a revision
//! leave landmarks in common. Days and weeks get landmarks too, to match coarser bars.

use twox_hash::XxHash3_64;

use crate::table::time::DAY;
use crate::table::{Frame, Span};

const MOVES: usize = u64::BITS as usize;
/// A trend or a zigzag turns more or less often than this, and could be any series.
const TURNS: std::ops::RangeInclusive<u32> = 16..=50;
/// The series' own bars, days and weeks, with the number of stretches for each.
const SCALES: [(i64, usize); 3] = [(1, 16), (DAY, 16), (7 * DAY, 6)];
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
    let (mut landmarks, mut finer) = (Vec::new(), 0);
    for (length, stretches) in SCALES {
        let mut closes: Vec<(i64, f64)> = Vec::new();
        for (row, &price) in prices.values.iter().enumerate() {
            if !price.is_nan() {
                let period = Span::Fixed(length).period(bars.index.local(row));
                closes.pop_if(|last| last.0 == period);
                closes.push((period, price));
            }
        }
        if std::mem::replace(&mut finer, closes.len()) != closes.len() {
            let hashes = windows(&closes);
            let stretches = hashes.chunks(hashes.len().div_ceil(stretches).max(1));
            let lowest = stretches.filter_map(|stretch| stretch.iter().min());
            landmarks.extend(lowest.map(|hash| hash % (1 << BITS)));
        }
    }
    landmarks.sort_unstable();
    landmarks.dedup();
    landmarks
}

fn windows(closes: &[(i64, f64)]) -> Vec<u64> {
    let moves = closes.windows(2).filter(|pair| pair[0].1 != pair[1].1);
    let patterns = moves.scan(0_u64, |pattern, pair| {
        *pattern = *pattern << 1 | u64::from(pair[1].1 > pair[0].1);
        Some(*pattern)
    });
    patterns
        .skip(MOVES - 1)
        .filter(|pattern| TURNS.contains(&(pattern ^ pattern >> 1).count_ones()))
        .map(|pattern| XxHash3_64::oneshot(&pattern.to_le_bytes()))
        .collect()
}
