//! Connects a node to its inputs, and refuses connections that are mistyped or would leak.

use std::sync::Arc;

use super::blueprint::Steps;
use super::open_ports::resolved;
use super::tuning::Tuning;
use super::{Blueprint, Declared, Input, NodeKey, SpecError, Step};
use crate::nodes::inner::{Nested, Subject};
use crate::nodes::models::Scoring;
use crate::nodes::{Edge, Invalid, Node, Port, Reads, Work};

const LONGEST_CHAIN: usize = 250;
/// Each model in a chain makes four times as many fits of the one before it.
const MOST_MODELS_IN_A_CHAIN: usize = 5;

pub fn wire(
    declared: &Arc<Declared>,
    built: &Steps,
    blueprint: &Arc<Blueprint>,
    altered: bool,
) -> Result<Arc<Step>, SpecError> {
    let mut inputs = Vec::new();
    for port in &declared.ports {
        // A rule learns no labels, and is tuned by its backtest.
        let learns_none = |input: &Input| input.steps[0].labels().is_none();
        if port.reads == Reads::Labels
            && declared.is_tuner()
            && inputs.first().is_some_and(learns_none)
        {
            continue;
        }
        let port = &resolved(port, &inputs, built);
        let steps = connect(port, &inputs, built, blueprint).map_err(|e| declared.invalid(e))?;
        inputs.push(Input {
            port: port.name,
            reads: port.reads,
            steps,
        });
    }
    let tuning = match declared.node.output() {
        Edge::Backtest => {
            Tuning::of_backtest(declared, &inputs).map_err(|e| declared.invalid(e))?
        }
        _ => Tuning::default(),
    };
    let mut step = Step::new(declared.clone(), inputs, tuning, blueprint, altered);
    if let (true, Work::Nested(nested)) = (declared.is_tuner(), declared.node.work()) {
        let tuning = Tuning::of(&step, nested)?;
        let suited = suit(declared, nested, tuning.subject(&step), blueprint)?;
        step = Step::new(suited, step.inputs.clone(), tuning, blueprint, altered);
    }
    check(&step).map_err(|invalid| declared.invalid(invalid))?;
    let summary = match step.work() {
        Work::Nested(nested) => nested.summary(),
        _ => None,
    };
    Ok(summary.map_or(step.clone(), |summary| attach(&step, summary)))
}

/// A tuner with the defaults that suit what it tunes, and checked against that.
fn suit(
    tuner: &Declared,
    nested: &dyn Nested,
    subject: Subject,
    blueprint: &Blueprint,
) -> Result<Arc<Declared>, SpecError> {
    let defaults = nested.defaults_for(subject).map_err(|e| tuner.invalid(e))?;
    let unwritten = defaults
        .into_iter()
        .filter(|(key, _)| tuner.yaml.get(key).is_none());
    let paths = unwritten.map(|(key, value)| (format!("{}.{key}", tuner.name), value));
    blueprint.declared_with(&tuner.name, &Vec::from_iter(paths))
}

/// The evaluator that scores a step's predictions, if they were learned from labels.
pub fn scoring(step: &Arc<Step>) -> Option<Arc<Step>> {
    step.labels().filter(|_| step.output == Edge::Predictions)?;
    Some(attach(step, Arc::new(Scoring)))
}

/// An evaluator that the pipeline does not declare, under the name of the step that it reads.
fn attach(step: &Arc<Step>, evaluator: Arc<dyn Node>) -> Arc<Step> {
    let own = &step.declared;
    let mut declared = Declared::new(
        &own.name,
        own.kind,
        evaluator,
        own.parameters.clone(),
        own.yaml.clone(),
    );
    // Its work depends on its inputs alone.
    declared.key = NodeKey::of(&("evaluator", step.output == Edge::Predictions));
    let input = |port: &Port| Input {
        port: port.name,
        reads: port.reads,
        steps: match port.reads {
            Reads::Labels => step.labels().into_iter().cloned().collect(),
            _ => vec![step.clone()],
        },
    };
    let inputs = declared.ports.iter().map(input).collect();
    Step::new(
        Arc::new(declared),
        inputs,
        Tuning::default(),
        &step.blueprint,
        false,
    )
}

