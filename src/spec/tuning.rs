//! What a tuner reads beside its input: the trials that its space names, and the backtest that it
//! borrows. Both are checked before anything runs, and both belong to its key.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::blueprint::Steps;
use super::open_ports::resolved;
use super::{Declared, Input, Params, Settings, SpecError, Step};
use crate::nodes::inner::{Nested, Subject};
use crate::nodes::params::spelled;
use crate::nodes::results::Backtest;
use crate::nodes::{Edge, Invalid, Port, Reads, Work};
use crate::store::Hash;

/// What each of a backtest's ports reads; nothing where it is the trial's predictions.
type Borrowed = Vec<Input>;

const COMPARE: &str = "compare those with `variants` or `sweep`";

#[derive(Default)]
pub struct Tuning {
    /// One for each value that the space names.
    pub trials: Vec<Arc<Step>>,
    pub backtest: Option<Arc<Declared>>,
    pub borrowed: Borrowed,
    /// The backtest under each value that the space names for it.
    tried_settings: Vec<Arc<Declared>>,
    /// For a backtest, the tuner that chooses its settings in each fold.
    pub chooser: Option<Arc<Step>>,
}

impl Declared {
    pub fn is_tuner(&self) -> bool {
        matches!(self.node.work(), Work::Nested(nested) if !nested.probes().is_empty())
    }
}

impl Tuning {
    pub(super) fn of(tuner: &Arc<Step>, nested: &dyn Nested) -> Result<Self, SpecError> {
        let mut ports = tuner.declared.ports.iter();
        let port = ports.find(|port| port.reads == Reads::Settings);
        let mut tuning = Self {
            backtest: port.map(|port| tuner.blueprint.nodes[&port.nodes[0]].clone()),
            ..Self::default()
        };
        let probes = nested.probes();
        for probe in &probes {
            tuning.try_value(tuner, probe)?;
        }
        tuning.ensure_all_count(tuner, &probes)?;
        if let Some(backtest) = &tuning.backtest {
            let invalid = |error: SpecError| refusal(tuner, &["backtest"], &error, error.message());
            tuning.borrowed = tuning.borrow(tuner, backtest).map_err(invalid)?;
        }
        Ok(tuning)
    }

    /// That of a backtest: which of the tuners that it reads chooses its settings.
    pub(super) fn of_backtest(backtest: &Declared, inputs: &[Input]) -> Result<Self, Invalid> {
        let mut tuning = Self::default();
        let read = inputs.iter().flat_map(|input| &input.steps);
        for tuner in Step::distinct(read).filter(|step| step.tuning.chooses_settings()) {
            let (name, chosen) = (tuner.name(), tuner.tuning.backtest.as_ref());
            let other = chosen.filter(|chosen| chosen.name != backtest.name);
            let message = match other {
                Some(other) if other.input_names().any(|read| read == name) => continue,
                Some(other) => format!(
                    "`{name}` tunes the settings of `{}`, which does not read it",
                    other.name
                ),
                None if tuning.chooser.replace(tuner.clone()).is_none() => continue,
                None => "two tuners choose its settings".to_owned(),
            };
            let help = format!("give one tuner `backtest: {}`", backtest.name);
            return Err(Invalid::new("input", message).help(help));
        }
        Ok(tuning)
    }

    pub fn chooses_settings(&self) -> bool {
        !self.tried_settings.is_empty()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.trials
            .iter()
            .chain(self.borrowed.iter().flat_map(|input| &input.steps))
    }

    /// What a key holds beside the keys of [`Self::steps`].
    pub(super) fn settings_keys(&self) -> impl Iterator<Item = Hash> {
        let tried = self.tried_settings.iter().map(|own| own.key.into());
        tried.chain(self.chooser.iter().map(|tuner| tuner.declared.key.into()))
    }

    pub(super) fn subject(&self, tuner: &Step) -> Subject {
        let template = template(tuner);
        Subject {
            is_fitted: Step::ancestry(self.steps(), |_| true)
                .iter()
                .any(|step| step.learns),
            has_labels: template.labels().is_some(),
            has_settings: self.chooses_settings(),
        }
    }

