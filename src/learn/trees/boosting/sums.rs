//! Sums a node's gradient pairs by feature and cell: the inner loop of boosting.
//!
//! Rows go in tiles, and features in groups of eight, whose sums fit the first-level cache.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::gradients::Pair;
use super::histogram::{Sums, cell, place};
use crate::learn::trees::bins::{Binned, MAX_BINS};
use crate::learn::trees::masks::{self, Rows, Stretch};
use crate::learn::trees::{BLOCK, TASK_BLOCKS};
use crate::numeric::simd::{prefetch, vectorized};

const GROUP: usize = 8;

/// One row's cells for a group of features.
type Group = [u8; GROUP];

/// Groups that one vector load fetches.
const GATHERED: usize = 4;

/// About this many rows are added to one group's sums before the next group's.
const TILE: usize = 2048;

/// Fewer additions than this are not worth handing to another thread.
const TASK_ADDITIONS: usize = 1 << 16;

/// The cells of all features.
pub struct Cells {
    /// Those that the present tree may use, rising.
    pub features: Vec<usize>,
    /// The bin at each place of a feature's running totals.
    pub bins: Vec<i32>,
    /// Row by row, then group by group, with room after the last for a whole vector load.
    rows: Vec<Group>,
    groups: usize,
}

impl Cells {
    pub fn new(x: &Binned, bin_count: usize) -> Self {
        let features = Vec::from_iter(0..x.features());
        let groups = features.len().div_ceil(GROUP);
        let mut rows = vec![[0; GROUP]; x.blocks() * BLOCK * groups + GATHERED];
        let blocks = rows.par_chunks_exact_mut(BLOCK * groups).enumerate();
        blocks.with_min_len(TASK_BLOCKS).for_each(|(block, rows)| {
            for (group, features) in features.chunks(GROUP).enumerate() {
                let mut words = [0; BLOCK];
                for (place, &feature) in features.iter().enumerate() {
                    let cells = x.block(feature, block).map(|bin| cell(bin, bin_count));
                    for (word, cell) in words.iter_mut().zip(cells) {
                        *word |= u64::from(cell) << (8 * place);
                    }
                }
                for (row, word) in rows.chunks_exact_mut(groups).zip(words) {
                    row[group] = word.to_le_bytes();
                }
            }
        });
        let mut bins = vec![0; bin_count];
        for bin in 0..bin_count {
            bins[place(bin as u8, bin_count)] = bin as i32;
        }
        Self {
            features,
            bins,
            rows,
            groups,
        }
    }

    /// Whether one tree is enough work for several threads.
    pub fn is_large(&self) -> bool {
        self.rows.len() * GROUP >= 8 * TASK_ADDITIONS
    }
}

/// One thread's buffers.
#[derive(Default)]
pub struct Adder {
    /// All zero between uses.
    sums: Vec<Sums>,
    rows: Vec<u32>,
    pairs: Vec<Pair>,
    cells: Vec<[Group; GATHERED]>,
}

impl Adder {
    /// Each feature's sums, which the caller must clear.
    pub fn sum(&mut self, cells: &Cells, pairs: &[Pair], rows: &Rows) -> &mut [Sums] {
        let tile = (TILE * rows.stretches.len() / rows.count.max(1)).max(1);
        let next = AtomicUsize::new(0);
        let next_tile = || rows.stretches.chunks(tile).nth(next.fetch_add(1, Relaxed));
        let threads = match cells.is_large() {
            true => (rows.count * cells.features.len() / TASK_ADDITIONS)
                .min(rayon::current_num_threads()),
            false => 1,
        };
        self.sums.resize(cells.features.len(), [0; MAX_BINS]);
        self.add_tiles(cells, pairs, &next_tile, threads);
        &mut self.sums
    }

    /// Each thread takes the next tile until none is left, so all finish together.
    fn add_tiles<'a>(
        &mut self,
        cells: &Cells,
        pairs: &[Pair],
        next_tile: &(impl Fn() -> Option<&'a [Stretch]> + Sync),
        threads: usize,
    ) {
        if threads < 2 {
            while let Some(tile) = next_tile() {
                self.sums.resize(cells.features.len(), [0; MAX_BINS]);
                vectorized(
                    #[inline(always)]
                    || self.add_tile(cells, pairs, tile),
                );
            }
            return;
        }
        let mut other = Self::default();
        rayon::join(
            || self.add_tiles(cells, pairs, next_tile, threads - threads / 2),
            || other.add_tiles(cells, pairs, next_tile, threads / 2),
        );
        self.sums
            .resize(self.sums.len().max(other.sums.len()), [0; MAX_BINS]);
        let sums = self.sums.as_flattened_mut().iter_mut();
        sums.zip(other.sums.as_flattened())
            .for_each(|(sum, other)| *sum += other);
    }

