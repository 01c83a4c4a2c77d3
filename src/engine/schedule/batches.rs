//! Runs the backtests of a large sweep a few at a time, and concludes each batch from memory.
//!
//! An account's bar-by-bar columns take longer to store than to compute, and only its conclusion
//! reads them. So they are not stored, but their hashes are, and a second run computes nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Outputs, Schedule, conclude};
use crate::engine::evaluate::catalog;
use crate::engine::runtime::Runtime;
use crate::nodes::Edge;
use crate::spec::{Step, StepKey};
use crate::tasks::concurrently;

/// Fewer backtests than this, of the same models or of none, are stored like any other result.
const LARGE_SWEEP: usize = 17;
/// A batch holds this much, or an eighth of `--memory`.
const BATCH_BYTES: u64 = 256_000_000;
const ACCOUNT_ROW_BYTES: u64 = 160;
/// Each batch computes again the features that its backtests share, so it must not be too small.
const SMALLEST_BATCH: usize = 4;
const BACKTESTS_PER_THREAD: usize = 16;

/// Evaluates and concludes all targets.
pub async fn evaluate_all(runtime: &Runtime, targets: &[Arc<Step>]) {
    // Of equal steps under several names, the first speaks for all.
    for step in Step::ancestry(targets, |_| true) {
        runtime.collector.borrow_mut().of_mut(step);
    }
    let size = plan_batches(runtime, targets).await;
    let is_batched = |step: &Arc<Step>| runtime.unstored.borrow().contains(&step.key);
    let (swept, others): (Vec<_>, Vec<_>) = Step::distinct(targets).cloned().partition(is_batched);
    let schedule = |steps: &[Arc<Step>], keep_outputs| Schedule {
        keep_outputs,
        share: steps.len() as f64 / (swept.len() + others.len()) as f64,
        ..Schedule::whole(runtime)
    };
    let outputs = schedule(&others, false).run(&others).await;
    conclude_all(runtime, &others, outputs).await;
    if swept.is_empty() {
        return;
    }
    let bars = Vec::from_iter(Step::distinct(swept.iter().map(Step::spine)).cloned());
    // One set of bars stays in memory for all batches.
    let _pinned = schedule(&[], true).run(&bars[..1]).await;
    for batch in swept.chunks(size) {
        conclude_all(runtime, batch, schedule(batch, true).run(batch).await).await;
    }
}

/// Notes which backtests are run in batches, and returns how many make one.
pub async fn plan_batches(runtime: &Runtime, targets: &[Arc<Step>]) -> usize {
    let read = targets.iter().filter_map(|step| Some(step.backtest()?.key));
    let read = HashSet::<_>::from_iter(read);
    let is_final = |step: &&Arc<Step>| step.output == Edge::Backtest && !read.contains(&step.key);
    // A batch looks up the folds of its models again, and would replay a search.
    let mut by_models: HashMap<Vec<StepKey>, Vec<&Arc<Step>>> = HashMap::new();
    for backtest in Step::distinct(targets).filter(is_final) {
        let mut fits = Step::ancestry([backtest], |step| step.folded);
        fits.retain(|step| step.learns);
        if !fits.iter().any(|step| step.declared.is_tuner()) {
            let models = fits.iter().map(|step| step.key).collect();
            by_models.entry(models).or_default().push(backtest);
        }
    }
    let sweeps = by_models
        .into_values()
        .filter(|same| same.len() >= LARGE_SWEEP);
    let quick = Vec::from_iter(sweeps.flatten());
    let mut rows = 1;
    for source in Step::distinct(quick.iter().map(|step| step.source())) {
        let catalog = catalog(runtime, source).await;
        rows = rows.max(catalog.map_or(0, |catalog| catalog.size().rows));
    }
    let room = runtime
        .options
        .memory
        .map_or(BATCH_BYTES, |limit| BATCH_BYTES.min(limit / 8));
    let size = (room / (rows * ACCOUNT_ROW_BYTES)) as usize;
    if size >= SMALLEST_BATCH {
        let keys = quick.iter().map(|step| step.key);
        runtime.unstored.borrow_mut().extend(keys);
    }
    size.clamp(
        SMALLEST_BATCH,
        BACKTESTS_PER_THREAD * runtime.tasks.threads(),
    )
}

async fn conclude_all(runtime: &Runtime, targets: &[Arc<Step>], outputs: Outputs) {
    outputs.fail_where_all_was_skipped(runtime, targets);
    let evaluators = targets.iter().filter(|step| step.is_evaluator());
    let concluding = evaluators.map(|step| conclude(runtime, step, &outputs));
    for concluded in concurrently(runtime.tasks.threads() + 1, concluding).await {
        if let Err(halt) = concluded {
            runtime.collector.borrow_mut().halted(&halt);
        }
    }
}