    /// Checks one value of the space, and keeps what it makes of the input and of the backtest.
    fn try_value(&mut self, tuner: &Arc<Step>, probe: &(String, Value)) -> Result<(), SpecError> {
        let (template, blueprint, (path, value)) = (template(tuner), &tuner.blueprint, probe);
        let refuse = |error: SpecError| refusal(tuner, &["space", path], &error, error.message());
        let rejected = |error: SpecError| {
            let message = format!("`{path}` = {}: {}", spelled(value), error.message());
            refusal(tuner, &["space", path], &error, &message)
        };
        let fixed = || {
            let cause = "a trial must not choose its own data, labels or split";
            refuse(
                SpecError::new(format!("`{path}` cannot be tuned: {cause}"))
                    .help(COMPARE.to_owned()),
            )
        };
        let head = path.split('.').next().unwrap_or_default();
        let param = blueprint.params.named_by(path);
        let shapes_settings = |param| blueprint.settings_params.iter().any(|used| used == param);
        if Settings::KEYS.contains(&head) || param.is_some_and(shapes_settings) {
            return Err(fixed());
        }
        ensure_known(tuner, path).map_err(refuse)?;

        let is_borrowed = |node: &Declared| self.backtest.iter().any(|own| own.name == node.name);
        let concerned = blueprint
            .nodes
            .values()
            .filter(|node| blueprint.concerns(path, node));
        if let Some(later) = (concerned.filter(|node| !is_borrowed(node)))
            .find(|node| blueprint.depends_on(&node.name, tuner.name()))
        {
            let name = &later.name;
            let error = SpecError::new(format!(
                "`{name}` comes after the tuner, so `{path}` cannot be tuned"
            ));
            return Err(refuse(error.help(match later.node.output() {
                Edge::Backtest => {
                    format!("a tuner chooses for one backtest; name it with `backtest: {name}`")
                }
                _ => format!("put the tuner after it, with `input: {name}`"),
            })));
        }

        let overrides = std::slice::from_ref(probe);
        let trial = blueprint
            .step_with(template.name(), overrides)
            .map_err(rejected)?;
        let exam = |step: &Arc<Step>| {
            (
                step.spine().key,
                step.labels().map(|own| own.key),
                step.output,
            )
        };
        let is_data = |step: &&Arc<Step>| {
            matches!(step.output, Edge::Bars | Edge::Labels) || step.inputs.is_empty()
        };
        let reached = Step::ancestry([&trial], |step| step.altered);
        if exam(&trial) != exam(template)
            || reached.iter().any(|step| step.altered && is_data(step))
        {
            return Err(fixed());
        }
        self.trials.push(trial);

        if let Some(stated) = self
            .backtest
            .as_ref()
            .filter(|own| blueprint.concerns(path, own))
        {
            let tried = blueprint
                .declared_with(&stated.name, overrides)
                .map_err(rejected)?;
            ensure_tunable(stated, &tried, path).map_err(refuse)?;
            let checked = template
                .targets()
                .map_or(Ok(()), |own| tried.node.check_targets(&own));
            checked.map_err(|invalid| rejected(tried.invalid(invalid)))?;
            self.tried_settings.push(tried);
        }
        Ok(())
    }

    /// Refuses a path that concerns nothing that a trial runs.
    fn ensure_all_count(&self, tuner: &Step, probes: &[(String, Value)]) -> Result<(), SpecError> {
        let reached = Step::ancestry(&self.trials, |_| true);
        let nodes = Vec::from_iter(
            reached
                .iter()
                .map(|step| &step.declared)
                .chain(&self.backtest),
        );
        let counts = |path: &str| {
            nodes
                .iter()
                .any(|node| tuner.blueprint.concerns(path, node))
        };
        let Some((path, _)) = probes.iter().find(|(path, _)| !counts(path)) else {
            return Ok(());
        };
        let read = match tuner.blueprint.params.named_by(path) {
            Some(param) => format!("${param}"),
            None => path.split('.').next().unwrap_or_default().to_owned(),
        };
        let input = template(tuner).name();
        let message =
            format!("`{input}` does not read `{read}`, so tuning `{path}` would change nothing");
        Err(tuner
            .declared
            .invalid(Invalid::new("space", message).inside(path)))
    }

