//! Samples and their targets in the networks' precision, and how a batch is drawn from them.

use rayon::prelude::*;

use crate::learn::{Samples, columns};

/// Few enough rows that they stay in the cache while each feature is written.
const TILE: usize = 64;

/// Larger features are cut to this, so that an absurd test row still gives a finite prediction.
const LARGEST: f64 = 1e18;

pub struct Inputs<'a> {
    /// `[row][feature]`.
    pub values: Vec<f32>,
    pub features: usize,
    /// The last row of each sample; `None` if each row is one.
    pub ends: Option<&'a [usize]>,
}

impl<'a> Inputs<'a> {
    pub fn of(samples: &'a Samples) -> Self {
        let x = samples.columns();
        let (features, parts) = (x.features(), x.parts());
        let mut values = vec![0.0; x.rows() * features];
        let by_part = columns::pieces(&mut values, parts.iter().map(|rows| rows * features));
        by_part
            .into_par_iter()
            .enumerate()
            .filter(|(_, rows)| !rows.is_empty())
            .for_each(|(part, rows)| {
                let (read, mut column) = (x.open(part), [0.0; TILE]);
                for (tile, rows) in rows.chunks_mut(TILE * features).enumerate() {
                    let count = rows.len() / features;
                    for feature in 0..features {
                        read(
                            feature,
                            tile * TILE..tile * TILE + count,
                            &mut column[..count],
                        );
                        for (row, value) in rows.chunks_exact_mut(features).zip(column) {
                            row[feature] = single(value.into());
                        }
                    }
                }
            });
        Self {
            values,
            features,
            ends: samples.ends.as_deref(),
        }
    }

    pub fn count(&self) -> usize {
        self.ends
            .map_or(self.values.len() / self.features, <[usize]>::len)
    }

    /// Fills `batch`, which is `[step][sample][feature]`.
    pub fn gather(&self, samples: &[usize], batch: &mut [f32]) {
        let size = samples.len() * self.features;
        for (back, step) in batch.rchunks_exact_mut(size).enumerate() {
            for (to, &sample) in step.chunks_exact_mut(self.features).zip(samples) {
                let row = self.ends.map_or(sample, |ends| ends[sample]) - back;
                to.copy_from_slice(&self.values[row * self.features..][..self.features]);
            }
        }
    }
}

pub fn single(value: f64) -> f32 {
    value.clamp(-LARGEST, LARGEST) as f32
}

pub struct Examples<'a> {
    pub inputs: Inputs<'a>,
    /// One for each sample; `None` if the inputs are their own targets.
    pub targets: Option<Vec<f32>>,
    /// With a mean of 1.
    pub weights: Option<Vec<f32>>,
}

impl Examples<'_> {
    pub fn target(&self, sample: usize) -> &[f32] {
        match &self.targets {
            Some(targets) => &targets[sample..=sample],
            None => &self.inputs.values[sample * self.inputs.features..][..self.inputs.features],
        }
    }

    pub fn weight(&self, sample: usize) -> f32 {
        self.weights.as_ref().map_or(1.0, |weights| weights[sample])
    }
}