fn connect(
    port: &Port,
    earlier: &[Input],
    built: &Steps,
    blueprint: &Blueprint,
) -> Result<Vec<Arc<Step>>, Invalid> {
    if let (true, Some(input)) = (port.nodes.is_empty(), earlier.first()) {
        return inherit(port, input).map(|step| vec![step.clone()]);
    }
    let (accepted, wanted): (&[Edge], _) = match port.reads {
        Reads::Features | Reads::Columns | Reads::Upstream | Reads::Joined => (
            &[Edge::Bars, Edge::Features, Edge::Predictions],
            "bars, features or predictions",
        ),
        Reads::Bars => (&[Edge::Bars], "bars"),
        Reads::Labels => (&[Edge::Labels], "labels"),
        Reads::Predictions => (&[Edge::Predictions], "predictions"),
        Reads::Backtest | Reads::Settings => (&[Edge::Backtest], "a backtest"),
    };
    for (position, name) in port.nodes.iter().enumerate() {
        let found = blueprint.nodes[name].node.output();
        let found = built.get(name).map_or(found, |step| step.output);
        let invalid = |message| Invalid::new(port.name, message).inside(position);
        if !accepted.contains(&found) {
            let fitting = blueprint
                .nodes
                .values()
                .filter(|other| accepted.contains(&other.node.output()));
            let fitting: Vec<_> = fitting.map(|other| other.name.as_str()).take(8).collect();
            let help = match found {
                Edge::Labels if port.reads == Reads::Features => {
                    "labels hold the future, so they cannot be features".to_owned()
                }
                _ if fitting.is_empty() => format!("add a node that yields {wanted}"),
                _ => format!("these yield {wanted}: {}", fitting.join(", ")),
            };
            return Err(invalid(format!(
                "`{}` takes {wanted}, but `{name}` yields {found}",
                port.name
            ))
            .help(help));
        }
        if port.nodes[..position].contains(name) {
            return Err(invalid(format!("`{name}` is listed twice")));
        }
    }
    let read = port.nodes.iter().filter(|_| port.reads != Reads::Settings);
    Ok(read.map(|name| built[name].clone()).collect())
}

fn inherit<'a>(port: &Port, input: &'a Input) -> Result<&'a Arc<Step>, Invalid> {
    let first = &input.steps[0];
    let name = first.name();
    match port.reads {
        Reads::Labels => input
            .steps
            .iter()
            .find_map(|step| step.labels())
            .ok_or_else(|| {
                Invalid::new("input", format!("`{name}` learns no labels"))
                    .help("name a classifier or a regressor")
            }),
        _ => Some(first.spine())
            .filter(|spine| spine.output == Edge::Bars)
            .ok_or_else(|| {
                Invalid::new(
                    "input",
                    format!(
                        "`{name}` stems from the table `{}`, which has no prices",
                        first.spine().name()
                    ),
                )
                .help("put features of bars first in the model's `input` list")
            }),
    }
}

