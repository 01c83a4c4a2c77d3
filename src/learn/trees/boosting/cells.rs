//! The training rows' bins, laid out for summing gradients, and the division of rows by them.
//!
//! Summing reads all features of scattered rows, so the [cells](super::histogram) lie row by row.
//! Dividing reads one feature, and wants columns. Most fits keep those as well, and a very large
//! one only a [coarse](super::coarse) copy.

use rayon::prelude::*;

use super::bundles;
use super::coarse::Coarse;
use super::histogram::{bin, cell, place};
use super::layout::{Layout, Selection};
use super::masks::Rows;
use crate::learn::Columns;
use crate::learn::columns::pieces;
use crate::learn::trees::bins::{
    Binned, Edges, MAX_BINS, TASK_VALUES, TILE, each_tile, padded_rows, transposed,
};
use crate::learn::trees::rule::Rule;

/// A row is padded to whole groups of this many features.
const GROUP: usize = 8;

/// Room after the last row for a whole vector load.
const SPARE: usize = 32;

/// A fit with more bins than this keeps no whole columns.
const MOST_IN_COLUMNS: usize = 1 << 27;

/// This many cells stay in the processor's cache.
const CACHED: usize = 1 << 24;

/// And this many in the part of it that is one core's own.
const IN_CORE: usize = 1 << 21;

pub struct Cells {
    pub layout: Layout,
    /// The present tree's features.
    pub selection: Selection,
    pub categories: Vec<usize>,
    /// The bin at each place of a feature's running totals.
    pub bins: Vec<i32>,
    /// Row by row, `stride` for each, and then [`SPARE`] more.
    pub rows: Vec<u8>,
    pub stride: usize,
    by_column: ByColumn,
}

enum ByColumn {
    Whole(Binned),
    Coarse(Coarse),
}

impl Cells {
    /// `bundled` asks it to look for [bundles].
    pub fn new(x: &dyn Columns, edges: &Edges, bundled: bool) -> Self {
        let whole = x.rows() * x.features() <= MOST_IN_COLUMNS;
        Self::keeping_columns(x, edges, bundled, whole)
    }

    fn keeping_columns(x: &dyn Columns, edges: &Edges, bundled: bool, whole: bool) -> Self {
        let (features, count) = (x.features(), edges.bins());
        let (mut rows, stride) = (by_row(x, edges), features.next_multiple_of(GROUP));
        let own = &rows[..rows.len() - SPARE];
        let columns = || match whole {
            true => ByColumn::Whole(by_column(own, x.rows(), features, count)),
            false => ByColumn::Coarse(Coarse::new(own, stride, features, edges)),
        };
        let length = x.rows() * stride;
        let (bundles, by_column) = match bundled {
            // Much of the search is on one thread.
            true => rayon::join(|| bundles::find(&own[..length], stride, features), columns),
            false => (Vec::new(), columns()),
        };
        let layout = Layout::new(bundles, features, &mut rows[..length], stride);
        let mut bins = vec![0; count];
        for bin in 0..count {
            bins[place(bin as u8, count)] = bin as i32;
        }
        Self {
            selection: layout.select(&Vec::from_iter(0..features), true),
            layout,
            categories: (0..features).filter(|&own| x.is_category(own)).collect(),
            bins,
            rows,
            stride,
            by_column,
        }
    }

    /// Whole columns, if they are so small that a tree may as well test every row again.
    pub fn cached_columns(&self) -> Option<&Binned> {
        match &self.by_column {
            ByColumn::Whole(columns) if self.rows.len() <= CACHED => Some(columns),
            _ => None,
        }
    }

    /// Whether rows should be asked for ahead of their use. Consecutive ones are mostly foreseen.
    pub fn repays_fetching(&self, are_consecutive: bool) -> bool {
        self.rows.len() > if are_consecutive { CACHED } else { IN_CORE }
    }

    /// Whether one tree is enough work for several threads.
    pub fn is_large(&self) -> bool {
        self.rows.len() >= 1 << 19
    }

