//! How many independent trials a set of correlated ones is worth.
//!
//! A draw gives each bar a random sign. That removes any skill from a trial's returns and keeps
//! its correlation with the others, so the largest score among the trials is one sample of what
//! luck can do with them. The signs follow from each bar's time alone. Trials of separate runs
//! therefore combine by a maximum, draw by draw, and a trial that is added twice changes nothing.
//!
//! All draws of a trial come from one transform: each return is added, with a sign, to one of
//! 1,024 cells, and a Walsh–Hadamard transform sums the cells under 1,024 patterns of signs.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::normal::trials_within;
use crate::numeric::stats::{mean, sum_by};
use crate::table::Time;

const DRAWS: usize = 1024;
/// The luckiest 2.5% to 10% of the draws, around the 5% at which skill is judged.
const TAIL: std::ops::Range<usize> = DRAWS / 40..DRAWS / 10;

/// A score is kept as one printable character, in steps from a floor below the tail.
const FLOOR: f64 = 1.5;
const STEP: f64 = 1.0 / 16.0;
const LOWEST: u8 = b'0';
const HIGHEST: u8 = b'~';

/// For each draw, the largest size of any trial's score. The default holds no trial.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Draws(Vec<u8>);

impl Draws {
    /// Of one trial, whose `returns` end at `time`.
    pub fn of(time: &[Time], returns: &[f64]) -> Self {
        let (mut cells, mean) = ([0.0; DRAWS], mean(returns));
        for (time, value) in time.iter().zip(returns) {
            let hash = XxHash3_64::oneshot(&time.to_le_bytes());
            let sign = if hash >> 63 == 0 { 1.0 } else { -1.0 };
            cells[hash as usize % DRAWS] += sign * (value - mean);
        }
        let error = sum_by(&cells, |cell| cell * cell).sqrt();
        if !error.is_normal() {
            return Self::default();
        }
        for half in (0..DRAWS.ilog2()).map(|level| 1 << level) {
            for block in cells.chunks_exact_mut(2 * half) {
                let (left, right) = block.split_at_mut(half);
                for (a, b) in left.iter_mut().zip(right) {
                    (*a, *b) = (*a + *b, *a - *b);
                }
            }
        }
        let steps = |sum: f64| ((sum.abs() / error - FLOOR) / STEP + 0.5) as u8;
        let kept = cells.map(|sum| LOWEST + steps(sum).min(HIGHEST - LOWEST));
        Self(kept.to_vec())
    }

    /// Of these trials and the `other` ones together.
    pub fn with(mut self, other: &Self) -> Self {
        self.0.resize(self.0.len().max(other.0.len()), LOWEST);
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            *own = other.max(*own);
        }
        self
    }

    /// The number of independent trials whose luckiest would reach as high as often, given that
    /// these are `count` trials.
    pub fn independent(&self, count: usize) -> f64 {
        if count < 2 || self.0.is_empty() {
            return count.min(1) as f64;
        }
        let mut falling = self.0.clone();
        falling.sort_unstable_by(|a, b| b.cmp(a));
        let estimate = |place: usize| {
            let score = FLOOR + STEP * f64::from(falling[place] - LOWEST);
            trials_within(score, 1.0 - (place as f64 + 0.5) / DRAWS as f64)
        };
        mean(&Vec::from_iter(TAIL.map(estimate))).clamp(1.0, count as f64)
    }
}

impl From<Draws> for String {
    fn from(draws: Draws) -> Self {
        draws.0.into_iter().map(char::from).collect()
    }
}

impl TryFrom<String> for Draws {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_whole = [0, DRAWS].contains(&text.len())
            && text.bytes().all(|byte| (LOWEST..=HIGHEST).contains(&byte));
        is_whole
            .then(|| Self(text.into_bytes()))
            .ok_or("these are not draws")
    }
}
