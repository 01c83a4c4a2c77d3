//! The matrix product `out = start + a·b`, on one thread.
//!
//! Each element is one chain of multiply-adds in the order of `k`, so its bits depend only on its
//! row of `a` and its column of `b`. faer cannot promise that, since it picks a kernel and a blocking
//! from the shape, and it cannot skip zeros.
//!
//! `a` and `b` may have any layout, so `.t()` is free to use. `b` is taken in blocks of 64 rows by
//! 8 vectors, which stay in the first-level cache while the rows of `a` pass by.

use std::cell::RefCell;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Slice};
use pulp::{Simd, WithSimd};

use super::bits::mask_of_some;
use super::element::{Element, lanes};
use super::pack::{address, pack};
use super::tiles::{Block, DEPTH, Rows, VECTORS};

/// What the product is added to.
#[derive(Clone, Copy)]
pub enum Start<'a, T> {
    Zero,
    /// The same row for every row of the result: a bias.
    Row(&'a [T]),
    /// What `out` holds.
    Out,
}

/// `out = start + a·b`. The elements of a row of `out` must be adjacent.
pub fn product<T: Element>(
    out: ArrayViewMut2<T>,
    start: Start<T>,
    a: ArrayView2<T>,
    b: ArrayView2<T>,
) {
    multiply(out, start, a, b, false);
}

/// [`product`] that skips the zeros of `a`: faster where a third or more are zero, as after a
/// rectifier. The result is the same if `b` is finite.
pub fn sparse_product<T: Element>(
    out: ArrayViewMut2<T>,
    start: Start<T>,
    a: ArrayView2<T>,
    b: ArrayView2<T>,
) {
    multiply(out, start, a, b, true);
}

/// Rows of `a` taken at once, so that their part of `out` stays in the second-level cache.
const ROWS: usize = 256;
/// The rows of a block of `b` that spans more bytes than this evict each other, so it is packed.
const COMPACT: usize = 16 << 10;

#[repr(C, align(64))]
struct Scratch {
    a: [u64; ROWS * DEPTH],
    b: [u64; DEPTH * VECTORS * 8],
    masks: [u64; ROWS],
}

thread_local! {
    static SCRATCH: RefCell<Box<Scratch>> = RefCell::new(Box::new(Scratch {
        a: [0; _],
        b: [0; _],
        masks: [0; _],
    }));
}

fn multiply<T: Element>(
    mut out: ArrayViewMut2<T>,
    start: Start<T>,
    a: ArrayView2<T>,
    b: ArrayView2<T>,
    skip_zeros: bool,
) {
    assert_eq!((out.dim(), a.ncols()), ((a.nrows(), b.ncols()), b.nrows()));
    assert!(out.is_empty() || out.ncols() == 1 || out.strides()[1] == 1);
    let out = Rows {
        first: out.as_mut_ptr().cast_const(),
        stride: out.strides()[0],
    };
    let start = match start {
        Start::Zero => None,
        Start::Row(row) => {
            assert_eq!(row.len(), b.ncols());
            Some(Rows {
                first: row.as_ptr(),
                stride: 0,
            })
        }
        Start::Out => Some(out),
    };
    SCRATCH.with_borrow_mut(|scratch| {
        let (a, b) = (a.view(), b.view());
        super::arch().dispatch(Product {
            out,
            start,
            a,
            b,
            skip_zeros,
            scratch,
        });
    });
}

struct Product<'a, T> {
    out: Rows<T>,
    start: Option<Rows<T>>,
    a: ArrayView2<'a, T>,
    b: ArrayView2<'a, T>,
    skip_zeros: bool,
    scratch: &'a mut Scratch,
}

