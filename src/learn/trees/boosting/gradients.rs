//! Each row's first and second derivative of the loss, packed as two integers in one word.
//!
//! | Loss          | g           | h             |
//! |---------------|-------------|---------------|
//! | squared error | margin - y  | 1             |
//! | Huber         | that, within ±delta | 1     |
//! | logistic      | p - y       | p (1 - p)     |
//! | softmax       | p - [y = k] | 2 p (1 - p)   |
//!
//! Integers add up exactly, so neither the order of the rows nor the number of threads can change
//! a sum, and one addition serves both halves. Each tree scales them to fill 31 bits in total.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::Boosting;
use super::criterion::Criterion;
use super::margins::{Block, Margins, Rounds, softmax};
use crate::learn::trees::bins::Binned;
use crate::learn::trees::tree::Tree;
use crate::learn::trees::{BLOCK, TASK_BLOCKS};
use crate::learn::{Dataset, Task};
use crate::numeric::simd::{Real, prefetch_to_write, sigmoid, vectorized};

/// The blocks in a task of a pass that is worth sharing. So few let the threads finish together.
const SHORT_TASK: usize = 16;

/// `g` in the high half and `h`, which is positive, in the low half.
pub type Pair = i64;

#[inline(always)]
pub fn pack(g: i32, h: i32) -> Pair {
    i64::from(g) << 32 | i64::from(h as u32)
}

#[inline(always)]
pub fn unpack(pair: Pair) -> (i32, i32) {
    ((pair >> 32) as i32, pair as i32)
}

/// What `g` and `h` were multiplied by: powers of two, which keep whole weights exact.
#[derive(Clone, Copy)]
pub struct Scale {
    pub g: f64,
    pub h: f64,
    /// The low bits of a pair that hold `h`. Any others of the low half hold a fraction of `g`.
    pub h_bits: u32,
    /// What one unit of the loss's margin is in the model's.
    pub unit: f64,
}

impl Scale {
    /// What `g` was multiplied by, if its fraction is read as part of the integer.
    pub fn fine(self) -> f64 {
        self.g * (1u64 << (32 - self.h_bits)) as f64
    }
}

/// The greatest that is at most `value`, within the range of single precision.
pub fn power_of_two(value: f64) -> f64 {
    f64::from_bits(value.clamp(1e-36, 1e36).to_bits() >> 52 << 52)
}

pub struct Gradients<'a> {
    criterion: &'a Criterion,
    lambda: f64,
    /// The class, or the value less the starting margin.
    targets: Vec<Block>,
    /// Zero in the padding. Without weights, only a block of ones and the last block are held.
    weights: Vec<Block>,
    /// A row of blocks for each output.
    pairs: Array2<[Pair; BLOCK]>,
    scales: Vec<Scale>,
    /// The sums of `|g|` and of `h`, laid out as the margins are.
    sizes: Vec<[f32; 2]>,
}

