//! The rows that reach a node, as bit masks over stretches of 64 rows.
//!
//! A split tests a whole stretch with a few vector comparisons. Stretches that hold none of the
//! node's rows are left out, so a deep node costs no more than its own rows.

use rand::Rng as _;

use crate::learn::trees::rule::Test;
use crate::numeric::Rng;
use crate::numeric::simd::{SPILL, mask_of, prefetch, set_bits, vectorized};

pub const STRETCH: usize = 64;

/// How many stretches ahead their bins are fetched.
const AHEAD: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct Stretch {
    pub first: u32,
    pub mask: u64,
}

#[derive(Clone, Default)]
pub struct Rows {
    /// In order, and none empty.
    pub stretches: Vec<Stretch>,
    pub count: usize,
}

impl Rows {
    /// Those of `0..rows` that `masks` marks, 64 at a time.
    pub fn new(rows: usize, masks: impl Iterator<Item = u64>) -> Self {
        let stretch = |(first, mask): (usize, u64)| Stretch {
            first: first as u32,
            mask: mask & u64::MAX >> (first + STRETCH).saturating_sub(rows),
        };
        let stretches = (0..rows).step_by(STRETCH).zip(masks).map(stretch);
        let stretches: Vec<_> = stretches.filter(|stretch| stretch.mask != 0).collect();
        let count = count(&stretches);
        Self { stretches, count }
    }

    /// Keeps each of `0..rows` with probability `share`, to 16 binary places.
    pub fn draw(rows: usize, share: f64, rng: &mut Rng) -> Self {
        let share = (share * 65536.0).ceil() as u32;
        // From the last place to the first, `or` takes a bit's chance from p to (1 + p) / 2, and
        // `and` to p / 2.
        let mut mask = || {
            (share.trailing_zeros()..16).fold(0, |mask, place| match share >> place & 1 {
                1 => mask | rng.next_u64(),
                _ => mask & rng.next_u64(),
            })
        };
        let masks = std::iter::repeat_with(|| if share >> 16 > 0 { u64::MAX } else { mask() });
        Self::new(rows, masks)
    }

    /// The other rows of `0..rows`.
    pub fn complement(&self, rows: usize) -> Self {
        let mut masks = vec![u64::MAX; rows.div_ceil(STRETCH)];
        for stretch in &self.stretches {
            masks[stretch.first as usize / STRETCH] = !stretch.mask;
        }
        Self::new(rows, masks.into_iter())
    }

    /// The left child's rows and the right child's.
    pub fn divide(self, test: &Test, column: &[u8]) -> [Self; 2] {
        let column = column.as_chunks().0;
        let bins = |rest: &[Stretch]| {
            if let Some(later) = rest.get(AHEAD) {
                prefetch(column.as_ptr().wrapping_add(later.first as usize / STRETCH));
            }
            &column[rest[0].first as usize / STRETCH]
        };
        match *test {
            Test::Threshold(own) => self.divide_by(
                #[inline(always)]
                |_, rest| mask_of(bins(rest), |bin| own.goes_right(bin)),
            ),
            Test::Among(set) => {
                self.divide_by(|_, rest| mask_of(bins(rest), |bin| set.contains(bin)))
            }
        }
    }

    /// `going_right` marks the rows of a stretch, given its position and the stretches from it on.
    #[inline(always)]
    pub fn divide_by(mut self, going_right: impl Fn(usize, &[Stretch]) -> u64) -> [Self; 2] {
        let left = &mut self.stretches[..];
        let mut right = vec![Stretch::default(); left.len()];
        let (lefts, rights, count) = vectorized(
            #[inline(always)]
            || {
                let (mut lefts, mut rights, mut count) = (0, 0, 0);
                for at in 0..left.len() {
                    let Stretch { first, mask } = left[at];
                    let gone = mask & going_right(at, &left[at..]);
                    // Both are written, and an empty one is overwritten: no branch to mispredict.
                    left[lefts] = Stretch {
                        first,
                        mask: mask ^ gone,
                    };
                    right[rights] = Stretch { first, mask: gone };
                    lefts += usize::from(mask != gone);
                    rights += usize::from(gone != 0);
                    count += gone.count_ones() as usize;
                }
                (lefts, rights, count)
            },
        );
        self.stretches.truncate(lefts);
        self.count -= count;
        right.truncate(rights);
        [
            self,
            Self {
                stretches: right,
                count,
            },
        ]
    }
}

#[inline(always)]
pub fn count(stretches: &[Stretch]) -> usize {
    stretches
        .iter()
        .map(|stretch| stretch.mask.count_ones() as usize)
        .sum()
}

/// Lists the rows of `stretches`, which number at most `most`, in `buffer`.
#[inline(always)]
pub fn list<'a>(stretches: &[Stretch], most: usize, buffer: &'a mut Vec<u32>) -> &'a [u32] {
    if buffer.len() < most + SPILL {
        buffer.resize(most + SPILL, 0);
    }
    let count = set_bits(stretches.iter().map(|own| (own.first, own.mask)), buffer);
    &buffer[..count]
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::learn::trees::rule::Threshold;
    use crate::numeric::rng;

    fn listed(rows: &Rows) -> Vec<u32> {
        list(&rows.stretches, rows.count, &mut Vec::new()).to_vec()
    }

    #[test]
    fn draws_keep_their_share() {
        for share in [0.01, 0.5, 0.6, 0.99] {
            let drawn = Rows::draw(100_001, share, &mut rng(0, 0)).count;
            assert!((drawn as f64 / 100_001.0 - share).abs() < 0.005, "{drawn}");
        }
        let all = Rows::draw(130, 1.0, &mut rng(0, 0));
        assert_eq!(listed(&all), Vec::from_iter(0..130));
    }

    #[test]
    fn dividing_agrees_with_the_rule_row_by_row() {
        let mut rng = rng(0, 0);
        for _ in 0..200 {
            let column: Vec<u8> = (0..320).map(|_| rng.random()).collect();
            let rows = Rows::draw(rng.random_range(0..=320), rng.random(), &mut rng);
            let (last_left, missing_right) = (rng.random_range(1..255), rng.random_bool(0.5));
            let expected: (Vec<u32>, Vec<u32>) =
                (listed(&rows).iter()).partition(|&&row| match column[row as usize] {
                    0 => !missing_right,
                    bin => bin <= last_left,
                });
            let test = Test::Threshold(Threshold {
                last_left,
                missing_right,
            });
            let [left, right] = rows.divide(&test, &column);
            assert_eq!((listed(&left), listed(&right)), expected);
            assert_eq!(
                (left.count, right.count),
                (expected.0.len(), expected.1.len())
            );
        }
    }
}
