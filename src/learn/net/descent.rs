//! Trains a network: shuffled batches, early stopping, and a watch for divergence.
//!
//! A batch is cut into shards whose gradients are found side by side and added in order. The cut
//! depends on the network and the batch alone, so any number of threads gives the same bits.

use anyhow::{Result, ensure};
use rand::Rng as _;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::adam::Adam;
use super::examples::Examples;
use super::loss::Criterion;
use super::network::{Network, Stack, Workspace};
use super::training::Training;
use crate::cancel::Cancel;
use crate::learn::Loss;
use crate::numeric::load::least_share;
use crate::numeric::rng;
use crate::numeric::simd::Start;

/// Guessing gives a loss near 1, as targets are standardised. No fit returns from the first of
/// these, and one that ends above the second is of no use.
const HOPELESS_LOSS: f64 = 1e8;
const USELESS_LOSS: f64 = 100.0;

pub struct Descent<'a> {
    pub settings: &'a Training,
    pub criterion: Criterion,
    pub train: Examples<'a>,
    pub holdout: Option<Examples<'a>>,
    pub seed: u64,
    pub cancel: Cancel,
}

pub struct Shard {
    pub gradient: Vec<f32>,
    space: Workspace,
    /// Summed over its samples.
    pub loss: f64,
}

impl Descent<'_> {
    pub fn fit(&self, stack: Stack, history: &mut Vec<Loss>) -> Result<Network> {
        let network = Network::new(stack, self.seed)?;
        // Inside the pool, a step's hand-over to other threads is cheap.
        rayon::scope(|_| self.improve(network, history))
    }

    pub fn improve(&self, mut network: Network, history: &mut Vec<Loss>) -> Result<Network> {
        let mut order: Vec<usize> = (0..self.train.inputs.count()).collect();
        let batch = self.settings.batch.min(order.len()).max(1);
        let mut shards = Vec::new();
        shards.resize_with(shard_count(&network.stack, batch), || Shard::new(&network));
        let mut adam = Adam::new(network.weights.len(), self.settings.learning_rate);
        let mut rng = rng(self.seed, 1);
        let (mut best, mut best_loss, mut best_epoch) = (None, f64::INFINITY, 0);
        let mut kept_loss = 0.0;
        for epoch in 1..=self.settings.epochs {
            order.shuffle(&mut rng);
            let mut total = 0.0;
            for samples in order.chunks(batch) {
                self.cancel.check()?;
                total += self.step(
                    &mut network,
                    &mut adam,
                    &mut shards,
                    samples,
                    rng.next_u64(),
                );
                ensure_below(HOPELESS_LOSS, total / order.len() as f64, epoch)?;
            }
            let train = total / order.len() as f64;
            let holdout = self
                .holdout
                .as_ref()
                .map(|examples| self.loss(&network, examples));
            history.push(Loss { train, holdout });
            match (holdout, self.settings.early_stopping) {
                (Some(loss), Some(_)) if loss < best_loss => {
                    (best, best_loss, best_epoch) = (Some(network.weights.clone()), loss, epoch);
                }
                (Some(_), Some(patience)) if epoch - best_epoch >= patience => break,
                _ => {}
            }
            if best.is_none() || best_epoch == epoch {
                kept_loss = train;
            }
        }
        ensure_below(USELESS_LOSS, kept_loss, history.len())?;
        network.weights = best.unwrap_or(network.weights);
        Ok(network)
    }

    /// Learns from one batch, and returns the sum of its losses.
    fn step(
        &self,
        network: &mut Network,
        adam: &mut Adam,
        shards: &mut [Shard],
        samples: &[usize],
        noise: u64,
    ) -> f64 {
        let size = samples.len().div_ceil(shards.len());
        let shards = &mut shards[..samples.len().div_ceil(size)];
        let share = 1.0 / samples.len() as f32;
        shards
            .par_iter_mut()
            .zip(samples.par_chunks(size))
            .enumerate()
            .with_min_len(least_share(1))
            .for_each(|(index, (shard, samples))| {
                let noise = noise.wrapping_add((index * size) as u64);
                self.differentiate(network, samples, share, noise, shard);
            });
        let gradients: Vec<&[f32]> = shards.iter().map(|shard| &shard.gradient[..]).collect();
        adam.step(&mut network.weights, &gradients);
        shards.iter().map(|shard| shard.loss).sum()
    }

    /// Leaves in `shard` the samples' loss, and its gradient times `share`.
    pub fn differentiate(
        &self,
        network: &Network,
        samples: &[usize],
        share: f32,
        noise: u64,
        shard: &mut Shard,
    ) {
        let width = network.stack.output().size();
        let size = samples
            .len()
            .div_ceil(samples.len().div_ceil(network.stack.piece()));
        shard.loss = 0.0;
        for (index, piece) in samples.chunks(size).enumerate() {
            let noise = Some(noise.wrapping_add(index as u64));
            let (outputs, d_outputs) =
                network.forward(&self.train.inputs, piece, noise, &mut shard.space);
            let outputs = outputs
                .chunks_exact(width)
                .zip(d_outputs.chunks_exact_mut(width));
            for (&sample, (output, d_output)) in piece.iter().zip(outputs) {
                let (target, weight) = (self.train.target(sample), self.train.weight(sample));
                shard.loss += f64::from(
                    weight
                        * self
                            .criterion
                            .loss(output, target, weight * share, d_output),
                );
            }
            let start = if index == 0 { Start::Zero } else { Start::Out };
            network.backward(&mut shard.space, start, &mut shard.gradient);
        }
    }

    /// The mean loss, without dropout.
    fn loss(&self, network: &Network, examples: &Examples) -> f64 {
        let mut unused = vec![0.0; network.stack.output().size()];
        let outputs = network.infer(&examples.inputs);
        let losses = outputs
            .chunks_exact(unused.len())
            .enumerate()
            .map(|(sample, output)| {
                let loss = self
                    .criterion
                    .loss(output, examples.target(sample), 0.0, &mut unused);
                f64::from(examples.weight(sample) * loss)
            });
        losses.sum::<f64>() / examples.inputs.count() as f64
    }
}

impl Shard {
    pub fn new(network: &Network) -> Self {
        Self {
            gradient: vec![0.0; network.weights.len()],
            space: Workspace::default(),
            loss: 0.0,
        }
    }
}

/// As many shards as leave each enough rows to fill the matrix tiles, enough work to pay for a
/// hand-over, and far more work than writing and adding its own gradient.
pub fn shard_count(stack: &Stack, batch: usize) -> usize {
    let work = batch * stack.work();
    let most = (batch / 16)
        .min(work >> 19)
        .min(work / (128 * stack.weights()));
    1 << most.clamp(1, 16).ilog2()
}

fn ensure_below(limit: f64, loss: f64, epoch: usize) -> Result<()> {
    ensure!(
        loss < limit,
        "the network's loss diverged ({loss:.1e} in epoch {epoch}, where guessing gives about 1): \
         put a `scale` node before it, or lower `learning_rate`"
    );
    Ok(())
}
