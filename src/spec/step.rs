//! A node with its inputs resolved: what the engine evaluates.

use std::collections::HashSet;
use std::sync::Arc;

use super::tuning::Tuning;
use super::{Blueprint, Declared, DesignKey, Scope, Settings, SpecError, StepKey};
use crate::nodes::interpreter::Code;
use crate::nodes::{Edge, Reads, Targets, Traits, Work};
use crate::store::Hash;

pub struct Step {
    pub declared: Arc<Declared>,
    pub inputs: Vec<Input>,
    pub tuning: Tuning,
    pub blueprint: Arc<Blueprint>,
    pub output: Edge,
    pub traits: Traits,
    pub key: StepKey,
    pub design_key: DesignKey,
    /// It learns, or depends on a step that does, so it runs once for each fold.
    pub folded: bool,
    /// It is fitted in each fold, or is built on fits there.
    pub learns: bool,
    /// It learns nothing and follows a model, so it runs once on the test rows of all folds, end to
    /// end. Only a step that learns from it needs it within a fold.
    pub chained: bool,
    /// It is chained and compares symbols, or depends on such a step.
    pub chains_symbols: bool,
    /// It needs all symbols at once, or depends on a step that does.
    pub crosses_symbols: bool,
    /// It differs from the pipeline's own step of this name: a tuner's trial.
    pub altered: bool,
    /// The longest chain of steps that ends here.
    pub(super) depth: usize,
    /// The longest chain of models that learn from each other's predictions.
    pub(super) model_depth: usize,
}

#[derive(Clone)]
pub struct Input {
    pub port: &'static str,
    pub reads: Reads,
    pub steps: Vec<Arc<Step>>,
}

impl Step {
    pub(super) fn new(
        declared: Arc<Declared>,
        inputs: Vec<Input>,
        tuning: Tuning,
        blueprint: &Arc<Blueprint>,
        altered: bool,
    ) -> Arc<Self> {
        let upstream = || inputs.iter().flat_map(|input| &input.steps);
        let traits = declared.node.traits();
        let (output, work) = (declared.node.output(), declared.node.work());
        let has_labels = inputs.iter().any(|input| input.reads == Reads::Labels);
        let learns = match work {
            Work::Fitted(_) | Work::Nested(_) => true,
            Work::Transform(_) => has_labels && !traits.only_scored,
            Work::Source(_) | Work::Evaluator(_) => false,
        };
        let folded =
            learns || has_labels && traits.only_scored || upstream().any(|step| step.folded);
        let follows = match output {
            // A label needs the rows between the scattered test rows too.
            Edge::Labels => !blueprint.settings.split.is_leaky(),
            _ if upstream().any(|step| step.chained) => true,
            _ => upstream().any(|step| step.is_model()) && !is_vote(&inputs, &traits),
        };
        let chained = folded && !learns && follows && matches!(work, Work::Transform(_));
        let is_model = output == Edge::Predictions && matches!(work, Work::Fitted(_));
        let Settings { seed, scope, split } = &blueprint.settings;
        let splits = folded || traits.from_first_test;
        let settings = Hash::of(&(
            (traits.seeded || splits && split.is_leaky()).then_some(seed),
            splits.then_some(split),
            (splits || matches!(work, Work::Evaluator(_))).then_some(scope),
        ));
        let digest = |own: Hash, of: fn(&Step) -> Hash| {
            let ports = inputs.iter().map(|input| {
                (
                    input.port,
                    Vec::from_iter(input.steps.iter().map(|step| of(step))),
                )
            });
            let mut indirect = Vec::from_iter(tuning.steps().map(|step| of(step)));
            indirect.extend(tuning.settings_keys());
            indirect.sort();
            let borrowed = tuning.backtest.as_ref().map(|backtest| backtest.key);
            Hash::of(&(own, settings, Vec::from_iter(ports), indirect, borrowed))
        };
        // The columns of joined inputs may be qualified with their names, and those of predictions are.
        let joined = inputs
            .iter()
            .filter(|input| input.reads == Reads::Features)
            .flat_map(|input| {
                &input.steps[usize::from(input.steps[0].output != Edge::Predictions)..]
            });
        let own = Hash::of(&(
            declared.key,
            declared.data_key,
            declared.folders_key,
            Vec::from_iter(joined.map(|step| step.name())),
        ));
        // Which other file is joined, traded against or learnt from is part of the design.
        let source = upstream().next().map(|first| first.source().key);
        let others = upstream()
            .map(|step| step.source())
            .filter(|other| Some(other.key) != source);
        let other_data = Vec::from_iter(others.map(|other| other.declared.data_key));
        Arc::new(Self {
            output,
            traits,
            key: StepKey::of(&digest(own, |step| step.key.into())),
            design_key: DesignKey::of(&digest(Hash::of(&(declared.key, other_data)), |step| {
                step.design_key.into()
            })),
            folded,
            learns,
            chained,
            chains_symbols: chained && traits.across_symbols
                || upstream().any(|step| step.chains_symbols),
            model_depth: upstream().map(|step| step.model_depth).max().unwrap_or(0)
                + usize::from(is_model),
            crosses_symbols: traits.across_symbols || upstream().any(|step| step.crosses_symbols),
            altered: altered || upstream().any(|step| step.altered),
            depth: upstream().map(|step| step.depth).max().unwrap_or(0) + 1,
            blueprint: blueprint.clone(),
            declared,
            inputs,
            tuning,
        })
    }

