//! An estimator in the style of scikit-learn as the learner of a `classifier` or a `regressor`.

use std::sync::Arc;

use anyhow::Result;
use ndarray::Array2;
use serde::Serialize;

use super::{AnyLearner, Model, Predictor};
use crate::learn::{Loss, Needs, Problem, Samples, Task};
use crate::nodes::interpreter::{Code, FittedObject, Training};
use crate::signal::series::finite;

#[derive(Clone, Serialize)]
pub struct Estimator {
    #[serde(skip)]
    pub code: Arc<Code>,
}

impl Code {
    pub fn needs(&self) -> Needs {
        Needs {
            missing_values: self.description.missing_values,
            seeded: self.description.seeded,
            ..Needs::default()
        }
    }
}

/// A copy in which, as for our own models, an infinite value is missing.
pub fn matrix(samples: &Samples) -> Array2<f64> {
    samples.x.mapv(finite)
}

impl Training {
    pub fn of(problem: &Problem, features: &[&str]) -> Self {
        Self {
            x: matrix(&problem.train.samples),
            features: features.iter().map(|&name| name.to_owned()).collect(),
            y: Some(problem.train.y.clone()),
            classes: match problem.task {
                Task::Classes(count) => Some(count),
                Task::Regression => None,
            },
            weights: problem.train.weights.clone(),
            seed: problem.seed,
        }
    }
}

impl Model for Estimator {
    fn learner(&self) -> &dyn AnyLearner {
        self
    }

    fn code(&self) -> Option<&Code> {
        Some(&self.code)
    }
}

impl AnyLearner for Estimator {
    fn requires(&self) -> Needs {
        self.code.needs()
    }

    fn check_settings(&self, _: bool) -> Result<()> {
        Ok(())
    }

    fn step_name(&self) -> &'static str {
        "step"
    }

    fn fit_model(&self, problem: &Problem, names: &[&str], _: &mut Vec<Loss>) -> Result<Vec<u8>> {
        problem.cancel.check()?;
        let state = self.code.loaded()?.fit(Training::of(problem, names))?;
        Ok(postcard::to_stdvec(&state)?)
    }

    fn predictor(&self, model: &[u8]) -> Result<Box<dyn Predictor + '_>> {
        let fitted = self.code.loaded()?.restore(&postcard::from_bytes(model)?)?;
        Ok(Box::new(fitted))
    }
}

impl Predictor for Box<dyn FittedObject> {
    fn predict(&self, samples: &Samples) -> Result<Array2<f64>> {
        self.apply(matrix(samples))
    }

    fn explain(&self, _: &Samples, _: &[f64]) -> Option<Array2<f64>> {
        None
    }
}
