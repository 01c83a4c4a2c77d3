//! Nodes that learn labels, and the scoring of their predictions.

mod any_learner;
mod classifier;
mod columns;
mod encoding;
mod estimator;
mod history;
mod regressor;
mod rows;
pub mod samples;
mod scoring;
mod supervised;
mod trained;
mod training_set;
mod weights;

pub use any_learner::{AnyLearner, Model, NamedLearner, Predictor};
pub use classifier::{ClassWeight, Classifier, ClassifierModel};
pub use estimator::{Estimator, matrix};
pub use history::report_history;
pub use regressor::{Regressor, RegressorModel};
pub use scoring::{INTERVALS, METRICS, Scoring, metrics};
pub use supervised::Fitting;
pub use trained::{BASE, Trained};
pub use training_set::{Sampling, TrainingSet};
pub use weights::{Decay, SampleWeight};

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<Classifier>("classifier", CLASSIFIERS),
    Kind::of::<Regressor>("regressor", REGRESSORS),
];

const CLASSIFIERS: &[&str] = &[
    "{input: features, labels: target, model: boosted_trees, trees: 10, max_depth: 3}",
    "{input: features, labels: target, model: random_forest, trees: 10}",
    "{input: features, labels: target, trees: 5, subsample: 0.7, seeds: 3, sample_weight: uniqueness}",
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
    "{input: features, labels: forward, model: linear, sample_weight: [{half_life: 60d}, abs(label)]}",
    "{input: features, labels: forward, trees: 10, max_leaves: 5, objective: huber}",
    "{input: features, labels: forward, model: svm, c: 0.01}",
    "{input: features, labels: forward, model: svm, kernel: linear}",
    "{input: features, labels: forward, model: knn, weights: distance}",
    "{input: features, labels: forward, model: mlp, layers: [8], epochs: 2, dropout: 0.1}",
    "{input: features, labels: forward, model: cnn, window: 8, filters: 4, epochs: 1}",
    "{input: features, labels: forward, model: lstm, window: 4, units: [4], epochs: 1}",
];
