//! Stores the long arrays in a value compactly, and gives back every bit.
//!
//! Prices have few decimals and times fall on whole seconds, so both are counts of some unit that
//! differ little from row to row. A *run* of such 8-byte words is replaced in the value's encoding
//! by those differences. A walk in cents shrinks to a quarter. LZ4 leaves half of it and Zstandard
//! over a third, at only 700 and 400 MB a second.
//!
//! A payload is that encoding, then the list of its runs, then the length of the list (8 bytes).

use std::io::{self, Write};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::numeric::simd::{Real, vectorized};
use crate::table::time::{DAY, MINUTE, SECOND};

const WORD: usize = 8;
const RUN_WORDS: usize = 1024;
/// A shorter run would save less than it costs.
const LEAST_WORDS: usize = 128;
/// The runs that one thread takes at least.
const TASK_RUNS: usize = 128;
/// The words whose runs are held at once.
const BATCH_WORDS: usize = 1 << 20;

#[derive(Clone, Copy)]
enum Unit {
    /// The word is a double, and this many units make 1.
    Decimal(f64),
    /// The word is an integer, and a multiple of this.
    Multiple(i64),
}

/// Tried in order.
const UNITS: [Unit; 10] = [
    Unit::Decimal(1.0),
    Unit::Decimal(1e2),
    Unit::Decimal(1e3),
    Unit::Decimal(1e4),
    Unit::Decimal(1e5),
    Unit::Decimal(1e6),
    Unit::Decimal(1e8),
    Unit::Multiple(DAY),
    Unit::Multiple(MINUTE),
    Unit::Multiple(SECOND),
];

impl Unit {
    /// The nearest count. It stands for the word only if [`Self::word`] gives that back.
    #[inline(always)]
    fn count(self, word: [u8; WORD]) -> i64 {
        let count = match self {
            Unit::Decimal(scale) => f64::from_le_bytes(word) * scale,
            Unit::Multiple(step) => i64::from_le_bytes(word) as f64 * (step as f64).recip(),
        };
        let rounded = (count + f64::ROUNDER).to_bits();
        rounded.wrapping_sub(f64::ROUNDER.to_bits()) as i64
    }

    #[inline(always)]
    fn word(self, count: i64) -> [u8; WORD] {
        match self {
            Unit::Decimal(scale) => {
                let rounded = f64::from_bits(f64::ROUNDER.to_bits().wrapping_add(count as u64));
                ((rounded - f64::ROUNDER) / scale).to_le_bytes()
            }
            Unit::Multiple(step) => count.wrapping_mul(step).to_le_bytes(),
        }
    }

    /// Writes each word's count, and says whether all are exact.
    #[inline(always)]
    fn count_all(self, words: &[[u8; WORD]], counts: &mut [i64]) -> bool {
        let mut wrong = 0;
        for (count, &word) in counts.iter_mut().zip(words) {
            *count = self.count(word);
            wrong |= u64::from_le_bytes(word) ^ u64::from_le_bytes(self.word(*count));
        }
        wrong == 0
    }
}

/// Its bytes are the lowest byte of every step's excess over `least_step`, then the next byte of
/// each, and so on for `width` bytes.
#[derive(Serialize, Deserialize)]
struct Run {
    /// Where its words start in the plain encoding.
    start: usize,
    words: usize,
    unit: usize,
    first: i64,
    least_step: i64,
    width: usize,
}

impl Run {
    #[inline(always)]
    fn expand(&self, steps: &[u8], words: &mut [[u8; WORD]]) {
        let mut counts = [self.least_step; RUN_WORDS];
        counts[0] = self.first;
        let counts = &mut counts[..self.words];
        for (byte, plane) in steps.chunks_exact(self.words - 1).enumerate() {
            for (step, &own) in counts[1..].iter_mut().zip(plane) {
                *step = step.wrapping_add(i64::from(own) << (8 * byte));
            }
        }
        let mut total = 0_i64;
        for count in counts.iter_mut() {
            total = total.wrapping_add(*count);
            *count = total;
        }
        let unit = UNITS[self.unit];
        for (word, &count) in words.iter_mut().zip(&*counts) {
            *word = unit.word(count);
        }
    }

