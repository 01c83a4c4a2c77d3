//! The `ensemble` node.

mod stack;
mod vote;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::interpreter::Code;
use crate::nodes::models::{ClassifierModel, Estimator, RegressorModel};
use crate::nodes::params::Many;
use crate::nodes::{Edge, Invalid, Node, Port, Reads, Traits, Work};

/// Combines several models or rules, by voting or by stacking. The models must learn the same
/// labels. A row is predicted only if every member predicts it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ensemble {
    /// The members.
    #[schemars(length(min = 2, max = 100))]
    input: Vec<String>,
    #[serde(default)]
    method: Method,
    /// For a vote, one weight for each member. By default all count alike.
    #[schemars(inner(range(min = 0)))]
    weights: Option<Vec<f64>>,
    /// For a hard vote on two classes: a member votes for the long class if its probability of that
    /// class is at least this. Give one number for all, or one for each member. By default a member
    /// votes for its prediction.
    threshold: Option<Many<f64>>,
    /// For a stack, the model on top: a name, or a map such as `{model: logistic, c: 0.1}`. The
    /// default is `logistic` for classes and `linear` for returns.
    #[schemars(with = "Option<TopModel>")]
    model: Option<serde_json::Value>,
    /// For a stack, the final fraction of each training window that the members predict out of
    /// fold, for the model on top to learn from; 0.5 unless given.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    validation: Option<f64>,
    /// For a stack, how many walk-forward folds the `validation` rows are divided into; 3 unless
    /// given.
    #[schemars(range(min = 1, max = 100))]
    inner_folds: Option<usize>,
    /// It stands in for `model`.
    #[serde(skip)]
    estimator: Option<Estimator>,
}

impl Ensemble {
    /// With a Python estimator on top.
    pub fn under(self, estimator: Estimator) -> Self {
        let estimator = Some(estimator);
        Self { estimator, ..self }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// The mean of the members' probabilities, or of their predicted returns.
    #[default]
    Soft,
    /// Each member has one vote, and the probabilities are vote shares.
    Hard,
    /// A model learns from the members' purged, time-ordered out-of-fold predictions. The table
    /// `weights` tells how its score responds to each.
    Stack,
}

/// Which of the two kinds of model it is, is known only once the labels are.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum TopModel {
    #[schemars(extend("enum" = ["logistic", "linear", "naive_bayes", "svm", "knn", "random_forest", "boosted_trees", "mlp"]))]
    Name(String),
    Classifier(ClassifierModel),
    Regressor(RegressorModel),
}

impl Node for Ensemble {
    fn ports(&self) -> Vec<Port> {
        let members = Port::list("input", Reads::Predictions, &Many(self.input.clone()));
        std::iter::once(members)
            .chain((self.method == Method::Stack).then(Port::own_labels))
            .collect()
    }

    fn output(&self) -> Edge {
        Edge::Predictions
    }

    fn work(&self) -> Work<'_> {
        if self.method == Method::Stack {
            Work::Nested(self)
        } else {
            Work::Transform(self)
        }
    }

    fn traits(&self) -> Traits {
        Traits {
            seeded: self.method == Method::Stack,
            ..Traits::default()
        }
    }

    fn code(&self) -> Option<&Code> {
        self.estimator.as_ref().map(|own| &*own.code)
    }

    fn check(&self) -> Result<(), Invalid> {
        let stacks = self.method == Method::Stack;
        let has_model = self.model.is_some() || self.estimator.is_some();
        let misplaced = [
            (
                "weights",
                self.weights.is_some() && stacks,
                "soft` or `hard",
            ),
            (
                "threshold",
                self.threshold.is_some() && self.method != Method::Hard,
                "hard",
            ),
            ("model", has_model && !stacks, "stack"),
            ("validation", self.validation.is_some() && !stacks, "stack"),
            (
                "inner_folds",
                self.inner_folds.is_some() && !stacks,
                "stack",
            ),
        ];
        if let Some((name, _, method)) = misplaced.into_iter().find(|(_, wrong, _)| *wrong) {
            return Err(Invalid::new(
                name,
                format!("`{name}` needs `method: {method}`"),
            ));
        }
        let members = self.input.len();
        if self.weights.as_ref().is_some_and(|weights| {
            weights.len() != members || weights.iter().all(|&weight| weight == 0.0)
        }) {
            return Err(Invalid::new(
                "weights",
                format!("there must be {members} weights, and not all zero"),
            ));
        }
        let fits = |cutoffs: &Many<f64>| {
            [1, members].contains(&cutoffs.len())
                && cutoffs.iter().all(|cutoff| (0.0..=1.0).contains(cutoff))
        };
        if !self.threshold.as_ref().is_none_or(fits) {
            return Err(Invalid::new(
                "threshold",
                format!("`threshold` must be one probability, or {members}"),
            ));
        }
        Ok(())
    }
}
