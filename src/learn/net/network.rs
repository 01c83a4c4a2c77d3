//! A stack of layers with their weights in one array, and the passes through it.

use anyhow::{Result, ensure};
use rand::Rng as _;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::examples::Inputs;
use super::layers::{Affine, AnyLayer, Backward, Dropout, Pass, Pool, Readout, Recurrent, Shape};
use crate::numeric::rng;
use crate::numeric::simd::Start;

const MOST_WEIGHTS: usize = 10_000_000;
/// For one sample.
const MOST_ACTIVATIONS: usize = 4_000_000;
/// Samples pass through together while their activations are fewer than this, to stay in cache.
const CACHED_ACTIVATIONS: usize = 1 << 19;

/// The layers of a network, added one by one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stack {
    input: Shape,
    layers: Vec<AnyLayer>,
}

impl Stack {
    pub fn new(steps: usize, width: usize) -> Self {
        Self {
            input: Shape { steps, width },
            layers: Vec::new(),
        }
    }

    pub fn output(&self) -> Shape {
        self.layers
            .last()
            .map_or(self.input, |layer| layer.output())
    }

    pub fn depth(&self) -> usize {
        self.layers.len()
    }

    pub fn weights(&self) -> usize {
        self.layers.iter().map(|layer| layer.weights()).sum()
    }

    /// Multiplications for one sample on the way forward.
    pub fn work(&self) -> usize {
        self.layers.iter().map(|layer| layer.work()).sum()
    }

    fn activations(&self) -> usize {
        let sizes = self
            .layers
            .iter()
            .map(|layer| layer.output().size() + layer.memory());
        self.input.size() + sizes.sum::<usize>()
    }

    /// How many samples to pass through together.
    pub fn piece(&self) -> usize {
        (CACHED_ACTIVATIONS / self.activations()).clamp(4, 256)
    }

    /// Dense rectified layers, each followed by dropout.
    pub fn hidden(self, widths: impl IntoIterator<Item = usize>, dropout: f64) -> Self {
        widths.into_iter().fold(self, |stack, width| {
            let taps = stack.output().steps;
            stack.affine(taps, width, true).dropout(dropout)
        })
    }

    pub fn linear(self, width: usize) -> Self {
        match (self.output().steps, width) {
            (1, 1) => self.push(|input| {
                AnyLayer::Readout(Readout {
                    inputs: input.width,
                })
            }),
            (taps, _) => self.affine(taps, width, false),
        }
    }

    pub fn convolution(self, filters: usize, kernel: usize) -> Self {
        self.affine(kernel, filters, true)
    }

    pub fn pool(self) -> Self {
        self.push(|input| AnyLayer::Pool(Pool { input }))
    }

    pub fn recurrent(self, units: usize, directions: usize, sequence: bool) -> Self {
        self.push(|input| {
            AnyLayer::Recurrent(Recurrent {
                input,
                units,
                directions,
                sequence,
            })
        })
    }

    pub fn dropout(self, rate: f64) -> Self {
        if rate > 0.0 {
            self.push(|input| AnyLayer::Dropout(Dropout { input, rate }))
        } else {
            self
        }
    }

    fn affine(self, taps: usize, width: usize, rectify: bool) -> Self {
        let source = self
            .layers
            .iter()
            .rfind(|layer| !matches!(layer, AnyLayer::Dropout(_)));
        let sparse_input = matches!(source, Some(AnyLayer::Affine(layer)) if layer.rectify);
        self.push(|input| {
            AnyLayer::Affine(Affine {
                input,
                taps,
                width,
                rectify,
                sparse_input,
            })
        })
    }

    fn push(mut self, layer: impl FnOnce(Shape) -> AnyLayer) -> Self {
        self.layers.push(layer(self.output()));
        self
    }

    /// Refuses a network that would exhaust memory.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.input.size() > 0,
            "a network needs at least one feature"
        );
        ensure!(
            self.layers.iter().all(|layer| layer.output().size() > 0),
            "every layer needs at least one unit"
        );
        ensure!(
            self.weights() <= MOST_WEIGHTS,
            "the network has {} weights, and the limit is {MOST_WEIGHTS}: use fewer or smaller layers",
            self.weights()
        );
        ensure!(
            self.activations() <= MOST_ACTIVATIONS,
            "the network holds {} values for each sample, and the limit is {MOST_ACTIVATIONS}: use a \
             shorter `window` or smaller layers",
            self.activations()
        );
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    pub stack: Stack,
    /// Layer after layer.
    pub weights: Vec<f32>,
}

/// The buffers of one pass, kept from batch to batch.
#[derive(Default)]
pub struct Workspace {
    rows: usize,
    /// The input, then each layer's output.
    activations: Vec<Vec<f32>>,
    memories: Vec<Vec<f32>>,
    /// Each layer's seed for dropout.
    noise: Vec<Option<u64>>,
    d_output: Vec<f32>,
    d_input: Vec<f32>,
}