    pub fn name(&self) -> &str {
        &self.declared.name
    }

    pub fn work(&self) -> Work<'_> {
        self.declared.node.work()
    }

    pub fn settings(&self) -> &Settings {
        &self.blueprint.settings
    }

    pub fn is_pooled(&self) -> bool {
        self.settings().scope == Scope::Pooled
    }

    pub fn is_evaluator(&self) -> bool {
        matches!(self.work(), Work::Evaluator(_))
    }

    /// Whether it yields predictions that differ from fold to fold.
    pub fn is_model(&self) -> bool {
        self.folded && self.output == Edge::Predictions
    }

    /// Whether it predicts with what it learnt itself, and so knows its training rows too well.
    pub fn is_learner(&self) -> bool {
        self.learns && self.output == Edge::Predictions
    }

    /// Whether it only combines predictions row by row.
    pub fn is_vote(&self) -> bool {
        is_vote(&self.inputs, &self.traits)
    }

    /// The predictions whose calls it judges, if it learns meta-labels.
    pub fn side(&self) -> Option<&Arc<Step>> {
        let labels = self
            .labels()
            .filter(|_| self.is_learner() || self.is_vote());
        labels?.port("side")
    }

    /// Whether it runs code that could read later rows, and so is unverified until an audit passes.
    pub fn needs_audit(&self) -> bool {
        self.traits.runs_command || self.declared.is_registered_kind || self.is_function()
    }

    /// Whether it starts a program or runs Python. The state of a Python fit is code too: a pickle.
    pub fn runs_user_code(&self) -> bool {
        self.traits.runs_command || self.code().is_some()
    }

    pub fn code(&self) -> Option<&Code> {
        self.declared.node.code()
    }

    /// Whether it is a Python function. Unlike an estimator, that is handed later rows too.
    pub fn is_function(&self) -> bool {
        self.code().is_some() && matches!(self.work(), Work::Transform(_))
    }

    /// Whether a trial gives a fraction to a program's param that is written as a whole number.
    pub fn splits_a_count(&self) -> bool {
        let stated = &self.blueprint.nodes[self.name()].parameters["params"];
        let mut stated = stated.as_object().into_iter().flatten();
        let tried = &self.declared.parameters["params"];
        self.traits.runs_command && stated.any(|(name, own)| own.is_i64() && tried[name].is_f64())
    }

    /// The first of each set of steps that compute the same.
    pub fn distinct<'a>(
        steps: impl IntoIterator<Item = &'a Arc<Step>>,
    ) -> impl Iterator<Item = &'a Arc<Step>> {
        let mut seen = HashSet::new();
        steps.into_iter().filter(move |step| seen.insert(step.key))
    }

    pub fn upstream(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.inputs.iter().flat_map(|input| &input.steps)
    }

    /// One of its inputs as a trial with these overrides has it.
    pub fn trial_of(
        &self,
        input: &Arc<Step>,
        overrides: &[(String, serde_json::Value)],
    ) -> Result<Arc<Step>, SpecError> {
        match overrides.is_empty() {
            true => Ok(input.clone()),
            false => self.blueprint.step_with(input.name(), overrides),
        }
    }

    /// Its inputs, and what a tuner's trials read.
    pub fn dependencies(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.upstream().chain(self.tuning.steps())
    }

    pub fn port(&self, name: &str) -> Option<&Arc<Step>> {
        self.inputs
            .iter()
            .find(|input| input.port == name)?
            .steps
            .first()
    }

    /// The backtest whose output it reads.
    pub fn backtest(&self) -> Option<&Arc<Step>> {
        let mut inputs = self.inputs.iter();
        inputs
            .find(|input| input.reads == Reads::Backtest)?
            .steps
            .first()
    }

    /// This step, then its first input, and so on.
    fn first_inputs(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Step>> {
        std::iter::successors(Some(self), |step| step.upstream().next())
    }

    /// The source that its rows stem from.
    pub fn source(self: &Arc<Self>) -> &Arc<Step> {
        self.first_inputs().last().unwrap_or(self)
    }

    /// The bars, or else the table, whose rows it has.
    pub fn spine(self: &Arc<Self>) -> &Arc<Step> {
        self.first_inputs()
            .find(|step| step.output == Edge::Bars)
            .unwrap_or(self.source())
    }

    /// The labels that its predictions were learned from.
    pub fn labels(&self) -> Option<&Arc<Step>> {
        // What a transform makes of predictions over time, such as weights, predicts no label.
        let passes_on = !matches!(self.work(), Work::Transform(_)) || self.is_vote();
        let members = self
            .inputs
            .first()
            .filter(|input| passes_on && input.reads == Reads::Predictions);
        self.port("labels")
            .or_else(|| members?.steps.iter().find_map(|member| member.labels()))
    }

    /// What its predictions are of, unless a program of the user's made them.
    pub fn targets(self: &Arc<Self>) -> Option<Targets> {
        let targets = self.labels()?.declared.node.targets()?;
        let is_program =
            |step: &&Arc<Step>| step.traits.runs_command && step.output == Edge::Predictions;
        (!Self::ancestry([self], |_| true).iter().any(is_program)).then_some(targets)
    }

    /// `roots` and all that they depend on, inputs first. The inputs of a step are followed only
    /// where `follow` holds.
    pub fn ancestry<'a>(
        roots: impl IntoIterator<Item = &'a Arc<Step>>,
        follow: fn(&Step) -> bool,
    ) -> Vec<&'a Arc<Step>> {
        let (mut seen, mut order) = (HashSet::new(), Vec::new());
        let mut pending: Vec<_> = roots.into_iter().map(|step| (step, false)).collect();
        pending.reverse();
        while let Some((step, inputs_done)) = pending.pop() {
            if inputs_done {
                order.push(step);
            } else if seen.insert((step.key, step.name(), step.altered)) {
                pending.push((step, true));
                let first = pending.len();
                pending.extend(
                    step.dependencies()
                        .filter(|_| follow(step))
                        .map(|input| (input, false)),
                );
                pending[first..].reverse();
            }
        }
        order
    }
}

fn is_vote(inputs: &[Input], traits: &Traits) -> bool {
    traits.lookback == 0 && inputs.iter().all(|input| input.reads == Reads::Predictions)
}
