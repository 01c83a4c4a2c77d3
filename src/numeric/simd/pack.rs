//! Copies a matrix of any layout into rows, transposing in registers where that is needed.

use ndarray::ArrayView2;

use super::Element;

/// Writes row `i` of `from` at `to[i * stride..]`.
#[inline(always)]
pub fn pack<T: Element>(from: ArrayView2<T>, to: &mut [T], stride: usize) {
    let (rows, columns) = from.dim();
    if from.is_empty() {
        return;
    }
    assert!(columns <= stride && (rows - 1) * stride + columns <= to.len());
    if from.strides()[1] == 1 {
        for (row, to) in to.chunks_mut(stride).take(rows).enumerate() {
            // SAFETY: the row exists, and its elements are adjacent.
            let from = unsafe { std::slice::from_raw_parts(address(&from, row, 0), columns) };
            // Rows are too short for a call to `memcpy` to pay.
            let (whole, rest) = from.as_chunks::<16>();
            for (to, from) in to.as_chunks_mut::<16>().0.iter_mut().zip(whole) {
                *std::hint::black_box(to) = *from;
            }
            if !rest.is_empty() {
                to[columns - rest.len()..columns].copy_from_slice(rest);
            }
        }
        return;
    }
    let (done_rows, done_columns) = transpose_squares(from, to, stride);
    for row in if done_columns == columns {
        done_rows
    } else {
        0
    }..rows
    {
        for column in if row < done_rows { done_columns } else { 0 }..columns {
            to[row * stride + column] = from[[row, column]];
        }
    }
}

/// Where an element lies, with leave to read on from it.
#[inline(always)]
pub(super) fn address<T>(matrix: &ArrayView2<T>, row: usize, column: usize) -> *const T {
    let strides = matrix.strides();
    matrix
        .as_ptr()
        .wrapping_offset(row as isize * strides[0] + column as isize * strides[1])
}

/// Packs the whole 8 × 8 squares of a column-major `f32` matrix; says how far they reach.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn transpose_squares<T: Element>(
    from: ArrayView2<T>,
    to: &mut [T],
    stride: usize,
) -> (usize, usize) {
    if size_of::<T>() != 4 || from.strides()[0] != 1 || !is_x86_feature_detected!("avx") {
        return (0, 0);
    }
    let is_whole = (from.nrows() | from.ncols()).is_multiple_of(16);
    if let (pulp::Arch::V4(_), true) = (super::arch(), is_whole) {
        // SAFETY: AVX-512 is present.
        unsafe { transpose_with_avx512(from, to, stride) };
        return from.dim();
    }
    // SAFETY: AVX is present.
    unsafe { transpose_with_avx(from, to, stride) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
fn transpose_with_avx<T>(from: ArrayView2<T>, to: &mut [T], stride: usize) -> (usize, usize) {
    use std::arch::x86_64::*;

    let (rows, columns) = (from.nrows() / 8 * 8, from.ncols() / 8 * 8);
    for column in (0..columns).step_by(8) {
        for row in (0..rows).step_by(4) {
            // SAFETY: Rows `row..row + 4` are adjacent in `from`, these rows and
            // columns exist, and `pack` has checked that `to` holds them.
            unsafe {
                let mut v = [_mm256_setzero_ps(); 4];
                for (i, v) in v.iter_mut().enumerate() {
                    let low = address(&from, row, column + i).cast();
                    *v = _mm256_loadu2_m128(address(&from, row, column + i + 4).cast(), low);
                }
                let (a, b) = (
                    _mm256_unpacklo_ps(v[0], v[1]),
                    _mm256_unpacklo_ps(v[2], v[3]),
                );
                let (c, d) = (
                    _mm256_unpackhi_ps(v[0], v[1]),
                    _mm256_unpackhi_ps(v[2], v[3]),
                );
                let to = to.as_mut_ptr().add(row * stride + column).cast::<f32>();
                _mm256_storeu_ps(to, _mm256_shuffle_ps::<0x44>(a, b));
                _mm256_storeu_ps(to.add(stride), _mm256_shuffle_ps::<0xee>(a, b));
                _mm256_storeu_ps(to.add(2 * stride), _mm256_shuffle_ps::<0x44>(c, d));
                _mm256_storeu_ps(to.add(3 * stride), _mm256_shuffle_ps::<0xee>(c, d));
            }
        }
    }
    (rows, columns)
}

/// Squares of 16 × 16 read and write whole cache lines.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn transpose_with_avx512<T>(from: ArrayView2<T>, to: &mut [T], stride: usize) {
    use std::arch::x86_64::*;

    let order: [i32; 16] = std::array::from_fn(|lane| (lane / 2 + lane % 2 * 16) as i32);
    let low: __m512i = bytemuck::cast(order);
    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    for row in (0..from.nrows()).step_by(16) {
        for column in (0..from.ncols()).step_by(16) {
            let mut square = [_mm512_setzero_ps(); 16];
            for (i, line) in square.iter_mut().enumerate() {
                // SAFETY: the square exists, and its rows are adjacent in `from`.
                *line = unsafe { _mm512_loadu_ps(address(&from, row, column + i).cast()) };
            }
            // Four perfect shuffles swap the four bits of a line with those of a lane.
            for _ in 0..4 {
                let old = square;
                for i in 0..8 {
                    square[2 * i] = _mm512_permutex2var_ps(old[i], low, old[i + 8]);
                    square[2 * i + 1] = _mm512_permutex2var_ps(old[i], high, old[i + 8]);
                }
            }
            for (i, line) in square.into_iter().enumerate() {
                // SAFETY: `pack` has checked that `to` holds the square.
                unsafe {
                    _mm512_storeu_ps(
                        to.as_mut_ptr().add((row + i) * stride + column).cast(),
                        line,
                    )
                };
            }
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn transpose_squares<T>(_: ArrayView2<T>, _: &mut [T], _: usize) -> (usize, usize) {
    (0, 0)
}
