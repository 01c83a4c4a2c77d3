//! What a schedule's steps yielded for each group of symbols.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::Schedule;
use crate::engine::evaluate::EvalContext;
use crate::engine::runtime::Runtime;
use crate::engine::{Error, Result};
use crate::spec::{Step, StepKey};
use crate::table::{Failure, Panel};
use crate::tasks::{Group, Halt, Handle, Origin, TaskResult};

/// A success has no handle where its output was not asked for.
type Finished = TaskResult<Option<Handle>>;

#[derive(Default)]
pub struct Outputs(HashMap<StepKey, BTreeMap<Group, Finished>>);

impl Outputs {
    /// Evaluates steps and keeps their outputs. Any failure is an error.
    pub async fn of(runtime: &Runtime, steps: &[Arc<Step>]) -> Result<Self> {
        let schedule = Schedule {
            keep_outputs: true,
            ..Schedule::whole(runtime)
        };
        let outputs = schedule.run(steps).await;
        outputs.fail_where_all_was_skipped(runtime, steps);
        match runtime.collector.borrow().failures() {
            failures if failures.is_empty() => Ok(outputs),
            failures => Err(Error::Failed(failures)),
        }
    }

    /// A step's output for every symbol that was not skipped.
    pub async fn panel(&self, runtime: &Runtime, step: &Step) -> Result<Panel> {
        Ok(self.unloaded(runtime, step).await?.loaded())
    }

    /// The same, but deferred columns stay so.
    pub async fn unloaded(&self, runtime: &Runtime, step: &Step) -> Result<Panel> {
        let everywhere = EvalContext::new(runtime, Group::All);
        let united = everywhere.unite(step, self.kept(step.key)).await;
        let value = async { runtime.tasks.value(&united?).await };
        Ok(explained(step, value.await)?.panel().clone())
    }

    /// Skipping some symbols is a warning, but skipping all of them is a failure.
    pub fn fail_where_all_was_skipped(&self, runtime: &Runtime, steps: &[Arc<Step>]) {
        let is_skipped = |output: &Finished| matches!(output, Err(Halt::Skipped));
        let all_skipped = |step: &&Arc<Step>| {
            let groups = self.0.get(&step.key);
            groups.is_some_and(|groups| groups.values().all(is_skipped))
        };
        // The steps after the first lack rows for the same reason.
        if let Some(step) = steps.iter().find(all_skipped) {
            let failure = match runtime.bars.borrow().contains_key(&step.source().key) {
                true => lacks_rows(step),
                false => failure_of(
                    step.source(),
                    "no symbol has any rows; check `start` and `end`",
                ),
            };
            runtime.collector.borrow_mut().halted(&failure.into());
        }
    }

    pub(super) fn insert(&mut self, key: StepKey, group: &Group, output: Finished) {
        self.0.entry(key).or_default().insert(group.clone(), output);
    }

    /// A step's outputs that were kept, and the reasons for those that it lacks.
    pub(super) fn kept(&self, key: StepKey) -> Vec<TaskResult<Handle>> {
        let outputs = self.0.get(&key).into_iter().flat_map(BTreeMap::values);
        outputs.cloned().filter_map(Finished::transpose).collect()
    }
}

/// A halt as the error of a call that needs the step's result.
pub fn explained<T>(step: &Step, result: TaskResult<T>) -> Result<T> {
    result.map_err(|halt| match halt {
        Halt::Failed(failure) => Error::Failed(vec![Failure::clone(&failure)]),
        _ => Error::Failed(vec![lacks_rows(step)]),
    })
}

fn lacks_rows(step: &Step) -> Failure {
    let cause = match step.folded {
        true => {
            "no symbol has enough usable rows for one fold; unless a warning gives another cause, shorten `split.train` or the features' warm-up, or give more bars"
        }
        false => "no symbol has enough usable rows; the warnings say why",
    };
    failure_of(step, cause)
}

fn failure_of(step: &Step, cause: &str) -> Failure {
    Failure::new(Origin::new(step.name(), &Group::All).name(), cause)
}
