//! Work on rows in chunks of a fixed size, so that results do not depend on the number of threads.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

/// `each` of every `size` consecutive positions below `count`, in order.
pub fn map<T: Send>(count: usize, size: usize, each: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let chunk = |number: usize| each(number * size..count.min((number + 1) * size));
    match count.div_ceil(size) {
        chunks @ 0..=1 => (0..chunks).map(chunk).collect(),
        chunks => (0..chunks).into_par_iter().map(chunk).collect(),
    }
}

/// Adds up lists of one length, in order.
pub fn total(parts: Vec<Vec<f64>>) -> Vec<f64> {
    let add = |mut total: Vec<f64>, part: Vec<f64>| {
        total.iter_mut().zip(part).for_each(|(sum, v)| *sum += v);
        total
    };
    parts.into_iter().reduce(add).unwrap_or_default()
}

/// A matrix that `fill` writes, `size` rows at a time. It starts as zeros.
pub fn matrix(
    (rows, width): (usize, usize),
    size: usize,
    fill: impl Fn(Range<usize>, &mut [f64]) + Sync,
) -> Array2<f64> {
    let mut matrix = Array2::zeros((rows, width));
    let values = matrix.as_slice_mut().expect("a new matrix is contiguous");
    let chunk = |(number, out)| fill(number * size..rows.min((number + 1) * size), out);
    if rows > size && width > 0 {
        let chunks = values.par_chunks_mut(size * width);
        chunks.enumerate().for_each(chunk);
    } else if !values.is_empty() {
        chunk((0, values));
    }
    matrix
}

/// The values of some rows of a matrix in standard layout.
pub fn rows_of(x: &Array2<f64>, rows: Range<usize>) -> &[f64] {
    let values = x.as_slice().expect("samples are in standard layout");
    &values[rows.start * x.ncols()..rows.end * x.ncols()]
}
