//! The audit that a run gives each Python function that no audit has seen. It tries fewer cuts
//! than `audit`, and starts from the run's own results.

use std::sync::Arc;

use super::{Auditor, holder, is_shuffled, standing, takes_all_symbols};
use crate::engine::Result;
use crate::engine::commands::Engine;
use crate::engine::commands::engine::Call;
use crate::engine::runtime::Runtime;
use crate::spec::{Configuration, Step};

const CUTS: usize = 6;
/// Each of these costs as much as the function did in the run.
const CUTS_OF_ALL_SYMBOLS: usize = 1;

impl Engine {
    /// What cannot be audited stays unverified, with a warning.
    pub(in crate::engine::commands) async fn audit_functions(
        &self,
        call: &Call,
        runtime: &Runtime,
        configurations: &[&Configuration],
    ) {
        let goals = configurations.iter().flat_map(|c| &c.goals);
        let mut scratch = None;
        for step in Step::distinct(Step::ancestry(goals, |_| true)) {
            if !is_due(runtime, step).await {
                continue;
            }
            let scratch = scratch.get_or_insert_with(|| self.scratch_beside(call, runtime));
            scratch.collector.take();
            if let Err(error) = audit(scratch, step, configurations).await {
                let warning = format!("it could not be audited: {error}");
                runtime.collector.borrow_mut().warn(step, warning);
            }
        }
    }
}

async fn is_due(runtime: &Runtime, step: &Arc<Step>) -> bool {
    if !step.is_function() || is_shuffled(step) {
        return false;
    }
    let failures = runtime.collector.borrow().failures();
    for earlier in Step::ancestry([step], |_| true) {
        let mut failed = failures.iter().map(|failure| failure.task.as_ref());
        if failed.any(|task| task.is_none_or(|task| task.node == earlier.name()))
            || !matches!(standing::earlier_leak(runtime, earlier).await, Ok(None))
        {
            return false;
        }
    }
    matches!(standing::has_passed(runtime, step).await, Ok(false))
        && standing::why_unauditable(step).is_none()
}

async fn audit(
    runtime: &Runtime,
    step: &Arc<Step>,
    configurations: &[&Configuration],
) -> Result<()> {
    let read = step.upstream().chain([step.spine(), step]);
    let mut auditor = Auditor::new(runtime, &Vec::from_iter(Step::distinct(read).cloned())).await?;
    let cuts = match takes_all_symbols(step) {
        true => CUTS_OF_ALL_SYMBOLS,
        false => CUTS,
    };
    match auditor.try_program(step, cuts).await? {
        Some((guilty, mut leak)) => {
            leak.variant = holder(configurations, &guilty);
            standing::note_failure(runtime, &guilty, &leak).await
        }
        None if auditor.audit.program_cuts > 0 => standing::note_pass(runtime, step).await,
        None => Ok(()),
    }
}