    /// Trials take the place of the tuner or its template in the backtest, or else of its `input`.
    fn borrow(&self, tuner: &Arc<Step>, backtest: &Declared) -> Result<Borrowed, SpecError> {
        let blueprint = &tuner.blueprint;
        let follows = |node: &String| blueprint.depends_on(node, tuner.name());
        // A member of an ensemble is judged alone, but scores that a rule reshapes are not its own.
        let reshapes = |node: &&String| {
            let is_member = blueprint.nodes[*node].kind == "ensemble" && !self.chooses_settings();
            follows(node) && *node != tuner.name() && !is_member
        };
        let known = backtest
            .input_names()
            .filter(|node| blueprint.nodes.contains_key(*node));
        if let Some(node) = known.into_iter().find(reshapes) {
            let message = format!(
                "`{}` trades `{node}`, which a trial would not run",
                backtest.name
            );
            return Err(SpecError::new(message)
                .help(format!("put the tuner after it, with `input: {node}`")));
        }
        let is_for_all = match self.chooses_settings() {
            true => backtest.node.traits().across_symbols,
            false => template(tuner).labels().is_none() && shares_account(backtest),
        };
        if is_for_all && !tuner.is_pooled() {
            let message = format!(
                "`{}` trades all symbols together, so tuning for it needs `scope: pooled`",
                backtest.name
            );
            return Err(SpecError::new(message)
                .help("add `scope: pooled` at the top of the file".to_owned()));
        }

        let ours = |node: &String| node == template(tuner).name() || follows(node);
        let reached = |port: &Port| port.reads == Reads::Predictions && port.nodes.iter().any(ours);
        let any_reached = backtest.ports.iter().any(reached);
        let read = |port: &Port| {
            let Port { name, reads, nodes } = resolved(port, &tuner.inputs, &Steps::new());
            let step = |node: &String| blueprint.step_with(node, &[]);
            let steps = match nodes.is_empty() {
                _ if reached(port) || !any_reached && name == "input" => Vec::new(),
                true => vec![tuner.spine().clone()],
                false => nodes.iter().map(step).collect::<Result<_, _>>()?,
            };
            Ok(Input {
                port: name,
                reads,
                steps,
            })
        };
        backtest.ports.iter().map(read).collect()
    }
}

fn template(tuner: &Step) -> &Arc<Step> {
    &tuner.inputs[0].steps[0]
}

fn shares_account(backtest: &Declared) -> bool {
    Backtest::deserialize(&backtest.parameters).is_ok_and(|own| own.shares_account())
}

/// `message` at a place in the tuner, with the help of `cause`.
fn refusal(tuner: &Step, place: &[&str], cause: &SpecError, message: &str) -> SpecError {
    tuner.declared.invalid(Invalid {
        path: place.iter().map(|&key| key.to_owned()).collect(),
        message: message.to_owned(),
        help: miette::Diagnostic::help(cause).map(|help| help.to_string()),
    })
}

/// Refuses a path whose node or param does not exist.
fn ensure_known(tuner: &Step, path: &str) -> Result<(), SpecError> {
    let (nodes, params) = (&tuner.blueprint.nodes, &tuner.blueprint.params);
    match Vec::from_iter(path.split('.'))[..] {
        [node, ..] if nodes.contains_key(node) => Ok(()),
        [Params::KEY, name, ..] => params.ensure_declared(name, SpecError::new),
        ref keys => Err(SpecError::new(format!("there is no node `{}`", keys[0]))
            .among(keys[0], nodes.keys().map(String::as_str))),
    }
}

/// A trial may choose how it trades, but not what that costs or how it is judged.
fn ensure_tunable(stated: &Declared, tried: &Declared, path: &str) -> Result<(), SpecError> {
    let keys = [stated, tried]
        .into_iter()
        .filter_map(|own| own.parameters.as_object());
    let keys = keys.flat_map(|map| map.keys()).map(String::as_str);
    let mut changed = keys.filter(|key| stated.parameters[key] != tried.parameters[key]);
    let name = &stated.name;
    let ports = |own: &Declared| Vec::from_iter(own.ports.iter().map(|port| port.name));
    let (cause, help) = match changed.find(|key| !Backtest::TUNABLE.contains(key)) {
        Some(key) if Backtest::COSTS.contains(&key) => (
            format!("`{name}.{key}` is a cost, and a trial must not choose its own"),
            COMPARE.to_owned(),
        ),
        Some(key) => (
            format!("`{name}.{key}` must be the same in every fold"),
            format!("these can be tuned: {}", Backtest::TUNABLE.join(", ")),
        ),
        None if stated.parameters["positions"] != tried.parameters["positions"]
            && (shares_account(stated) || shares_account(tried)) =>
        {
            (
                "the accounts must be the same in every fold".to_owned(),
                COMPARE.to_owned(),
            )
        }
        None if ports(tried)
            .iter()
            .any(|port| !ports(stated).contains(port)) =>
        {
            (
                format!("`{name}` as it is written has no formula, so it reads no features"),
                "write one of the formulas in it too".to_owned(),
            )
        }
        None => return Ok(()),
    };
    Err(SpecError::new(format!("`{path}` cannot be tuned: {cause}")).help(help))
}