impl<T: Element> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self {
            out,
            start,
            a,
            b,
            skip_zeros,
            scratch,
        } = self;
        let (lanes, width) = (lanes::<S, T>(), VECTORS * lanes::<S, T>());
        let skip_zeros = skip_zeros && b.ncols() >= width;
        let span = b.nrows().min(DEPTH) * b.strides()[0].unsigned_abs() * size_of::<T>();
        let b_is_compact = b.strides()[1] == 1 && span <= COMPACT;
        for row in (0..a.nrows()).step_by(ROWS) {
            // With no `k` at all, one empty block still writes `start`.
            for k in (0..a.ncols().max(1)).step_by(DEPTH) {
                let a = part(a, (row, ROWS), (k, DEPTH));
                let (rows, depth) = a.dim();
                let (mut a_rows, mut a_step) = (rows_of(a), a.strides()[1]);
                if skip_zeros {
                    if a_step != 1 {
                        let packed = bytemuck::cast_slice_mut(&mut scratch.a);
                        pack(a, packed, DEPTH);
                        (a_rows, a_step) = (
                            Rows {
                                first: packed.as_ptr(),
                                stride: DEPTH as isize,
                            },
                            1,
                        );
                    }
                    for (row, mask) in scratch.masks[..rows].iter_mut().enumerate() {
                        // SAFETY: the row exists, and its elements are adjacent.
                        let values =
                            unsafe { std::slice::from_raw_parts(a_rows.at(row, 0), depth) };
                        *mask = mask_of_some(values, |value| value != T::zeroed());
                    }
                }
                for column in (0..b.ncols()).step_by(width) {
                    let b = part(b, (k, DEPTH), (column, width));
                    let columns = b.ncols();
                    let masked = skip_zeros && columns == width;
                    let b = if b_is_compact && columns % lanes == 0 && !masked {
                        rows_of(b)
                    } else {
                        let stride = columns.next_multiple_of(lanes);
                        let packed = bytemuck::cast_slice_mut(&mut scratch.b);
                        if stride > columns {
                            // Leftovers in the unused lanes could be slow subnormals.
                            packed[..depth * stride].fill(T::zeroed());
                        }
                        pack(b, packed, stride);
                        Rows {
                            first: packed.as_ptr(),
                            stride: stride as isize,
                        }
                    };
                    let start = if k == 0 { start } else { Some(out) };
                    let start = start.map(|start| start.from(row, column));
                    let out = out.from(row, column);
                    let block = Block {
                        rows,
                        depth,
                        columns,
                        a: a_rows,
                        a_step,
                        b,
                        start,
                        out,
                    };
                    // SAFETY: `multiply` has checked the shapes and borrows `out` exclusively, the
                    // block is cut from them, and `b` is packed unless it is whole vectors wide.
                    unsafe {
                        if masked {
                            block.multiply_masked(simd, &scratch.masks[..rows]);
                        } else {
                            block.multiply(simd);
                        }
                    }
                }
            }
        }
    }
}

/// At most so many rows and columns, from the first of each.
#[inline(always)]
fn part<T>(
    mut matrix: ArrayView2<T>,
    rows: (usize, usize),
    columns: (usize, usize),
) -> ArrayView2<T> {
    for (axis, (first, most)) in [(Axis(0), rows), (Axis(1), columns)] {
        if matrix.len_of(axis) > most {
            matrix.slice_axis_inplace(
                axis,
                Slice::from(first..matrix.len_of(axis).min(first + most)),
            );
        }
    }
    matrix
}

#[inline(always)]
fn rows_of<T>(matrix: ArrayView2<T>) -> Rows<T> {
    Rows {
        first: address(&matrix, 0, 0),
        stride: matrix.strides()[0],
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, ShapeBuilder, s};
    use rand::RngExt;

    use super::*;
    use crate::numeric::{Rng, rng};

    fn random(rng: &mut Rng, rows: usize, columns: usize) -> Array2<f32> {
        let shape = (rows, columns).set_f(rng.random());
        Array2::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0_f32).max(0.0))
    }

    #[test]
    fn every_shape_and_layout_matches_the_plain_sum_and_a_row_stands_alone() {
        let rng = &mut rng(1, 0);
        let mut shapes = vec![
            (0, 3, 3),
            (3, 0, 130),
            (3, 3, 0),
            (1, 1, 1),
            (260, 9, 130),
            (9, 300, 1),
        ];
        shapes.extend((0..40).map(|_| {
            (
                rng.random_range(1..20),
                rng.random_range(1..140),
                rng.random_range(1..150),
            )
        }));
        for (m, k, n) in shapes {
            let (a, b) = (random(rng, m, k), random(rng, k, n) - 0.2);
            let bias: Vec<f32> = (0..n).map(|_| rng.random()).collect();
            let (wide_a, wide_b) = (a.mapv(f64::from), b.mapv(f64::from));
            let exact = wide_a.dot(&wide_b);

            let mut wide = Array2::from_elem((m, n), 1.0);
            product(wide.view_mut(), Start::Out, wide_a.view(), wide_b.view());
            assert!(
                (wide - 1.0 - &exact)
                    .iter()
                    .all(|error| error.abs() < 1e-12)
            );

            let mut framed = Array2::from_elem((m, n + 1), 7.0);
            product(
                framed.slice_mut(s![.., ..n]),
                Start::Row(&bias),
                a.view(),
                b.view(),
            );
            assert!(framed.column(n).iter().all(|&value| value == 7.0));
            let dense = framed.slice(s![.., ..n]);
            for ((i, j), value) in dense.indexed_iter() {
                assert!((f64::from(value - bias[j]) - exact[[i, j]]).abs() < 1e-4);
            }

            let mut sparse = Array2::from_elem((m, n), f32::NAN);
            sparse_product(sparse.view_mut(), Start::Row(&bias), a.view(), b.view());
            assert_eq!(sparse, dense);

            let (last, mut alone) = (s![m.max(1) - 1.., ..], Array2::zeros((m.min(1), n)));
            product(alone.view_mut(), Start::Row(&bias), a.slice(last), b.view());
            assert_eq!(alone, dense.slice(last));
        }
    }
}
