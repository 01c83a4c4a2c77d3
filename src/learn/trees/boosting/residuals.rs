//! The gradients of the plain squared error, carried from tree to tree with the root's totals.
//!
//! Every `h` is 1, and a tree adds its leaf's value to each row's `g`. So the next root's totals
//! are this root's, plus each leaf's value times that leaf's counts. No pass over all rows is
//! needed, which saves about a quarter of a deep tree's additions.
//!
//! Leaf values are rounded to whole units of `g`, so the carried totals are exact. To make the
//! unit small, `g` also takes those bits of a pair's low half that the count does not need.

use std::sync::Mutex;

use rayon::prelude::*;

use super::Boosting;
use super::criterion::Criterion;
use super::gradients::{Pair, Scale, power_of_two};
use super::histogram::{Histogram, Sums};
use super::leaves::{self, LeafRows};
use super::split::locked;
use crate::learn::{Dataset, Task};
use crate::numeric::simd::vectorized;

/// The sum of all `|g|` stays under this, in the high half's units. A tree can at most double it.
const ROOM: f64 = 0.99 * (1 << 30) as f64;

/// A leaf that moves its rows by a typical residual times the learning rate has at least this many
/// units.
const FEWEST_UNITS: f64 = 256.0;

/// With fewer of the features sampled, summing all of them costs more than carrying saves.
const LEAST_COLSAMPLE: f64 = 0.8;

pub struct Residuals {
    pub pairs: Vec<Pair>,
    pub scale: Scale,
    /// What rounding took from each row's `g`, in the labels' units.
    remainders: Vec<f32>,
    /// The root's running totals. Empty when its rows must be summed.
    root: Mutex<Vec<Pair>>,
}

impl Residuals {
    /// `None` if the fit has another loss, or would gain nothing.
    pub fn new(
        settings: &Boosting,
        (task, criterion): (Task, &Criterion),
        start: &[f64],
        data: &Dataset,
    ) -> Option<Self> {
        let rows = data.y.len();
        let scale = Scale {
            g: 1.0,
            h: 1.0,
            h_bits: rows.ilog2() + 1,
            unit: 1.0,
        };
        let typical_units = ROOM / 2.0 / rows as f64 * scale.fine();
        let is_plain = task == Task::Regression
            && matches!(criterion, Criterion::Usual)
            && data.weights.is_none()
            && settings.subsample == 1.0;
        let pays = settings.has_large_leaves(rows) && settings.colsample >= LEAST_COLSAMPLE;
        if !is_plain || !pays || settings.learning_rate * typical_units < FEWEST_UNITS {
            return None;
        }
        let mut residuals = Self {
            pairs: vec![0; rows],
            scale,
            remainders: data.y.iter().map(|y| (start[0] - y) as f32).collect(),
            root: Mutex::default(),
        };
        residuals.rescale();
        Some(residuals)
    }

    /// Rounds every `g` again, to the unit that fills the room.
    fn rescale(&mut self) {
        let (old, h_bits) = (self.scale, self.scale.h_bits);
        let exact = |pair: Pair, remainder: f32| {
            (pair >> h_bits) as f64 / old.fine() + f64::from(remainder)
        };
        let rows = self.pairs.iter().zip(&self.remainders);
        let size: f64 = rows.map(|(&pair, &rest)| exact(pair, rest).abs()).sum();
        self.scale.g = power_of_two(ROOM / size);
        let fine = self.scale.fine();
        let rows = self.pairs.par_iter_mut().zip(&mut self.remainders);
        rows.for_each(|(pair, remainder)| {
            let g = exact(*pair, *remainder);
            let units = (g * fine).round_ties_even();
            (*pair, *remainder) = ((units as Pair) << h_bits | 1, (g - units / fine) as f32);
        });
        locked(&self.root).clear();
    }

    /// Fills the root's histogram. `sum` adds up all rows, and is seldom called.
    pub fn root<'a>(&self, histogram: &mut Histogram, sum: impl FnOnce() -> &'a mut [Sums]) {
        let mut root = locked(&self.root);
        if root.is_empty() {
            *root = histogram.running_totals(sum());
        }
        histogram.set(&root, self.scale);
    }

    /// The nearest value that a leaf may have.
    pub fn rounded(&self, value: f64) -> f64 {
        (value * self.scale.fine()).round_ties_even() / self.scale.fine()
    }

    /// What a leaf adds to each of its rows' pairs.
    fn step(scale: Scale, value: f32) -> Pair {
        ((f64::from(value) * scale.fine()) as Pair) << scale.h_bits
    }

    /// Adds a finished leaf to the next root.
    pub fn carry(&self, value: f32, histogram: &Histogram) {
        let (step, root) = (Self::step(self.scale, value), &mut locked(&self.root));
        if step != 0 {
            histogram.add_counts(step, root);
        }
    }

    /// Adds a finished tree to the rows.
    pub fn add_leaves(&mut self, leaves: &[LeafRows]) {
        let scale = self.scale;
        let chunks = self.pairs.par_chunks_mut(leaves::CHUNK).enumerate();
        let sizes = chunks.map_init(Vec::new, |listed, (chunk, pairs)| {
            leaves::each_in_chunk(leaves, chunk, listed, |value, rows| {
                let step = Self::step(scale, value);
                rows.for_each(|row| pairs[row] += step);
            });
            vectorized(
                #[inline(always)]
                || pairs.iter().map(|pair| pair.abs()).sum::<Pair>(),
            )
        });
        let size = (sizes.sum::<Pair>() >> 32) as f64;
        if !(ROOM / 4.0..=ROOM).contains(&size) {
            self.rescale();
        }
    }
}