/// The start of a buffer that only ever grows.
fn room(buffer: &mut Vec<f32>, size: usize) -> &mut [f32] {
    buffer.resize(size.max(buffer.len()), 0.0);
    &mut buffer[..size]
}

impl Network {
    pub fn new(stack: Stack, seed: u64) -> Result<Self> {
        stack.check()?;
        let (mut weights, mut rng) = (vec![0.0; stack.weights()], rng(seed, 0));
        let mut rest = &mut weights[..];
        for layer in &stack.layers {
            layer.initialize(
                rest.split_off_mut(..layer.weights()).expect("counted"),
                &mut rng,
            );
        }
        Ok(Self { stack, weights })
    }

    /// Keeps the first layers only.
    pub fn truncate(&mut self, depth: usize) {
        self.stack.layers.truncate(depth);
        self.weights.truncate(self.stack.weights());
    }

    /// The output for `samples`, and room for its gradient. `noise` seeds dropout and turns it on.
    pub fn forward<'a>(
        &self,
        inputs: &Inputs,
        samples: &[usize],
        noise: Option<u64>,
        space: &'a mut Workspace,
    ) -> (&'a [f32], &'a mut [f32]) {
        let (rows, depth) = (samples.len(), self.stack.depth());
        space.rows = rows;
        space.activations.resize(depth + 1, Vec::new());
        space.memories.resize(depth, Vec::new());
        space.noise.clear();
        let mut noise = noise.map(|seed| rng(seed, 0));
        space
            .noise
            .resize_with(depth, || noise.as_mut().map(|rng| rng.next_u64()));

        let (input, outputs) = space.activations.split_first_mut().expect("resized");
        let mut input = room(input, rows * self.stack.input.size());
        inputs.gather(samples, input);
        let mut rest = &self.weights[..];
        for (index, (layer, output)) in self.stack.layers.iter().zip(outputs).enumerate() {
            let weights = rest.split_off(..layer.weights()).expect("counted");
            let output = room(output, rows * layer.output().size());
            let memory = room(&mut space.memories[index], rows * layer.memory());
            layer.forward(
                &Pass {
                    rows,
                    weights,
                    input,
                    noise: space.noise[index],
                },
                output,
                memory,
            );
            input = output;
        }
        (input, room(&mut space.d_output, input.len()))
    }

    /// Carries the gradient written after [`Self::forward`] back: `gradient = start + its own`.
    pub fn backward(&self, space: &mut Workspace, start: Start<f32>, mut gradient: &mut [f32]) {
        let (rows, layers) = (space.rows, &self.stack.layers);
        let by_row = space.d_output[..rows].to_vec();
        let mut factors = None;
        for (index, layer) in layers.iter().enumerate().rev() {
            let input = index
                .checked_sub(1)
                .map_or(self.stack.input, |below| layers[below].output());
            let (inputs, outputs) = (rows * input.size(), rows * layer.output().size());
            let first = gradient.len() - layer.weights();
            let pass = Pass {
                rows,
                weights: &self.weights[first..gradient.len()],
                input: &space.activations[index][..inputs],
                noise: space.noise[index],
            };
            let hands_factors = matches!(&layers[..], [.., below, AnyLayer::Readout(_)]
                if index + 1 == layers.len() && below.takes_factors(rows));
            let back = Backward {
                output: &space.activations[index + 1][..outputs],
                memory: &mut space.memories[index][..rows * layer.memory()],
                d_output: room(&mut space.d_output, outputs),
                factors,
                d_weights: gradient.split_off_mut(first..).expect("counted"),
                start,
                d_input: (index > 0 && !hands_factors).then(|| room(&mut space.d_input, inputs)),
            };
            layer.backward(&pass, back);
            factors = hands_factors.then(|| [&by_row[..], &pass.weights[..input.size()]]);
            std::mem::swap(&mut space.d_output, &mut space.d_input);
        }
    }

    /// The outputs for all samples, `[sample][output]`.
    pub fn infer(&self, inputs: &Inputs) -> Vec<f32> {
        let (piece, width) = (self.stack.piece(), self.stack.output().size());
        let mut outputs = vec![0.0; inputs.count() * width];
        let pieces = outputs
            .par_chunks_mut(piece * width)
            .enumerate()
            .with_min_len(4);
        pieces.for_each_init(Workspace::default, |space, (index, outputs)| {
            let samples: Vec<usize> = (index * piece..).take(outputs.len() / width).collect();
            outputs.copy_from_slice(self.forward(inputs, &samples, None, space).0);
        });
        outputs
    }
}
