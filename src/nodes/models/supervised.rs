//! Fitting and applying any learner, once for each target: what `classifier` and `regressor` share.

use anyhow::{Result, ensure};
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::history::report_history;
use super::samples::{self, Picked};
use super::training_set::{Sampling, TrainingSet};
use crate::learn::{Learner, Loss, Needs, Problem, Samples, Task, TooFewRows};
use crate::nodes::params::Many;
use crate::nodes::{Context, Inputs, Invalid, Port, Reads, Targets, Traits, Width};
use crate::table::{Buffer, Column, Forecast, Frame, Length, Panel, Role, Target};

/// A [`Learner`] with its model as bytes, so that the one to use can be chosen at run time.
pub trait AnyLearner: Sync {
    fn requires(&self) -> Needs;

    fn check_settings(&self) -> Result<()>;

    fn step_name(&self) -> &'static str;

    fn fit_model(&self, problem: &Problem, history: &mut Vec<Loss>) -> Result<Vec<u8>>;

    fn predictor(&self, model: &[u8]) -> Result<Predictor<'_>>;
}

type Predictor<'a> = Box<dyn Fn(&Samples) -> Array2<f64> + Sync + 'a>;

/// Symbols are predicted in batches of about this many rows, so that few are loaded at once.
const BATCH_ROWS: usize = 8192;

impl<L: Learner + Sync> AnyLearner for L {
    fn requires(&self) -> Needs {
        self.needs()
    }

    fn check_settings(&self) -> Result<()> {
        self.check()
    }

    fn step_name(&self) -> &'static str {
        L::STEP
    }

    fn fit_model(&self, problem: &Problem, history: &mut Vec<Loss>) -> Result<Vec<u8>> {
        Ok(postcard::to_stdvec(&self.fit(problem, history)?)?)
    }

    fn predictor(&self, model: &[u8]) -> Result<Predictor<'_>> {
        let model: L::Model = postcard::from_bytes(model)?;
        Ok(Box::new(move |samples| self.predict(&model, samples)))
    }
}

/// The `model` of a `classifier` or a `regressor`, with its settings.
pub trait Model: Send + Sync {
    fn learner(&self) -> &dyn AnyLearner;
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

/// The model of one target.
#[derive(Serialize, Deserialize)]
pub struct Trained {
    suffix: String,
    role: Role,
    /// The classes that the model knows.
    present: Vec<usize>,
    baseline: f64,
    /// Absent if training held one class.
    model: Option<Buffer<u8>>,
}

/// The parameters of a `classifier` or a `regressor`.
pub(super) struct Supervised<'a> {
    pub input: &'a Many<String>,
    pub labels: &'a str,
    pub learner: &'a dyn AnyLearner,

    pub classifies: bool,
    pub balanced: bool,
    pub sample: Option<Length>,
}

