//! Arranges the rows of all symbols by time, so that each cross-section is one slice.
//!
//! The timeline is cut into blocks that fit the processor's cache. Within a block every row has a
//! cell. Cells are ordered by stamp, then by group, then by when the row became known, then by symbol.

use std::ops::Range;

use rayon::prelude::*;

use crate::numeric::Order;
use crate::table::{Index, Time, clock};

/// The cells that a block aims at. With many symbols it still takes whole cache lines from each.
const CELLS: usize = 1 << 14;
const ROWS_OF_A_SYMBOL: usize = 32;

pub struct Layout {
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// For each symbol.
    pub rows: Vec<Range<u32>>,
    /// For each of those rows, symbol after symbol. Rows with no group share one further cell.
    cells: Vec<u32>,
    /// For each cell.
    pub is_member: Vec<bool>,
    /// The cells that are compared. If the rows of one stamp became known at several times, there is
    /// a section for each time, of the rows known by then. The longest comes first, so that a row's
    /// result is last written by the section that holds nothing later.
    pub sections: Vec<Range<usize>>,
}

impl Layout {
    pub fn of(indexes: &[&Index]) -> Self {
        let timeline = clock::union(indexes.iter().map(|index| &*index.time));
        let rows: usize = indexes.iter().map(|index| index.len()).sum();
        let cells = CELLS.max(ROWS_OF_A_SYMBOL * indexes.len());
        let stamps = timeline.len().div_ceil(rows / cells + 1).max(1);
        let blocks = timeline
            .par_chunks(stamps)
            .map(|stamps| Block::of(indexes, stamps));
        Self {
            blocks: blocks.collect(),
        }
    }

    /// The same rows, with each section cut into those that have one value in `groups`.
    pub fn grouped(&self, groups: &[&[f64]]) -> Self {
        let block = |block: &Block| {
            let mut codes = Vec::new();
            block.gather(groups, &mut codes);
            block.sorted(&codes, |cells, start, arrivals, sections| {
                for arrival in arrivals {
                    let known = cells.partition_point(|&cell| (cell as usize) < arrival.len());
                    let section = start..start + known;
                    if known > 0 && sections.last() != Some(&section) {
                        sections.push(section);
                    }
                }
            })
        };
        Self {
            blocks: self.blocks.par_iter().map(block).collect(),
        }
    }
}

impl Block {
    fn of(indexes: &[&Index], stamps: &[Time]) -> Self {
        let own_rows = |index: &&Index| {
            let before = |end: Time| index.time.partition_point(|&time| time < end) as u32;
            before(stamps[0])..before(stamps[stamps.len() - 1] + 1)
        };
        let rows = Vec::from_iter(indexes.iter().map(own_rows));
        let symbols = || indexes.iter().zip(rows.iter().map(span));

        // At first, `cells` holds each row's place among the stamps.
        let mut cells: Vec<u32> = Vec::with_capacity(rows.iter().map(Range::len).sum());
        for (index, rows) in symbols() {
            match rows.len() == stamps.len() {
                true => cells.extend(0..rows.len() as u32),
                false => cells.extend(clock::steps(&index.time[rows], stamps).map(|s| s as u32)),
            }
        }
        let mut counts = vec![0; stamps.len()];
        cells.iter().for_each(|&stamp| counts[stamp as usize] += 1);
        let mut end = 0;
        let section = |count: &usize| {
            end += count;
            end - count..end
        };
        let sections = Vec::from_iter(counts.iter().map(section));

        // Each stamp's next free cell, and when its last row became known.
        let mut next = Vec::from_iter(sections.iter().map(|section| (section.start, None)));
        let (mut is_member, mut is_staggered) = (vec![true; cells.len()], false);
        let mut unplaced = &mut cells[..];
        for (index, rows) in symbols() {
            let own = unplaced.split_off_mut(..rows.len()).unwrap_or_default();
            for (cell, &known) in own.iter_mut().zip(&index.known[rows.clone()]) {
                let (free, last) = &mut next[*cell as usize];
                is_staggered |= last.replace(known).is_some_and(|last| last != known);
                *cell = *free as u32;
                *free += 1;
            }
            for (&cell, &member) in own
                .iter()
                .zip(index.member.as_ref().map_or(&[][..], |m| &m[rows]))
            {
                is_member[cell as usize] = member != 0;
            }
        }
        let block = Self {
            rows,
            cells,
            is_member,
            sections,
        };
        if is_staggered {
            block.by_arrival(indexes)
        } else {
            block
        }
    }

    fn by_arrival(&self, indexes: &[&Index]) -> Self {
        let symbols = indexes.iter().zip(&self.rows);
        let times = symbols.flat_map(|(index, rows)| &index.known[span(rows)]);
        let mut known = vec![0.0; self.cells.len()];
        for (&cell, &time) in self.cells.iter().zip(times) {
            known[cell as usize] = time as f64;
        }
        let mut block = self.sorted(&known, |cells, start, stamp, sections| {
            sections.push(stamp[0].start..start + cells.len());
        });
        block.sections.reverse();
        block
    }

    /// Orders the cells of each stamp by `keys`. For each set of equal keys, `cut` is given their old
    /// places within the stamp, their first new cell and the stamp's old sections, and adds the new ones.
    fn sorted(
        &self,
        keys: &[f64],
        cut: impl Fn(&[u64], usize, &[Range<usize>], &mut Vec<Range<usize>>),
    ) -> Self {
        let count = self.is_member.len();
        let (mut moved, mut is_member) = (vec![count as u32; count], vec![false; count]);
        let (mut order, mut sections, mut next) = (Order::default(), Vec::new(), 0);
        for stamp in self.sections.chunk_by(|a, b| a.start == b.start) {
            order.ties(&keys[stamp[0].clone()], |places| {
                cut(places, next, stamp, &mut sections);
                for old in places.iter().map(|&place| stamp[0].start + place as usize) {
                    (moved[old], is_member[next]) = (next as u32, self.is_member[old]);
                    next += 1;
                }
            });
        }
        Self {
            rows: self.rows.clone(),
            cells: self
                .cells
                .iter()
                .map(|&cell| moved[cell as usize])
                .collect(),
            is_member,
            sections,
        }
    }

    /// Makes `out` the values of its cells, given a whole column for each symbol.
    pub fn gather(&self, columns: &[&[f64]], out: &mut Vec<f64>) {
        out.resize(self.is_member.len() + 1, f64::NAN);
        let mut cells = &self.cells[..];
        for (column, rows) in columns.iter().zip(&self.rows) {
            let own = cells.split_off(..rows.len()).unwrap_or_default();
            for (&cell, &value) in own.iter().zip(&column[span(rows)]) {
                out[cell as usize] = value;
            }
        }
    }

    /// Writes the cells' values to the start of each symbol's column, and leaves the rest of it there.
    pub fn scatter(&self, values: &[f64], columns: &mut [&mut [f64]]) {
        let mut cells = &self.cells[..];
        for (column, rows) in columns.iter_mut().zip(&self.rows) {
            let own = cells.split_off(..rows.len()).unwrap_or_default();
            let column = column.split_off_mut(..rows.len()).unwrap_or_default();
            for (&cell, out) in own.iter().zip(column) {
                *out = values[cell as usize];
            }
        }
    }
}

fn span(rows: &Range<u32>) -> Range<usize> {
    rows.start as usize..rows.end as usize
}
