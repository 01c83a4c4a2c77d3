//! An estimator in the style of scikit-learn as the learner of a `classifier` or a `regressor`.

use std::sync::Arc;

use anyhow::Result;
use ndarray::Array2;
use serde::Serialize;

use super::{AnyLearner, Model, Predictor};
use crate::learn::{Loss, Needs, Problem, Samples, Task};
use crate::nodes::interpreter::{Code, FittedObject, Training};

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
            by_column: true,
            // Our copy, and about as much in the estimator.
            value_bits: 128,
            ..Needs::default()
        }
    }
}

/// Rows by features, laid out column after column as a pandas frame is.
pub fn matrix(samples: &Samples) -> Array2<f64> {
    let source = samples.columns();
    let (mut matrix, mut first) = (Array2::zeros((source.features(), source.rows())), 0);
    for (part, rows) in source.parts().into_iter().enumerate() {
        let read = source.open_double(part);
        for (feature, column) in matrix.rows_mut().into_iter().enumerate() {
            let column = column.into_slice().expect("a new matrix is contiguous");
            read(feature, 0..rows, &mut column[first..first + rows]);
        }
        first += rows;
    }
    matrix.reversed_axes()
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
