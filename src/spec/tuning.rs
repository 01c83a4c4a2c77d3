//! Checks the overrides that a nested node may try, before anything runs.

use std::sync::Arc;

use super::wiring::spelled;
use super::{SpecError, Step};
use crate::nodes::{Edge, Invalid, Work};

/// The steps of one trial for each value that the node names.
pub fn probe(step: &Arc<Step>) -> Result<Vec<Arc<Step>>, SpecError> {
    let (Work::Nested(nested), Some(template)) = (step.work(), step.port("input")) else {
        return Ok(Vec::new());
    };
    let probes = nested.probes();
    let tunes = |step: &&Arc<Step>| matches!(step.work(), Work::Nested(nested) if !nested.probes().is_empty());
    if let Some(inner) = Step::ancestry([template], |_| true)
        .into_iter()
        .find(tunes)
        .filter(|_| !probes.is_empty())
    {
        let invalid = Invalid::new(
            "input",
            format!("`{}` is a tuner, which cannot be tuned again", inner.name()),
        );
        return Err(step
            .declared
            .invalid(invalid.help("put all parameters in one `space`")));
    }
    let mut trials = Vec::new();
    for (path, value) in &probes {
        let invalid = |message: String| {
            step.declared
                .invalid(Invalid::new("space", message).inside(path))
        };
        let node = path.split('.').next().unwrap_or_default();
        let fixed = || {
            invalid(format!(
                "`{path}` cannot be tuned: a trial must not choose its own data, labels or split"
            ))
            .help("compare those with `variants` or `sweep`".to_owned())
        };
        if super::Settings::KEYS.contains(&node) {
            return Err(fixed());
        }
        let trial = step
            .blueprint
            .step_with(template.name(), &[(path.clone(), value.clone())]);
        let trial = trial.map_err(|error| {
            let help = miette::Diagnostic::help(&error).map(|help| help.to_string());
            invalid(format!(
                "`{path}` = {}: {}",
                spelled(value),
                error.message()
            ))
            .help(help)
        })?;
        let exam = |step: &Arc<Step>| {
            (
                step.spine().lineage,
                step.labels().map(|l| l.lineage),
                step.output,
            )
        };
        let declared = &step.blueprint.nodes[node];
        let is_data = matches!(declared.node.output(), Edge::Bars | Edge::Labels)
            || declared.ports.is_empty();
        if is_data || exam(&trial) != exam(template) {
            return Err(fixed());
        }
        if step.blueprint.depends_on(node, step.name()) {
            return Err(invalid(format!(
                "`{node}` comes after the tuner, so it cannot be tuned"
            )));
        }
        trials.push(trial);
    }
    let reached = Step::ancestry(&trials, |_| true);
    for (path, _) in &probes {
        let node = path.split('.').next().unwrap_or_default();
        if reached.iter().all(|step| step.name() != node) {
            let message = format!(
                "`{}` does not read `{node}`, so tuning `{path}` would change nothing",
                template.name()
            );
            return Err(step
                .declared
                .invalid(Invalid::new("space", message).inside(path)));
        }
    }
    Ok(trials)
}
