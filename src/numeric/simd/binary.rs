//! The product of a matrix of bits and a matrix of numbers, by the method of the four Russians.
//!
//! The sixteen sums that can be made of four rows are listed once. Four bits then cost one addition,
//! where skipping zeros costs about two.
//!
//! The numbers are rounded to 16-bit integers, so that a vector holds twice as many. Each column
//! takes the finest unit at which no sum can overflow. The error is about a thousandth of a typical
//! result, which suits a gradient and nothing that must be exact.

use std::cell::RefCell;
use std::hint::black_box;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use ndarray::{ArrayView2, ArrayViewMut2, Axis, aview2, s};
use pulp::Simd;

use super::Real;
use super::bits::mask_of_some;
use super::{Start, pack, vectorized, with_simd};

/// The columns that are worked on at once. The sums for one word of bits fit the first-level cache.
const WIDTH: usize = 64;
const WORD: usize = 64;
/// The most terms that share the range of a 16-bit sum.
const DEPTH: usize = 4 * WORD;
/// Rounding can add half a unit for each term.
const ROOM: f32 = (i16::MAX as usize - DEPTH) as f32;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line<T>([T; WIDTH]);

// SAFETY: it is numbers that fill whole cache lines, and nothing else.
unsafe impl<T: Pod> Zeroable for Line<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Pod for Line<T> {}

/// For each four bits of a word, the sum that each of their values chooses.
type Sums = [[Line<i16>; 16]; WORD / 4];

#[derive(Default)]
struct Scratch {
    terms: Vec<Line<f32>>,
    sums: Vec<Sums>,
    /// For each row: the sum over one [`DEPTH`], and the result.
    totals: Vec<Line<i16>>,
    results: Vec<Line<f32>>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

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
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.terms.resize_with(DEPTH, Line::zeroed);
            scratch.sums.resize_with(1, Sums::zeroed);
            scratch
                .totals
                .resize_with(rows.max(scratch.totals.len()), Line::zeroed);
            scratch
                .results
                .resize_with(scratch.totals.len(), Line::zeroed);
            for first in (0..columns).step_by(WIDTH) {
                let own = s![.., first..columns.min(first + WIDTH)];
                let (b, by_rows) = (b.slice(own), out.is_standard_layout());
                with_simd!(|simd| {
                    let adds = matches!(start, Start::Out);
                    if adds {
                        pack(out.slice(own), cast_slice_mut(&mut scratch.results), WIDTH);
                    }
                    for (block, b) in b.axis_chunks_iter(Axis(0), DEPTH).enumerate() {
                        self.multiply(simd, block * DEPTH, b, adds || block > 0, scratch);
                    }
                    let results = aview2(cast_slice::<_, [f32; WIDTH]>(&scratch.results));
                    let results = results.slice_move(s![..rows, ..b.ncols()]);
                    let out = out.as_slice_memory_order_mut().expect("it lies whole");
                    match by_rows {
                        true => pack(results, &mut out[first..], columns),
                        false => pack(results.t(), &mut out[first * rows..], rows),
                    }
                });
            }
        });
    }

    /// Multiplies its columns from `first` on by `b`, which is at most a line wide, into the results.
    #[inline(always)]
    fn multiply(
        &self,
        simd: impl Simd,
        first: usize,
        b: ArrayView2<f32>,
        adds: bool,
        scratch: &mut Scratch,
    ) {
        let (rows, factors) = (
            self.row_factors.len(),
            &self.column_factors[first..][..b.nrows()],
        );
        let Scratch {
            terms,
            sums,
            totals,
            results,
        } = scratch;
        pack(b, cast_slice_mut(terms), WIDTH);
        let units = units(terms, factors);
        let mut scales = units;
        for scale in &mut scales.0 {
            *scale = scale.recip();
        }
        totals[..rows].fill(Line::zeroed());
        let words = self.words.chunks_exact(rows).skip(first / WORD);
        for (words, (terms, factors)) in words.zip(terms.chunks(WORD).zip(factors.chunks(WORD))) {
            list_sums(simd, terms, factors, &scales, &mut sums[0]);
            for (total, &word) in totals.iter_mut().zip(words) {
                add_chosen(simd, total, word, &sums[0]);
            }
        }
        for ((result, total), &factor) in results.iter_mut().zip(totals).zip(self.row_factors) {
            let mut own = if adds { *result } else { Line::zeroed() };
            for ((own, &total), unit) in own.0.iter_mut().zip(&black_box(total).0).zip(&units.0) {
                *own += f32::from(total) * unit * factor;
            }
            *result = own;
        }
    }
}

