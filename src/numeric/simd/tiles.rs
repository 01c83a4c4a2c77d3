//! The innermost loops of the matrix product, which keep a tile of the result in registers.
//!
//! They work on pointers, because a bounds check on each strided read halves their speed.

use bytemuck::Zeroable;
use pulp::Simd;

use super::element::{Element, lanes};

/// The most rows of `b` in a block: one for each bit of a mask.
pub const DEPTH: usize = 64;
/// The most vectors in a row of a block of `b`.
pub const VECTORS: usize = 8;

/// A matrix whose rows lie `stride` elements apart.
#[derive(Clone, Copy)]
pub struct Rows<T> {
    pub first: *const T,
    pub stride: isize,
}

impl<T: Copy> Rows<T> {
    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> *const T {
        self.first
            .wrapping_offset(row as isize * self.stride + column as isize)
    }

    #[inline(always)]
    pub fn from(self, row: usize, column: usize) -> Self {
        Self {
            first: self.at(row, column),
            ..self
        }
    }
}

/// `out = start + a·b` for a part of `b` that stays in the first-level cache.
///
/// To be valid, `a` is readable for `rows × depth`, `start` (unless `None`, for zero) and `out` for
/// `rows × columns`, and `b` for `depth` rows of `columns` rounded up to whole vectors. `out` is
/// writable and overlaps neither `a` nor `b`.
pub struct Block<T> {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    pub a: Rows<T>,
    /// The distance between neighbours in a row of `a`.
    pub a_step: isize,
    pub b: Rows<T>,
    pub start: Option<Rows<T>>,
    pub out: Rows<T>,
}

impl<T: Element> Block<T> {
    /// # Safety
    /// The block is valid.
    #[inline(always)]
    pub unsafe fn multiply<S: Simd>(&self, simd: S) {
        let mut row = 0;
        while row < self.rows {
            // SAFETY: each band lies inside the block.
            row += unsafe {
                match self.rows - row {
                    1 => self.band::<S, 1>(simd, row),
                    2 | 3 => self.band::<S, 2>(simd, row),
                    4 | 5 | 8 => self.band::<S, 4>(simd, row),
                    _ => self.band::<S, 6>(simd, row),
                }
            };
        }
    }

    #[inline(always)]
    unsafe fn band<S: Simd, const ROWS: usize>(&self, simd: S, row: usize) -> usize {
        let lanes = lanes::<S, T>();
        // Seeing that the rows are evenly spaced, the compiler would step from each to the next, in
        // a chain of additions that takes longer than the multiplications.
        let a: [_; ROWS] = std::hint::black_box(std::array::from_fn(|i| self.a.at(row + i, 0)));
        let mut column = 0;
        // SAFETY: each tile lies inside the band.
        unsafe {
            while column + 2 * lanes <= self.columns {
                self.tile::<S, ROWS, 2>(simd, a, row, column, lanes);
                column += 2 * lanes;
            }
            match self.columns - column {
                0 => {}
                rest if rest > lanes => self.tile::<S, ROWS, 2>(simd, a, row, column, rest - lanes),
                rest => self.tile::<S, ROWS, 1>(simd, a, row, column, rest),
            }
        }
        ROWS
    }

    /// `WIDTH` vectors wide, of which the last has `last` lanes inside the block.
    #[inline(always)]
    #[expect(
        clippy::needless_range_loop,
        reason = "the indices also address the operands"
    )]
    unsafe fn tile<S: Simd, const ROWS: usize, const WIDTH: usize>(
        &self,
        simd: S,
        a: [*const T; ROWS],
        row: usize,
        column: usize,
        last: usize,
    ) {
        let lanes = lanes::<S, T>();
        let mut sums = [[T::Vector::<S>::zeroed(); WIDTH]; ROWS];
        // SAFETY: the caller keeps the tile inside a valid block, and a last vector that would
        // cross its edge is read and written in part.
        unsafe {
            if let Some(start) = self.start {
                for i in 0..ROWS {
                    for j in 0..WIDTH {
                        let from = start.at(row + i, column + j * lanes);
                        sums[i][j] = if j + 1 < WIDTH || last == lanes {
                            load::<S, T>(from)
                        } else {
                            T::load_part(simd, std::slice::from_raw_parts(from, last))
                        };
                    }
                }
            }
            let mut b = self.b.at(0, column);
            for k in 0..self.depth as isize {
                for i in 0..ROWS {
                    let factor = T::splat(simd, *a[i].offset(k * self.a_step));
                    for j in 0..WIDTH {
                        let b = load::<S, T>(b.add(j * lanes));
                        sums[i][j] = T::multiply_add(simd, factor, b, sums[i][j]);
                    }
                }

                b = b.wrapping_offset(self.b.stride);
            }
            for i in 0..ROWS {
                for j in 0..WIDTH {
                    let to = self.out.at(row + i, column + j * lanes).cast_mut();
                    if j + 1 < WIDTH || last == lanes {
                        to.cast::<T::Vector<S>>().write_unaligned(sums[i][j]);
                    } else {
                        T::store_part(simd, std::slice::from_raw_parts_mut(to, last), sums[i][j]);
                    }
                }
            }
        }
    }

    /// Visits only the elements of each row of `a` whose bits are set in its mask.
    ///
    /// # Safety
    /// The block is valid and [`VECTORS`] wide, the rows of `b` are adjacent and `a_step` is 1.
    /// There is a mask for each row, with no bit at or above `depth`.
    #[inline(always)]
    pub unsafe fn multiply_masked<S: Simd>(&self, simd: S, masks: &[u64]) {
        let lanes = lanes::<S, T>();
        for (row, &(mut mask)) in masks.iter().enumerate() {
            let mut sums = [T::Vector::<S>::zeroed(); VECTORS];
            // SAFETY: by the contract, all of these lie inside the block.
            unsafe {
                if let Some(start) = self.start {
                    for (j, sum) in sums.iter_mut().enumerate() {
                        *sum = load::<S, T>(start.at(row, j * lanes));
                    }
                }
                while mask != 0 {
                    let k = mask.trailing_zeros() as usize;
                    mask &= mask - 1;
                    let factor = T::splat(simd, *self.a.at(row, k));
                    let b = self.b.first.add(k * VECTORS * lanes);
                    for (j, sum) in sums.iter_mut().enumerate() {
                        *sum = T::multiply_add(simd, factor, load::<S, T>(b.add(j * lanes)), *sum);
                    }
                }
                for (j, &sum) in sums.iter().enumerate() {
                    let to = self.out.at(row, j * lanes).cast_mut();
                    to.cast::<T::Vector<S>>().write_unaligned(sum);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn load<S: Simd, T: Element>(from: *const T) -> T::Vector<S> {
    // SAFETY: the caller has a whole vector there.
    unsafe { from.cast::<T::Vector<S>>().read_unaligned() }
}
