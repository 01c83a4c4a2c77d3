//! Some rows of columns that are stored apart, and their copy into a row-major matrix.

use std::ops::Range;

use rayon::prelude::*;

use crate::numeric::simd::prefetch_all;

/// One part of a data set, such as a symbol's training rows.
pub struct Selection<'a> {
    pub columns: Vec<&'a [f64]>,
    /// Rising.
    pub rows: Vec<usize>,
}

/// Few enough that the rows being written stay in cache.
const TILE: usize = 128;
const CHUNK: usize = 8192;

impl Selection<'_> {
    /// Writes the rows one after another. An infinite value becomes missing.
    pub fn write_rows(&self, out: &mut [f64]) {
        let chunks = out
            .par_chunks_mut(CHUNK * self.columns.len().max(1))
            .zip(self.rows.par_chunks(CHUNK));
        chunks.for_each(|(out, rows)| Self::write_some(&self.columns, rows, out));
    }

    pub fn shape(parts: &[Selection]) -> (usize, usize) {
        let rows = parts.iter().map(|part| part.rows.len()).sum();
        (rows, parts.first().map_or(0, |part| part.columns.len()))
    }

    fn write_some(columns: &[&[f64]], rows: &[usize], mut out: &mut [f64]) {
        let width = columns.len();
        for rows in rows.chunks(TILE) {
            let tile;
            (tile, out) = out.split_at_mut(rows.len() * width);
            let (fours, rest) = columns.as_chunks::<4>();
            for (number, four) in fours.iter().enumerate() {
                for (out, &row) in tile.chunks_exact_mut(width).zip(rows) {
                    out.as_chunks_mut().0[number] = four.map(|column| column[row]);
                }
            }
            for (position, column) in (width - rest.len()..).zip(rest) {
                for (out, &row) in tile.chunks_exact_mut(width).zip(rows) {
                    out[position] = column[row];
                }
            }
            for value in tile {
                *value = if value.abs() < f64::INFINITY {
                    *value
                } else {
                    f64::NAN
                };
            }
        }
    }

    /// Writes the `wanted` rows, column after column.
    pub(super) fn read_columns(parts: &[Selection], wanted: Range<usize>, out: &mut [f64]) {
        let (height, mut done) = (wanted.len(), 0);
        for (columns, rows) in Self::pieces(parts, wanted) {
            let span = rows[0]..rows[rows.len() - 1] + 1;
            for (column, out) in columns.iter().zip(out.chunks_exact_mut(height)) {
                let out = &mut out[done..done + rows.len()];
                if span.len() == rows.len() {
                    out.copy_from_slice(&column[span.clone()]);
                    prefetch_all(column.get(span.end..span.end + height).unwrap_or_default());
                } else {
                    (out.iter_mut().zip(rows)).for_each(|(out, &row)| *out = column[row]);
                }
            }
            done += rows.len();
        }
    }

    /// The columns and the rows of each part that has some of the `wanted` rows.
    fn pieces<'a>(
        parts: &'a [Selection],
        wanted: Range<usize>,
    ) -> impl Iterator<Item = (&'a [&'a [f64]], &'a [usize])> {
        let mut end = 0;
        parts.iter().filter_map(move |part| {
            let start = end;
            end += part.rows.len();
            let (from, to) = (wanted.start.max(start), wanted.end.min(end));
            (from < to).then(|| (&part.columns[..], &part.rows[from - start..to - start]))
        })
    }
}
