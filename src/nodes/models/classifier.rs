//! The `classifier` node.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::any_learner::{AnyLearner, Model};
use super::supervised::{Fitting, Supervised, supervised_node};
use crate::learn::classic::{Knn, Logistic, NaiveBayes, Svc};
use crate::learn::net::{Cnn, Lstm, Mlp};
use crate::learn::trees::{Boosting, Forest};
use crate::nodes::params::Many;

/// Learns to predict classes from features. It outputs `prediction`, a probability `p_CLASS` for
/// each class, and `score`, which is the long classes' probability minus the short classes': with
/// two classes, `p_up` - `p_down`. With several horizons it fits one model for each. Its baseline
/// is the most common training class, and the table `confusion` is its confusion matrix. With the
/// Python package, `model` may also be any estimator in the style of scikit-learn.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Classifier<M = ClassifierModel> {
    /// The features to learn from.
    pub input: Many<String>,
    /// The `label` node whose classes it learns.
    pub labels: String,
    #[serde(flatten)]
    pub model: M,
    /// How much each class counts in training. By default every row counts alike.
    pub class_weight: Option<ClassWeight>,
    #[serde(flatten)]
    pub fitting: Fitting,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeight {
    /// A row's weight is inverse to its class's share of the training rows.
    Balanced,
}

/// The learning method.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "model", rename_all = "snake_case")]
#[schemars(extend("default-variant" = "boosted_trees"))]
pub enum ClassifierModel {
    BoostedTrees(Boosting),
    RandomForest(Forest),
    NaiveBayes(NaiveBayes),
    Logistic(Logistic),
    Svm(Svc),
    Knn(Knn),
    Mlp(Mlp),
    Cnn(Cnn),
    Lstm(Lstm),
}

impl Model for ClassifierModel {
    fn learner(&self) -> &dyn AnyLearner {
        match self {
            Self::BoostedTrees(learner) => learner,
            Self::RandomForest(learner) => learner,
            Self::NaiveBayes(learner) => learner,
            Self::Logistic(learner) => learner,
            Self::Svm(learner) => learner,
            Self::Knn(learner) => learner,
            Self::Mlp(learner) => learner,
            Self::Cnn(learner) => learner,
            Self::Lstm(learner) => learner,
        }
    }
}

impl<M: Model> Classifier<M> {
    fn supervised(&self) -> Supervised<'_> {
        Supervised {
            input: &self.input,
            labels: &self.labels,
            learner: self.model.learner(),
            classifies: true,
            balanced: self.class_weight.is_some(),
            fitting: &self.fitting,
        }
    }
}

supervised_node!(Classifier);
