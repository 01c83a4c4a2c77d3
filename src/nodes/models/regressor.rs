//! The `regressor` node.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::any_learner::{AnyLearner, Model};
use super::supervised::{Fitting, Supervised, supervised_node};
use crate::learn::classic::{Knn, Linear, Svr};
use crate::learn::net::{Cnn, Lstm, Mlp};
use crate::learn::trees::{Boosting, Forest};
use crate::nodes::params::Many;

/// Learns to predict returns from features, and outputs them as `prediction` and as `score`. With
/// several horizons it fits one model for each. Its baseline is the mean training label. With the
/// Python package, `model` may also be any estimator in the style of scikit-learn.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Regressor<M = RegressorModel> {
    /// The features to learn from.
    pub input: Many<String>,
    /// The `label` node whose returns it learns.
    pub labels: String,
    #[serde(flatten)]
    pub model: M,
    #[serde(flatten)]
    pub fitting: Fitting,
}

/// The learning method.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "model", rename_all = "snake_case")]
#[schemars(extend("default-variant" = "boosted_trees"))]
pub enum RegressorModel {
    BoostedTrees(Boosting),
    RandomForest(Forest),
    Linear(Linear),
    Svm(Svr),
    Knn(Knn),
    Mlp(Mlp),
    Cnn(Cnn),
    Lstm(Lstm),
}

impl Model for RegressorModel {
    fn learner(&self) -> &dyn AnyLearner {
        match self {
            Self::BoostedTrees(learner) => learner,
            Self::RandomForest(learner) => learner,
            Self::Linear(learner) => learner,
            Self::Svm(learner) => learner,
            Self::Knn(learner) => learner,
            Self::Mlp(learner) => learner,
            Self::Cnn(learner) => learner,
            Self::Lstm(learner) => learner,
        }
    }
}

impl<M: Model> Regressor<M> {
    fn supervised(&self) -> Supervised<'_> {
        Supervised {
            input: &self.input,
            labels: &self.labels,
            learner: self.model.learner(),
            classifies: false,
            balanced: false,
            fitting: &self.fitting,
        }
    }
}

supervised_node!(Regressor);
