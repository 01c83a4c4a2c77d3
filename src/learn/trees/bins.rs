//! Turns each feature into one byte a row: the quantile bin that its value falls in.
//!
//! A value's bin is the number of its feature's edges below it. The first edge is -∞ and nothing
//! is below NaN, so bin 0 holds exactly the missing values.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::BLOCK;
use super::search::{RUN, find_bins};
use crate::learn::columns::{self, Columns, Reader};
use crate::numeric::rng;
use crate::table::Buffer;

pub const MAX_BINS: usize = 256;

/// Edges come from at most this many rows: 128 for each bin.
const SAMPLE: usize = 128 * MAX_BINS;

/// And from at most this many parts, since opening one may compute it.
const SAMPLED_PARTS: usize = 128;

/// Rows binned at once; their values stay in the cache from one feature to the next.
pub const TILE: usize = 4 * BLOCK;

/// Fewer values than this are not worth handing to another thread.
pub const TASK_VALUES: usize = 1 << 16;

#[derive(Debug, Serialize, Deserialize)]
pub struct Edges {
    /// A power of two. A fit makes at least 16.
    bins: usize,
    /// `bins` for each feature but at least a [`RUN`], ascending, padded with at least one +∞.
    edges: Buffer<f32>,
}

impl Edges {
    /// At most `bins` bins for each feature, that of the missing values included.
    pub fn fit(x: &dyn Columns, bins: usize) -> Self {
        Self::with_widths(x, &relative_widths(bins - 1))
    }

    /// The most bins, ever narrower towards both ends. Where a node has nothing to gain, a tree on
    /// exact values tends to cut off a few extreme rows, and so keeps the rest together for later
    /// splits. Even bins allow no such cut, which costs a deep tree accuracy.
    pub fn with_fine_ends(x: &dyn Columns) -> Self {
        const NARROWED: usize = 64;
        const NARROWING: f64 = 1.09;
        let bins = MAX_BINS - 1;
        let steps = |bin: usize| NARROWED.saturating_sub(bin.min(bins - 1 - bin));
        let width = |bin| libm::pow(NARROWING, -(steps(bin) as f64));
        Self::with_widths(x, &Vec::from_iter((0..bins).map(width)))
    }

    /// `widths` holds each bin's relative share of the values.
    fn with_widths(x: &dyn Columns, widths: &[f64]) -> Self {
        let sample = sample(x);
        let rows = sample.first().map_or(0, Vec::len);
        let columns = sample
            .into_par_iter()
            .enumerate()
            .with_min_len(TASK_VALUES.div_ceil(rows.max(1)));
        let columns: Vec<_> = columns
            .map(|(feature, values)| match x.is_category(feature) {
                true => category_edges(&values, widths.len() + 1),
                false => quantile_edges(values.into_iter(), widths),
            })
            .collect();
        let most = columns.iter().map(Vec::len).max().unwrap_or(0);
        let bins = (most + 1).next_power_of_two().max(16);
        let padded = |mut edges: Vec<f32>| {
            edges.resize(bins.max(RUN), f32::INFINITY);
            edges
        };
        let edges = columns.into_iter().flat_map(padded).collect();
        Self { bins, edges }
    }

    pub fn bins(&self) -> usize {
        self.bins
    }

    /// A feature's highest bin.
    pub fn last_bin(&self, feature: usize) -> u8 {
        self.of(feature)
            .partition_point(|&edge| edge < f32::INFINITY) as u8
    }

    fn of(&self, feature: usize) -> &[f32] {
        let count = self.bins.max(RUN);
        &self.edges[feature * count..][..count]
    }

    /// One feature's bins on at most a [`TILE`] of a part's rows.
    #[inline]
    pub fn tile(&self, read: &Reader, feature: usize, rows: Range<usize>) -> [u8; TILE] {
        let (mut values, mut bins, count) = ([f32::NAN; TILE], [0; TILE], rows.len());
        read(feature, rows, &mut values[..count]);
        find_bins(self.of(feature), &values[..count], &mut bins);
        bins
    }

    pub fn apply(&self, x: &dyn Columns) -> Binned {
        let (stride, parts) = (padded_rows(x.rows()), x.parts());
        let mut bins = vec![0; x.features() * stride];
        let pieces = |column| columns::pieces(column, parts.iter().copied());
        let tiles = |columns: Vec<_>| {
            let tiles = |column| <[u8]>::chunks_mut(column, TILE).collect();
            transposed(columns.into_iter().map(tiles))
        };
        let by_part = transposed(bins.chunks_mut(stride).map(pieces));
        each_tile(x, by_part, tiles, |read, rows, pieces| {
            for (feature, piece) in pieces.into_iter().enumerate() {
                piece.copy_from_slice(&self.tile(read, feature, rows.clone())[..rows.len()]);
            }
        });
        Binned::new(x.rows(), bins)
    }
}