/// For each column, the unit at which all its positive terms fill the room, or all its negative ones.
#[inline(always)]
fn units(terms: &[Line<f32>], factors: &[f32]) -> Line<f32> {
    let (mut sums, mut sizes) = (Line([0.0_f32; WIDTH]), Line([0.0_f32; WIDTH]));
    for (terms, factor) in terms.iter().zip(factors) {
        for (at, term) in black_box(terms).0.iter().enumerate() {
            sums.0[at] += term * factor;
            sizes.0[at] += (term * factor).abs();
        }
    }
    for (size, sum) in sizes.0.iter_mut().zip(sums.0) {
        *size = (*size + sum.abs()) * (0.5 / ROOM) + 1e-30;
    }
    sizes
}

/// For each four terms, each times its factor, the sum of every choice among them.
#[inline(always)]
fn list_sums(
    simd: impl Simd,
    terms: &[Line<f32>],
    factors: &[f32],
    scales: &Line<f32>,
    sums: &mut Sums,
) {
    for ((terms, factors), sums) in terms.chunks_exact(4).zip(factors.chunks(4)).zip(sums) {
        let factor = |bit: usize| factors.get(bit).copied().unwrap_or(0.0);
        let (a, b) = (
            rounded(&terms[0], factor(0), scales),
            rounded(&terms[1], factor(1), scales),
        );
        let (c, d) = (
            rounded(&terms[2], factor(2), scales),
            rounded(&terms[3], factor(3), scales),
        );
        let low = [Line::zeroed(), a, b, plus(simd, a, &b)];
        let high = [Line::zeroed(), c, d, plus(simd, c, &d)];
        for (sums, high) in sums.chunks_exact_mut(4).zip(&high) {
            for (sum, &low) in sums.iter_mut().zip(&low) {
                *sum = plus(simd, low, high);
            }
        }
    }
}

#[inline(always)]
fn rounded(terms: &Line<f32>, factor: f32, scales: &Line<f32>) -> Line<i16> {
    let mut rounded = Line::zeroed();
    for ((rounded, term), scale) in rounded.0.iter_mut().zip(&terms.0).zip(&scales.0) {
        *rounded = (term * factor * scale + f32::ROUNDER).to_bits() as i16;
    }
    rounded
}

#[inline(always)]
fn add_chosen(simd: impl Simd, total: &mut Line<i16>, word: u64, sums: &Sums) {
    // Otherwise the compiler keeps sixteen addresses, and runs out of registers.
    let sums = black_box(sums);
    let chosen = |four: usize| &sums[four][(word >> (4 * four)) as usize % 16];
    let (mut even, mut odd) = (plus(simd, *total, chosen(0)), *chosen(1));
    for pair in 1..WORD / 8 {
        even = plus(simd, even, chosen(2 * pair));
        odd = plus(simd, odd, chosen(2 * pair + 1));
    }
    *total = plus(simd, even, &odd);
}

#[inline(always)]
fn plus<S: Simd>(simd: S, mut sum: Line<i16>, term: &Line<i16>) -> Line<i16> {
    let terms = S::as_simd_i16s(&term.0).0;
    for (sum, &term) in S::as_mut_simd_i16s(&mut sum.0).0.iter_mut().zip(terms) {
        *sum = simd.add_i16s(*sum, term);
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
    fn every_shape_and_layout_is_within_rounding_of_the_plain_product() {
        let rng = &mut rng(1, 0);
        for _ in 0..30 {
            let [m, k, n] = [300, 600, 150].map(|most| rng.random_range(1..most));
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
            // Each term is at most 1, so a unit is at most `DEPTH / ROOM`, and a typical one a
            // sixth of that. Half of the terms are added, each off by 0.29 units.
            let squares = (out - expected).mapv(|error| error * error);
            let typical = 0.29 * DEPTH as f32 / ROOM / 6.0 * (b.nrows() as f32 / 2.0).sqrt();
            assert!(squares.mean().unwrap().sqrt() < typical);
            assert!(squares.iter().all(|square| square.sqrt() < 8.0 * typical));
        }
    }

    #[test]
    fn columns_of_any_size_keep_their_precision_and_do_not_overflow() {
        let (ones, sizes) = ([1.0; 700], [0.0, 1e-20, -3.0, 1e20, f32::NAN]);
        let b = Array2::from_shape_fn((700, 5), |(_, column)| sizes[column]);
        let mut out = Array2::zeros((1, 5));
        Binary::new(&ones, &[1.0], &ones).product(out.view_mut(), Start::Zero, b.view());
        for (found, size) in out.iter().zip(&sizes[..4]) {
            // 256 equal terms have 127 units each.
            assert!((found - 700.0 * size).abs() <= 700.0 * size.abs() / 254.0);
        }
        assert!(out[[0, 4]].is_nan());
    }
}
