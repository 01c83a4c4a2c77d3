//! What a network's last layer means, and how wrong it is.

use ndarray::NdFloat;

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
                let class = target[0] as usize;
                let (top, total) = softmax(output, d_output, libm::expf);
                d_output[class] -= 1.0;
                d_output.iter_mut().for_each(|d| *d = flush(*d * weight));
                top - output[class] + libm::logf(total)
            }
        }
    }
}

/// Writes `exp(logit - top) / total` for each logit, and returns the two.
fn softmax<T: NdFloat + From<f32>>(logits: &[f32], shares: &mut [T], exp: fn(T) -> T) -> (f32, T) {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let mut total = T::zero();
    for (share, logit) in shares.iter_mut().zip(logits) {
        *share = exp((logit - top).into());
        total += *share;
    }
    shares.iter_mut().for_each(|share| *share /= total);
    (top, total)
}

/// Each class's probability. They sum to 1 in double precision, and stay apart near 0 and 1.
pub fn probabilities(output: &[f32], probabilities: &mut [f64]) {
    let both = [0.0, output[0]];
    let logits = if output.len() == 1 { &both } else { output };
    softmax(logits, probabilities, libm::exp);
}
