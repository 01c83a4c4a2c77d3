//! Evaluates the steps that read a backtest, once it has been run for all of its symbols.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Goal, Outputs, Schedule, Tested};
use crate::engine::evaluate::EvalContext;
use crate::engine::splits::unify;
use crate::nodes::Work;
use crate::spec::Step;
use crate::tasks::{Group, Halt, Handle, Output, Task, TaskResult, all};

impl Schedule<'_> {
    pub(super) async fn read_backtest(&self, step: &Arc<Step>, outputs: &RefCell<Outputs>) {
        let backtest = step.backtest().expect("the step reads one");
        let at = EvalContext::new(self.runtime, Group::All);
        let evaluated = outputs.borrow().kept(backtest.key);
        let tested = Tested::from([(backtest.key, book(&at, step, backtest, evaluated).await)]);
        self.finish(&at, &Goal::of(step), &tested, outputs, false)
            .await;
    }
}

async fn book(
    at: &EvalContext<'_>,
    reader: &Step,
    backtest: &Step,
    mut evaluated: Vec<TaskResult<Handle>>,
) -> TaskResult<Handle> {
    evaluated.retain(|output| !matches!(output, Err(Halt::Skipped)));
    if evaluated.is_empty() {
        return Err(Halt::Skipped);
    }
    let (node, operation) = (
        backtest.declared.node.clone(),
        ("book", backtest.declared.key),
    );
    let task = Task::new(
        at.origin(reader),
        operation,
        all(evaluated)?,
        move |evaluated, _| {
            let Work::Evaluator(evaluator) = node.work() else {
                unreachable!("a backtest is an evaluator")
            };
            let whole = unify(evaluated.iter().map(|panel| panel.panel()));
            Ok(Output::Panel(evaluator.for_readers(&whole)))
        },
    );
    at.runtime.tasks.request(task).await
}
