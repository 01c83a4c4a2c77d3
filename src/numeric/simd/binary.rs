//! The product of a matrix of bits and a matrix of numbers, by the method of the four Russians.
//!
//! The sixteen sums that can be made of four rows are listed once. Four bits then cost one addition,
//! where skipping zeros costs about two.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use ndarray::{ArrayView2, ArrayViewMut2, Axis, aview2, s};

use super::bits::mask_of_some;
use super::{Start, pack, vectorized};

/// The columns that are worked on at once. The sums for one word of bits fit the first-level cache.
const WIDTH: usize = 32;
const WORD: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([f32; WIDTH]);

// SAFETY: it is floats and nothing else.
unsafe impl Zeroable for Line {}
// SAFETY: as above.
unsafe impl Pod for Line {}

/// For each four bits of a word, the sum that each of their values chooses.
type Sums = [[Line; 16]; WORD / 4];

/// The terms that a word chooses from, and their sums.
type Table = ([Line; WORD], Sums);

/// A matrix whose element `(i, k)` is 0 or `row_factors[i] * column_factors[k]`.
pub struct Binary<'a> {
    /// For each 64 columns, a word for each row.
    words: Vec<u64>,
    row_factors: &'a [f32],
    column_factors: &'a [f32],
}

impl<'a> Binary<'a> {
    /// It is 0 except where `values`, which lie row by row, are positive.
    pub fn new(values: &[f32], row_factors: &'a [f32], column_factors: &'a [f32]) -> Self {
        let (rows, columns) = (row_factors.len(), column_factors.len());
        let mut words = vec![0; rows * columns.div_ceil(WORD)];
        vectorized(
            #[inline(always)]
            || {
                for (row, values) in values.chunks_exact(columns).enumerate() {
                    for (block, values) in values.chunks(WORD).enumerate() {
                        words[block * rows + row] = mask_of_some(values, |value| value > 0.0);
                    }
                }
            },
        );
        Self {
            words,
            row_factors,
            column_factors,
        }
    }

    pub fn transposed(&self) -> Self {
        let (rows, columns) = (self.row_factors.len(), self.column_factors.len());
        let mut words = vec![0; columns * rows.div_ceil(WORD)];
        for (block, own) in self.words.chunks_exact(rows).enumerate() {
            for (own, words) in own.chunks(WORD).zip(words.chunks_exact_mut(columns)) {
                let mut square = [0; WORD];
                square[..own.len()].copy_from_slice(own);
                transpose(&mut square);
                for (word, own) in words[block * WORD..].iter_mut().zip(square) {
                    *word = own;
                }
            }
        }
        Self {
            words,
            row_factors: self.column_factors,
            column_factors: self.row_factors,
        }
    }

    /// Adds `self·b` to `out`, or with any other `start` overwrites it. `out` lies whole in
    /// memory, by rows or by columns.
    pub fn product(&self, mut out: ArrayViewMut2<f32>, start: Start<f32>, b: ArrayView2<f32>) {
        let (rows, columns) = (self.row_factors.len(), b.ncols());
        assert_eq!(
            (out.dim(), b.nrows()),
            ((rows, columns), self.column_factors.len())
        );
        let (mut totals, mut table) = (vec![Line::zeroed(); rows], Table::zeroed());
        for first in (0..columns).step_by(WIDTH) {
            let own = s![.., first..columns.min(first + WIDTH)];
            let (b, by_rows) = (b.slice(own), out.is_standard_layout());
            vectorized(
                #[inline(always)]
                || {
                    match start {
                        Start::Out => pack(out.slice(own), cast_slice_mut(&mut totals), WIDTH),
                        _ => totals.fill(Line::zeroed()),
                    }
                    self.add_to(&mut totals, b, &mut table);
                    let totals = aview2(cast_slice::<_, [f32; WIDTH]>(&totals));
                    let totals = totals.slice_move(s![.., ..b.ncols()]);
                    let out = out.as_slice_memory_order_mut().expect("it lies whole");
                    match by_rows {
                        true => pack(totals, &mut out[first..], columns),
                        false => pack(totals.t(), &mut out[first * rows..], rows),
                    }
                },
            );
        }
    }

