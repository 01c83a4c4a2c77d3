//! A learner that is chosen at run time, with its model as bytes.

use anyhow::Result;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::learn::{Learner, Loss, Needs, Problem, Samples};
use crate::nodes::interpreter::Code;

/// A [`Learner`] with its model as bytes, so that the one to use can be chosen at run time.
pub trait AnyLearner: Sync {
    fn requires(&self) -> Needs;

    fn check_settings(&self, classifies: bool) -> Result<()>;

    fn step_name(&self) -> &'static str;

    fn fit_model(
        &self,
        problem: &Problem,
        features: &[&str],
        history: &mut Vec<Loss>,
    ) -> Result<Vec<u8>>;

    fn predictor(&self, model: &[u8]) -> Result<Box<dyn Predictor + '_>>;
}

/// A fitted model; see [`Learner::predict`] and [`Learner::explain`].
pub trait Predictor: Sync {
    fn predict(&self, samples: &Samples) -> Result<Array2<f64>>;

    fn explain(&self, samples: &Samples, sides: &[f64]) -> Option<Array2<f64>>;
}

impl<L: Learner + Sync> Predictor for (&L, L::Model) {
    fn predict(&self, samples: &Samples) -> Result<Array2<f64>> {
        Ok(self.0.predict(&self.1, samples))
    }

    fn explain(&self, samples: &Samples, sides: &[f64]) -> Option<Array2<f64>> {
        self.0.explain(&self.1, samples, sides)
    }
}

impl<L: Learner + Sync> AnyLearner for L {
    fn requires(&self) -> Needs {
        self.needs()
    }

    fn check_settings(&self, classifies: bool) -> Result<()> {
        if classifies {
            self.check_for_classes()?;
        }
        self.check()
    }

    fn step_name(&self) -> &'static str {
        L::STEP
    }

    fn fit_model(&self, problem: &Problem, _: &[&str], history: &mut Vec<Loss>) -> Result<Vec<u8>> {
        Ok(postcard::to_stdvec(&self.fit(problem, history)?)?)
    }

    fn predictor(&self, model: &[u8]) -> Result<Box<dyn Predictor + '_>> {
        let model: L::Model = postcard::from_bytes(model)?;
        Ok(Box::new((self, model)))
    }
}

/// The `model` of a `classifier` or a `regressor`, with its settings.
pub trait Model: Send + Sync {
    fn learner(&self) -> &dyn AnyLearner;

    fn code(&self) -> Option<&Code> {
        None
    }
}

/// A learner that a program registered under the name `model`.
#[derive(Serialize, Deserialize)]
pub struct NamedLearner<L> {
    model: String,
    #[serde(flatten)]
    settings: L,
}

impl<L: Learner + Send + Sync> Model for NamedLearner<L> {
    fn learner(&self) -> &dyn AnyLearner {
        &self.settings
    }
}
