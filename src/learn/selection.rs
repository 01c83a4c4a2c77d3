//! Some rows of columns that are stored apart, and their copy into a row-major matrix.

use std::ops::Range;

use ndarray::Array2;

use super::chunks;

/// One part of a data set, such as a symbol's training rows.
pub struct Selection<'a> {
    pub columns: Vec<&'a [f64]>,
    pub rows: Vec<usize>,
}

/// Few enough that the rows being written stay in the first-level cache.
const TILE: usize = 64;
const CHUNK: usize = 8192;

impl Selection<'_> {
    /// The parts' rows one after another. An infinite value becomes missing.
    pub fn matrix(parts: &[Selection]) -> Array2<f64> {
        let read = |rows, out: &mut [f64]| Self::read(parts, rows, out);
        chunks::matrix(Self::shape(parts), CHUNK, read)
    }

    pub fn shape(parts: &[Selection]) -> (usize, usize) {
        let rows = parts.iter().map(|part| part.rows.len()).sum();
        (rows, parts.first().map_or(0, |part| part.columns.len()))
    }

    /// Writes the `wanted` rows of [`Self::matrix`].
    pub(super) fn read(parts: &[Selection], wanted: Range<usize>, mut out: &mut [f64]) {
        let mut end = 0;
        for part in parts {
            let (start, width) = (end, part.columns.len());
            end += part.rows.len();
            let own = |position: usize| position.clamp(start, end) - start;
            for rows in part.rows[own(wanted.start)..own(wanted.end)].chunks(TILE) {
                let tile;
                (tile, out) = out.split_at_mut(rows.len() * width);
                for (position, column) in part.columns.iter().enumerate() {
                    for (out, &row) in tile.chunks_exact_mut(width).zip(rows) {
                        out[position] = column[row];
                    }
                }
                for value in tile {
                    *value = if value.is_infinite() {
                        f64::NAN
                    } else {
                        *value
                    };
                }
            }
        }
    }
}
