//! Nodes that learn labels, and the scoring of their predictions.

mod classifier;
mod columns;
mod history;
mod regressor;
pub mod samples;
mod scoring;
mod supervised;
mod training_set;

pub use classifier::{ClassWeight, Classifier, ClassifierModel};
pub use history::report_history;
pub use regressor::{Regressor, RegressorModel};
pub use scoring::{INTERVALS, METRICS, Scoring, metrics};
pub use supervised::{AnyLearner, Model, NamedLearner, Trained};
pub use training_set::{Sampling, TrainingSet};

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<Classifier>("classifier", CLASSIFIERS),
    Kind::of::<Regressor>("regressor", REGRESSORS),
];

const CLASSIFIERS: &[&str] = &[
    "{input: features, labels: target, model: boosted_trees, trees: 10, max_depth: 3}",
    "{input: features, labels: target, model: random_forest, trees: 10}",
    "{input: features, labels: target, model: naive_bayes, sample: 1w}",
    "{input: features, labels: target, model: logistic, c: 0.1, class_weight: balanced}",
    "{input: features, labels: target, model: svm}",
    "{input: features, labels: target, model: svm, kernel: linear, calibrate: false}",
    "{input: features, labels: target, model: knn, neighbors: 15}",
    "{input: features, labels: target, model: mlp, layers: [8], epochs: 3, early_stopping: 1}",
    "{input: features, labels: target, model: cnn, window: 8, filters: 4, epochs: 1}",
    "{input: features, labels: target, model: lstm, window: 4, units: [4], epochs: 1}",
];

const REGRESSORS: &[&str] = &[
    "{input: features, labels: forward, model: boosted_trees, trees: 10, max_depth: 3}",
    "{input: features, labels: forward, model: random_forest, trees: 10}",
    "{input: features, labels: forward, model: linear, alpha: 10}",
    "{input: features, labels: forward, model: svm, c: 0.01}",
    "{input: features, labels: forward, model: svm, kernel: linear}",
    "{input: features, labels: forward, model: knn, weights: distance}",
    "{input: features, labels: forward, model: mlp, layers: [8], epochs: 2, dropout: 0.1}",
    "{input: features, labels: forward, model: cnn, window: 8, filters: 4, epochs: 1}",
    "{input: features, labels: forward, model: lstm, window: 4, units: [4], epochs: 1}",
];
