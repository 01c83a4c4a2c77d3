//! Runs what is out of date in every configuration, and concludes each evaluator over all symbols.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use futures::executor::block_on;

use super::explain::Snapshot;
use super::{Engine, explained, outcome};
use crate::engine::Shard;
use crate::engine::evaluate::Site;
use crate::engine::rows::unify;
use crate::engine::runtime::Runtime;
use crate::engine::sweep::{Outputs, Sweep, folds_of};
use crate::engine::tasks::{Group, Origin, Task, all, concurrently};
use crate::nodes::Work;
use crate::nodes::lab::{Answer, Halt, Product};
use crate::spec::{Configuration, Pipeline, Step};
use crate::store::results::Access;
use crate::table::Outcome;

/// The configurations whose nodes' figures go in a report.
pub const PICTURED_CONFIGURATIONS: usize = 12;

impl Engine {
    /// A failed task is listed in [`Outcome::failures`], and does not stop independent ones.
    pub fn run(&self, pipeline: &Pipeline) -> Result<Outcome> {
        let start = Instant::now();
        let configurations = pipeline.distinct();
        let targets = self.targets(&configurations)?;
        let mut runtime = self.runtime(self.cache(), Access::ReadWrite)?;
        let pictured = configurations
            .iter()
            .take(PICTURED_CONFIGURATIONS)
            .flat_map(|c| c.needed());
        runtime.wanted.lineages = pictured
            .filter(|step| !step.is_evaluator())
            .map(|step| step.lineage)
            .collect();

        block_on(async {
            runtime.run(&targets).await;
            if runtime.tasks.lost.get() {
                tracing::info!("a cached result vanished during the run, which starts over");
                runtime.journal.take();
                runtime.catalogs.clear();
                runtime.run(&targets).await;
            }
            let snapshot = Snapshot::of(&runtime, &configurations).await;
            if tracing::enabled!(tracing::Level::INFO) {
                let reasons = snapshot.reasons(&runtime, pipeline).await;
                reasons
                    .iter()
                    .for_each(|(node, why)| tracing::info!("{node}: {}", why.join("; ")));
            }
            if runtime.tasks.fatal.borrow().is_none() {
                snapshot.remember(&runtime, pipeline)?;
            }
            Ok(outcome::gather(&runtime, pipeline, &configurations, start).await)
        })
    }

    /// Computes one piece of a run into the cache, for a later whole run to find. It downloads
    /// nothing anew and never opens the index, so pieces may run on many machines at once.
    pub fn run_shard(&self, pipeline: &Pipeline, shard: Shard) -> Result<Outcome> {
        let start = Instant::now();
        let targets = self.targets(&pipeline.distinct())?;
        let runtime = self.runtime(self.cache(), Access::WithoutIndex)?;
        block_on(async {
            Sweep {
                runtime: &runtime,
                shard,
                keep_outputs: false,
            }
            .run(&targets)
            .await;
            Ok(outcome::gather(&runtime, pipeline, &[], start).await)
        })
    }

    /// Downloads and reads the data once, before pieces run. Returns how many pieces there is
    /// work for: symbols times configurations, or the folds of a pooled model.
    pub fn prepare(&self, pipeline: &Pipeline) -> Result<usize> {
        let configurations = pipeline.distinct();
        let targets = self.targets(&configurations)?;
        let runtime = self.runtime(self.cache(), Access::ReadWrite)?;
        block_on(async {
            for source in Step::ancestry(&targets, |_| true)
                .into_iter()
                .filter(|step| step.inputs.is_empty())
            {
                explained(source, runtime.catalog(source).await)?;
            }
            let mut pieces = 1;
            if let Some(step) = targets.iter().find(|step| step.folded) {
                pieces = match step.is_pooled() {
                    true => {
                        explained(step, folds_of(&Site::new(&runtime, Group::All), step).await)?
                            .len()
                    }
                    false => explained(step, runtime.groups(step).await)?.len(),
                };
            }
            Ok(pieces * configurations.len())
        })
    }

    fn targets(&self, configurations: &[&Configuration]) -> Result<Vec<Arc<Step>>> {
        self.ensure_allowed(
            configurations
                .iter()
                .flat_map(|configuration| &configuration.goals),
        )?;
        let mut seen = std::collections::HashSet::new();
        let targets = configurations
            .iter()
            .flat_map(|configuration| configuration.targets());
        Ok(targets.filter(|step| seen.insert(step.lineage)).collect())
    }
}

impl Runtime {
    async fn run(&self, targets: &[Arc<Step>]) {
        let outputs = Sweep {
            runtime: self,
            shard: Shard::WHOLE,
            keep_outputs: false,
        }
        .run(targets)
        .await;
        self.fail_where_all_was_skipped(targets, &outputs);
        let evaluators = targets.iter().filter(|step| step.is_evaluator());
        for concluded in concurrently(
            self.tasks.threads() + 1,
            evaluators.map(|step| self.conclude(step, &outputs)),
        )
        .await
        {
            if let Err(Halt::Failed(failure)) = concluded {
                self.journal.borrow_mut().failures.insert(failure);
            }
        }
    }

    /// Where a symbol failed there is no overall score: it would be of other symbols than it claims.
    pub(super) async fn conclude(&self, step: &Arc<Step>, outputs: &Outputs) -> Answer<()> {
        let groups = outputs
            .get(&step.lineage)
            .into_iter()
            .flat_map(|groups| groups.values());
        let evaluated = all(groups
            .filter(|output| !matches!(output, Err(Halt::Skipped)))
            .cloned()
            .collect())?;
        if evaluated.is_empty() {
            return Err(Halt::Skipped);
        }
        let (node, pooled) = (step.declared.node.clone(), step.is_pooled());
        let recipe = ("conclude", step.declared.recipe, pooled);
        let task = Task::new(
            Origin::of(step, &Group::All),
            recipe,
            evaluated,
            move |evaluated, context| {
                let Work::Evaluator(evaluator) = node.work() else {
                    unreachable!("the step is an evaluator")
                };
                context.pooled = pooled;
                evaluator.conclude(&unify(evaluated.iter().map(|panel| panel.panel())), context)?;
                Ok(Product::Bytes(Default::default()))
            },
        );
        let seed = if step.traits.seeded {
            step.settings().seed
        } else {
            0
        };
        let handle = self.tasks.request(Task { seed, ..task }).await?;
        let details = self.tasks.details(&handle, self.wanted.everywhere).await?;

        let (entry, mut journal) = (handle.entry(), self.journal.borrow_mut());
        let page = journal.page_mut(step);
        page.note(&Group::All, &entry.notes);
        page.scores.overall = entry.scores.overall.clone();
        page.scores.folds = entry.scores.folds.clone();
        page.scores.symbols.extend(entry.scores.symbols.clone());
        page.details
            .entry((Group::All, None))
            .or_default()
            .push(details);
        Ok(())
    }
}
