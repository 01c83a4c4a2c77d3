//! Fitting and applying any learner, once for each target: what `classifier` and `regressor` share.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::any_learner::AnyLearner;
use super::encoding::Encoding;
use super::history::report_history;
use super::trained::{Trained, TrainedTarget};
use super::training_set::{Sampling, TrainingSet};
use super::weights::{SampleWeight, Weighting};
use crate::learn::{Needs, Task, TooFewRows};
use crate::nodes::params::Many;
use crate::nodes::{Context, Inputs, Invalid, Port, Reads, Targets, Traits, Width};
use crate::store::Hash;
use crate::table::{Length, Panel, Role, Target};

const SAME_FITS: &str = "the model draws no random numbers, so all `seeds` give one fit; for boosted trees, set `subsample` or `colsample` below 1, and for a Python estimator leave `random_state` unset";

/// The parameters that `classifier` and `regressor` share.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Fitting {
    /// Thins the training rows to the first usable one in each span, such as `1mo`, or in each so
    /// many rows. Every row is still predicted.
    pub sample: Option<Length>,
    /// How much each training row counts: `uniqueness`, `{half_life: 60d}`, a formula such as
    /// `abs(forward_return)`, or a list of them, which are multiplied.
    pub sample_weight: Option<Many<SampleWeight>>,
    /// Fit this many times from different seeds, and average the predictions. The table `seeds`
    /// scores each fit. They count as one trial.
    #[schemars(range(min = 1, max = 100))]
    pub seeds: Option<usize>,
}

/// The parameters of a `classifier` or a `regressor`.
pub(super) struct Supervised<'a> {
    pub input: &'a Many<String>,
    pub labels: &'a str,
    pub learner: &'a dyn AnyLearner,
    pub classifies: bool,
    pub balanced: bool,
    pub fitting: &'a Fitting,
}

impl Fitting {
    fn weights(&self) -> &[SampleWeight] {
        self.sample_weight.as_deref().unwrap_or_default()
    }

    fn seeds(&self) -> usize {
        self.seeds.unwrap_or(1)
    }
}

impl Supervised<'_> {
    pub fn ports(&self) -> Vec<Port> {
        let labels = Port::new("labels", Reads::Labels, self.labels);
        let reads_bars = self.fitting.weights().iter().any(SampleWeight::reads_bars);
        let ports = [Port::features(self.input), labels].into_iter();
        ports.chain(reads_bars.then(Port::own_bars)).collect()
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let invalid = |error: anyhow::Error| Invalid::new("model", error.to_string());
        self.learner
            .check_settings(self.classifies)
            .map_err(invalid)?;
        if self.fitting.sample.is_some_and(Length::is_zero) {
            let help = "leave it out to train on every row";
            return Err(Invalid::new("sample", "`sample` cannot be zero").help(help));
        }
        self.fitting
            .weights()
            .iter()
            .try_for_each(SampleWeight::check)
    }

    pub fn traits(&self) -> Traits {
        let needs = self.learner.requires();
        Traits {
            lookback: needs.window.map_or(0, |window| window - 1),
            seeded: needs.seeded,
            across_symbols: self
                .fitting
                .weights()
                .iter()
                .any(SampleWeight::crosses_symbols),
            streams: true,
            ..Traits::default()
        }
    }

    pub fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Trained> {
        let (needs, labels) = (self.learner.requires(), training.port("labels"));
        let targets = Target::all(labels.frames.first().ok_or(TooFewRows)?);
        ensure!(!targets.is_empty(), "the labels have no `label` column");
        if let Some((every, frame)) = self.fitting.sample.zip(training.input().longest()) {
            every.ensure_covers_a_bar("sample", &frame.index)?;
        }
        let sampling = Sampling {
            needs,
            balanced: self.balanced,
            every: self.fitting.sample,
            seed: context.seed,
        };
        let findings = &mut context.findings;
        let seeds = if needs.seeded {
            self.fitting.seeds()
        } else {
            1
        };
        if seeds < self.fitting.seeds() {
            findings.warn(SAME_FITS);
        }
        let encoding = Encoding::fit(training.input(), findings);
        let features = encoding.apply(training.input(), needs);
        let names = features.names();
        let (mut trained, mut fewest_rows) = (Vec::new(), usize::MAX);
        for (position, target) in targets.into_iter().enumerate() {
            let weighting = Weighting::new(self.fitting.weights(), training, position)?;
            let TrainingSet {
                mut problem,
                present,
                baseline,
                train,
                holdout,
            } = TrainingSet::weighted(&features, labels, position, sampling, &weighting, findings)?;
            fewest_rows = fewest_rows.min(train.len() + holdout.len());
            drop((weighting, train, holdout));
            problem.cancel = context.cancel.clone();
            let mut models = Vec::new();
            let seeds = if problem.task == Task::Classes(1) {
                0
            } else {
                seeds
            };
            for seed in 0..seeds {
                let mut history = Vec::new();
                models.push(
                    self.learner
                        .fit_model(&problem, &names, &mut history)?
                        .into(),
                );
                if seed == 0 {
                    report_history(&history, self.learner.step_name(), &target.suffix, findings);
                }
                problem.seed = Hash::of(&problem.seed).to_seed();
            }
            if let Some(warning) = absent_classes(&target, &present) {
                findings.warn(warning);
            }
            trained.push(TrainedTarget {
                suffix: target.suffix,
                role: target.role,
                present,
                baseline,
                models,
            });
        }
        findings.diagnostics.training_rows = Some(fewest_rows);
        Ok(Trained {
            encoding,
            targets: trained,
        })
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

    pub fn apply(&self, state: &Trained, rows: &Inputs, context: &mut Context) -> Result<Panel> {
        state.predict(self.learner, self.fitting.seeds(), rows.input(), context)
    }

    /// For each training row: the learner's own form of the features, and its labels and gradients.
    pub fn working_bytes(&self, input: Width) -> usize {
        let Needs {
            by_column,
            value_bits,
            ..
        } = self.learner.requires();
        let each = if by_column { value_bits } else { 64 };
        each * input.columns / 8 + 100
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

                fn code(&self) -> Option<&$crate::nodes::interpreter::Code> {
                    self.model.code()
                }

                fn working_bytes(&self, input: $crate::nodes::Width) -> usize {
                    self.supervised().working_bytes(input)
                }
            }

            impl<M: Model> Fit for $type<M> {
                type State = Trained;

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

                fn explain(
                    &self,
                    state: &Trained,
                    rows: &Inputs,
                    context: &mut Context,
                ) -> Result<Panel> {
                    state.explain(self.model.learner(), rows.input(), context)
                }
            }
        };
    };
}
pub(super) use supervised_node;
