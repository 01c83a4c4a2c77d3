//! Samples and their targets in the networks' precision, and how a batch is drawn from them.

use crate::learn::Samples;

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
        Self {
            values: samples.x.iter().map(|&value| single(value)).collect(),
            features: samples.x.ncols(),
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
