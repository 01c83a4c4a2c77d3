//! The labels as a fold may see them, and the sides that a model of meta-labels trades.

use std::sync::Arc;

use super::{Demand, EvalContext};
use crate::engine::splits::{Cut, align_labels};
use crate::nodes::labels::with_sides;
use crate::spec::Step;
use crate::store::Hash;
use crate::table::{Column, Frame, Panel};
use crate::tasks::{Handle, Output, Task, TaskResult};

impl EvalContext<'_> {
    /// The labels that a fold or an evaluator can know, before any purging.
    pub(super) async fn labels(&self, labels: &Arc<Step>) -> TaskResult<Handle> {
        self.output(
            labels,
            &if labels.folded {
                self.window(0)
            } else {
                Demand::Whole
            },
        )
        .await
    }

    pub(super) async fn labels_cut(&self, labels: &Arc<Step>, cut: Cut) -> TaskResult<Handle> {
        let subject = Hash::of(&(labels.key, &cut));
        let purged = async { self.cut(labels, self.labels(labels).await?, cut).await };
        self.once(subject, &self.window(0), false, purged).await
    }

    /// The fold's window of labels, with those of its training rows purged as a fit gets them.
    pub async fn labels_as_seen(&self, labels: &Arc<Step>) -> TaskResult<Panel> {
        let window = self
            .runtime
            .tasks
            .value(&self.output(labels, &self.window(0)).await?)
            .await?;
        let purged = align_labels(
            &self.fold().training_labels().apply(window.panel()),
            window.panel(),
        );
        let merge = |(whole, purged): (&Frame, &Frame)| {
            let column = |(whole_column, purged): (&Column, &Column)| {
                let value = |row: usize| if self.fold().tests(whole.index.known[row]) { whole_column } else { purged }.values[row];
                whole_column.with_values((0..whole.len()).map(value).collect::<Vec<_>>())
            };
            whole.with_columns(whole.shown().zip(purged.shown()).map(column).collect())
        };
        Ok(window
            .panel()
            .frames
            .iter()
            .zip(&purged.frames)
            .map(merge)
            .collect())
    }

    /// Gives a model of meta-labels the side of the calls that it judges.
    pub(super) async fn sided(&self, step: &Arc<Step>, predictions: Handle) -> TaskResult<Handle> {
        let (Some(side), Some(labels)) = (step.side(), step.labels()) else {
            return Ok(predictions);
        };
        let inputs = vec![
            predictions,
            self.without_hindsight(side, &self.window(0)).await?,
            self.labels_cut(labels, self.fold().training_labels())
                .await?,
        ];
        let task = Task::new(self.origin(step), "sides", inputs, |panels, _| {
            let [predictions, calls, training] = [0, 1, 2].map(|input| panels[input].panel());
            Ok(Output::Panel(with_sides(predictions, calls, training)?))
        });
        self.runtime.tasks.request(task).await
    }
}
