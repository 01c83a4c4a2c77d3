//! Sums gradient pairs by bin, for eight features side by side.
//!
//! Features form groups of eight. A histogram is group by group, then bin by bin, with one cache
//! line for each bin that holds the eight features' sums. The scan then has a feature in each lane.

use rayon::prelude::*;

use super::gradients::Pair;
use crate::learn::simd::vectorized;
use crate::learn::trees::bins::Binned;
use crate::learn::trees::{BLOCK, TASK_BLOCKS};

pub const LANES: usize = 8;

/// Rows that are added to one group before the next, while their bins and pairs are in the cache.
const TILE: usize = 2048;

/// Fewer additions than this are not worth handing to another thread.
const TASK_ADDITIONS: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Line(pub [Pair; LANES]);

pub type Histogram = Vec<Line>;

/// The bins of the features that a tree may use: row by row, then group by group.
pub struct Lanes {
    pub features: Vec<usize>,
    /// The lines of one group's histogram.
    pub bins: usize,
    rows: Vec<[u8; LANES]>,
}

impl Lanes {
    pub fn new(x: &Binned, features: Vec<usize>, bins: usize) -> Self {
        let groups = features.len().div_ceil(LANES);
        let mut rows = vec![[0; LANES]; x.blocks() * BLOCK * groups];
        let blocks = rows.par_chunks_mut(BLOCK * groups).enumerate();
        blocks.with_min_len(TASK_BLOCKS).for_each(|(block, rows)| {
            for (group, features) in features.chunks(LANES).enumerate() {
                let mut words = [0; BLOCK];
                for (lane, &feature) in features.iter().enumerate() {
                    for (word, &bin) in words.iter_mut().zip(x.block(feature, block)) {
                        *word |= u64::from(bin) << (8 * lane);
                    }
                }
                for (row, word) in rows.chunks_exact_mut(groups).zip(words) {
                    row[group] = word.to_le_bytes();
                }
            }
        });
        Self {
            features,
            bins,
            rows,
        }
    }

    pub fn groups(&self) -> usize {
        self.features.len().div_ceil(LANES)
    }

    /// Whether one tree is enough work for several threads.
    pub fn is_large(&self) -> bool {
        self.rows.len() * LANES >= 2 * TASK_ADDITIONS
    }

    pub fn histogram(&self, pairs: &[Pair], rows: &[u32]) -> Histogram {
        let tasks = rows.len() * self.features.len() / TASK_ADDITIONS;
        if tasks < 2 {
            return self.sum(pairs, rows);
        }
        let tasks = tasks.min(4 * rayon::current_num_threads());
        let parts = rows.par_chunks(rows.len().div_ceil(tasks));
        let whole = parts
            .map(|rows| self.sum(pairs, rows))
            .reduce_with(|mut whole, part| {
                combine(&mut whole, &part, |whole, part| whole + part);
                whole
            });
        whole.expect("there are rows")
    }

    fn sum(&self, pairs: &[Pair], rows: &[u32]) -> Histogram {
        let mut histogram = vec![Line::default(); self.groups() * self.bins];
        for rows in rows.chunks(TILE) {
            for (group, lines) in histogram.chunks_exact_mut(self.bins).enumerate() {
                let add = match self.features.len() - group * LANES {
                    1 => Self::add::<1>,
                    2 => Self::add::<2>,
                    3 => Self::add::<3>,
                    4 => Self::add::<4>,
                    5 => Self::add::<5>,
                    6 => Self::add::<6>,
                    7 => Self::add::<7>,
                    _ => Self::add::<8>,
                };
                add(self, group, pairs, rows, lines);
            }
        }
        histogram
    }

    fn add<const USED: usize>(
        &self,
        group: usize,
        pairs: &[Pair],
        rows: &[u32],
        lines: &mut [Line],
    ) {
        let groups = self.groups();
        for &row in rows {
            let (pair, bins) = (
                pairs[row as usize],
                self.rows[row as usize * groups + group],
            );
            for lane in 0..USED {
                lines[usize::from(bins[lane])].0[lane] += pair;
            }
        }
    }
}

#[inline(always)]
pub fn combine(histogram: &mut [Line], other: &[Line], with: impl Fn(Pair, Pair) -> Pair) {
    vectorized(
        #[inline(always)]
        || {
            for (line, other) in histogram.iter_mut().zip(other) {
                for lane in 0..LANES {
                    line.0[lane] = with(line.0[lane], other.0[lane]);
                }
            }
        },
    );
}
