//! Nodes that learn labels, and the scoring of their predictions.

mod classifier;
mod history;
mod lesson;
mod regressor;
pub mod rows;
mod scoring;
mod supervised;

pub use classifier::{ClassWeight, Classifier, ClassifierModel};
pub use history::report_history;
pub use lesson::{Lesson, Sampling};
pub use regressor::{Regressor, RegressorModel};
pub use scoring::{METRICS, Scoring, metrics};
pub use supervised::{AnyLearner, Trained};

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<Classifier>(
        "classifier",
        &[
            "{input: features, labels: target, model: naive_bayes}",
            "{input: features, labels: target, model: naive_bayes, class_weight: balanced, sample: 1w}",
        ],
    ),
    Kind::of::<Regressor>(
        "regressor",
        &["{input: features, labels: forward, model: linear}"],
    ),
];
