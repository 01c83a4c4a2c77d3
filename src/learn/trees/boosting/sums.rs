//! Sums a node's gradient pairs by feature and cell, or by bundle and code: the inner loop of boosting.
//!
//! Rows go in tiles. A tile's cells are copied into planes of up to 32 features, so that a pass over one
//! group of features reads little else and leaves their sums in the first-level cache. The next
//! tile's rows are fetched a few at a time during the additions, which hides the wait for memory.

use std::mem::{swap, take};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::bundles::{CODES, CodeSums};
use super::cells::Cells;
use super::gradients::Pair;
use super::histogram::Sums;
use super::layout::Selection;
use super::masks::{self, Rows, Stretch};
use crate::learn::trees::bins::MAX_BINS;
use crate::numeric::simd::{prefetch, prefetch_all, vectorized};

const WORD: usize = 8;

/// Consecutive rows of up to this many features need no copy.
const NARROW: usize = 64;

/// About this many rows are added to one group's sums before the next group's. Two tiles and all the
/// sums then fit the second-level cache.
const TILE: usize = 1024;

/// The rows that are added between two rounds of fetching.
const STEP: usize = 32;

/// The rows that are copied together. They stay in the first-level cache from one plane to the next.
const COPIED: usize = 32;

/// Fewer additions than this are not worth handing to another thread.
const TASK_ADDITIONS: usize = 1 << 15;

/// One thread's buffers.
#[derive(Default)]
pub struct Adder {
    /// All zero between uses.
    sums: Vec<Sums>,
    by_code: Vec<CodeSums>,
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
            true => (rows.count * cells.selection.summed() / TASK_ADDITIONS)
                .min(rows.count / TILE)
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
        let Selection {
            singles,
            codes,
            searched,
            ..
        } = &cells.selection;
        self.sums.resize(searched.len(), [0; MAX_BINS]);
        self.by_code.resize(codes.len(), [0; CODES]);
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
            let is_consecutive = last - first + 1 == count;
            let mut listed = None;
            let (planes, width, own_pairs) = if is_consecutive && cells.stride <= NARROW {
                let planes = &cells.rows[first * cells.stride..];
                (planes, cells.stride, &pairs[first..=last])
            } else if cells.stride <= 2 * WORD && cells.cached_columns().is_some() {
                listed = Some(&rows[..count]);
                (&cells.rows[..], cells.stride, &pairs[..=last])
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
            let groups = singles.len().div_ceil(WORD) + codes.len().div_ceil(WORD / 2);
            let steps = own_pairs.len().div_ceil(STEP) * groups;
            let mut tile = Tile {
                cells,
                all_pairs: pairs,
                planes,
                width,
                pairs: own_pairs,
                listed,
                upcoming: match cells.repays_fetching(is_consecutive) {
                    true => &later[..count],
                    false => &[],
                },
                pace: count.div_ceil(steps),
            };
            tile.add(&mut self.sums, singles);
            tile.add(&mut self.by_code, codes);
            swap(rows, later);
        }
        let mut members = &mut self.sums[singles.len()..];
        for (by_code, &offset) in self.by_code.iter_mut().zip(codes).filter(|_| any) {
            let bundle = cells.layout.bundle_at(offset);
            let own = members.split_off_mut(..bundle.features.len());
            bundle.deal(by_code, own.expect("the selection counts every member"));
        }
        any
    }
}

/// Returns the width.
#[inline(always)]
fn copy_to_planes<const WIDTH: usize>(cells: &Cells, rows: &[u32], planes: &mut Vec<u8>) -> usize {
    let count = cells.layout.width().div_ceil(WIDTH);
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

struct Tile<'a> {
    cells: &'a Cells,
    all_pairs: &'a [Pair],
    planes: &'a [u8],
    /// The features in a plane.
    width: usize,
    pairs: &'a [Pair],
    /// If only some of those rows are added. Two passes over cached rows do not repay a copy.
    listed: Option<&'a [u32]>,
    /// The next tile's rows that have not been fetched.
    upcoming: &'a [u32],
    /// How many of them are fetched in each step.
    pace: usize,
}