    /// `b` is at most a line wide.
    #[inline(always)]
    fn add_to(&self, totals: &mut [Line], b: ArrayView2<f32>, (terms, sums): &mut Table) {
        let words = self.words.chunks_exact(totals.len());
        let blocks = b
            .axis_chunks_iter(Axis(0), WORD)
            .zip(self.column_factors.chunks(WORD));
        for (words, (b, factors)) in words.zip(blocks) {
            pack(b, cast_slice_mut(terms), WIDTH);
            list_sums(terms, factors, sums);
            for ((total, &word), &factor) in totals.iter_mut().zip(words).zip(self.row_factors) {
                add_chosen(total, word, factor, sums);
            }
        }
    }
}

/// For each four terms, each times its factor, the sum of every choice among them.
#[inline(always)]
fn list_sums(terms: &[Line; WORD], factors: &[f32], sums: &mut Sums) {
    for ((terms, factors), sums) in terms.chunks_exact(4).zip(factors.chunks(4)).zip(sums) {
        let term = |bit: usize| {
            let factor = factors.get(bit).copied().unwrap_or(0.0);
            times_plus(&terms[bit], factor, Line::zeroed())
        };
        let (a, b, c, d) = (term(0), term(1), term(2), term(3));
        let low = [Line::zeroed(), a, b, plus(a, &b)];
        let high = [Line::zeroed(), c, d, plus(c, &d)];
        for (sums, high) in sums.chunks_exact_mut(4).zip(&high) {
            for (sum, &low) in sums.iter_mut().zip(&low) {
                *sum = plus(low, high);
            }
        }
    }
}

#[inline(always)]
fn add_chosen(total: &mut Line, word: u64, factor: f32, sums: &Sums) {
    // Otherwise the compiler keeps sixteen addresses, and runs out of registers.
    let sums = std::hint::black_box(sums);
    let chosen = |four: usize| &sums[four][(word >> (4 * four)) as usize % 16];
    let (mut even, mut odd) = (*chosen(0), *chosen(1));
    for pair in 1..WORD / 8 {
        (even, odd) = (
            plus(even, chosen(2 * pair)),
            plus(odd, chosen(2 * pair + 1)),
        );
    }
    *total = times_plus(&plus(even, &odd), factor, *total);
}

#[inline(always)]
fn times_plus(term: &Line, factor: f32, mut sum: Line) -> Line {
    for (sum, term) in sum.0.iter_mut().zip(&term.0) {
        *sum += term * factor;
    }
    sum
}

#[inline(always)]
fn plus(mut sum: Line, term: &Line) -> Line {
    for (sum, term) in sum.0.iter_mut().zip(&term.0) {
        *sum += term;
    }
    sum
}

/// Swaps the off-diagonal halves, then those of each half, and so on.
fn transpose(square: &mut [u64; WORD]) {
    for half in [32, 16, 8, 4, 2, 1] {
        let low_bits = u64::MAX / ((1 << half) + 1);
        for block in square.chunks_exact_mut(2 * half) {
            let (upper, lower) = block.split_at_mut(half);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let differing = (*upper >> half ^ *lower) & low_bits;
                (*upper, *lower) = (*upper ^ differing << half, *lower ^ differing);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, ShapeBuilder};
    use rand::RngExt;

    use super::*;
    use crate::numeric::rng;

    #[test]
    fn every_shape_and_layout_matches_the_plain_product() {
        let rng = &mut rng(1, 0);
        for _ in 0..60 {
            let [m, k, n] = [150, 150, 70].map(|most| rng.random_range(1..most));
            let flags: [bool; 4] = rng.random();
            let mut random = |rows, columns, by_columns| {
                let shape = (rows, columns).set_f(by_columns);
                Array2::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0_f32))
            };
            let (values, left, right) = (
                random(m, k, false),
                random(m, 1, false),
                random(1, k, false),
            );
            let [flat, by_row, by_column] =
                [&values, &left, &right].map(|own| own.as_slice().unwrap());
            let mut binary = Binary::new(flat, by_row, by_column);
            let mut plain = values.mapv(|value| f32::from(value > 0.0)) * &left * &right;
            if flags[0] {
                (binary, plain) = (binary.transposed(), plain.reversed_axes());
            }
            let (b, mut out) = (
                random(plain.ncols(), n, flags[1]),
                random(plain.nrows(), n, flags[2]),
            );
            let expected = plain.dot(&b) + &out * f32::from(flags[3]);
            let start = if flags[3] { Start::Out } else { Start::Zero };
            binary.product(out.view_mut(), start, b.view());
            assert!((out - expected).iter().all(|error| error.abs() < 1e-4));
        }
    }
}
