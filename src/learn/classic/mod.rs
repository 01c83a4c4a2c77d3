//! Naive Bayes, linear models, support vectors and nearest neighbours.

mod bayes;
mod ridge;

pub use bayes::NaiveBayes;
pub use ridge::Linear;

/// Turns log odds into probabilities.
fn softmax(values: &mut [f64]) {
    let highest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    values.iter_mut().for_each(|v| *v = (*v - highest).exp());
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
}
