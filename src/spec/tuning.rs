//! What a tuner reads beside its input: the trials that its space names, and the backtest that it
//! borrows. Both are checked before anything runs, and both belong to its key.

use std::sync::Arc;

use super::{Declared, Settings, SpecError, Step};
use crate::nodes::params::spelled;
use crate::nodes::{Edge, Invalid, Port, Reads, Work};

/// What each of a backtest's ports reads; nothing where it is the trial's predictions.
type Borrowed = Vec<(Port, Option<Arc<Step>>)>;

#[derive(Default)]
pub struct Tuning {
    /// One for each value that the space names.
    pub trials: Vec<Arc<Step>>,
    pub backtest: Option<Arc<Declared>>,
    pub borrowed: Borrowed,
}

impl Declared {
    pub fn is_tuner(&self) -> bool {
        matches!(self.node.work(), Work::Nested(nested) if !nested.probes().is_empty())
    }
}

impl Tuning {
    pub(super) fn of(tuner: &Arc<Step>) -> Result<Self, SpecError> {
        let mut tuning = Self {
            trials: trials(tuner)?,
            ..Self::default()
        };
        let settings = tuner
            .declared
            .ports
            .iter()
            .find(|port| port.reads == Reads::Settings);
        if let Some(port) = settings {
            let backtest = tuner.blueprint.nodes[&port.nodes[0]].clone();
            tuning.borrowed = borrow(tuner, &backtest).map_err(|error| {
                tuner
                    .declared
                    .invalid(Invalid::new(port.name, error.message()))
            })?;
            tuning.backtest = Some(backtest);
        }
        Ok(tuning)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.trials
            .iter()
            .chain(self.borrowed.iter().filter_map(|(_, step)| step.as_ref()))
    }
}

fn template(tuner: &Step) -> &Arc<Step> {
    &tuner.inputs[0].steps[0]
}

/// Trials take the place of the tuner or its template in the backtest, or else of its `input`.
fn borrow(tuner: &Arc<Step>, backtest: &Declared) -> Result<Borrowed, SpecError> {
    let ours = |node: &String| {
        node == template(tuner).name() || tuner.blueprint.depends_on(node, tuner.name())
    };
    let reached = |port: &Port| port.reads == Reads::Predictions && port.nodes.iter().any(ours);
    let any_reached = backtest.ports.iter().any(reached);
    let read = |port: &Port| {
        let step = match port.nodes.first() {
            _ if reached(port) || !any_reached && port.name == "input" => None,
            Some(name) => Some(tuner.blueprint.step_with(name, &[])?),
            None => Some(tuner.spine().clone()),
        };
        Ok((port.clone(), step))
    };
    backtest.ports.iter().map(read).collect()
}

fn trials(tuner: &Arc<Step>) -> Result<Vec<Arc<Step>>, SpecError> {
    let Work::Nested(nested) = tuner.work() else {
        return Ok(Vec::new());
    };
    let (template, blueprint, probes) = (template(tuner), &tuner.blueprint, nested.probes());
    let invalid = |path: &str, message: String| {
        tuner
            .declared
            .invalid(Invalid::new("space", message).inside(path))
    };
    let node_of = |path: &'_ str| path.split('.').next().unwrap_or_default().to_owned();
    let rows_and_labels = |step: &Arc<Step>| {
        (
            step.spine().key,
            step.labels().map(|labels| labels.key),
            step.output,
        )
    };
    let mut trials = Vec::new();
    for (path, value) in &probes {
        let node = node_of(path);
        let fixed = || {
            invalid(path, format!("`{path}` cannot be tuned: a trial must not choose its own data, labels or split"))
                .help("compare those with `variants` or `sweep`".to_owned())
        };
        if Settings::KEYS.contains(&node.as_str()) {
            return Err(fixed());
        }
        let trial = blueprint
            .step_with(template.name(), &[(path.clone(), value.clone())])
            .map_err(|error| {
                let help = miette::Diagnostic::help(&error).map(|help| help.to_string());
                invalid(
                    path,
                    format!("`{path}` = {}: {}", spelled(value), error.message()),
                )
                .help(help)
            })?;
        let declared = &blueprint.nodes[&node];
        let is_data = matches!(declared.node.output(), Edge::Bars | Edge::Labels)
            || declared.ports.is_empty();
        if is_data || rows_and_labels(&trial) != rows_and_labels(template) {
            return Err(fixed());
        }
        if blueprint.depends_on(&node, tuner.name()) {
            return Err(invalid(
                path,
                format!("`{node}` comes after the tuner, so it cannot be tuned"),
            ));
        }
        trials.push(trial);
    }
    let reached = Step::ancestry(&trials, |_| true);
    match probes
        .iter()
        .find(|(path, _)| reached.iter().all(|step| step.name() != node_of(path)))
    {
        Some((path, _)) => Err(invalid(
            path,
            format!(
                "`{}` does not read `{}`, so tuning `{path}` would change nothing",
                template.name(),
                node_of(path)
            ),
        )),
        None => Ok(trials),
    }
}
