//! Tells a span that is too short for a source's bars from a listing that seldom traded.

use std::sync::Arc;

use anyhow::anyhow;

use super::sources::catalog;
use crate::engine::runtime::Runtime;
use crate::learn::TooFewRows;
use crate::spec::Step;
use crate::table::ShorterThanABar;
use crate::tasks::{Handle, Task, TaskResult};

/// Runs a task. If a span is shorter than its bars, it fails for the source's longest symbol and is
/// skipped for any other. The task itself always skips, so its key need not cover the other symbols.
pub async fn attempt(runtime: &Runtime, step: &Arc<Step>, mut task: Task) -> TaskResult<Handle> {
    let (origin, run) = (task.origin.clone(), task.run);
    task.run = Arc::new(move |inputs, context| match run(inputs, context) {
        Err(error) if error.is::<ShorterThanABar>() => {
            context.findings.warn(format!("left out, since {error:#}"));
            context.findings.diagnostics.shorter_than_a_bar = Some(format!("{error:#}"));
            Err(TooFewRows.into())
        }
        output => output,
    });
    let handle = runtime.attempt(step, task).await?;
    if let Some(cause) = &handle.entry().diagnostics.shorter_than_a_bar {
        let catalog = catalog(runtime, step.source()).await?;
        let is_longest = |symbol| {
            let rows = catalog.rows(symbol);
            catalog.symbols().all(|other| catalog.rows(other) <= rows)
        };
        if origin.group.symbol().is_none_or(is_longest) {
            return Err(runtime.tasks.fail(&origin, anyhow!("{cause}")));
        }
    }
    Ok(handle)
}