    #[inline(always)]
    fn add_tile(&mut self, cells: &Cells, pairs: &[Pair], tile: &[Stretch]) {
        let (groups, features) = (cells.groups, &cells.features[..]);
        let (count, span) = (masks::count(tile), masks::span(tile));
        if span.len() == count {
            let rows = cells.rows[span.start * groups..].as_flattened();
            return add(
                &mut self.sums,
                features,
                0,
                rows,
                groups * GROUP,
                &pairs[span],
                Upcoming::default(),
            );
        }
        // Gathering in a loop of its own lets many loads from far-flung rows overlap.
        let rows = masks::list(tile, count, &mut self.rows);
        if self.pairs.len() < count {
            self.pairs.resize(count, 0);
            self.cells.resize(count, Default::default());
        }
        for (&row, pair) in rows.iter().zip(&mut self.pairs) {
            *pair = pairs[row as usize];
        }
        let (width, mut sums) = (GATHERED * GROUP, &mut self.sums[..]);
        for features in features.chunk_by(|a, b| a / width == b / width) {
            let part = features[0] / width;
            let source = &cells.rows[part * GATHERED..];
            for (&row, cells) in rows.iter().zip(&mut self.cells) {
                cells.copy_from_slice(&source[row as usize * groups..][..GATHERED]);
            }
            let own = sums
                .split_off_mut(..features.len())
                .expect("each feature has sums");
            let upcoming = Upcoming {
                rows: if sums.is_empty() { &[] } else { rows },
                last: source.as_ptr().wrapping_add(2 * GATHERED - 1),
                groups,
            };
            add(
                own,
                features,
                part * width,
                self.cells.as_flattened().as_flattened(),
                width,
                &self.pairs[..count],
                upcoming,
            );
        }
    }
}

/// The cells that will be gathered next. Asking for them during the additions hides the wait for memory.
#[derive(Clone, Copy, Default)]
struct Upcoming<'a> {
    rows: &'a [u32],
    /// The last of those groups in row 0.
    last: *const Group,
    groups: usize,
}

/// Adds rows that lie `stride` cells apart, and start with the cell of the feature `first`.
fn add(
    sums: &mut [Sums],
    features: &[usize],
    first: usize,
    cells: &[u8],
    stride: usize,
    pairs: &[Pair],
    mut upcoming: Upcoming,
) {
    for (sums, features) in sums.chunks_mut(GROUP).zip(features.chunks(GROUP)) {
        let add_group = match sums.len() {
            1 => add_group::<1>,
            2 => add_group::<2>,
            3 => add_group::<3>,
            4 => add_group::<4>,
            5 => add_group::<5>,
            6 => add_group::<6>,
            7 => add_group::<7>,
            _ => add_group::<8>,
        };
        add_group(
            sums,
            features,
            &cells[features[0] - first..],
            stride,
            pairs,
            std::mem::take(&mut upcoming),
        );
    }
}

/// Each row starts with the cell of the first of `features`.
fn add_group<const FEATURES: usize>(
    sums: &mut [Sums],
    features: &[usize],
    cells: &[u8],
    stride: usize,
    pairs: &[Pair],
    upcoming: Upcoming,
) {
    let offsets: [usize; FEATURES] = std::array::from_fn(|at| features[at] - features[0]);
    // Constant offsets spare the loop a register for each.
    match offsets[FEATURES - 1] == FEATURES - 1 {
        true => add_at::<FEATURES>(
            sums,
            std::array::from_fn(|at| at),
            cells,
            stride,
            pairs,
            upcoming,
        ),
        false => add_at(sums, offsets, cells, stride, pairs, upcoming),
    }
}

#[inline(always)]
fn add_at<const FEATURES: usize>(
    sums: &mut [Sums],
    offsets: [usize; FEATURES],
    cells: &[u8],
    stride: usize,
    pairs: &[Pair],
    upcoming: Upcoming,
) {
    let (sums, last) = (
        &mut sums[..FEATURES],
        offsets.into_iter().max().unwrap_or(0),
    );
    assert!(pairs.is_empty() || (pairs.len() - 1) * stride + last < cells.len());
    // Two loops, so that the one with nothing to fetch pays nothing for it.
    if upcoming.rows.len() == pairs.len() {
        for (row, (&pair, &next)) in pairs.iter().zip(upcoming.rows).enumerate() {
            prefetch(upcoming.last.wrapping_add(next as usize * upcoming.groups));
            // SAFETY: the furthest cell of the last row was just checked.
            unsafe { add_row(sums, offsets, cells, row * stride, pair) };
        }
        return;
    }
    for (row, &pair) in pairs.iter().enumerate() {
        // SAFETY: as above.
        unsafe { add_row(sums, offsets, cells, row * stride, pair) };
    }
}

/// # Safety
///
/// `first` plus each of `offsets` must lie within `cells`.
#[inline(always)]
unsafe fn add_row<const FEATURES: usize>(
    sums: &mut [Sums],
    offsets: [usize; FEATURES],
    cells: &[u8],
    first: usize,
    pair: Pair,
) {
    for (sums, offset) in sums.iter_mut().zip(offsets) {
        // SAFETY: the caller has checked it.
        let cell = unsafe { *cells.get_unchecked(first + offset) };
        sums[usize::from(cell)] += pair;
    }
}
