//! Numbers of up to 15 digits and a mark, as most prices are. The digits and the power of ten are
//! both exact in a double, so their quotient is correctly rounded.
//!
//! Eight bytes are read at once and with no branch, so that many cells can share a vector.

use std::hint::select_unpredictable;

use super::cell::Cell;
use super::number::{Decimal, number};
use crate::numeric::simd::{has_wide_vectors, mask_of, vectorized};

const LONGEST: u64 = 15;
/// The cells that are read together.
const BATCH: usize = 64;

#[inline(always)]
pub fn short_number(text: &[u8], decimal: Decimal) -> Option<f64> {
    let length = text.len() as u64;
    if length > LONGEST || !text.first()?.is_ascii_digit() {
        return None;
    }
    let [head, tail] = match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) if length > 8 => {
            let head = u64::from_le_bytes(first) << (8 * (16 - length));
            [
                eight(head, length - 8, decimal),
                eight(u64::from_le_bytes(last), 8, decimal),
            ]
        }
        _ => [
            (0.0, 0),
            eight(word(text) << (8 * (8 - length)), length, decimal),
        ],
    };
    Some(join(head, tail, length)).filter(|value| !value.is_nan())
}

/// The [`number`] in each span of `text`, unless one of them holds anything else.
pub fn numbers(text: &[u8], spans: &[[u32; 2]], decimal: Decimal) -> Option<Vec<f64>> {
    let alone = |&[start, end]: &[u32; 2]| {
        number(
            Cell::from_text(&text[start as usize..end as usize]),
            decimal,
        )
    };
    if !has_wide_vectors() {
        return spans.iter().map(alone).collect();
    }
    let mut values = Vec::with_capacity(spans.len());
    let [mut heads, mut tails, mut lengths] = [[0; BATCH]; 3];
    for spans in spans.chunks(BATCH) {
        let mut found = [0.0; BATCH];
        for (at, &[start, end]) in (0..BATCH).zip(spans) {
            // With too little text before it, a cell has no digits and is then read by itself.
            let last = text[..end as usize].last_chunk().unwrap_or(&[0; 16]);
            let [head, tail] = bytemuck::cast(*last);
            (heads[at], tails[at]) = (u64::from_le(head), u64::from_le(tail));
            lengths[at] = u64::from(end - start);
        }
        let mut others = vectorized(
            #[inline(always)]
            || {
                // In one loop, the long chain of steps for each cell would leave the processor idle.
                let (mut digits, mut marks) = ([[0.0; BATCH]; 2], [[0; BATCH]; 2]);
                for (half, words) in [&heads, &tails].into_iter().enumerate() {
                    for at in 0..BATCH {
                        let length = lengths[at].saturating_sub(8 * (1 - half) as u64).min(8);
                        (digits[half][at], marks[half][at]) = eight(words[at], length, decimal);
                    }
                }
                for at in 0..BATCH {
                    let [head, tail] =
                        [(digits[0][at], marks[0][at]), (digits[1][at], marks[1][at])];
                    found[at] = join(head, tail, lengths[at]);
                }
                mask_of(&found, f64::is_nan)
            },
        );
        while let Some(span) = spans.get(others.trailing_zeros() as usize) {
            found[others.trailing_zeros() as usize] = alone(span)?;
            others &= others - 1;
        }
        values.extend_from_slice(&found[..spans.len()]);
    }
    Some(values)
}

/// At most eight bytes, with the first lowest.
#[inline(always)]
fn word(text: &[u8]) -> u64 {
    match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) => {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
            first | last << (8 * (text.len() - 4))
        }
        _ => (text.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The digits in the last `length` bytes of a word, or NaN if it has more than digits and one mark.
/// With them comes the mark's place, counted from 1 at the end, or 0 if there is none.
#[inline(always)]
fn eight(word: u64, length: u64, decimal: Decimal) -> (f64, u64) {
    // The bits of this double take an integer as they are.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let mark = each(
        if decimal == Decimal::Point {
            b'.'
        } else {
            b','
        } ^ b'0',
    );
    let digits = (word ^ each(b'0')) & !u64::MAX.unbounded_shr(8 * length as u32);
    let others = (digits.wrapping_add(each(0x80 - 10)) | digits) & each(0x80);
    let lowest = others >> 7;
    let (byte, before) = ((others << 1).wrapping_sub(lowest), lowest.saturating_sub(1));
    let wrong = others & others.wrapping_sub(1) | (digits ^ mark) & byte;
    let digits = (digits & before) << 8 | digits & !(before | byte);
    // Neighbours are joined into numbers of two digits, then of four, then of eight.
    let twos = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = twos * 100 + (twos >> 16);
    let whole = (fours & 0xffff) * 10_000 + (fours >> 32 & 0xffff);
    let whole = f64::from_bits(WHOLE.to_bits() | whole) - WHOLE;
    let place = select_unpredictable(others == 0, 0, u64::from(others.leading_zeros()) / 8 + 1);
    (select_unpredictable(wrong == 0, whole, f64::NAN), place)
}

/// The number in two words of `length` bytes in all, or NaN if that is not a short one.
#[inline(always)]
fn join((head, head_mark): (f64, u64), (tail, tail_mark): (f64, u64), length: u64) -> f64 {
    let mark = select_unpredictable(head_mark == 0, tail_mark, head_mark + 8);
    let places = mark.saturating_sub(1);
    let factor = |bit: u64, factor: f64| select_unpredictable(places & bit == 0, 1.0, factor);
    let power = (factor(1, 1e1) * factor(2, 1e2)) * (factor(4, 1e4) * factor(8, 1e8));
    let digits = head * select_unpredictable(tail_mark == 0, 1e8, 1e7) + tail;
    let is_short = (head_mark.min(tail_mark) == 0) & (mark < length) & (length <= LONGEST);
    select_unpredictable(is_short, digits / power, f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A cell alone, once it is known to read the same in a column after other digits.
    fn short(cell: &[u8]) -> Option<f64> {
        let text = [&[b'7'; 16], cell].concat();
        let spans = [[16, text.len() as u32]];
        let in_column = numbers(&text, &spans, Decimal::Point).map(|values| values[0]);
        let expected = number(Cell::from_text(cell), Decimal::Point);
        assert_eq!(in_column.map(f64::to_bits), expected.map(f64::to_bits));
        short_number(cell, Decimal::Point)
    }

    #[test]
    fn a_short_number_has_only_digits_and_one_mark() {
        for length in 1..=17 {
            let digits = &b"90718526439071852"[..length];
            for (at, byte) in (0..length).flat_map(|at| (0..=u8::MAX).map(move |own| (at, own))) {
                let mut text = digits.to_vec();
                text[at] = byte;
                let is_plain = length <= 15 && (byte.is_ascii_digit() || byte == b'.' && at > 0);
                let expected = is_plain.then(|| str::from_utf8(&text).unwrap().parse().unwrap());
                assert_eq!(short(&text), expected, "{text:?}");
                if at > 1 {
                    (text[1], text[at]) = (b'.', b'.');
                    assert_eq!(short(&text), None, "{text:?}");
                }
            }
        }
    }

    #[test]
    fn short_numbers_are_correctly_rounded() {
        for step in 1..20_000_u64 {
            let digits = step.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_string();
            let digits = &digits[..1 + step as usize % 14];
            let (whole, fraction) = digits.split_at(1 + step as usize / 14 % digits.len());
            let text = format!("{whole}.{fraction}");
            assert_eq!(short(text.as_bytes()), text.parse().ok());
        }
    }
}