impl<'a> Gradients<'a> {
    pub fn new(
        settings: &Boosting,
        (task, criterion): (Task, &'a Criterion),
        start: &[f64],
        data: &Dataset,
    ) -> Self {
        let blocks = data.y.len().div_ceil(BLOCK);
        let column = |value: &dyn Fn(usize) -> f64| {
            let mut column = vec![[0.0; BLOCK]; blocks];
            for (slot, row) in column.as_flattened_mut().iter_mut().zip(0..data.y.len()) {
                *slot = value(row) as f32;
            }
            column
        };
        let origin = if task == Task::Regression {
            start[0]
        } else {
            0.0
        };
        let scale = Scale {
            g: 1.0,
            h: 1.0,
            h_bits: 31,
            unit: match criterion {
                Criterion::Rank(ranking) => ranking.unit,
                _ => 1.0,
            },
        };
        Self {
            criterion,
            lambda: settings.lambda,
            targets: column(&|row| data.y[row] - origin),
            weights: match &data.weights {
                Some(weights) => column(&|row| weights[row]),
                None => {
                    let last = data.y.len() - (blocks - 1) * BLOCK;
                    vec![
                        [1.0; BLOCK],
                        std::array::from_fn(|row| f32::from(row < last)),
                    ]
                }
            },
            pairs: Array2::from_elem((start.len(), blocks), [0; BLOCK]),
            scales: vec![scale; start.len()],
            sizes: vec![[0.0; 2]; blocks * start.len()],
        }
    }

    /// One output's pairs, row by row.
    pub fn pairs(&self, output: usize) -> (&[Pair], Scale) {
        let blocks = self.pairs.row(output).to_slice();
        let pairs = blocks.expect("a new array is in order").as_flattened();
        (pairs, self.scales[output])
    }

    /// Adds the `latest` trees to the margins, and works out the pairs for the next `round`.
    ///
    /// The scales follow from all rows, but seldom change. So the last round's are tried first,
    /// which makes it all one pass.
    pub fn update(
        &mut self,
        margins: &mut Margins,
        mut latest: Option<(&[Tree], &Binned)>,
        round: usize,
    ) {
        let mut by_place = Default::default();
        if let Criterion::Rank(ranking) = self.criterion {
            if let Some((trees, x)) = latest.take() {
                margins.add(trees, x);
            }
            by_place = ranking.derivatives(margins.sums.as_flattened(), round);
        }
        let latest = latest.map(|(trees, x)| Rounds::new(trees, self.scales.len(), x));
        self.fill(margins, latest, &by_place);
        if self.fit_scales() {
            self.fill(margins, None, &by_place);
        }
    }

    /// Says whether any scale has changed.
    fn fit_scales(&mut self) -> bool {
        let (outputs, blocks) = self.pairs.dim();
        // Rounding can add one for each row.
        let room = 0.99 * f64::from(i32::MAX) - (blocks * BLOCK) as f64;
        let mut has_changed = false;
        for (output, scale) in self.scales.iter_mut().enumerate() {
            let sizes = self.sizes[output..].iter().step_by(outputs);
            let [g, h] = sizes.fold([0.0; 2], |[g, h], own| {
                [g + f64::from(own[0]), h + f64::from(own[1])]
            });
            let fitted = (
                power_of_two(room / g),
                power_of_two(room / (h + self.lambda)),
            );
            has_changed |= fitted != (scale.g, scale.h);
            (scale.g, scale.h) = fitted;
        }
        has_changed
    }

    /// Writes the sizes, and the pairs at the present scales. `by_place` holds a ranking's derivatives.
    fn fill(&mut self, margins: &mut Margins, latest: Option<Rounds>, by_place: &[Vec<f32>; 2]) {
        let model = (margins.task, margins.start);
        let (outputs, count) = self.pairs.dim();
        let weights = |block: usize| match self.weights.len() == count {
            true => &self.weights[block],
            false => &self.weights[usize::from(block + 1 == count)],
        };
        let blocks = (
            self.pairs.axis_iter_mut(Axis(1)),
            self.sizes.par_chunks_mut(outputs),
            margins.sums.par_chunks_mut(outputs),
            0..count,
        );
        let is_shared = count >= 2 * TASK_BLOCKS;
        let least = if is_shared { SHORT_TASK } else { count };
        let blocks = blocks
            .into_par_iter()
            .with_min_len(least)
            .with_max_len(2 * least);
        let buffers = || [(); 2].map(|()| vec![[0.0; BLOCK]; outputs]);
        blocks.for_each_init(buffers, |[g, h], (mut pairs, sizes, sums, block)| {
            let weights = weights(block);
            if is_shared {
                // Other cores have read these, and are slow to give them up.
                pairs.iter().for_each(|pairs| prefetch_to_write(pairs));
            }
            if let Criterion::Rank(ranking) = self.criterion {
                for (own, by_place) in [&mut g[0], &mut h[0]].into_iter().zip(by_place) {
                    let places = ranking.places[block * BLOCK..].iter();
                    (own.iter_mut().zip(places))
                        .for_each(|(own, &at)| *own = by_place[at as usize]);
                }
            }
            vectorized(
                #[inline(always)]
                || {
                    if let Some(latest) = &latest {
                        latest.add(block, sums);
                    }
                    derive(model, self.criterion, sums, &self.targets[block], g, h);
                    for (output, (g, h)) in g.iter_mut().zip(h).enumerate() {
                        sizes[output] = [weigh(g, weights), weigh(h, weights)];
                        round(g, h, self.scales[output], &mut pairs[output]);
                    }
                },
            );
        });
    }
}

#[inline(always)]
fn derive(
    (task, start): (Task, &[f64]),
    criterion: &Criterion,
    sums: &[Block],
    y: &Block,
    g: &mut [Block],
    h: &mut [Block],
) {
    match task {
        Task::Regression => {
            let most = match *criterion {
                Criterion::Usual => f32::INFINITY,
                Criterion::Huber { delta } => delta as f32,
                Criterion::Rank(_) => return,
            };
            for at in 0..BLOCK {
                (g[0][at], h[0][at]) = ((sums[0][at] - y[at]).max(-most).min(most), 1.0);
            }
        }
        Task::Classes(2) => {
            let start = start[0] as f32;
            for at in 0..BLOCK {
                let p = sigmoid(start + sums[0][at]);
                (g[0][at], h[0][at]) = (p - y[at], curvature(p));
            }
        }
        Task::Classes(_) => {
            for ((g, sums), &start) in g.iter_mut().zip(sums).zip(start) {
                for at in 0..BLOCK {
                    g[at] = start as f32 + sums[at];
                }
            }
            softmax(g);
            for (class, (g, h)) in g.iter_mut().zip(h).enumerate() {
                for at in 0..BLOCK {
                    let p = g[at];
                    (g[at], h[at]) = (p - f32::from(y[at] == class as f32), 2.0 * curvature(p));
                }
            }
        }
    }
}

/// The floor keeps a leaf finite where the model is certain and lambda is 0.
#[inline(always)]
fn curvature(p: f32) -> f32 {
    (p * (1.0 - p)).max(1e-16)
}

/// Multiplies by the weights, and returns the sum of the sizes.
#[inline(always)]
fn weigh(values: &mut Block, weights: &Block) -> f32 {
    let mut sizes = [0.0; BLOCK];
    for at in 0..BLOCK {
        values[at] *= weights[at];
        sizes[at] = values[at].abs();
    }
    // Folding in halves keeps the additions in vectors.
    for half in [BLOCK / 2, BLOCK / 4, BLOCK / 8, BLOCK / 16] {
        let (low, high) = sizes.split_at_mut(half);
        low.iter_mut()
            .zip(high)
            .for_each(|(low, high)| *low += *high);
    }
    sizes[..BLOCK / 16].iter().sum()
}

/// `h` is at least 1, so that a sum of 0 means that there are no rows.
#[inline(always)]
fn round(g: &Block, h: &Block, scale: Scale, pairs: &mut [Pair; BLOCK]) {
    let nearest = |value: f64| (value + f64::ROUNDER).to_bits() as i32;
    for at in 0..BLOCK {
        let g = nearest(f64::from(g[at]) * scale.g);
        let h = nearest(f64::from(h[at]) * scale.h).max(1);
        pairs[at] = pack(g, h);
    }
}
