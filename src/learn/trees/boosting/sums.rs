//! Sums a node's gradient pairs by feature and cell: the inner loop of boosting.
//!
//! Rows go in tiles. A tile's cells are copied into planes of up to 32 features, so that a pass over one
//! group of features reads little else and leaves their sums in the first-level cache. The next
//! tile's rows are fetched a few at a time during the additions, which hides the wait for memory.

use std::mem::{swap, take};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::cells::Cells;
use super::gradients::Pair;
use super::histogram::Sums;
use crate::learn::trees::bins::MAX_BINS;
use crate::learn::trees::masks::{self, Rows, Stretch};
use crate::numeric::simd::{prefetch, vectorized};

const GROUP: usize = 8;

/// Consecutive rows of up to this many features need no copy.
const NARROW: usize = 64;

/// About this many rows are added to one group's sums before the next group's. Two tiles and all the
/// sums then fit the second-level cache.
const TILE: usize = 1024;

/// The rows that are added between two rounds of fetching.
const STEP: usize = 32;

/// The rows that are copied together. They stay in the first-level cache from one plane to the next.
const COPIED: usize = 32;

const CACHE_LINE: usize = 64;

/// Fewer additions than this are not worth handing to another thread.
const TASK_ADDITIONS: usize = 1 << 17;

/// One thread's buffers.
#[derive(Default)]
pub struct Adder {
    /// All zero between uses.
    sums: Vec<Sums>,
    rows: [Vec<u32>; 2],
    planes: Vec<u8>,
    pairs: Vec<Pair>,
    /// Those of the threads that have helped it.
    helpers: Vec<Adder>,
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
        self.add_tiles(cells, pairs, &next_tile, threads);
        &mut self.sums
    }

    /// Each thread takes the next tile until none is left, so all finish together. Returns whether
    /// there was any.
    fn add_tiles<'a>(
        &mut self,
        cells: &Cells,
        pairs: &[Pair],
        next_tile: &(impl Fn() -> Option<&'a [Stretch]> + Sync),
        threads: usize,
    ) -> bool {
        if threads < 2 {
            return self.add_alone(cells, pairs, next_tile);
        }
        let mut other = self.helpers.pop().unwrap_or_default();
        let (added, helped) = rayon::join(
            || self.add_tiles(cells, pairs, next_tile, threads - threads / 2),
            || other.add_tiles(cells, pairs, next_tile, threads / 2),
        );
        if helped {
            let others = other.sums.as_flattened_mut();
            for (sum, other) in self.sums.as_flattened_mut().iter_mut().zip(others) {
                *sum += take(other);
            }
        }
        self.helpers.push(other);
        added || helped
    }

    fn add_alone<'a>(
        &mut self,
        cells: &Cells,
        pairs: &[Pair],
        next_tile: &impl Fn() -> Option<&'a [Stretch]>,
    ) -> bool {
        self.sums.resize(cells.features.len(), [0; MAX_BINS]);
        let list = |rows: &mut Vec<u32>| {
            let tile = next_tile().unwrap_or_default();
            vectorized(
                #[inline(always)]
                || masks::list(tile, masks::count(tile), rows).len(),
            )
        };
        let [rows, later] = &mut self.rows;
        let mut count = list(rows);
        let any = count > 0;
        while count > 0 {
            let (first, last) = (rows[0] as usize, rows[count - 1] as usize);
            let (planes, width, own_pairs) = if last - first + 1 == count && cells.stride <= NARROW
            {
                (
                    &cells.rows[first * cells.stride..],
                    cells.stride,
                    &pairs[first..=last],
                )
            } else {
                self.pairs.clear();
                self.pairs
                    .extend(rows[..count].iter().map(|&row| pairs[row as usize]));
                let width = vectorized(
                    #[inline(always)]
                    || match cells.stride {
                        8 => copy_to_planes::<8>(cells, &rows[..count], &mut self.planes),
                        16 => copy_to_planes::<16>(cells, &rows[..count], &mut self.planes),
                        _ => copy_to_planes::<32>(cells, &rows[..count], &mut self.planes),
                    },
                );
                (&self.planes[..], width, &self.pairs[..])
            };
            count = list(later);
            let steps = own_pairs.len().div_ceil(STEP) * cells.features.len().div_ceil(GROUP);
            // The cells of a fit that keeps whole columns are few enough to be in the cache already.
            let mut tile = Tile {
                cells,
                all_pairs: pairs,
                planes,
                width,
                pairs: own_pairs,
                upcoming: if cells.columns().is_none() {
                    &later[..count]
                } else {
                    &[]
                },
                pace: count.div_ceil(steps),
            };
            for (sums, features) in self
                .sums
                .chunks_mut(GROUP)
                .zip(cells.features.chunks(GROUP))
            {
                tile.add(sums, features);
            }
            swap(rows, later);
        }
        any
    }
}

