//! Runs what follows a model and learns nothing, such as a rule or a portfolio, once over the test
//! rows of all folds. It so sees each prediction as it was made, and keeps its state across folds.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::FutureExt;

use super::{Demand, EvalContext, PortInput};
use crate::engine::splits::{Cut, concatenate, on_test_rows};
use crate::nodes::Reads;
use crate::spec::{Step, StepKey};
use crate::table::Time;
use crate::tasks::{Group, Halt, Handle, Memo, Output, Task, TaskResult, all};

/// Within it, the whole output of a step with folds is that of its test rows.
pub(super) struct Chain {
    tested: HashMap<StepKey, TaskResult<Handle>>,
    source: StepKey,
    pub outputs: Memo<Handle>,
}

impl PortInput {
    pub fn is_chained(&self) -> bool {
        let is_read = |step: &Step| self.reads == Reads::Features && step.is_model();
        self.steps.iter().any(|step| step.chained || is_read(step))
    }

    /// The ports whose test rows it is made of. With `across`, these are all that can be finished one
    /// symbol at a time. If it is not its own only part, the first part is its spine.
    pub fn parts(&self, across: bool) -> Vec<PortInput> {
        let (is_made, follow): (_, fn(&Step) -> bool) = match across {
            true => (self.steps.iter().any(|step| step.chains_symbols), |step| {
                step.chains_symbols
            }),
            false => (self.is_chained(), |step| step.chained),
        };
        if !is_made {
            return vec![self.clone()];
        }
        let mut steps = Step::ancestry(&self.steps, follow);
        steps.retain(|step| step.folded && !follow(step));
        steps.insert(0, self.first().spine());
        let part = |step| PortInput::hosted(step, self.host());
        steps.into_iter().map(part).collect()
    }
}

impl EvalContext<'_> {
    /// The test rows of a port, given those of its [parts](PortInput::parts).
    pub async fn chained(
        &self,
        port: &PortInput,
        tested: impl Fn(&PortInput) -> TaskResult<Handle>,
    ) -> TaskResult<Handle> {
        let parts = port.parts(self.group == Group::All && !port.first().is_pooled());
        let rows = tested(&parts[0])?;
        if parts.len() == 1 {
            return Ok(rows);
        }
        let part = |part: &PortInput| (part.first().key, tested(part));
        let mut at = self.clone();
        at.chain = Some(Rc::new(Chain {
            tested: parts[1..].iter().map(part).collect(),
            source: port.first().source().key,
            outputs: Memo::default(),
        }));
        let inputs = vec![at.port_input(port, &Demand::Whole).await?, rows];
        let origin = self.origin(port.first());
        let task = Task::new(origin, "test rows", inputs, |panels, _| {
            let tested = on_test_rows(panels[0].panel(), panels[1].panel());
            Ok(Output::Panel(tested))
        });
        self.runtime.tasks.request(task).await
    }

    pub(super) async fn in_chain(&self, chain: &Chain, step: &Arc<Step>) -> TaskResult<Handle> {
        if step.folded {
            return match chain.tested.get(&step.key) {
                Some(rows) => rows.clone(),
                None => self.apply(step, &Demand::Whole).boxed_local().await,
            };
        }
        let mut outside = self.clone();
        outside.chain = None;
        let rows = outside.output(step, &Demand::Whole).await?;
        // Inner folds end with the training window, and so do their keys.
        let until = self.train_until();
        match until < Time::MAX && step.source().key == chain.source {
            true => self.cut(step, rows, Cut::period(Time::MIN, until, 0)).await,
            false => Ok(rows),
        }
    }

    /// The test rows of several folds as one panel. Folds with too few rows are left out.
    pub async fn chain(&self, step: &Step, folds: Vec<TaskResult<Handle>>) -> TaskResult<Handle> {
        let numbered = folds.into_iter().enumerate();
        let kept = numbered.filter(|(_, rows)| !matches!(rows, Err(Halt::Skipped)));
        let (numbers, rows): (Vec<_>, Vec<_>) = kept.unzip();
        if rows.is_empty() {
            return Err(Halt::Skipped);
        }
        let operation = ("chain", numbers.clone());
        let task = Task::new(self.origin(step), operation, all(rows)?, move |rows, _| {
            let panels = rows.iter().map(|rows| rows.panel());
            let folds = Vec::from_iter(numbers.iter().copied().zip(panels));
            Ok(Output::Panel(concatenate(&folds)))
        });
        self.runtime.tasks.request(task).await
    }
}
