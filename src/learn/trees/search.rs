//! Finds the bins of values among a feature's edges.
//!
//! The edges lie in runs that one vector comparison covers. A value is compared with the last edge
//! of every run, which finds its run, and then with the edges of that run.

#[cfg(target_arch = "x86_64")]
use pulp::Arch;

pub const RUN: usize = 16;

/// Writes how many edges lie below each value. There are at most `RUN` whole runs, which end in +∞.
pub fn find_bins(edges: &[f32], values: &[f32], bins: &mut [u8]) {
    // The compiler does not find by itself that a comparison's bits can be counted.
    match crate::numeric::simd::arch() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => simd.vectorize(
            #[inline(always)]
            || {
                search(
                    edges,
                    values,
                    bins,
                    #[inline(always)]
                    |run, value| {
                        let below =
                            simd.cmp_lt_f32x16(bytemuck::cast(*run), simd.splat_f32x16(value));
                        below.0.count_ones() as usize
                    },
                )
            },
        ),
        #[cfg(target_arch = "x86_64")]
        Arch::V3(simd) => simd.vectorize(
            #[inline(always)]
            || {
                search(
                    edges,
                    values,
                    bins,
                    #[inline(always)]
                    |run, value| {
                        let ([low, high], value) = (bytemuck::cast(*run), simd.splat_f32x8(value));
                        let low = simd
                            .avx
                            ._mm256_movemask_ps(bytemuck::cast(simd.cmp_lt_f32x8(low, value)));
                        let high = simd
                            .avx
                            ._mm256_movemask_ps(bytemuck::cast(simd.cmp_lt_f32x8(high, value)));
                        (low | high << 8).count_ones() as usize
                    },
                )
            },
        ),
        _ => search(edges, values, bins, |run, value| {
            run.iter().filter(|&&edge| edge < value).count()
        }),
    }
}

#[inline(always)]
fn search(
    edges: &[f32],
    values: &[f32],
    bins: &mut [u8],
    count_below: impl Fn(&[f32; RUN], f32) -> usize,
) {
    let runs = edges.as_chunks::<RUN>().0;
    let lasts = std::array::from_fn(|at| runs.get(at).map_or(f32::INFINITY, |run| run[RUN - 1]));
    for (bin, &value) in bins.iter_mut().zip(values) {
        let run = count_below(&lasts, value);
        *bin = (run * RUN + count_below(&runs[run], value)) as u8;
    }
}