fn check(step: &Arc<Step>) -> Result<(), Invalid> {
    if step.depth > LONGEST_CHAIN {
        return Err(Invalid::new(
            "input",
            format!("the chain of nodes is over the limit of {LONGEST_CHAIN}"),
        ));
    }
    check_models(step)?;
    if step.backtest().is_some() && !step.is_evaluator() {
        return Err(Invalid::new(
            "input",
            "a backtest holds the future, so it can only be judged",
        ));
    }
    let is_fitted = |input: &&Input| input.steps.iter().any(|step| step.folded);
    if let (Some(_), Some(input)) = (step.backtest(), step.inputs.iter().skip(1).find(is_fitted)) {
        let message = format!(
            "`{}` takes a table, not what is fitted in folds",
            input.port
        );
        return Err(Invalid::new(input.port, message));
    }
    let takes_any_scope = step.is_evaluator()
        || step.traits.any_scope && !step.folded
        || step.chained && step.output != Edge::Labels;
    if step.traits.across_symbols && !step.is_pooled() && !takes_any_scope {
        return Err(Invalid::new(
            if step.traits.any_scope {
                "input"
            } else {
                "method"
            },
            "it works across symbols, which needs `scope: pooled`",
        )
        .help("add `scope: pooled` at the top of the file"));
    }
    if step.output == Edge::Backtest
        && step.settings().split.is_leaky()
        && (step.folded || step.traits.from_first_test)
    {
        return Err(Invalid::new(
            "input",
            "a `shuffled` split cannot be backtested: its test rows are scattered, and it leaks",
        )
        .help(format!(
            "use `walk_forward` or `holdout`, or remove the node with `{}: null`",
            step.name()
        )));
    }
    let predictions = step
        .inputs
        .first()
        .filter(|i| i.reads == Reads::Predictions);
    if step.chained && predictions.is_some() && !step.is_vote() && step.settings().split.is_leaky()
    {
        let message = "it follows predictions through time, but a `shuffled` split scatters them";
        return Err(Invalid::new("input", message).help("use `walk_forward` or `holdout`"));
    }
    if let Some(targets) = step.targets().or_else(|| predictions?.steps[0].targets()) {
        step.declared.node.check_targets(&targets)?;
    }
    for input in &step.inputs {
        for (position, other) in input.steps.iter().enumerate() {
            let invalid = |message: String| Invalid::new(input.port, message).inside(position);
            let name = other.name();
            if step.output == Edge::Labels && input.port == "signal" && other.labels().is_some() {
                let invalid = invalid(format!("`{name}` is a model; `signal` takes a `rule`"));
                return Err(invalid.help(format!("to judge its calls, write `side: {name}`")));
            }
            let targets = other.targets().filter(|_| input.port == "side");
            if let Some([first, _, ..]) = targets.as_ref().map(|targets| &targets.suffixes[..]) {
                let invalid = invalid(format!("`{name}` predicts several horizons"));
                return Err(invalid.help(format!(
                    "choose one with a rule, as in `score: {name}.score{first}`"
                )));
            }
            let (own, theirs) = (step.spine(), other.spine());
            // A backtest joins its `filter` as of the time at which that was known.
            let is_joined = step.output == Edge::Backtest && input.port != "input";
            let shares_rows =
                matches!(input.reads, Reads::Labels | Reads::Predictions) && !is_joined;
            let same_file = |key| own.declared.parameters[key] == theirs.declared.parameters[key];
            let same_source = own.inputs.is_empty()
                && theirs.inputs.is_empty()
                && !own.declared.reads_memory
                && !theirs.declared.reads_memory
                && ["path", "source", "interval"].into_iter().all(same_file);
            if shares_rows && own.key != theirs.key && !same_source {
                let (own, theirs) = (own.name(), theirs.name());
                return Err(invalid(format!("`{name}` is on the rows of `{theirs}`, but `input` is on those of `{own}`"))
                    .help(format!("start the `input` list with a node on the rows of `{theirs}`; the others are joined to it")));
            }
            let labels = |step: &Step| step.labels().map(|labels| labels.key);
            if step.output == Edge::Predictions
                && input.reads == Reads::Predictions
                && labels(step).is_some()
                && labels(other).is_some_and(|own| Some(own) != labels(step))
            {
                return Err(invalid(format!(
                    "`{name}` learns other labels than the first member"
                )));
            }
        }
    }
    Ok(())
}

/// Refuses what cannot be built on models.
fn check_models(step: &Arc<Step>) -> Result<(), Invalid> {
    if step.model_depth > MOST_MODELS_IN_A_CHAIN {
        let limit = MOST_MODELS_IN_A_CHAIN;
        let message = format!("more than the limit of {limit} models learn from each other");
        return Err(Invalid::new("input", message));
    }
    let is_judge = step.is_evaluator() && step.tuning.chooser.is_none();
    if step.is_pooled() || is_judge || !step.chains_symbols {
        return Ok(());
    }
    let followed = Step::ancestry([step], |step| step.chains_symbols);
    let is_foreign = |other: &&Arc<Step>| other.folded && other.source().key != step.source().key;
    let cause = match followed.iter().copied().find(is_foreign) {
        _ if !step.chained || step.output == Edge::Labels => {
            "it learns from a comparison of the symbols' predictions".to_owned()
        }
        Some(other) => format!(
            "it compares symbols, and `{}` is fitted on other data",
            other.name()
        ),
        None => return Ok(()),
    };
    let invalid = Invalid::new("input", format!("{cause}, which needs `scope: pooled`"));
    Err(invalid.help("add `scope: pooled` at the top of the file"))
}
