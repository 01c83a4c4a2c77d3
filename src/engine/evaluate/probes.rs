//! The tasks that question a model through its test rows: shuffling a feature, and looking for drift.

use std::sync::Arc;

use super::{Demand, EvalContext, PortInput};
use crate::engine::splits::{outside_training_range, shuffle_column};
use crate::nodes::inner::Shuffle;
use crate::spec::Step;
use crate::store::Hash;
use crate::table::Panel;
use crate::tasks::{Handle, Output, Task, TaskResult};

/// Drift is looked for in at most this many symbols of a pool.
const SYMBOLS_WATCHED: usize = 32;

impl EvalContext<'_> {
    /// A step's test rows with one feature shuffled. Deferred values are computed once for all shuffles.
    pub(super) async fn shuffled(
        &self,
        step: &Arc<Step>,
        port: &PortInput,
        rows: impl Future<Output = TaskResult<Handle>>,
        shuffle: Shuffle,
    ) -> TaskResult<Handle> {
        let hold = async {
            let rows = vec![rows.await?];
            let task = Task::new(self.origin(step), "hold", rows, |rows, _| {
                Ok(Output::Panel(rows[0].panel().held()))
            });
            self.runtime.tasks.request(task.transient()).await
        };
        let subject = ("held", port.key(), step.traits.lookback);
        let rows = (self.once(subject, &Demand::Test(None), step.altered, hold)).await?;
        let seed = Hash::of(&shuffle).to_seed();
        let task = Task::new(
            self.origin(step),
            ("shuffle", seed),
            vec![rows],
            move |rows, _| {
                Ok(Output::Panel(shuffle_column(
                    rows[0].panel(),
                    &shuffle.column,
                    seed,
                )))
            },
        );
        self.runtime.tasks.request(task.transient()).await
    }

    /// Notes which of a model's features leave their training range in this fold.
    pub(super) async fn watch_drift(
        &self,
        step: &Arc<Step>,
        port: &PortInput,
        test: &Handle,
    ) -> TaskResult<()> {
        let origin = self.origin(step);
        if origin.inner || self.frozen().is_some() {
            return Ok(());
        }
        let inputs = vec![self.rows_to_fit(step, port).await?, test.clone()];
        let task = Task::new(origin.clone(), "drift", inputs, |rows, context| {
            let (training, test) = (rows[0].panel(), rows[1].panel());
            let every = test.frames.len().div_ceil(SYMBOLS_WATCHED).max(1);
            let watched = |panel: &Panel| {
                let frames = test
                    .frames
                    .iter()
                    .step_by(every)
                    .filter_map(|frame| panel.get(&frame.symbol));
                if every == 1 {
                    panel.clone()
                } else {
                    frames.cloned().collect()
                }
                .loaded()
            };
            let drifting = outside_training_range(&watched(training), &watched(test));
            context.findings.diagnostics.drifting = Some(drifting);
            Ok(Output::Bytes(Default::default()))
        });
        self.runtime
            .observe(
                step,
                &origin,
                false,
                &self.runtime.tasks.request(task).await?,
            )
            .await
    }
}
