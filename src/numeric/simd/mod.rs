//! Vector arithmetic that the kernels share, on instructions chosen at run time.

mod binary;
mod bits;
mod element;
mod gram;
mod instructions;
mod pack;
mod product;
mod real;
mod rounded;
mod tiles;

use std::ops::Range;

use rayon::prelude::*;

pub use binary::Binary;
pub use bits::{SPILL, mask_of, mask_of_some, set_bits};
pub use element::Element;
pub use gram::add_column_products;
pub use instructions::{arch, has_wide_vectors, instruction_set, is_pinned, pin};
pub use pack::pack;
pub use product::{Start, product, sparse_product};
pub use real::{Real, exp, ln, sigmoid, tanh};
pub use rounded::Rounded;

/// Runs `kernel` compiled for the best instruction set of this machine.
///
/// Only inlined code gains, so mark the closure and all that it calls `#[inline(always)]`:
///
/// ```
/// use quantdag::numeric::simd::{exp, vectorized};
///
/// let mut values = vec![0.0_f32; 100];
/// vectorized(
///     #[inline(always)]
///     || {
///         for value in &mut values {
///             *value = exp(*value);
///         }
///     },
/// );
/// assert_eq!(values[99], 1.0);
/// ```
#[inline(always)]
pub fn vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    arch().dispatch(kernel)
}

/// [`vectorized`] for code that names its vectors: `with_simd!(|simd| kernel(simd))`. A closure
/// cannot be generic over the instruction set, so the body is written out for each.
macro_rules! with_simd {
    (|$simd:ident| $body:expr) => {
        match $crate::numeric::simd::arch() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V4($simd) => $crate::numeric::simd::compiled_for(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V3($simd) => $crate::numeric::simd::compiled_for(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => $crate::numeric::simd::compiled_for(
                $simd,
                #[inline(always)]
                || $body,
            ),
            _ => {
                let $simd = pulp::Scalar::new();
                $body
            }
        }
    };
}
pub(crate) use with_simd;

/// The bound makes `kernel` a `FnOnce`. Any other closure is called through code that is not inlined.
#[inline(always)]
pub(crate) fn compiled_for<R>(simd: impl pulp::Simd, kernel: impl FnOnce() -> R) -> R {
    simd.vectorize(kernel)
}

/// Whether any value passes. A loop that could stop at every value would not be vectorised.
#[inline(always)]
pub fn any<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> bool {
    let has_some = |some: &[T]| count(some.iter(), |&value| passes(value)) > 0;
    values.chunks(4096).any(has_some)
}

/// How many of the items pass. `passes` should have no branch.
#[inline(always)]
pub fn count<T>(items: impl Iterator<Item = T>, passes: impl Fn(T) -> bool) -> usize {
    vectorized(
        #[inline(always)]
        || {
            let mut count = 0;
            for item in items {
                count += usize::from(passes(item));
            }
            count
        },
    )
}

/// The same for rows, of which a long series has enough for several threads.
#[inline(always)]
pub fn count_rows(rows: Range<usize>, passes: impl Fn(usize) -> bool + Copy + Sync) -> usize {
    const TASK_ROWS: usize = 1 << 16;
    let starts = rows.clone().into_par_iter().step_by(TASK_ROWS);
    starts
        .map(|start| count(start..rows.end.min(start + TASK_ROWS), passes))
        .sum()
}

/// Asks for memory that will soon be read. Any address will do, since nothing is read from it.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for all of some values. The processor does not foresee reads from dozens of columns in turn.
#[inline(always)]
pub fn prefetch_all<T>(values: &[T]) {
    cache_lines(values).for_each(prefetch);
}

/// Asks for values that will soon be overwritten, so that other cores drop their copies meanwhile.
#[inline(always)]
pub fn prefetch_to_write<T>(values: &[T]) {
    for line in cache_lines(values) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch cannot fault, and processors that lack this one ignore it.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}

#[inline(always)]
fn cache_lines<T>(values: &[T]) -> impl Iterator<Item = *const T> {
    const CACHE_LINE: usize = 64;
    let (first, size) = (values.as_ptr(), size_of_val(values));
    let lines = first.addr() / CACHE_LINE..(first.addr() + size).div_ceil(CACHE_LINE);
    lines.map(move |line| first.with_addr(line * CACHE_LINE))
}
