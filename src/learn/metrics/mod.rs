//! How good predictions are. The values hold no NaN; a metric that is undefined on them is NaN.

mod confusion;
mod roc;

pub use confusion::Confusion;
pub use roc::Roc;

use crate::numeric::stats::deviation;

/// The mean of `-ln p` over the probabilities given to the true classes, kept off 0 and 1.
pub fn log_loss(probabilities: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = probabilities.len() as f64;
    let loss = |p: f64| -p.clamp(f64::EPSILON, 1.0 - f64::EPSILON).ln();
    probabilities.map(loss).sum::<f64>() / count
}

pub fn rmse(truth: &[f64], predicted: &[f64]) -> f64 {
    let squares = truth.iter().zip(predicted).map(|(t, p)| (t - p) * (t - p));
    (squares.sum::<f64>() / truth.len() as f64).sqrt()
}

/// One less the squared error as a share of the truth's variance.
pub fn r2(truth: &[f64], predicted: &[f64]) -> f64 {
    match deviation(truth, 0) {
        spread if spread > 0.0 => 1.0 - (rmse(truth, predicted) / spread).powi(2),
        _ => f64::NAN,
    }
}
