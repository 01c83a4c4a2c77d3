//! A transformer in the style of scikit-learn as a fitted node.

use anyhow::{Result, ensure};
use ndarray::Array2;

use super::Python;
use crate::learn::TooFewRows;
use crate::nodes::interpreter::{State, Training};
use crate::nodes::latent::numbers;
use crate::nodes::models::samples::Picked;
use crate::nodes::models::{Sampling, TrainingSet, matrix};
use crate::nodes::{Context, Fit, Inputs};
use crate::signal::series::finite;
use crate::table::{Frame, Panel};

impl Fit for Python {
    type State = State;

    fn fit(&self, inputs: &Inputs, context: &mut Context) -> Result<State> {
        let (input, needs) = (&numbers::of(inputs.input())?, self.code.needs());
        let (names, findings) = (input.names(), &mut context.findings);
        let training = match inputs.optional("labels") {
            Some(labels) => {
                let sampling = Sampling {
                    needs,
                    seed: context.seed,
                    ..Sampling::default()
                };
                let set = TrainingSet::new(input, labels, 0, sampling, findings)?;
                Training::of(&set.problem, &names)
            }
            None => {
                let picked = match needs.missing_values {
                    true => Picked(input.frames.iter().map(Frame::trainable_rows).collect()),
                    false => Picked::trainable(input, findings)?,
                };
                ensure!(picked.len() > 1, TooFewRows);
                Training {
                    x: matrix(&picked.samples_for(input, needs)),
                    features: names.into_iter().map(String::from).collect(),
                    y: None,
                    classes: None,
                    weights: None,
                    seed: context.seed,
                }
            }
        };
        self.code.loaded()?.fit(training)
    }

    fn apply(&self, state: &State, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        numbers::apply(inputs.input(), |input| {
            let needs = self.code.needs();
            let picked = Picked::readable(input, needs);
            let results = match picked.is_empty() {
                true => Array2::zeros((0, state.columns.len())),
                false => {
                    let fitted = self.code.loaded()?.restore(state)?;
                    fitted.apply(matrix(&picked.samples_for(input, needs)))?
                }
            };
            let name = |column: usize| state.columns[column].clone();
            Ok(picked.features(input, &results.mapv_into(finite), name))
        })
    }
}