    /// The left child's rows and the right child's.
    pub fn divide(&self, rows: Rows, rule: &Rule) -> [Rows; 2] {
        let feature = usize::from(rule.feature);
        match &self.by_column {
            ByColumn::Whole(columns) => rows.divide(&rule.test, columns.column(feature)),
            ByColumn::Coarse(coarse) => {
                let goes_right = |cell| rule.test.goes_right(bin(cell, self.bins.len()));
                let (offset, by_code) = self.layout.find(feature);
                let (cells, stride) = (&self.rows[offset..], self.stride);
                match by_code {
                    Some(by_code) => {
                        let right = Vec::from_iter(by_code.map(goes_right));
                        coarse.divide(rows, rule, cells, stride, |cells| {
                            right[usize::from(u16::from_le_bytes([cells[0], cells[1]]))]
                        })
                    }
                    None => {
                        let right: [_; MAX_BINS] =
                            std::array::from_fn(|cell| goes_right(cell as u8));
                        coarse.divide(rows, rule, cells, stride, |cells| {
                            right[usize::from(cells[0])]
                        })
                    }
                }
            }
        }
    }
}

/// `cells` holds whole blocks of rows, before any are bundled.
fn by_column(cells: &[u8], rows: usize, features: usize, bins: usize) -> Binned {
    let (length, stride) = (padded_rows(rows), features.next_multiple_of(GROUP));
    let mut columns = vec![0; features * length];
    // A tile's rows stay in the cache from one feature to the next.
    let tiles = |column| <[u8]>::chunks_mut(column, TILE).collect();
    let tiles = transposed(columns.chunks_mut(length).map(tiles));
    let tiles = tiles.into_par_iter().zip(cells.par_chunks(TILE * stride));
    let tiles = tiles.with_min_len(TASK_VALUES.div_ceil(TILE * features));
    tiles.for_each(|(columns, cells)| {
        for (feature, column) in columns.into_iter().enumerate() {
            for (own, row) in column.iter_mut().zip(cells.chunks_exact(stride)) {
                *own = bin(row[feature], bins);
            }
        }
    });
    Binned::new(rows, columns)
}

fn by_row(x: &dyn Columns, edges: &Edges) -> Vec<u8> {
    let (features, groups) = (x.features(), x.features().div_ceil(GROUP));
    let mut all = vec![[0; GROUP]; padded_rows(x.rows()) * groups + SPARE / GROUP];
    let by_part = pieces(&mut all, x.parts().into_iter().map(|rows| rows * groups));
    let tiles = |part| <[_]>::chunks_mut(part, TILE * groups).collect();
    each_tile(x, by_part, tiles, |read, rows, out: &mut [_]| {
        for group in 0..groups {
            let mut words = [0; TILE];
            for feature in group * GROUP..features.min((group + 1) * GROUP) {
                for (word, own) in words
                    .iter_mut()
                    .zip(edges.tile(read, feature, rows.clone()))
                {
                    *word |= u64::from(cell(own, edges.bins())) << (8 * (feature % GROUP));
                }
            }
            for (row, word) in out.chunks_exact_mut(groups).zip(words) {
                row[group] = word.to_le_bytes();
            }
        }
    });
    all.into_flattened()
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::RngExt;

    use super::*;
    use crate::learn::trees::boosting::masks::list;
    use crate::learn::trees::rule::{BinSet, Test, Threshold};
    use crate::numeric::rng;

    #[test]
    fn coarse_columns_divide_rows_as_whole_ones_do() {
        let (mut rng, count) = (rng(0, 0), 20_000);
        let x = Array2::from_shape_fn((count, 3), |(_, feature)| match rng.random_bool(0.1) {
            true => f64::NAN,
            false => f64::from(rng.random_range(0..[2, 20, 5000][feature])),
        });
        for bins in [3, 40, 256] {
            let edges = Edges::fit(&x, bins);
            let both = [true, false].map(|whole| Cells::keeping_columns(&x, &edges, !whole, whole));
            for feature in (0..3).cycle().take(30) {
                let threshold = Threshold {
                    last_left: rng.random_range(1..=edges.last_bin(feature.into())),
                    missing_right: rng.random(),
                };
                let rows = Rows::draw(count, rng.random::<f64>().powi(4), &mut rng);
                for test in [
                    Test::Threshold(threshold),
                    Test::Among(BinSet(rng.random())),
                ] {
                    let right = |cells: &Cells| {
                        let [_, right] = cells.divide(rows.clone(), &Rule { feature, test });
                        list(&right.stretches, count, &mut Vec::new()).to_vec()
                    };
                    assert_eq!(right(&both[0]), right(&both[1]));
                }
            }
        }
    }
}
