//! Naive Bayes, linear models, support vectors and nearest neighbours.

mod bayes;
mod knn;
mod linear;
mod svm;

pub use bayes::NaiveBayes;
pub use knn::{Knn, Weights};
pub use linear::{Linear, Logistic};
pub use svm::{Gamma, GammaRule, Kernel, Machine, Svc, Svr};

/// Turns log odds into probabilities.
fn softmax(values: &mut [f64]) {
    let highest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    values.iter_mut().for_each(|v| *v = (*v - highest).exp());
    normalize(values);
}

fn normalize(values: &mut [f64]) {
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
}
