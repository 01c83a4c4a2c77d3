//! The product `aᵀ·b` on 16-bit integers, of which x86 multiplies twice as many at once.
//!
//! Each column is scaled to the same length before it is rounded, so no sum of products can
//! overflow. The error is under a thousandth of a typical result, which suits a gradient and
//! nothing that must be exact.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use ndarray::Array2;
use pulp::Simd;

use super::{Element, Real, Start, product, vectorized};

/// The length of a rounded column, with room for the rounding itself.
const LENGTH: f32 = 32_000.0;

/// As a factor, a column's numbers in two rows. As a result, one 32-bit sum.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
struct Pair(i32);

// SAFETY: it is an integer.
unsafe impl Zeroable for Pair {}
// SAFETY: as above.
unsafe impl Pod for Pair {}

pub struct Rounded {
    pairs: Array2<Pair>,
    /// What 1 stands for in each column.
    units: Vec<f32>,
}

impl Rounded {
    /// `values` lie row by row.
    pub fn new(values: &[f32], columns: usize) -> Self {
        let mut units = vec![0.0_f32; columns];
        let mut pairs = Vec::with_capacity(values.len() / 2 + columns);
        vectorized(
            #[inline(always)]
            || {
                let zeros = vec![0.0; columns];
                let rows = || {
                    values
                        .chunks(2 * columns)
                        .map(|both| match both.split_at(columns) {
                            (last, []) => (last, &zeros[..]),
                            both => both,
                        })
                };
                for (even, odd) in rows() {
                    for ((squares, even), odd) in units.iter_mut().zip(even).zip(odd) {
                        *squares += even * even + odd * odd;
                    }
                }
                for unit in &mut units {
                    // What is smaller may have been lost in squaring.
                    *unit = (unit.sqrt() + 1e-18) / LENGTH;
                }
                let scales = Vec::from_iter(units.iter().map(|unit| unit.recip()));
                for (even, odd) in rows() {
                    pairs.extend(
                        even.iter()
                            .zip(odd)
                            .zip(&scales)
                            .map(|((even, odd), scale)| {
                                let [low, high] =
                                    [even, odd].map(|own| (own * scale + f32::ROUNDER).to_bits());
                                Pair((high << 16 | low & 0xffff) as i32)
                            }),
                    );
                }
            },
        );
        let pairs = Array2::from_shape_vec((pairs.len() / columns, columns), pairs);
        Self {
            pairs: pairs.expect("whole rows"),
            units,
        }
    }

    /// Adds `selfᵀ·b` to the rows of `out`, or with any other `start` overwrites them.
    pub fn transposed_times(&self, b: &Self, start: Start<f32>, out: &mut [f32]) {
        let mut sums = Array2::from_elem((self.units.len(), b.units.len()), Pair(0));
        product(sums.view_mut(), Start::Zero, self.pairs.t(), b.pairs.view());
        if !matches!(start, Start::Out) {
            out.fill(0.0);
        }
        let sums = sums.as_slice().expect("a new array is in order");
        let rows = out
            .chunks_exact_mut(b.units.len())
            .zip(sums.chunks_exact(b.units.len()));
        vectorized(
            #[inline(always)]
            || {
                for ((out, sums), own) in rows.zip(&self.units) {
                    for ((out, sum), unit) in out.iter_mut().zip(sums).zip(&b.units) {
                        *out += sum.0 as f32 * own * unit;
                    }
                }
            },
        );
    }
}

impl Element for Pair {
    type Vector<S: Simd> = S::i32s;

    #[inline(always)]
    fn splat<S: Simd>(simd: S, value: Self) -> S::i32s {
        simd.splat_i32s(value.0)
    }

    #[inline(always)]
    fn multiply_add<S: Simd>(simd: S, a: S::i32s, b: S::i32s, c: S::i32s) -> S::i32s {
        #[cfg(target_arch = "x86_64")]
        {
            use bytemuck::cast;
            use std::arch::x86_64::{_mm256_madd_epi16, _mm512_madd_epi16};
            // SAFETY: only sets that hold these instructions have vectors of these sizes.
            match size_of::<S::i32s>() {
                64 => {
                    return simd.add_i32s(c, cast(unsafe { _mm512_madd_epi16(cast(a), cast(b)) }));
                }
                32 => {
                    return simd.add_i32s(c, cast(unsafe { _mm256_madd_epi16(cast(a), cast(b)) }));
                }
                _ => {}
            }
        }
        // Slower than floats, so only tests come here.
        let (mut products, a, b) = ([c], [a], [b]);
        let factors = cast_slice::<_, [i16; 2]>(&a)
            .iter()
            .zip(cast_slice::<_, [i16; 2]>(&b));
        for (sum, (a, b)) in cast_slice_mut::<_, i32>(&mut products)
            .iter_mut()
            .zip(factors)
        {
            *sum = i32::from(a[0]) * i32::from(b[0]) + i32::from(a[1]) * i32::from(b[1]);
        }
        simd.add_i32s(c, products[0])
    }

    #[inline(always)]
    fn load_part<S: Simd>(simd: S, values: &[Self]) -> S::i32s {
        simd.partial_load_i32s(cast_slice(values))
    }

    #[inline(always)]
    fn store_part<S: Simd>(simd: S, values: &mut [Self], vector: S::i32s) {
        simd.partial_store_i32s(cast_slice_mut(values), vector)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numeric::rng;

    #[test]
    fn columns_of_any_size_are_within_rounding_of_the_plain_product() {
        let rng = &mut rng(1, 0);
        for _ in 0..30 {
            let [k, m, n] = [1000, 70, 150].map(|most| rng.random_range(1..most));
            let mut random = |columns: usize| {
                // Columns of equal values give the largest sums.
                let mut value = |column| {
                    if column % 5 == 0 {
                        1.0
                    } else {
                        rng.random_range(-1.0..1.0)
                    }
                };
                Array2::from_shape_fn((k, columns), |(_, own)| {
                    value(own) * 1e3_f32.powi(own as i32 % 7 - 3)
                })
            };
            let (a, b) = (random(m), random(n));
            let [left, right] =
                [&a, &b].map(|own| Rounded::new(own.as_slice().unwrap(), own.ncols()));
            let mut out = vec![f32::NAN; m * n];
            left.transposed_times(&right, Start::Zero, &mut out);
            left.transposed_times(&right, Start::Out, &mut out);
            let (a, b) = (a.mapv(f64::from), b.mapv(f64::from));
            for ((i, j), exact) in a.t().dot(&b).indexed_iter() {
                let [own, other] = [a.column(i), b.column(j)].map(|own| own.dot(&own).sqrt());
                // Each factor is off by at most half a unit.
                let allowed = own * other * ((k as f64).sqrt() / f64::from(LENGTH) + 1e-6);
                assert!((f64::from(out[i * n + j]) / 2.0 - exact).abs() <= allowed);
            }
        }
    }
}