/// Opens each part once, and calls `fill` for each [`TILE`] of its rows. `outputs` holds one for
/// each part, which `tiles` divides into one for each tile.
pub fn each_tile<P: Send, T: Send>(
    x: &dyn Columns,
    outputs: Vec<P>,
    tiles: impl Fn(P) -> Vec<T> + Sync,
    fill: impl Fn(&Reader, Range<usize>, T) + Sync,
) {
    let parts = outputs.into_par_iter().zip(x.parts()).enumerate();
    parts
        .filter(|(_, (_, rows))| *rows > 0)
        .for_each(|(part, (output, rows))| {
            let read = x.open(part);
            let tiles = tiles(output).into_par_iter().enumerate();
            tiles
                .with_min_len(TASK_VALUES.div_ceil(TILE * x.features()))
                .for_each(|(tile, output)| {
                    fill(&read, tile * TILE..rows.min((tile + 1) * TILE), output)
                });
        });
}

/// A whole number of blocks, and at least one.
pub fn padded_rows(rows: usize) -> usize {
    rows.max(1).next_multiple_of(BLOCK)
}

/// The first item of each list, then the second of each, and so on.
pub fn transposed<T>(lists: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    let mut across: Vec<Vec<T>> = Vec::new();
    for list in lists {
        across.resize_with(list.len(), Vec::new);
        across
            .iter_mut()
            .zip(list)
            .for_each(|(across, item)| across.push(item));
    }
    across
}

/// Bins, one column after another.
#[derive(Clone)]
pub struct Binned {
    pub rows: usize,
    stride: usize,
    bins: Vec<u8>,
}

impl Binned {
    /// `columns` holds each feature's bins, padded to whole blocks.
    pub fn new(rows: usize, columns: Vec<u8>) -> Self {
        let (stride, bins) = (padded_rows(rows), columns);
        Self { rows, stride, bins }
    }

    pub fn features(&self) -> usize {
        self.bins.len() / self.stride
    }

    #[inline(always)]
    pub fn column(&self, feature: usize) -> &[u8] {
        &self.bins[feature * self.stride..][..self.stride]
    }

    pub fn column_mut(&mut self, feature: usize) -> &mut [u8] {
        &mut self.bins[feature * self.stride..][..self.rows]
    }

    #[inline(always)]
    pub fn block(&self, feature: usize, block: usize) -> &[u8; BLOCK] {
        let rest = &self.bins[feature * self.stride + block * BLOCK..];
        rest.first_chunk().expect("columns are whole blocks")
    }

    #[inline(always)]
    pub fn get(&self, feature: usize, row: usize) -> u8 {
        self.bins[feature * self.stride + row]
    }
}

/// Each feature's values on a sample of the rows.
fn sample(x: &dyn Columns) -> Vec<Vec<f32>> {
    let parts = Vec::from_iter(
        x.parts()
            .into_iter()
            .enumerate()
            .filter(|(_, rows)| *rows > 0),
    );
    let count = parts.len().min(SAMPLED_PARTS);
    let parts = Vec::from_iter((0..count).map(|k| parts[k * parts.len() / count]));
    let rows = sample_rows(parts.iter().map(|(_, rows)| rows).sum(), SAMPLE);
    let mut first = 0;
    let own_rows = |&(part, length): &(usize, usize)| {
        let [start, end] =
            [first, first + length].map(|edge| rows.partition_point(|&row| row < edge));
        first += length;
        (
            part,
            Vec::from_iter(rows[start..end].iter().map(|row| row + length - first)),
        )
    };
    let parts = Vec::from_iter(parts.iter().map(own_rows));
    let mut sample = vec![vec![0.0; rows.len()]; x.features()];
    let lengths = || parts.iter().map(|(_, rows)| rows.len());
    let by_part = transposed(
        sample
            .iter_mut()
            .map(|values| columns::pieces(values, lengths())),
    );
    by_part
        .into_par_iter()
        .zip(&parts)
        .for_each(|(columns, (part, rows))| {
            let read = x.open(*part);
            let columns = columns.into_par_iter().enumerate();
            columns
                .with_min_len(TASK_VALUES.div_ceil(rows.len().max(1)))
                .for_each(|(feature, values)| {
                    let mut done = 0;
                    for run in rows.chunk_by(|a, b| a + 1 == *b) {
                        read(
                            feature,
                            run[0]..run[0] + run.len(),
                            &mut values[done..][..run.len()],
                        );
                        done += run.len();
                    }
                });
        });
    sample
}

/// One row from each of equal stretches. A fixed step could keep time with a periodic feature.
pub fn sample_rows(rows: usize, most: usize) -> Vec<usize> {
    let (count, mut rng) = (rows.min(most), rng(0, 0));
    let stretch = |k| k * rows / count..(k + 1) * rows / count;
    (0..count).map(|k| rng.random_range(stretch(k))).collect()
}