/// Returns the width.
#[inline(always)]
fn copy_to_planes<const WIDTH: usize>(cells: &Cells, rows: &[u32], planes: &mut Vec<u8>) -> usize {
    let count = cells.stride.div_ceil(WIDTH);
    planes.resize(planes.len().max(count * rows.len() * WIDTH), 0);
    let planes = planes.as_chunks_mut::<WIDTH>().0;
    for (step, some) in rows.chunks(COPIED).enumerate() {
        for plane in 0..count {
            let (from, to) = (
                &cells.rows[plane * WIDTH..],
                &mut planes[plane * rows.len() + step * COPIED..],
            );
            for (to, &row) in to.iter_mut().zip(some) {
                to.copy_from_slice(&from[row as usize * cells.stride..][..WIDTH]);
            }
        }
    }
    WIDTH
}

#[derive(Clone, Copy)]
struct Tile<'a> {
    cells: &'a Cells,
    all_pairs: &'a [Pair],
    planes: &'a [u8],
    /// The features in a plane.
    width: usize,
    pairs: &'a [Pair],
    /// The next tile's rows that have not been fetched.
    upcoming: &'a [u32],
    /// How many of them are fetched in each step.
    pace: usize,
}

impl Tile<'_> {
    fn add(&mut self, sums: &mut [Sums], features: &[usize]) {
        match features.len() {
            1 => self.add_group::<1>(sums, features),
            2 => self.add_group::<2>(sums, features),
            3 => self.add_group::<3>(sums, features),
            4 => self.add_group::<4>(sums, features),
            5 => self.add_group::<5>(sums, features),
            6 => self.add_group::<6>(sums, features),
            7 => self.add_group::<7>(sums, features),
            _ => self.add_group::<8>(sums, features),
        }
    }

    #[inline(never)]
    fn add_group<const FEATURES: usize>(&mut self, sums: &mut [Sums], features: &[usize]) {
        let (
            sums,
            Self {
                planes,
                pairs,
                width,
                ..
            },
        ) = (&mut sums[..FEATURES], *self);
        let columns: [&[u8]; FEATURES] = std::array::from_fn(|at| {
            let first = features[at] / width * width * pairs.len() + features[at] % width;
            &planes[first..=first + (pairs.len() - 1) * width]
        });
        let mut done = 0;
        while done + STEP <= pairs.len() && !self.upcoming.is_empty() {
            self.fetch();
            // SAFETY: each column reaches to the row of the last pair.
            unsafe { add_rows(sums, columns, width, pairs, done..done + STEP) };
            done += STEP;
        }
        // SAFETY: as above.
        unsafe { add_rows(sums, columns, width, pairs, done..pairs.len()) };
    }

    #[inline(always)]
    fn fetch(&mut self) {
        let (rows, stride) = (self.upcoming, self.cells.stride);
        let (rows, rest) = rows.split_at(self.pace.min(rows.len()));
        self.upcoming = rest;
        for &row in rows {
            let first = self.cells.rows.as_ptr().wrapping_add(row as usize * stride);
            for offset in (0..stride).step_by(CACHE_LINE).chain([stride - 1]) {
                prefetch(first.wrapping_add(offset));
            }
            prefetch(self.all_pairs.as_ptr().wrapping_add(row as usize));
        }
    }
}

/// Out of line, each addition would load the columns' addresses again.
///
/// # Safety
///
/// Each of `columns` must have a cell for every pair, `width` apart.
#[inline(always)]
unsafe fn add_rows<const FEATURES: usize>(
    sums: &mut [Sums],
    columns: [&[u8]; FEATURES],
    width: usize,
    pairs: &[Pair],
    rows: Range<usize>,
) {
    for (&pair, row) in pairs[rows.clone()].iter().zip(rows) {
        for at in 0..FEATURES {
            // SAFETY: the caller has checked it.
            let cell = unsafe { *columns[at].get_unchecked(row * width) };
            sums[at][usize::from(cell)] += pair;
        }
    }
}
