//! Between 64 values and a mask with a bit for each. The compiler does not find these instructions.

/// [`set_bits`] may write over this many places after those that it fills.
pub const SPILL: usize = 16;

/// A bit for each of the values that passes.
#[inline(always)]
pub fn mask_of<T: Copy>(values: &[T; 64], passes: impl Fn(T) -> bool) -> u64 {
    let mut flags = [0; 64];
    for (flag, &value) in flags.iter_mut().zip(values) {
        *flag = if passes(value) { u8::MAX } else { 0 };
    }
    let parts = flags.as_chunks().0.iter().enumerate();
    parts.fold(0, |mask, (part, flags)| {
        mask | u64::from(top_bits(*flags)) << (16 * part)
    })
}

/// The same for at most 64 values.
#[inline(always)]
pub fn mask_of_some<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> u64 {
    match values.first_chunk() {
        Some(whole) => mask_of(whole, passes),
        None => (values.iter().rev()).fold(0, |mask, &value| mask << 1 | u64::from(passes(value))),
    }
}

/// Writes the place of each set bit of each mask, counted from the number that comes with the mask.
/// Returns how many there are.
#[inline(always)]
pub fn set_bits(masks: impl Iterator<Item = (u32, u64)>, places: &mut [u32]) -> usize {
    const STEP: usize = 4;
    #[cfg(target_arch = "x86_64")]
    if let pulp::Arch::V4(_) = super::arch() {
        // SAFETY: the processor has AVX-512.
        return unsafe { compress(masks, places) };
    }
    let mut count = 0;
    for (first, mut mask) in masks {
        // Writing past the last place is cheaper than a mispredicted end of the loop.
        let mut at = count;
        count += mask.count_ones() as usize;
        while at < count {
            for place in &mut places[at..at + STEP] {
                *place = first + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            at += STEP;
        }
    }
    count
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,popcnt")]
#[inline]
fn compress(masks: impl Iterator<Item = (u32, u64)>, places: &mut [u32]) -> usize {
    use std::arch::x86_64::{_mm512_add_epi32, _mm512_maskz_compress_epi32, _mm512_set1_epi32};

    let lanes = bytemuck::cast(std::array::from_fn::<_, SPILL, _>(|lane| lane as u32));
    let mut count = 0;
    for (first, mask) in masks {
        for shift in [0, 16, 32, 48] {
            let bits = (mask >> shift) as u16;
            let all = _mm512_add_epi32(lanes, _mm512_set1_epi32((first + shift) as i32));
            let kept: [u32; SPILL] = bytemuck::cast(_mm512_maskz_compress_epi32(bits, all));
            places[count..][..SPILL].copy_from_slice(&kept);
            count += bits.count_ones() as usize;
        }
    }
    count
}

/// The top bit of each byte.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn top_bits(bytes: [u8; 16]) -> u16 {
    // SAFETY: every x86-64 processor has SSE2.
    unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(bytes)) as u16 }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn top_bits(bytes: [u8; 16]) -> u16 {
    // The product lines the top bits of a word's bytes up in its highest byte.
    let gather =
        |word: u64| ((word & 0x8080_8080_8080_8080).wrapping_mul(0x2_0408_1020_4081) >> 56) as u8;
    let both = u128::from_le_bytes(bytes);
    u16::from_le_bytes([gather(both as u64), gather((both >> 64) as u64)])
}
