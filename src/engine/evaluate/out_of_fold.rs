//! Predicts a fold's training rows with fits that end before them. Stacks, tuners and any node that
//! reads a model all get their training rows from here.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;

use super::{Demand, EvalContext, PortInput};
use crate::engine::splits::overlay;
use crate::nodes::inner::InnerSplit;
use crate::spec::Step;
use crate::store::Hash;
use crate::tasks::{Halt, Handle, Output, Pending, Task, TaskResult, all, concurrently};

impl<'a> EvalContext<'a> {
    /// A context for each fold of an inner split of `step`'s rows.
    pub(super) async fn inner_folds(
        &self,
        step: &Arc<Step>,
        split: InnerSplit,
    ) -> TaskResult<Vec<Self>> {
        let (outer, embargo) = (self.fold().clone(), step.settings().split.embargo());
        let spine = self.output(step.spine(), &Demand::Whole).await?;
        let training = self.cut(step, spine, outer.training(0)).await?;
        let operation = ("inner folds", outer.training(0), outer.number);
        let divide = move |spine: &_| Ok(outer.inner(spine, split, embargo));
        let operation = Hash::of(&(operation, split, embargo));
        let folds = self.fact(step, operation, training, divide).await?;
        match folds.is_empty() {
            true => Err(Halt::Skipped),
            false => Ok(folds.iter().map(|fold| self.in_fold(fold, false)).collect()),
        }
    }

    /// The test rows of `step` in the `inner` folds of `host`, end to end.
    pub(super) async fn out_of_fold(
        &self,
        host: &Arc<Step>,
        step: &Arc<Step>,
        inner: &[Self],
    ) -> TaskResult<Handle> {
        let port = PortInput::hosted(step, host);
        let inner = Vec::from_iter(inner.iter().map(Self::in_trial));
        let width = self.runtime.at_once(Some(self.fold()));
        let test = async |part: &PortInput| {
            let each = inner.iter().map(|at| at.test_rows(part));
            let folds = concurrently(width, each).await;
            (part.key(), self.chain(host, folds).await)
        };
        let parts = port.parts(false);
        let tested = HashMap::<_, _>::from_iter(concurrently(width, parts.iter().map(test)).await);
        let (at, _) = self.in_trial().counterpart(host, step).await?;
        at.chained(&port, |part| tested[&part.key()].clone()).await
    }

    /// A model's predictions of the fold's window, none of them of a row that it learnt from. The
    /// first part of the window has none.
    pub(super) fn unseen<'s>(&'s self, model: &'s Arc<Step>) -> Pending<'s, Handle> {
        let work = async move {
            let training = async {
                if let Some(frozen) = self.frozen() {
                    return self.stored_unseen(frozen, model).await;
                }
                let inner = self.inner_folds(model, InnerSplit::OUT_OF_FOLD).await?;
                self.out_of_fold(model, model, &inner).await
            };
            let both = [
                training.boxed_local(),
                self.output(model, &Demand::Test(None)),
            ];
            let inputs = all(concurrently(self.runtime.at_once(Some(self.fold())), both).await)?;
            let task = Task::new(self.origin(model), "overlay", inputs, |rows, _| {
                Ok(Output::Panel(overlay(rows[0].panel(), rows[1].panel())))
            });
            let rows = self.runtime.tasks.request(task).await?;
            self.record_unseen(model, &rows).await.map(|()| rows)
        };
        self.once(
            ("unseen", model.key),
            &Demand::Window(0),
            model.altered,
            work,
        )
        .boxed_local()
    }
}
