//! Copies some rows of columns that are stored apart into a row-major matrix.

use rayon::prelude::*;

/// Few enough that the rows being written stay in cache.
const TILE: usize = 128;
const CHUNK: usize = 8192;

/// Writes the rows one after another. An infinite value becomes missing.
pub fn write(columns: &[&[f64]], rows: &[usize], out: &mut [f64]) {
    let chunks = out.par_chunks_mut(CHUNK * columns.len().max(1));
    (chunks.zip(rows.par_chunks(CHUNK))).for_each(|(out, rows)| write_some(columns, rows, out));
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