    #[inline(always)]
    fn of(start: usize, words: &[[u8; WORD]]) -> Option<(Self, Vec<u8>)> {
        // A few words rule most units out.
        let last = words.get(LEAST_WORDS - 8..LEAST_WORDS)?;
        let mut counts = [0; RUN_WORDS];
        let counts = &mut counts[..words.len()];
        let mut unit = 0;
        while !(UNITS.get(unit)?.count_all(last, counts) && UNITS[unit].count_all(words, counts)) {
            unit += 1;
        }
        let steps =
            || (counts[1..].iter().zip(&*counts)).map(|(next, own)| next.wrapping_sub(*own));
        let (mut least_step, mut most) = (i64::MAX, i64::MIN);
        for step in steps() {
            (least_step, most) = (least_step.min(step), most.max(step));
        }
        let width = (u64::BITS - most.abs_diff(least_step).leading_zeros()).div_ceil(8) as usize;
        if width > WORD / 2 {
            return None;
        }
        let mut planes = vec![0; width * (words.len() - 1)];
        for (byte, plane) in planes.chunks_exact_mut(words.len() - 1).enumerate() {
            for (own, step) in plane.iter_mut().zip(steps()) {
                *own = (step.wrapping_sub(least_step) >> (8 * byte)) as u8;
            }
        }
        let run = Self {
            start,
            words: words.len(),
            unit,
            first: counts[0],
            least_step,
            width,
        };
        Some((run, planes))
    }
}

pub fn compress(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    let mut sink = Compressor {
        out,
        runs: Vec::new(),
        position: 0,
        error: None,
    };
    let encoded = postcard::to_io(value, &mut sink).map(drop);
    encoded.map_err(|error| sink.error.unwrap_or(io::Error::other(error)))?;
    let list = postcard::to_stdvec(&sink.runs).map_err(io::Error::other)?;
    sink.out.write_all(&list)?;
    sink.out.write_all(&(list.len() as u64).to_le_bytes())
}

/// An array arrives in one write.
struct Compressor<'a, W> {
    out: &'a mut W,
    runs: Vec<Run>,
    position: usize,
    /// The cause of a failed write, which postcard discards.
    error: Option<io::Error>,
}

impl<W: Write> Compressor<'_, W> {
    #[inline(never)]
    fn write_words(&mut self, words: &[[u8; WORD]]) -> io::Result<()> {
        for (batch, first) in words.chunks(BATCH_WORDS).zip((0..).step_by(BATCH_WORDS)) {
            let start = |place: usize| self.position + WORD * (first + place * RUN_WORDS);
            let run = |(place, words)| {
                vectorized(
                    #[inline(always)]
                    || Run::of(start(place), words),
                )
            };
            let runs = map_runs(batch.chunks(RUN_WORDS).enumerate().collect(), run);
            for (run, words) in runs.into_iter().zip(batch.chunks(RUN_WORDS)) {
                let steps = run.as_ref().map(|(_, steps)| &steps[..]);
                self.out.write_all(steps.unwrap_or(words.as_flattened()))?;
                self.runs.extend(run.map(|(run, _)| run));
            }
        }
        Ok(())
    }
}

impl<W: Write> Write for Compressor<'_, W> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match bytes.as_chunks() {
            (words, []) if words.len() >= LEAST_WORDS => self.write_words(words),
            _ => self.out.write_all(bytes),
        };
        self.position += bytes.len();
        written.map_err(|error| self.error.insert(error).kind())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The coordinator also reads and writes results, and outside the workers' pool rayon would start
/// threads beyond `--jobs`.
fn map_runs<T: Send, U: Send>(items: Vec<T>, each: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    match rayon::current_thread_index() {
        Some(_) => items
            .into_par_iter()
            .with_min_len(TASK_RUNS)
            .map(each)
            .collect(),
        None => items.into_iter().map(each).collect(),
    }
}

