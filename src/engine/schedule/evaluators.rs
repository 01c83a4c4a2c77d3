//! Hands an evaluator the test rows of all folds, and whole labels and prices; then has it
//! conclude over all symbols.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::{Outputs, Tested, folds_of};
use crate::engine::evaluate::{Demand, EvalContext, PortInput, groups, port_names, sparse, wire};
use crate::engine::runtime::Runtime;
use crate::engine::splits::{Cut, unify};
use crate::nodes::{Reads, Work};
use crate::spec::Step;
use crate::table::Time;
use crate::tasks::{
    Group, Halt, Handle, Origin, Output, Role, Task, TaskResult, all, concurrently,
};

/// The test rows of all folds, or all rows if there are no folds.
pub async fn all_rows(
    at: &EvalContext<'_>,
    port: &PortInput,
    tested: &Tested,
) -> TaskResult<Handle> {
    match tested.get(&port.key()) {
        Some(rows) => rows.clone(),
        None if port.is_folded() => at.chained(port, |part| tested[&part.key()].clone()).await,
        None => at.port_input(port, &Demand::Whole).await,
    }
}

async fn from_first_test(
    at: &EvalContext<'_>,
    step: &Arc<Step>,
    port: &PortInput,
) -> TaskResult<Handle> {
    let cut = async |group: Group| {
        let at = at.for_group(group);
        let first = folds_of(&at, step).await?[0].train_until;
        at.cut(
            step,
            at.port_input(port, &Demand::Whole).await?,
            Cut::period(first, Time::MAX, 0),
        )
        .await
    };
    if at.group != Group::All || step.is_pooled() {
        return cut(at.group.clone()).await;
    }
    let groups = groups(at.runtime, step).await?;
    at.unite(
        step,
        concurrently(at.runtime.width(), groups.into_iter().map(cut)).await,
    )
    .await
}

/// The settings that a tuner chose for `step` in each fold, once its folds are tested.
async fn chosen_for(at: &EvalContext<'_>, step: &Step) -> TaskResult<Vec<(Time, Value)>> {
    let Some(tuner) = &step.tuning.chooser else {
        return Ok(Vec::new());
    };
    if let Some(frozen) = &at.runtime.production.frozen {
        let chosen = frozen.chosen.get(&(tuner.key, at.group.clone()));
        return Ok(chosen.cloned().unwrap_or_default());
    }
    let folds = folds_of(at, tuner).await?;
    let chosen = at.runtime.chosen.borrow();
    let of_fold = |after| {
        Some((
            after,
            chosen.get(&(tuner.key, at.group.clone(), after))?.clone(),
        ))
    };
    Ok(folds
        .iter()
        .filter_map(|fold| of_fold(fold.train_until))
        .collect())
}

pub async fn evaluate(
    at: &EvalContext<'_>,
    step: &Arc<Step>,
    tested: &Tested,
) -> TaskResult<Handle> {
    let ports = PortInput::all_of(step);
    let fetch = async |port: &PortInput| match port.reads {
        Reads::Predictions
            if port.name == "input" && step.traits.from_first_test && !port.is_folded() =>
        {
            from_first_test(at, step, port).await
        }
        _ => all_rows(&at.counterpart(step, port.first()).await?.0, port, tested).await,
    };
    let inputs = all(join_all(ports.iter().map(fetch)).await)?;
    let (node, wire, pooled) = (
        step.declared.node.clone(),
        wire(&ports, step.traits.streams),
        step.is_pooled(),
    );
    let (tables, changes) = (
        at.runtime.tables(step, step.traits.tables_on_request),
        chosen_for(at, step).await?,
    );
    let only_positions = at.runtime.production.only_positions.get();
    let operation = (
        "evaluator",
        step.declared.key,
        (pooled, only_positions),
        port_names(&ports),
        tables.clone(),
        json!(changes).to_string(),
    );
    let task = Task::new(
        at.origin(step),
        operation,
        inputs,
        move |inputs, context| {
            let Work::Evaluator(evaluator) = node.work() else {
                unreachable!("the step is an evaluator")
            };
            (context.pooled, context.tables) = (pooled, tables.clone());
            context.only_positions = only_positions;
            let inputs = wire(inputs).with_changes(changes.clone());
            Ok(Output::Panel(evaluator.evaluate(&inputs, context)?))
        },
    );
    let needed_once = at.runtime.unstored.borrow().contains(&step.key);
    at.run(
        step,
        Task {
            role: Role::Work,
            needed_once,
            ..task.stored()
        },
    )
    .await
}

/// Where a symbol failed there is no overall score: it would be of other symbols than it claims.
pub async fn conclude(runtime: &Runtime, step: &Arc<Step>, outputs: &Outputs) -> TaskResult<()> {
    let mut evaluated = outputs.kept(step.key);
    evaluated.retain(|output| !matches!(output, Err(Halt::Skipped)));
    let evaluated = all(evaluated)?;
    if evaluated.is_empty() {
        return Err(Halt::Skipped);
    }
    let (node, pooled) = (step.declared.node.clone(), step.is_pooled());
    let on_request = step.traits.tables_on_request || step.traits.concludes_on_request;
    let tables = runtime.tables(step, on_request);
    let operation = ("conclude", step.declared.key, pooled, tables.clone());
    let task = Task::new(
        Origin::new(step.name(), &Group::All),
        operation,
        evaluated,
        move |evaluated, context| {
            let Work::Evaluator(evaluator) = node.work() else {
                unreachable!("the step is an evaluator")
            };
            (context.pooled, context.tables) = (pooled, tables.clone());
            evaluator.conclude(&unify(evaluated.iter().map(|panel| panel.panel())), context)?;
            Ok(Output::Bytes(Default::default()))
        },
    );
    let seed = if step.traits.seeded {
        step.settings().seed
    } else {
        0
    };
    let handle = sparse::attempt(runtime, step, Task { seed, ..task })
        .await?
        .unless_skipped()?;
    let details = runtime
        .tasks
        .details(&handle, runtime.wanted.everywhere)
        .await?;

    let (entry, mut collector) = (handle.entry(), runtime.collector.borrow_mut());
    let found = collector.of_mut(step);
    found.notes.add(&Group::All, &entry.notes);
    found.scores.overall.extend(entry.scores.overall.clone());
    found.scores.folds = entry.scores.folds.clone();
    found.scores.symbols.extend(entry.scores.symbols.clone());
    found.trading.extend(entry.trading);
    found
        .details
        .entry((Group::All, None))
        .or_default()
        .push(details);
    Ok(())
}
