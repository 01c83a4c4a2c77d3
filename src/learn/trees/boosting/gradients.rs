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

use rayon::prelude::*;

use super::criterion::Criterion;
use super::margins::{Block, Margins, softmax};
use crate::learn::trees::{BLOCK, TASK_BLOCKS};
use crate::learn::{Dataset, Task};
use crate::numeric::simd::{sigmoid, vectorized};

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
    /// The class, or the value less the starting margin.
    targets: Vec<Block>,
    /// Zero in the padding. Without weights, only a block of ones and the last block are held.
    weights: Vec<Block>,
    /// These three are laid out as the margins are.
    g: Vec<Block>,
    h: Vec<Block>,
    /// The sums of `|g|` and of `h`.
    sizes: Vec<[f32; 2]>,
    pairs: Vec<[Pair; BLOCK]>,
}

impl<'a> Gradients<'a> {
    pub fn new(task: Task, criterion: &'a Criterion, start: &[f64], data: &Dataset) -> Self {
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
        Self {
            criterion,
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
            g: vec![[0.0; BLOCK]; blocks * start.len()],
            h: vec![[0.0; BLOCK]; blocks * start.len()],
            sizes: vec![[0.0; 2]; blocks * start.len()],
            pairs: vec![[0; BLOCK]; blocks],
        }
    }

    pub fn update(&mut self, margins: &Margins, round: usize) {
        let (outputs, criterion) = (margins.start.len(), self.criterion);
        if let Criterion::Rank(ranking) = criterion {
            let derivatives = ranking.derivatives(margins.sums.as_flattened(), round);
            for (by_row, by_place) in [&mut self.g, &mut self.h].into_iter().zip(derivatives) {
                let rows = by_row
                    .as_flattened_mut()
                    .par_iter_mut()
                    .zip(&ranking.places);
                rows.with_min_len(TASK_BLOCKS * BLOCK)
                    .for_each(|(out, &place)| *out = by_place[place as usize]);
            }
        }
        let blocks = (
            self.g.par_chunks_mut(outputs),
            self.h.par_chunks_mut(outputs),
            self.sizes.par_chunks_mut(outputs),
            margins.sums.par_chunks(outputs),
            &self.targets,
            0..self.targets.len(),
        );
        let (weights, count) = (&self.weights, self.targets.len());
        let weights = |block: usize| match weights.len() == count {
            true => &weights[block],
            false => &weights[usize::from(block + 1 == count)],
        };
        let blocks = blocks.into_par_iter().with_min_len(TASK_BLOCKS);
        blocks.for_each(|(g, h, sizes, sums, targets, block)| {
            let weights = weights(block);
            vectorized(
                #[inline(always)]
                || {
                    derive(margins, criterion, sums, targets, g, h);
                    for ((g, h), size) in g.iter_mut().zip(h).zip(sizes) {
                        *size = [weigh(g, weights), weigh(h, weights)];
                    }
                },
            );
        });
    }

    /// One output's pairs, row by row.
    pub fn quantize(&mut self, output: usize, lambda: f64) -> (&[Pair], Scale) {
        let outputs = self.g.len() / self.pairs.len();
        let sizes = self.sizes.iter().skip(output).step_by(outputs);
        let size = |half: usize| sizes.clone().map(|size| f64::from(size[half])).sum::<f64>();
        // Rounding can add one for each row.
        let room = 0.99 * f64::from(i32::MAX) - (self.pairs.len() * BLOCK) as f64;
        let scale = Scale {
            g: power_of_two(room / size(0)),
            h: power_of_two(room / (size(1) + lambda)),
            h_bits: 31,
            unit: match self.criterion {
                Criterion::Rank(ranking) => ranking.unit,
                _ => 1.0,
            },
        };
        let blocks = self.pairs.par_iter_mut().enumerate();
        blocks.with_min_len(TASK_BLOCKS).for_each(|(block, pairs)| {
            let at = block * outputs + output;
            vectorized(
                #[inline(always)]
                || round(&self.g[at], &self.h[at], scale, pairs),
            );
        });
        (self.pairs.as_flattened(), scale)
    }
}

#[inline(always)]
fn derive(
    margins: &Margins,
    criterion: &Criterion,
    sums: &[Block],
    y: &Block,
    g: &mut [Block],
    h: &mut [Block],
) {
    match margins.task {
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
            let start = margins.start[0] as f32;
            for at in 0..BLOCK {
                let p = sigmoid(start + sums[0][at]);
                (g[0][at], h[0][at]) = (p - y[at], curvature(p));
            }
        }
        Task::Classes(_) => {
            for ((g, sums), &start) in g.iter_mut().zip(sums).zip(margins.start) {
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
    // Adding 1.5 * 2^52 leaves the nearest integer in the low bits; unlike `as`, it vectorises.
    let nearest = |value: f64| (value + 6_755_399_441_055_744.0).to_bits() as i32;
    for at in 0..BLOCK {
        let g = nearest(f64::from(g[at]) * scale.g);
        let h = nearest(f64::from(h[at]) * scale.h).max(1);
        pairs[at] = pack(g, h);
    }
}