/// The plain encoding that an intact payload was made from.
pub fn expand(mut payload: Vec<u8>) -> Option<Vec<u8>> {
    let (both, length) = payload.split_last_chunk()?;
    let end = both
        .len()
        .checked_sub(u64::from_le_bytes(*length) as usize)?;
    let runs: Vec<Run> = postcard::from_bytes(&both[end..]).ok()?;
    payload.truncate(end);
    if runs.is_empty() {
        return Some(payload);
    }
    let stored = |run: &Run| run.width * (run.words - 1);
    let saved: usize = runs.iter().map(|run| WORD * run.words - stored(run)).sum();
    let mut encoding = vec![0; end + saved];
    let (mut unread, mut unfilled) = (&payload[..], &mut encoding[..]);
    let mut pieces = Vec::with_capacity(runs.len());
    for run in &runs {
        let plain = run.start - (end + saved - unfilled.len());
        let from = unread.split_off(..plain + stored(run))?;
        let to = unfilled.split_off_mut(..plain + WORD * run.words)?;
        pieces.push((run, from.split_at(plain), to.split_at_mut(plain)));
    }
    unfilled.copy_from_slice(unread);
    map_runs(pieces, |(run, (plain, steps), (before, words))| {
        before.copy_from_slice(plain);
        vectorized(
            #[inline(always)]
            || run.expand(steps, words.as_chunks_mut().0),
        );
    });
    Some(encoding)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::IndexedRandom;

    use super::*;
    use crate::numeric::rng;
    use crate::table::Buffer;

    /// The payload's share of the plain size, once it is known to give back every byte.
    fn share(value: &impl Serialize) -> f64 {
        let (mut payload, plain) = (Vec::new(), postcard::to_stdvec(value).unwrap());
        compress(value, &mut payload).unwrap();
        let share = payload.len() as f64 / plain.len() as f64;
        assert!(expand(payload).unwrap() == plain);
        share
    }

    #[test]
    fn bars_shrink_to_a_quarter_and_other_numbers_do_not_grow() {
        let (rng, mut cents) = (&mut rng(1, 0), 15_000);
        let closes = Buffer::from_iter((0..1_100_000).map(|_| {
            cents += rng.random_range(-300..=300);
            f64::from(cents) / 100.0
        }));
        assert!(rayon::scope(|_| share(&closes)) < 0.26);
        let weekdays = (0..7000).filter(|day| day % 7 < 5);
        assert!(share(&Buffer::from_iter(weekdays.map(|day| day * DAY))) < 0.13);
        let noise = Buffer::from_iter((0..5000).map(|_| rng.random::<f64>()));
        assert!(share(&noise) < 1.001);
    }

    #[test]
    fn any_words_come_back_bit_for_bit() {
        let rng = &mut rng(2, 0);
        let odd = [
            f64::NAN,
            -f64::NAN,
            -0.0,
            f64::INFINITY,
            5e-324,
            1e300,
            0.3 + 1e-16,
        ];
        let odd = [
            odd.map(f64::to_bits),
            [1, 1 << 63, !0, !0 >> 1, 1 << 52, 0, 7],
        ]
        .concat();
        let mut shrunk = 0;
        for _ in 0..300 {
            let mut array = || {
                let (unit, most) = (*UNITS.choose(rng).unwrap(), 1 << rng.random_range(0..40));
                let first = rng.random_range(-1 << 53..1 << 53) >> rng.random_range(0..53);
                let words =
                    (0..rng.random_range(0..3000)).map(|_| match rng.random_ratio(1, 3000) {
                        true => *odd.choose(rng).unwrap(),
                        false => u64::from_le_bytes(unit.word(first + rng.random_range(0..most))),
                    });
                Buffer::from_iter(words)
            };
            shrunk += usize::from(share(&(array(), "odd", array(), array(), 7)) < 0.9);
        }
        assert!(shrunk > 100, "{shrunk}");
    }
}
