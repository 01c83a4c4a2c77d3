//! Runs what is out of date in every configuration, and concludes each evaluator over all symbols.

use std::sync::Arc;
use std::time::Instant;

use super::engine::Call;
use super::explain::Snapshot;
use super::{Engine, Run, Subject, outcome};
use crate::engine::evaluate::{EvalContext, catalog, groups};
use crate::engine::schedule::{Schedule, evaluate_all, explained, folds_of};
use crate::engine::{Result, Shard};
use crate::nodes::{Edge, Reads};
use crate::spec::{Configuration, Pipeline, Step};
use crate::store::results::Access;
use crate::table::Outcome;
use crate::tasks::Group;

/// The configurations whose nodes' figures go in a report.
pub const CONFIGURATIONS_WITH_FIGURES: usize = 12;

impl Engine {
    /// Computes what is out of date, records the run, and counts its configurations as trials.
    ///
    /// A failed task is listed in [`Outcome::failures`], and does not stop independent ones.
    pub fn run(&self, pipeline: &Pipeline) -> Result<Run> {
        self.compare([(pipeline.name.clone(), Subject::Pipeline(pipeline.clone()))])
            .map(Run)
    }

    /// Also tells whether any symbol's predictions were scored or traded.
    pub(super) fn compute(&self, call: &Call, pipeline: &Pipeline) -> Result<(Outcome, bool)> {
        let start = Instant::now();
        let configurations = self.runnable(pipeline)?;
        let targets = targets(&configurations);
        let mut runtime = self.runtime(call)?;
        let with_figures = configurations
            .iter()
            .take(CONFIGURATIONS_WITH_FIGURES)
            .flat_map(|c| c.needed());
        runtime.wanted.steps = with_figures
            .filter(|step| !step.is_evaluator() || step.output == Edge::Findings)
            .map(|step| step.key)
            .collect();

        call.wait(async {
            evaluate_all(&runtime, &targets).await;
            if runtime.tasks.lost.get() {
                tracing::info!("a cached result vanished during the run, which starts over");
                runtime.collector.take();
                runtime.catalogs.clear();
                evaluate_all(&runtime, &targets).await;
            }
            if runtime.options.audit_functions {
                self.audit_functions(call, &runtime, &configurations).await;
            }
            let snapshot = Snapshot::of(&runtime, &configurations).await;
            if tracing::enabled!(tracing::Level::INFO) {
                let reasons = snapshot.reasons(&runtime, pipeline).await;
                reasons
                    .iter()
                    .for_each(|(node, why)| tracing::info!("{node}: {}", why.join("; ")));
            }
            let has_unkept = runtime.tasks.store.has_unkept();
            if runtime.tasks.fatal.borrow().is_none() {
                snapshot.remember(&runtime, pipeline)?;
            }
            let mut outcome = outcome::gather(&runtime, pipeline, &configurations, start).await;
            (outcome.warnings).extend(runtime.tasks.store.excess(runtime.options.cache_size));
            if has_unkept {
                let cache = self.cache().display();
                (outcome.warnings).push(format!(
                    "{cache} is read-only, so the new results are not kept"
                ));
            }
            let is_scored = |step: &Arc<Step>| {
                step.inputs
                    .first()
                    .is_some_and(|input| input.reads == Reads::Predictions)
                    && runtime
                        .collector
                        .borrow()
                        .of(step)
                        .is_some_and(|found| !found.scores.symbols.is_empty())
            };
            Ok((outcome, targets.iter().any(is_scored)))
        })
    }

    /// Computes one piece of a run into the cache, for a later whole run to find. It downloads
    /// nothing anew and never opens the index, so pieces may run on many machines at once.
    pub fn run_shard(&self, pipeline: &Pipeline, shard: Shard) -> Result<Outcome> {
        let start = Instant::now();
        let (call, targets) = (self.call(), targets(&self.runnable(pipeline)?));
        let runtime = self.runtime_in(&call, self.cache(), Access::WithoutIndex)?;
        call.wait(async {
            Schedule {
                shard,
                ..Schedule::whole(&runtime)
            }
            .run(&targets)
            .await;
            Ok(outcome::gather(&runtime, pipeline, &[], start).await)
        })
    }

    /// Downloads and reads the data once, before pieces run. Returns how many pieces there is
    /// work for: configurations times symbols or the folds of a pooled model, or else the studies
    /// and backtests that have no folds.
    pub fn prepare(&self, pipeline: &Pipeline) -> Result<usize> {
        let (call, configurations) = (self.call(), self.runnable(pipeline)?);
        let (targets, runtime) = (targets(&configurations), self.runtime(&call)?);
        call.wait(async {
            for source in Step::ancestry(&targets, |_| true)
                .into_iter()
                .filter(|step| step.inputs.is_empty())
            {
                explained(source, catalog(&runtime, source).await)?;
            }
            let whole = Step::distinct(&targets).filter(|step| step.is_evaluator() && !step.folded);
            let (whole, mut pieces) = (whole.count(), 1);
            if let Some(step) = targets.iter().find(|step| step.folded) {
                pieces = match step.is_pooled() {
                    true => explained(
                        step,
                        folds_of(&EvalContext::new(&runtime, Group::All), step).await,
                    )?
                    .len(),
                    false => explained(step, groups(&runtime, step).await)?.len(),
                };
            }
            Ok(whole.max(pieces * configurations.len()))
        })
    }
}

pub(super) fn targets(configurations: &[&Configuration]) -> Vec<Arc<Step>> {
    configurations.iter().flat_map(|c| c.targets()).collect()
}
