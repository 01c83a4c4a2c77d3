//! What a network's last layer means, and how wrong it is.

use super::adam::flush;
use crate::learn::Task;

#[derive(Clone, Copy, Debug)]
pub enum Criterion {
    /// The mean squared error over the outputs.
    Squared,
    /// Cross-entropy; the target is the class. Two classes need one output, the second's log odds.
    CrossEntropy,
}

impl Criterion {
    /// With the number of outputs that the task needs.
    pub fn of(task: Task) -> (Self, usize) {
        match task {
            Task::Regression => (Self::Squared, 1),
            Task::Classes(2) => (Self::CrossEntropy, 1),
            Task::Classes(count) => (Self::CrossEntropy, count),
        }
    }

    /// One sample's loss. Writes its gradient, times `weight`.
    pub fn loss(self, output: &[f32], target: &[f32], weight: f32, d_output: &mut [f32]) -> f32 {
        match (self, output) {
            (Self::Squared, _) => {
                let (share, mut squares) = (1.0 / output.len() as f32, 0.0);
                for ((d, output), target) in d_output.iter_mut().zip(output).zip(target) {
                    squares += (output - target) * (output - target);
                    *d = 2.0 * share * weight * (output - target);
                }
                squares * share
            }
            (Self::CrossEntropy, &[log_odds]) => {
                let mut d_both = [0.0; 2];
                let loss = self.loss(&[0.0, log_odds], target, weight, &mut d_both);
                d_output[0] = d_both[1];
                loss
            }
            (Self::CrossEntropy, _) => {
                let (class, log_total) = (target[0] as usize, softmax(output, d_output));
                d_output[class] -= 1.0;
                d_output.iter_mut().for_each(|d| *d = flush(*d * weight));
                log_total - output[class]
            }
        }
    }
}

/// Writes the probabilities, and returns `ln Σ exp(logits)`.
fn softmax(logits: &[f32], probabilities: &mut [f32]) -> f32 {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let mut total = 0.0;
    for (probability, logit) in probabilities.iter_mut().zip(logits) {
        *probability = libm::expf(logit - top);
        total += *probability;
    }
    probabilities
        .iter_mut()
        .for_each(|probability| *probability /= total);
    top + libm::logf(total)
}

/// Each class's probability. They sum to 1 in double precision, and stay apart near 0 and 1.
pub fn probabilities(output: &[f32], probabilities: &mut [f64]) {
    let both = [0.0, output[0]];
    let logits = if output.len() == 1 { &both } else { output };
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    for (probability, logit) in probabilities.iter_mut().zip(logits) {
        *probability = libm::exp(f64::from(logit - top));
    }
    let total: f64 = probabilities.iter().sum();
    probabilities
        .iter_mut()
        .for_each(|probability| *probability /= total);
}
