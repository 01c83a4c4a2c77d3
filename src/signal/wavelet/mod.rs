//! The discrete wavelet transform of each row's trailing window, with mirrored ends as in
//! PyWavelets. Of each window only the last value is kept, so no row reads a later one.

mod family;
mod lanes;
mod layout;
mod noise;
mod sliding;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use family::Wavelet;
use lanes::LANES;
use layout::Layout;

/// The windows that one lane takes at a time: enough to pay for its start, and few enough for the
/// coefficients to stay in the processor's cache.
const STRETCH: usize = 512;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    /// BayesShrink: one for each level, from its variance and the noise.
    #[default]
    Bayes,
    /// The noise times √(2 ln window), at every level. It smooths more.
    Universal,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Moves every detail toward zero by the threshold.
    #[default]
    Soft,
    /// Zeroes the details below the threshold, and keeps the others.
    Hard,
}

#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// One series.
    Denoised(Threshold, Mode),
    /// The approximation, then the details from the coarsest to the finest. They sum to the input.
    Bands,
}

pub struct TrailingTransform {
    layout: Layout,
    output: Output,
    stretch: usize,
}

impl TrailingTransform {
    /// There is at least one level, and the window has at least two rows.
    pub fn new(wavelet: Wavelet, levels: usize, window: usize, output: Output) -> Self {
        let stretch = STRETCH.max(window);
        let layout = Layout::new(&wavelet.low_pass(), levels, window, stretch);
        Self {
            layout,
            output,
            stretch,
        }
    }

    /// Series as long as `values`, missing where the window is not full or holds a missing value.
    pub fn apply(&self, values: &[f64]) -> Vec<Vec<f64>> {
        let count = match self.output {
            Output::Denoised(..) => 1,
            Output::Bands => self.layout.levels.len() + 1,
        };
        let mut outputs = vec![vec![f64::NAN; values.len()]; count];
        let (reach, batch) = (self.layout.window - 1, LANES * self.stretch);
        let first = values
            .iter()
            .take_while(|&&value| !is_usable(value))
            .count();
        let Some(windows) = values.len().checked_sub(first + reach) else {
            return outputs;
        };
        let mut batches: Vec<Vec<&mut [f64]>> = Vec::new();
        batches.resize_with(windows.div_ceil(batch), Vec::new);
        for output in &mut outputs {
            for (batch, rows) in batches
                .iter_mut()
                .zip(output[first + reach..].chunks_mut(batch))
            {
                batch.push(rows);
            }
        }
        batches
            .into_par_iter()
            .with_min_len(2)
            .enumerate()
            .for_each(|(number, mut rows)| {
                let series = &values[first + number * batch..][..rows[0].len() + reach];
                sliding::slide(&self.layout, self.output, series, &mut rows);
                erase_gaps(series, reach, &mut rows);
            });
        outputs
    }
}

/// Not missing, and small enough that no sum of squares overflows.
#[inline]
fn is_usable(value: f64) -> bool {
    value.abs() < 1e140
}

/// Marks as missing the result of each window of `series` that holds a gap.
fn erase_gaps(series: &[f64], reach: usize, outputs: &mut [&mut [f64]]) {
    let mut erased = 0;
    for gap in (0..series.len()).filter(|&row| !is_usable(series[row])) {
        let windows = erased.max(gap.saturating_sub(reach))..(gap + 1).min(series.len() - reach);
        erased = windows.end;
        for output in outputs.iter_mut() {
            output[windows.clone()].fill(f64::NAN);
        }
    }
}