impl Supervised<'_> {
    pub fn ports(&self) -> Vec<Port> {
        let labels = Port::new("labels", Reads::Labels, self.labels);
        vec![Port::features(self.input), labels]
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let invalid = |error: anyhow::Error| Invalid::new("model", error.to_string());
        self.learner.check_settings().map_err(invalid)?;
        if self.sample.is_some_and(Length::is_zero) {
            let help = "leave it out to train on every row";
            return Err(Invalid::new("sample", "`sample` cannot be zero").help(help));
        }
        Ok(())
    }

    pub fn traits(&self) -> Traits {
        let needs = self.learner.requires();
        Traits {
            lookback: needs.window.map_or(0, |window| window - 1),
            seeded: needs.seeded,
            streams: true,
            ..Traits::default()
        }
    }

    pub fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Vec<Trained>> {
        let (features, labels) = (training.input(), training.port("labels"));
        let targets = Target::all(labels.frames.first().ok_or(TooFewRows)?);
        ensure!(!targets.is_empty(), "the labels have no `label` column");
        if let Some((every, frame)) = self.sample.zip(features.longest()) {
            every.ensure_covers_a_bar("sample", &frame.index)?;
        }
        let sampling = Sampling {
            needs: self.learner.requires(),
            balanced: self.balanced,
            every: self.sample,
            seed: context.seed,
        };
        let findings = &mut context.findings;
        let (mut trained, mut fewest_rows) = (Vec::new(), usize::MAX);
        for (position, target) in targets.into_iter().enumerate() {
            let mut training_set =
                TrainingSet::new(features, labels, position, sampling, findings)?;
            training_set.problem.cancel = context.cancel.clone();
            fewest_rows = fewest_rows.min(training_set.train.len() + training_set.holdout.len());
            let mut history = Vec::new();
            let model = match training_set.problem.task {
                Task::Classes(1) => None,
                _ => Some(
                    self.learner
                        .fit_model(&training_set.problem, &mut history)?,
                ),
            };
            report_history(&history, self.learner.step_name(), &target.suffix, findings);
            if let Some(warning) = absent_classes(&target, &training_set.present) {
                findings.warn(warning);
            }
            trained.push(Trained {
                suffix: target.suffix,
                role: target.role,
                present: training_set.present,
                baseline: training_set.baseline,
                model: model.map(Buffer::from),
            });
        }
        findings.diagnostics.training_rows = Some(fewest_rows);
        Ok(trained)
    }

    pub fn check_targets(&self, targets: &Targets) -> Result<(), Invalid> {
        let labels = self.labels;
        let (message, help) = match (self.classifies, targets.are_classes) {
            (true, false) => (
                format!("a classifier needs classes, but `{labels}` holds numbers"),
                "use `kind: regressor`, or a label method such as `direction`",
            ),
            (false, true) => (
                format!("a regressor needs numbers, but `{labels}` holds classes"),
                "use `kind: classifier`, or the label method `return`",
            ),
            _ => return Ok(()),
        };
        Err(Invalid::new("labels", message).help(help))
    }

    pub fn apply(&self, state: &[Trained], rows: &Inputs, context: &mut Context) -> Result<Panel> {
        let predictor = |trained: &Trained| {
            trained
                .model
                .as_ref()
                .map(|model| self.learner.predictor(model))
                .transpose()
        };
        let predictors = state.iter().map(predictor).collect::<Result<Vec<_>>>()?;
        let input = rows.input();
        let symbols = (BATCH_ROWS * input.frames.len())
            .div_ceil(input.rows().max(1))
            .max(1);
        let predict = |frames: &[Frame]| {
            context.cancel.check()?;
            let batch = Panel {
                frames: frames.iter().map(Frame::loaded).collect(),
            };
            anyhow::Ok(self.predict(state, &predictors, &batch))
        };
        let batches = input
            .frames
            .par_chunks(symbols)
            .map(predict)
            .collect::<Result<Vec<_>>>()?;
        let (frames, picked): (Vec<_>, Vec<_>) = batches.into_iter().flatten().unzip();
        let window = self.learner.requires().window.unwrap_or(1);
        Picked(picked).note_gaps(input, window, &mut context.findings);
        Ok(Panel { frames })
    }

    /// Each frame's predictions, and the rows that have one.
    fn predict(
        &self,
        state: &[Trained],
        predictors: &[Option<Predictor>],
        input: &Panel,
    ) -> Vec<(Frame, Vec<usize>)> {
        let needs = self.learner.requires();
        let picked = Picked::readable(input, needs);
        let samples = picked.samples_for(input, needs);
        let mut columns: Vec<Vec<Column>> = vec![Vec::new(); input.frames.len()];
        for (trained, predictor) in state.iter().zip(predictors) {
            let results = match predictor {
                Some(predict) if !samples.is_empty() => predict(&samples),
                _ => Array2::ones((samples.len(), trained.present.len().max(1))),
            };
            for (columns, results) in columns.iter_mut().zip(picked.scatter(input, &results)) {
                columns.extend(trained.forecast(results).into_columns());
            }
        }
        let frames = input.frames.iter().zip(columns);
        let frames = frames
            .map(|(frame, columns)| samples::derived(frame, columns, needs.window.unwrap_or(1)));
        frames.zip(picked.0).collect()
    }

    /// For each training row: the learner's own form of the features, and its labels and gradients.
    pub fn working_bytes(&self, input: Width) -> usize {
        let each = match self.learner.requires() {
            Needs {
                by_column: true,
                missing_values: true,
                ..
            } => 2,
            Needs {
                by_column: true, ..
            } => 4,
            _ => 8,
        };
        each * input.columns + 100
    }
}

impl Trained {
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

fn absent_classes(target: &Target, present: &[usize]) -> Option<String> {
    let Role::Class(classes) = &target.role else {
        return None;
    };
    let label = format!("label{}", target.suffix);
    if let &[only] = present {
        let only = &classes[only].name;
        return Some(format!(
            "in {{n}} fits, every training row of `{label}` was `{only}`, so only that one class \
             is predicted"
        ));
    }
    let absent = (0..classes.len()).filter(|class| !present.contains(class));
    let absent: Vec<_> = absent.map(|class| &*classes[class].name).collect();
    (!absent.is_empty()).then(|| {
        let absent = absent.join("` or `");
        format!(
            "in {{n}} fits, no training row of `{label}` was `{absent}`, so it is never predicted"
        )
    })
}

/// Makes a node of a type that has the method `supervised`.
macro_rules! supervised_node {
    ($type:ident) => {
        const _: () = {
            use anyhow::Result;
            use $crate::nodes::models::Trained;
            use $crate::nodes::{Context, Edge, Fit, Inputs, Invalid, Node, Port, Traits, Work};
            use $crate::table::Panel;

            impl<M: Model> Node for $type<M> {
                fn ports(&self) -> Vec<Port> {
                    self.supervised().ports()
                }

                fn output(&self) -> Edge {
                    Edge::Predictions
                }

                fn work(&self) -> Work<'_> {
                    Work::Fitted(self)
                }

                fn check(&self) -> Result<(), Invalid> {
                    self.supervised().check()
                }

                fn check_targets(&self, targets: &$crate::nodes::Targets) -> Result<(), Invalid> {
                    self.supervised().check_targets(targets)
                }

                fn traits(&self) -> Traits {
                    self.supervised().traits()
                }

                fn working_bytes(&self, input: $crate::nodes::Width) -> usize {
                    self.supervised().working_bytes(input)
                }
            }

            impl<M: Model> Fit for $type<M> {
                type State = Vec<Trained>;

                fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Self::State> {
                    self.supervised().fit(training, context)
                }

                fn apply(
                    &self,
                    state: &Self::State,
                    rows: &Inputs,
                    context: &mut Context,
                ) -> Result<Panel> {
                    self.supervised().apply(state, rows, context)
                }
            }
        };
    };
}
pub(super) use supervised_node;
