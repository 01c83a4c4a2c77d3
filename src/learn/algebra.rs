//! The scatter matrix of many rows, and solving with a symmetric matrix.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::{Llt, Solve};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

use super::{Columns, chunks};
use crate::numeric::simd::{add_column_products, has_wide_vectors, vectorized};
use crate::numeric::stats::sum_by;

pub const TOO_LARGE: &str =
    "the features are too large to square; put a `scale` node before this one";
/// A square matrix of this side takes 200 MB.
pub const MOST_COLUMNS: usize = 5000;
const BLOCK: usize = 256;
/// With more, faer's products are the faster.
const FEW_COLUMNS: usize = 200;
const CHUNK: usize = 16_384;
const MOST_TASKS: usize = 128;

/// What lies together in a block.
#[derive(Clone, Copy)]
enum Layout {
    Rows,
    Columns,
}

/// The mean `m` of some rows, and `Σ (x - m)(x - m)ᵀ`.
pub struct Scatter {
    pub mean: Vec<f64>,
    pub products: Mat<f64>,
}

/// Writes the block of a part's rows in a range.
type BlockReader<'a> = Box<dyn Fn(Range<usize>, &mut [f64]) + Sync + 'a>;

/// Rows in parts that are opened one after another.
struct Parts<'a> {
    /// The count of rows in each. Not all are 0.
    rows: &'a [usize],
    width: usize,
    layout: Layout,
    open: &'a (dyn Fn(usize) -> BlockReader<'a> + Sync),
    /// One for each row of all parts; only with [`Layout::Columns`].
    weights: Option<&'a [f64]>,
}

impl Scatter {
    /// `read` writes the rows in a range one after another; there is at least one.
    pub fn of_rows(
        (count, width): (usize, usize),
        read: &(dyn Fn(Range<usize>, &mut [f64]) + Sync),
    ) -> Result<Self> {
        Self::of_parts(&Parts {
            rows: &[count],
            width,
            layout: Layout::Rows,
            open: &|_| Box::new(read),
            weights: None,
        })
    }

    /// `last` is one more column after those of `x`. It and `weights` cover the rows of all parts.
    pub fn of_columns(
        x: &dyn Columns,
        last: Option<&[f64]>,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let (features, rows) = (x.features(), x.parts());
        let open = |part: usize| -> BlockReader {
            let read = x.open_double(part);
            let last = last.map(|last| &last[rows[..part].iter().sum()..]);
            Box::new(move |rows, out| {
                for (column, out) in out.chunks_exact_mut(rows.len()).enumerate() {
                    match last.filter(|_| column == features) {
                        Some(last) => out.copy_from_slice(&last[rows.clone()]),
                        None => read(column, rows.clone(), out),
                    }
                }
            })
        };
        Self::of_parts(&Parts {
            rows: &rows,
            width: features + usize::from(last.is_some()),
            layout: Layout::Columns,
            open: &open,
            weights,
        })
    }

    /// Sums are measured from the first row, so one pass suffices and a constant column gives
    /// exactly 0.
    fn of_parts(parts: &Parts) -> Result<Self> {
        let (width, count) = (parts.width, parts.rows.iter().sum::<usize>());
        ensure!(
            width <= MOST_COLUMNS,
            "there are {width} columns and the limit is {MOST_COLUMNS}; `select` some first"
        );
        let mut origin = vec![0.0; width];
        let first = parts.rows.iter().position(|&rows| rows > 0).unwrap_or(0);
        (parts.open)(first)(0..1, &mut origin);
        // Each task has totals of its own, so wide rows and many rows go in larger tasks.
        let size = (CHUNK.max(count / MOST_TASKS)).max(16 * width * width.div_ceil(BLOCK));
        let together = (size * parts.rows.len() / count).max(1);
        let totals = chunks::total(chunks::map(parts.rows.len(), together, |group| {
            let mut before: usize = parts.rows[..group.start].iter().sum();
            let mut totals = vec![0.0; width + width * width];
            for part in group.filter(|&part| parts.rows[part] > 0) {
                let (read, rows) = ((parts.open)(part), parts.rows[part]);
                let weights = parts.weights.map(|weights| &weights[before..][..rows]);
                let add = |rows, mut totals: Vec<f64>| {
                    parts.add(&read, rows, weights, &origin, &mut totals);
                    totals
                };
                totals = match rows <= size {
                    true => add(0..rows, totals),
                    false => {
                        let mut each =
                            chunks::map(rows, size, |rows| add(rows, vec![0.0; totals.len()]));
                        each.push(totals);
                        chunks::total(each)
                    }
                };
                before += rows;
            }
            totals
        }));
        ensure!(totals.iter().all(|total| total.is_finite()), TOO_LARGE);
        let weight = (parts.weights).map_or(count as f64, |weights| sum_by(weights, |own| own));
        let (sums, products) = totals.split_at(width);
        let mean = origin.iter().zip(sums).map(|(o, s)| o + s / weight);
        let centred = |i: usize, j: usize| {
            let (low, high) = (i.min(j), i.max(j));
            products[low * width + high] - sums[low] * (sums[high] / weight)
        };
        Ok(Self {
            mean: mean.collect(),
            products: Mat::from_fn(width, width, centred),
        })
    }
}

impl Parts<'_> {
    /// Adds some of a part's rows to the totals: their sums, then their products.
    fn add(
        &self,
        read: &BlockReader,
        rows: Range<usize>,
        weights: Option<&[f64]>,
        origin: &[f64],
        totals: &mut [f64],
    ) {
        let (sums, products) = totals.split_at_mut(self.width);
        let mut block = vec![0.0; BLOCK * self.width];
        for start in rows.clone().step_by(BLOCK) {
            let end = rows.end.min(start + BLOCK);
            let block = &mut block[..(end - start) * self.width];
            read(start..end, block);
            vectorized(
                #[inline(always)]
                || match weights {
                    Some(weights) => shift_and_weigh(block, &weights[start..end], origin, sums),
                    None => shift(block, self.layout, origin, sums),
                },
            );
            let block = match self.layout {
                Layout::Columns if self.width <= FEW_COLUMNS && has_wide_vectors() => {
                    add_column_products(products, block, self.width);
                    continue;
                }
                Layout::Rows => MatRef::from_row_major_slice(block, end - start, self.width),
                Layout::Columns => MatRef::from_column_major_slice(block, end - start, self.width),
            };
            add_products(products, block);
        }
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

/// The same for weighted columns. A row is left times its weight's root, which its product squares.
#[inline(always)]
fn shift_and_weigh(block: &mut [f64], weights: &[f64], origin: &[f64], sums: &mut [f64]) {
    let roots = Vec::from_iter(weights.iter().map(|weight| weight.sqrt()));
    let mut weighted = [0.0; BLOCK];
    for ((column, origin), sum) in block.chunks_exact_mut(roots.len()).zip(origin).zip(sums) {
        for ((value, root), weighted) in column.iter_mut().zip(&roots).zip(&mut weighted) {
            *value = (*value - origin) * root;
            *weighted = *value * root;
        }
        *sum += sum_by(&weighted, |value| value);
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
