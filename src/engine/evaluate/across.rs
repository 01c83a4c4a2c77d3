//! Gives one symbol its rows of a step that compares symbols, and so is computed once for all.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::Context as _;
use futures::FutureExt;

use super::{Demand, EvalContext, catalog};
use crate::engine::runtime::BySymbol;
use crate::learn::TooFewRows;
use crate::spec::Step;
use crate::store::Hash;
use crate::tasks::{Group, Halt, Handle, Output, Task, TaskResult, concurrently};

impl EvalContext<'_> {
    pub(super) async fn own_rows(&self, step: &Arc<Step>, symbol: &str) -> TaskResult<Handle> {
        let (key, work) = (Hash::of(&(step.key, self.future)), self.by_symbol(step));
        let all = self.runtime.by_symbol.get(key, work.boxed_local()).await?;
        all.get(symbol).cloned().unwrap_or(Err(Halt::Skipped))
    }

    /// The rows wait in the store for their symbol's turn, so that a sweep of such steps need not
    /// hold all of them.
    async fn by_symbol(&self, step: &Arc<Step>) -> TaskResult<Rc<BySymbol>> {
        let (runtime, tasks) = (self.runtime, &self.runtime.tasks);
        let whole = self.afresh(Group::All).output(step, &Demand::Whole).await?;
        let pick = async |symbol: &Arc<str>| {
            let own = symbol.clone();
            let inputs = vec![whole.clone()];
            let task = Task::new(
                self.origin(step),
                ("pick", symbol),
                inputs,
                move |whole, _| {
                    let frame = whole[0].panel().get(&own).context(TooFewRows)?;
                    Ok(Output::Panel(frame.clone().into()))
                },
            );
            // Before a new bar, quick results are not stored.
            let let_go = |rows: Handle| {
                if tasks.expects_new_bars {
                    rows
                } else {
                    rows.unpinned()
                }
            };
            (
                symbol.clone(),
                tasks.request(task.stored()).await.map(let_go),
            )
        };
        let catalog = catalog(runtime, step.source()).await?;
        let picked = concurrently(runtime.width(), catalog.symbols().map(pick)).await;
        Ok(Rc::new(picked.into_iter().collect()))
    }
}
