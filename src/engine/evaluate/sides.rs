//! Gives a model of meta-labels the side of the calls that it judges, so that it can be traded.

use std::sync::Arc;

use super::EvalContext;
use crate::nodes::labels::with_sides;
use crate::spec::Step;
use crate::tasks::{Handle, Output, Task, TaskResult};

impl EvalContext<'_> {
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
