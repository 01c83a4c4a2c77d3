//! The scatter matrix of many rows, and solving with a symmetric matrix, both on faer.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::{Llt, Solve};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

use super::chunks;
use crate::numeric::simd::vectorized;
use crate::numeric::stats::sum_by;

pub const TOO_LARGE: &str =
    "the features are too large to square; put a `scale` node before this one";
/// A square matrix of this side takes 200 MB.
pub const MOST_COLUMNS: usize = 5000;
const BLOCK: usize = 256;
const CHUNK: usize = 16_384;

/// What lies together in a block.
#[derive(Clone, Copy)]
pub enum Layout {
    Rows,
    Columns,
}

/// The mean `m` of some rows, and `Σ (x - m)(x - m)ᵀ`.
pub struct Scatter {
    pub mean: Vec<f64>,
    pub products: Mat<f64>,
}

impl Scatter {
    /// `read` writes the block of the rows in a range; there is at least one. Sums are
    /// measured from the first row, so one pass suffices and a constant column gives exactly 0.
    pub fn new(
        (count, width): (usize, usize),
        layout: Layout,
        read: &(dyn Fn(Range<usize>, &mut [f64]) + Sync),
    ) -> Result<Self> {
        ensure!(
            width <= MOST_COLUMNS,
            "there are {width} columns and the limit is {MOST_COLUMNS}; `select` some first"
        );
        let mut origin = vec![0.0; width];
        read(0..1, &mut origin);
        let size = CHUNK.max(16 * width * width.div_ceil(BLOCK));
        let totals = chunks::total(chunks::map(count, size, |rows| {
            let mut totals = vec![0.0; width + width * width];
            let (sums, products) = totals.split_at_mut(width);
            let mut block = vec![0.0; BLOCK * width];
            for start in rows.clone().step_by(BLOCK) {
                let end = rows.end.min(start + BLOCK);
                let block = &mut block[..(end - start) * width];
                read(start..end, block);
                vectorized(
                    #[inline(always)]
                    || shift(block, layout, &origin, sums),
                );
                add_products(
                    products,
                    match layout {
                        Layout::Rows => MatRef::from_row_major_slice(block, end - start, width),
                        Layout::Columns => {
                            MatRef::from_column_major_slice(block, end - start, width)
                        }
                    },
                );
            }
            totals
        }));
        ensure!(totals.iter().all(|total| total.is_finite()), TOO_LARGE);
        let (sums, products) = totals.split_at(width);
        let mean = origin.iter().zip(sums).map(|(o, s)| o + s / count as f64);
        let centred = |i: usize, j: usize| {
            let (low, high) = (i.min(j), i.max(j));
            products[low * width + high] - sums[low] * (sums[high] / count as f64)
        };
        Ok(Self {
            mean: mean.collect(),
            products: Mat::from_fn(width, width, centred),
        })
    }
}

/// Measures the rows from `origin`, and adds them to `sums`.
#[inline(always)]
fn shift(block: &mut [f64], layout: Layout, origin: &[f64], sums: &mut [f64]) {
    match layout {
        Layout::Rows => {
            for row in block.chunks_exact_mut(origin.len()) {
                for ((value, origin), sum) in row.iter_mut().zip(origin).zip(&mut *sums) {
                    *value -= origin;
                    *sum += *value;
                }
            }
        }
        Layout::Columns => {
            let columns = block.chunks_exact_mut(block.len() / origin.len());
            for ((column, origin), sum) in columns.zip(origin).zip(sums) {
                column.iter_mut().for_each(|value| *value -= origin);
                *sum += sum_by(column, |value| value);
            }
        }
    }
}

/// Adds each row's outer product to the lower triangle of the column-major `products`.
fn add_products(products: &mut [f64], rows: MatRef<f64>) {
    let width = rows.ncols();
    matmul(
        MatMut::from_column_major_slice_mut(products, width, width),
        BlockStructure::TriangularLower,
        Accum::Add,
        rows.transpose(),
        BlockStructure::Rectangular,
        rows,
        BlockStructure::Rectangular,
        1.0,
        Par::Seq,
    );
}

/// The Cholesky factor of a matrix that is positive definite, or nearly so.
pub struct Cholesky {
    /// The factor is of the matrix scaled to a unit diagonal, so that units do not matter.
    scales: Vec<f64>,
    factor: Llt<f64>,
}

impl Cholesky {
    /// Reads the lower triangle. A singular matrix gets the least ridge that lets it factor.
    pub fn new(side: usize, entry: &dyn Fn(usize, usize) -> f64) -> Result<Self> {
        let scale = |i| Some(entry(i, i).sqrt().recip()).filter(|scale| scale.is_finite());
        let scales: Vec<f64> = (0..side).map(|i| scale(i).unwrap_or(1.0)).collect();
        for ridge in [1e-13, 1e-10, 1e-7, 1e-4] {
            let scaled = Mat::from_fn(side, side, |i, j| match i.cmp(&j) {
                std::cmp::Ordering::Less => 0.0,
                std::cmp::Ordering::Equal => 1.0 + ridge,
                std::cmp::Ordering::Greater => entry(i, j) * scales[i] * scales[j],
            });
            if let Ok(factor) = scaled.llt(Side::Lower) {
                return Ok(Self { scales, factor });
            }
        }
        bail!(TOO_LARGE)
    }

    /// The inverse of the factor, its lower triangle row after row. It maps a vector whose
    /// covariance is the matrix to one of unit covariance.
    pub fn whitener(&self) -> Vec<f64> {
        let side = self.scales.len();
        let mut inverse = Mat::zeros(side, side);
        invert_lower_triangular(inverse.as_mut(), self.factor.L(), Par::Seq);
        let entries = (0..side).flat_map(|i| (0..=i).map(move |j| (i, j)));
        entries.map(|at| inverse[at] * self.scales[at.1]).collect()
    }

    /// Replaces `b` with the `x` of `A x = b`.
    pub fn solve(&self, b: &mut [f64]) {
        let scale = |b: &mut [f64]| b.iter_mut().zip(&self.scales).for_each(|(b, s)| *b *= s);
        scale(b);
        let column = MatMut::from_column_major_slice_mut(b, self.scales.len(), 1);
        self.factor.solve_in_place(column);
        scale(b);
    }
}
