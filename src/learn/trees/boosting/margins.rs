//! The sum of the trees so far for a set of rows, and the predictions and loss that follow from it.
//!
//! A regression and two classes have one output; more classes have one each. A row's margin is
//! `start + sum`: its predicted value, its log-odds, or the input of a softmax. The sums lie block
//! by block, and within a block output by output.

use ndarray::{Array2, NdFloat};
use rayon::prelude::*;

use super::criterion::Criterion;
use super::leaves::{self, LeafRows};
use crate::learn::trees::bins::Binned;
use crate::learn::trees::tree::{Router, Tree};
use crate::learn::trees::{BLOCK, TASK_BLOCKS};
use crate::learn::{Dataset, Task};
use crate::numeric::simd::{Real, exp, ln, vectorized};

pub type Block = [f32; BLOCK];

/// Blocks that each tree visits before the next tree does, while their bins are in the cache.
const TILE_BLOCKS: usize = 4;

pub struct Margins<'a> {
    pub task: Task,
    pub start: &'a [f64],
    rows: usize,
    pub sums: Vec<Block>,
}

impl<'a> Margins<'a> {
    pub fn new(task: Task, start: &'a [f64], rows: usize) -> Self {
        let sums = vec![[0.0; BLOCK]; rows.div_ceil(BLOCK) * start.len()];
        Self {
            task,
            start,
            rows,
            sums,
        }
    }

    /// Adds one tree, whose leaves' rows are known.
    pub fn add_leaves(&mut self, output: usize, leaves: &[LeafRows]) {
        let outputs = self.start.len();
        let chunks = self.sums.par_chunks_mut(leaves::CHUNK / BLOCK * outputs);
        chunks
            .enumerate()
            .for_each_init(Vec::new, |listed, (chunk, sums)| {
                leaves::each_in_chunk(leaves, chunk, listed, |value, rows| {
                    rows.for_each(|row| sums[row / BLOCK * outputs + output][row % BLOCK] += value);
                });
            });
    }

    /// Adds whole rounds of trees.
    pub fn add(&mut self, trees: &[Tree], x: &Binned) {
        let outputs = self.start.len();
        let rounds = Rounds::new(trees, outputs, x);
        let min_tiles = (TASK_BLOCKS / TILE_BLOCKS).div_ceil(trees.len().max(1));
        let tiles = self.sums.par_chunks_mut(TILE_BLOCKS * outputs).enumerate();
        tiles.with_min_len(min_tiles).for_each(|(tile, sums)| {
            vectorized(
                #[inline(always)]
                || rounds.add(tile * TILE_BLOCKS, sums),
            );
        });
    }

    pub fn predictions(&self) -> Array2<f64> {
        let columns = self.task.columns();
        let mut predictions = Array2::zeros((self.rows, columns));
        let flat = predictions.as_slice_mut().expect("a new array is in order");
        let blocks = flat.par_chunks_mut(BLOCK * columns).enumerate();
        blocks.with_min_len(TASK_BLOCKS).for_each(|(block, rows)| {
            let predicted = self.predict_block(block);
            for (at, row) in rows.chunks_mut(columns).enumerate() {
                for (value, column) in row.iter_mut().zip(&predicted) {
                    *value = column[at];
                }
            }
        });
        predictions
    }

    /// The weighted mean of the rows' losses.
    pub fn loss(&self, criterion: &Criterion, data: &Dataset) -> f64 {
        let ranked = match criterion {
            Criterion::Rank(ranking) => {
                Some((ranking.losses(self.sums.as_flattened()), &ranking.places))
            }
            _ => None,
        };
        let blocks = data.y.par_chunks(BLOCK).enumerate();
        let block_loss = |(block, y): (usize, &[f64])| {
            let predicted = self.predict_block(block);
            let mut losses = [0.0; BLOCK];
            for (at, (loss, &y)) in losses.iter_mut().zip(y).enumerate() {
                *loss = match (&ranked, self.task) {
                    (Some((losses, places)), _) => {
                        losses[places[block * BLOCK + at] as usize].into()
                    }
                    (_, Task::Regression) => criterion.of_error(predicted[0][at] - y),
                    (_, Task::Classes(_)) => predicted[y as usize][at].max(1e-15),
                };
            }
            if self.task != Task::Regression {
                vectorized(
                    #[inline(always)]
                    || {
                        for loss in &mut losses[..y.len()] {
                            *loss = -ln(*loss);
                        }
                    },
                );
            }
            if let Some(weights) = &data.weights {
                for (loss, weight) in losses.iter_mut().zip(&weights[block * BLOCK..]) {
                    *loss *= weight;
                }
            }
            crate::numeric::stats::sum_by(&losses, |loss| loss)
        };
        let losses: Vec<f64> = blocks.with_min_len(TASK_BLOCKS).map(block_loss).collect();
        let weight = (data.weights.as_ref()).map_or(data.y.len() as f64, |w| w.iter().sum());
        losses.iter().sum::<f64>() / weight
    }

    /// One block of each column of the predictions.
    fn predict_block(&self, block: usize) -> Vec<[f64; BLOCK]> {
        let outputs = self.start.len();
        // With two classes, the first has a margin of 0.
        let mut columns = vec![[0.0; BLOCK]; self.task.columns()];
        let margins = &mut columns[self.task.columns() - outputs..];
        let sums = &self.sums[block * outputs..];
        for ((margins, sums), start) in margins.iter_mut().zip(sums).zip(self.start) {
            for (margin, &sum) in margins.iter_mut().zip(sums) {
                *margin = start + f64::from(sum);
            }
        }
        if self.task != Task::Regression {
            vectorized(
                #[inline(always)]
                || softmax(&mut columns),
            );
        }
        columns
    }
}

/// Whole rounds of trees, and the rows that they are added to.
pub struct Rounds<'a> {
    routers: Vec<Router<'a>>,
    outputs: usize,
    x: &'a Binned,
}

impl<'a> Rounds<'a> {
    pub fn new(trees: &'a [Tree], outputs: usize, x: &'a Binned) -> Self {
        Self {
            routers: trees.iter().map(Router::new).collect(),
            outputs,
            x,
        }
    }

    #[inline(always)]
    pub fn add(&self, first_block: usize, sums: &mut [Block]) {
        for (router, output) in self.routers.iter().zip((0..self.outputs).cycle()) {
            for (sums, block) in sums.chunks_mut(self.outputs).zip(first_block..) {
                for (sum, leaf) in sums[output].iter_mut().zip(router.leaves(self.x, block)) {
                    *sum += f32::from_bits(leaf);
                }
            }
        }
    }
}

/// Turns a block of margins for each class into probabilities.
#[inline(always)]
pub fn softmax<T: Real + NdFloat>(classes: &mut [[T; BLOCK]]) {
    let mut highest = classes[0];
    for margins in &classes[1..] {
        for (highest, &margin) in highest.iter_mut().zip(margins) {
            *highest = if margin > *highest { margin } else { *highest };
        }
    }
    let mut totals = [T::zero(); BLOCK];
    for margins in classes.iter_mut() {
        for at in 0..BLOCK {
            margins[at] = exp(margins[at] - highest[at]);
            totals[at] += margins[at];
        }
    }
    for shares in classes {
        for (share, &total) in shares.iter_mut().zip(&totals) {
            *share /= total;
        }
    }
}