impl Tile<'_> {
    /// Takes cells or codes, as many at once as fill a word.
    fn add<const SUMS: usize>(&mut self, sums: &mut [[Pair; SUMS]], offsets: &[usize]) {
        let group = match (bytes(SUMS), offsets.len()) {
            // A pass for one or two would cost far more than their share.
            (1, count @ 9..=10) => count,
            (size, _) => WORD / size,
        };
        for (sums, offsets) in sums.chunks_mut(group).zip(offsets.chunks(group)) {
            match offsets.len() {
                1 => self.add_group::<1, SUMS>(sums, offsets),
                2 => self.add_group::<2, SUMS>(sums, offsets),
                3 => self.add_group::<3, SUMS>(sums, offsets),
                4 => self.add_group::<4, SUMS>(sums, offsets),
                5 => self.add_group::<5, SUMS>(sums, offsets),
                6 => self.add_group::<6, SUMS>(sums, offsets),
                7 => self.add_group::<7, SUMS>(sums, offsets),
                8 => self.add_group::<8, SUMS>(sums, offsets),
                9 => self.add_group::<9, SUMS>(sums, offsets),
                _ => self.add_group::<10, SUMS>(sums, offsets),
            }
        }
    }

    #[inline(never)]
    fn add_group<const COUNT: usize, const SUMS: usize>(
        &mut self,
        sums: &mut [[Pair; SUMS]],
        offsets: &[usize],
    ) {
        let (planes, width, rows) = (self.planes, self.width, self.pairs.len());
        let column = |offset: usize, length: usize| {
            let first = offset / width * width * rows + offset % width;
            planes[first..first + (rows - 1) * width + length].as_ptr()
        };
        let (sums, size) = (&mut sums[..COUNT], bytes(SUMS));
        // One load for a whole group leaves the processor's ports to the additions.
        let (first, length) = (offsets[0], (COUNT * size).next_multiple_of(WORD));
        if first.is_multiple_of(length)
            && offsets[COUNT - 1] - first == (COUNT - 1) * size
            && length <= width
        {
            let words = column(first, length);
            return self.add_in_steps::<COUNT, SUMS>(sums, |row, at| {
                // SAFETY: the column has those words for each row.
                let word = u64::from_le_bytes(unsafe {
                    words
                        .add(row * width + size * at / WORD * WORD)
                        .cast::<[u8; WORD]>()
                        .read()
                });
                (word >> (8 * (size * at % WORD))) as usize
            });
        }
        let columns: [_; COUNT] = std::array::from_fn(|at| column(offsets[at], size));
        self.add_in_steps::<COUNT, SUMS>(sums, |row, at| {
            // SAFETY: each column has a cell or a code for each row.
            unsafe {
                let first = columns[at].add(row * width);
                match size {
                    1 => usize::from(first.read()),
                    _ => usize::from(u16::from_le_bytes(first.cast::<[u8; 2]>().read())),
                }
            }
        });
    }

    /// `read` is given one of the tile's rows and a place in the group.
    #[inline(always)]
    fn add_in_steps<const COUNT: usize, const SUMS: usize>(
        &mut self,
        sums: &mut [[Pair; SUMS]],
        read: impl Fn(usize, usize) -> usize,
    ) {
        let (pairs, mut done) = (self.pairs, 0);
        if let Some(listed) = self.listed {
            let rows = listed
                .iter()
                .map(|&row| (&pairs[row as usize], row as usize));
            return add_rows::<COUNT, SUMS>(sums, &read, rows);
        }
        let rows = |rows: Range<usize>| pairs[rows.clone()].iter().zip(rows);
        while done + STEP <= pairs.len() && !self.upcoming.is_empty() {
            self.fetch();
            add_rows::<COUNT, SUMS>(sums, &read, rows(done..done + STEP));
            done += STEP;
        }
        add_rows::<COUNT, SUMS>(sums, &read, rows(done..pairs.len()));
    }

    #[inline(always)]
    fn fetch(&mut self) {
        let (rows, stride) = (self.upcoming, self.cells.stride);
        let (rows, rest) = rows.split_at(self.pace.min(rows.len()));
        self.upcoming = rest;
        for &row in rows {
            prefetch_all(&self.cells.rows[row as usize * stride..][..stride]);
            prefetch(self.all_pairs.as_ptr().wrapping_add(row as usize));
        }
    }
}

#[inline(always)]
fn add_rows<'a, const COUNT: usize, const SUMS: usize>(
    sums: &mut [[Pair; SUMS]],
    read: &impl Fn(usize, usize) -> usize,
    rows: impl Iterator<Item = (&'a Pair, usize)>,
) {
    for (&pair, row) in rows {
        for (at, sums) in sums[..COUNT].iter_mut().enumerate() {
            sums[read(row, at) % SUMS] += pair;
        }
    }
}

/// The size of an index into this many sums.
const fn bytes(sums: usize) -> usize {
    sums.ilog2().div_ceil(8) as usize
}
