//! What a `classifier` or a `regressor` has learnt, and how it predicts and explains rows.

use anyhow::{Context as _, Result};
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::any_learner::{AnyLearner, Predictor};
use super::encoding::Encoding;
use super::samples::{self, Picked};
use super::scoring::seed_columns;
use crate::learn::Samples;
use crate::nodes::Context;
use crate::table::{Buffer, Column, Forecast, Frame, Panel, Role, Values};

/// Symbols are predicted in batches of about this many rows, so that few are loaded at once.
const BATCH_ROWS: usize = 8192;

/// The column beside the SHAP values that holds what a model predicts when it knows no feature.
pub const BASE: &str = "base_value";

#[derive(Serialize, Deserialize)]
pub struct Trained {
    pub(super) encoding: Encoding,
    pub(super) targets: Vec<TrainedTarget>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TrainedTarget {
    pub suffix: String,
    pub role: Role,
    /// The classes that the model knows.
    pub present: Vec<usize>,
    pub baseline: f64,
    /// One for each seed that makes a difference; none if training held one class.
    pub models: Vec<Buffer<u8>>,
}

/// For each frame of a batch, some columns.
type Columns = Vec<Vec<Column>>;

/// One target's work on some loaded frames.
struct Batch<'a> {
    target: &'a TrainedTarget,
    models: &'a [Box<dyn Predictor + 'a>],
    input: &'a Panel,
    picked: &'a Picked,
    samples: &'a Samples,
}

impl Trained {
    pub(super) fn predict(
        &self,
        learner: &dyn AnyLearner,
        seeds: usize,
        input: &Panel,
        context: &mut Context,
    ) -> Result<Panel> {
        let (output, picked) =
            self.by_batch(learner, input, context, |batch| batch.predict(seeds))?;
        let window = learner.requires().window.unwrap_or(1);
        picked.note_gaps(input, window, &mut context.findings);
        Ok(output)
    }

    /// Each row's SHAP values, under the names of the features.
    pub(super) fn explain(
        &self,
        learner: &dyn AnyLearner,
        input: &Panel,
        context: &Context,
    ) -> Result<Panel> {
        Ok(self
            .by_batch(learner, input, context, |batch| batch.explain())?
            .0)
    }

    /// The columns that `work` gives for each target, and the rows that the model can read.
    fn by_batch(
        &self,
        learner: &dyn AnyLearner,
        input: &Panel,
        context: &Context,
        work: impl Fn(Batch) -> Result<Columns> + Sync,
    ) -> Result<(Panel, Picked)> {
        let load = |target: &TrainedTarget| {
            target
                .models
                .iter()
                .map(|own| learner.predictor(own))
                .collect()
        };
        let models: Vec<Vec<_>> = self.targets.iter().map(load).collect::<Result<_>>()?;
        let needs = learner.requires();
        let each = |frames: &[Frame]| {
            context.cancel.check()?;
            let frames = frames.iter().map(Frame::loaded).collect();
            let loaded = Panel { frames };
            let input = &*self.encoding.apply(&loaded, needs);
            let picked = Picked::readable(input, needs);
            let samples = &picked.samples_for(input, needs);
            let mut columns: Columns = vec![Vec::new(); input.frames.len()];
            for (target, models) in self.targets.iter().zip(&models) {
                let own = work(Batch {
                    target,
                    models,
                    input,
                    picked: &picked,
                    samples,
                })?;
                (columns.iter_mut().zip(own)).for_each(|(all, own)| all.extend(own));
            }
            let derive =
                |(frame, columns)| samples::derived(frame, columns, needs.window.unwrap_or(1));
            let frames = input.frames.iter().zip(columns).map(derive);
            anyhow::Ok(Vec::from_iter(frames.zip(picked.0)))
        };
        let symbols = (BATCH_ROWS * input.frames.len()).div_ceil(input.rows().max(1));
        let batches = input.frames.par_chunks(symbols.max(1)).map(each);
        let (frames, picked) = batches
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .unzip();
        Ok((Panel { frames }, Picked(picked)))
    }
}

impl Batch<'_> {
    /// The mean of the models' predictions, and with several seeds each one's own.
    fn predict(&self, seeds: usize) -> Result<Columns> {
        let each: Vec<Array2<f64>> = match self.models.is_empty() || self.samples.is_empty() {
            true => vec![Array2::ones((
                self.samples.len(),
                self.target.present.len().max(1),
            ))],
            false => self
                .models
                .iter()
                .map(|own| own.predict(self.samples))
                .collect::<Result<_>>()?,
        };
        let forecasts = |results: &Array2<f64>| {
            let frames = self.picked.scatter(self.input, results).into_iter();
            frames.map(|results| self.target.forecast(results))
        };
        let mut columns = Vec::from_iter(forecasts(&mean(&each)).map(Forecast::into_columns));
        for (results, seed) in each.iter().cycle().zip(1..=seeds).filter(|_| seeds > 1) {
            for (columns, forecast) in columns.iter_mut().zip(forecasts(results)) {
                columns.extend(seed_columns(seed, forecast));
            }
        }
        Ok(columns)
    }

    fn explain(&self) -> Result<Columns> {
        let (target, names) = (self.target, self.input.names());
        let sides = match &target.role {
            Role::Class(classes) => target
                .present
                .iter()
                .map(|&own| classes[own].side.into())
                .collect(),
            _ => vec![1.0],
        };
        let explain = |own: &dyn Predictor| own.explain(self.samples, &sides);
        let each: Option<Vec<_>> = self.models.iter().map(|own| explain(&**own)).collect();
        let each = each.context(
            "SHAP values need `boosted_trees` or `random_forest`; use `method: permutation`",
        )?;
        let values = match each.is_empty() {
            true => Array2::from_elem((self.samples.len(), names.len() + 1), f64::NAN),
            false => mean(&each),
        };
        let column = |(name, values): (&&str, Buffer<f64>)| {
            let values = Vec::from_iter(values.iter().map(|&value| value as f32));
            Column::new(format!("{name}{}", target.suffix), Values::single(values))
        };
        let columns = |values: Vec<_>| {
            names
                .iter()
                .chain(&[BASE])
                .zip(values)
                .map(column)
                .collect()
        };
        Ok(self
            .picked
            .scatter(self.input, &values)
            .into_iter()
            .map(columns)
            .collect())
    }
}

fn mean(each: &[Array2<f64>]) -> Array2<f64> {
    each[1..].iter().fold(each[0].clone(), |sum, own| sum + own) / each.len() as f64
}

impl TrainedTarget {
    fn forecast(&self, results: Vec<Buffer<f64>>) -> Forecast {
        let constant = |value: f64| {
            let row = |result: &f64| if result.is_nan() { f64::NAN } else { value };
            results[0].iter().map(row).collect::<Buffer<f64>>()
        };
        let baseline = Some(constant(self.baseline));
        let Role::Class(classes) = &self.role else {
            return Forecast {
                suffix: self.suffix.clone(),
                role: Role::Value,
                prediction: results[0].clone(),
                probabilities: Vec::new(),
                score: results[0].clone(),
                baseline,
            };
        };
        let probability = |class| match self.present.binary_search(&class) {
            Ok(position) => results[position].clone(),
            Err(_) => constant(0.0),
        };
        let probabilities = (0..classes.len()).map(probability).collect();
        Forecast::from_probabilities(&self.suffix, classes, probabilities, baseline)
    }
}