/// A bin for each category. If there are too many, the rarest share the last.
fn category_edges(values: &[f32], bins: usize) -> Vec<f32> {
    let last = values.iter().copied().fold(0.0, f32::max) as usize;
    let between = (0..last.min(bins - 2)).map(|category| category as f32 + 0.5);
    std::iter::once(f32::NEG_INFINITY).chain(between).collect()
}

/// Edges halfway between neighbouring values, so that the bins hold their shares of the values.
fn quantile_edges(values: impl Iterator<Item = f32>, widths: &[f64]) -> Vec<f32> {
    // Flipping a negative number's lower bits orders floats as integers, which sort faster.
    let flip = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let present = values.filter(|value| !value.is_nan());
    let mut keys: Vec<i32> = present.map(|v| flip((v + 0.0).to_bits() as i32)).collect();
    radsort::sort(&mut keys);
    let value = |key: i32| f32::from_bits(flip(key) as u32);

    let mut edges = vec![f32::NEG_INFINITY];
    let mut widths_left: f64 = widths.iter().sum();
    let mut distinct_left = keys.chunk_by(i32::eq).count();
    let (mut bin_start, mut seen, mut share) = (0, 0, widths[0] / widths_left);
    for run in keys.chunk_by(i32::eq) {
        let bins_left = widths.len() + 1 - edges.len();
        // A bin ends when it is nearer its fair share without this value than with it.
        let full = (seen - bin_start) as f64 + run.len() as f64 / 2.0
            > share * (keys.len() - bin_start) as f64;
        if seen > 0 && bins_left > 1 && (full || distinct_left < bins_left) {
            let (low, high) = (value(keys[seen - 1]), value(run[0]));
            let middle = low.midpoint(high);
            widths_left -= widths[edges.len() - 1];
            edges.push(if middle < high { middle } else { low });
            (bin_start, share) = (seen, widths[edges.len() - 1] / widths_left);
        }
        seen += run.len();
        distinct_left -= 1;
    }
    edges
}

/// Fewer bins than the most stay as narrow at both ends, where a feature's values lie far apart,
/// and widen in between.
fn relative_widths(bins: usize) -> Vec<f64> {
    let narrowest = bins as f64 / (MAX_BINS - 1) as f64;
    let ramp = |bin: usize| (bin.min(bins - 1 - bin) as f64 / (bins as f64 / 8.0)).min(1.0);
    (0..bins)
        .map(|bin| narrowest + (1.0 - narrowest) * ramp(bin) * 8.0 / 7.0)
        .collect()
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    fn bin(train: &[f64], bins: usize, values: &[f64]) -> Vec<u8> {
        let column = |v: &[f64]| Array2::from_shape_vec((v.len(), 1), v.to_vec()).unwrap();
        let edges = Edges::fit(&column(train), bins);
        edges.apply(&column(values)).column(0)[..values.len()].to_vec()
    }

    #[test]
    fn few_values_get_a_bin_each() {
        let (nan, infinity) = (f64::NAN, f64::INFINITY);
        let values = [
            nan, -infinity, -1e300, -2.0, -0.0, 0.0, 0.4, 0.6, 1.0, infinity,
        ];
        let train = [-infinity, -2.0, -0.0, 0.0, 0.0, 0.0, 1.0, nan, infinity];
        assert_eq!(bin(&train, 256, &values), [0, 1, 1, 2, 3, 3, 3, 4, 4, 5]);
    }

    #[test]
    fn a_common_value_leaves_the_other_bins_to_the_rest() {
        let values: Vec<f64> = (-9000..=1016).map(|k| f64::from(k.max(0))).collect();
        let bins = bin(&values, 256, &values);
        let sizes: Vec<usize> = bins.chunk_by(u8::eq).map(<[u8]>::len).collect();
        assert_eq!(sizes[0], 9001);
        assert_eq!(sizes[1..], [4; 254]);
    }

    #[test]
    fn fine_ends_part_the_most_extreme_values() {
        let x = Array2::from_shape_fn((30_000, 1), |(row, _)| row as f64);
        let bins = Edges::with_fine_ends(&x).apply(&x);
        let sizes = Vec::from_iter(bins.column(0)[..30_000].chunk_by(u8::eq).map(<[u8]>::len));
        assert_eq!((sizes.len(), sizes[0], sizes[254]), (255, 1, 1));
        assert!(sizes.iter().all(|&size| size <= 205));
    }

    #[test]
    fn fewer_bins_stay_narrow_at_the_ends() {
        let values: Vec<f64> = (0..2550).map(f64::from).collect();
        let bins = bin(&values, 64, &values);
        let sizes: Vec<usize> = bins.chunk_by(u8::eq).map(<[u8]>::len).collect();
        assert_eq!((sizes.len(), sizes[0], sizes[62]), (63, 10, 10));
    }
}
