//! What users ask of the engine: run, plan, show, predict and audit.

mod audit;
mod explain;
mod outcome;
mod plan;
mod predict;
mod run;
mod show;

pub use audit::{Audit, Leak};
pub use plan::{Plan, PlannedNode, Status};
pub use predict::Latest;
pub use show::{Selection, Shown, Table};

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::runtime::Runtime;
use super::sweep::{Outputs, Sweep};
use super::tasks::{Group, Tasks, all};
use super::{Options, Shard};
use crate::nodes::lab::{Answer, Halt};
use crate::spec::{SpecError, Step};
use crate::store::results::{Access, Results};
use crate::table::Panel;

/// Runs pipelines against one cache, on its own threads.
pub struct Engine {
    options: Options,
    workers: Arc<rayon::ThreadPool>,
}

impl Engine {
    pub fn new(options: Options) -> Result<Self> {
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(options.jobs)
            .stack_size(16 << 20);
        Ok(Self {
            workers: Arc::new(builder.build()?),
            options,
        })
    }

    pub fn cache(&self) -> &Path {
        &self.options.cache
    }

    /// Runs a closure on the engine's threads, so that its parallel work keeps to `jobs`.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.workers.install(work)
    }

    fn runtime(&self, results: &Path, access: Access) -> Result<Runtime> {
        let tasks = Tasks::new(Results::open(results, access)?, self.workers.clone());
        Ok(Runtime::new(tasks, &self.options))
    }

    fn ensure_allowed<'a>(
        &self,
        goals: impl IntoIterator<Item = &'a Arc<Step>>,
    ) -> Result<(), SpecError> {
        let mut steps = Step::ancestry(goals, |_| true).into_iter();
        match steps.find(|step| step.traits.runs_command && !self.options.allow_commands) {
            None => Ok(()),
            Some(step) => {
                let (name, program) = (step.name(), &step.declared.parameters["run"]);
                let error = SpecError::new(format!("`{name}` runs the program {program}"));
                Err(error.help("if you trust it, pass --allow-commands".to_owned()))
            }
        }
    }
}

impl Runtime {
    /// Evaluates steps and keeps their outputs. Any failure is an error.
    async fn outputs(&self, steps: &[Arc<Step>]) -> Result<Outputs> {
        let outputs = Sweep {
            runtime: self,
            shard: Shard::WHOLE,
            keep_outputs: true,
        }
        .run(steps)
        .await;
        self.fail_where_all_was_skipped(steps, &outputs);
        match self.journal.borrow().failures() {
            failures if failures.is_empty() => Ok(outputs),
            failures => bail!("{}", failures.join("\n")),
        }
    }

    /// A step's output for every symbol that was not skipped.
    async fn panel(&self, step: &Step, outputs: &Outputs) -> Result<Panel> {
        let handles = outputs
            .get(&step.lineage)
            .into_iter()
            .flat_map(|groups| groups.values().cloned());
        let united = super::evaluate::Site::new(self, Group::All)
            .unite(step, handles.collect())
            .await;
        let value = async { self.tasks.value(&united?).await };
        Ok(explained(step, value.await)?.panel().clone())
    }

    fn fail_where_all_was_skipped(&self, steps: &[Arc<Step>], outputs: &Outputs) {
        for step in steps {
            let groups = outputs
                .get(&step.lineage)
                .into_iter()
                .flat_map(|groups| groups.values());
            let answers: Vec<_> = groups
                .map(|answer| answer.as_ref().map(drop).map_err(Halt::clone))
                .collect();
            if !answers.is_empty() && answers.iter().all(|answer| *answer == Err(Halt::Skipped)) {
                let source = step.source();
                let failure = match self.bars.borrow().contains_key(&source.lineage) {
                    true => explained(step, all(answers))
                        .err()
                        .map(|error| error.to_string()),
                    false => Some(format!(
                        "{}: no symbol has any rows; check `start` and `end`",
                        source.name()
                    )),
                };
                self.journal
                    .borrow_mut()
                    .failures
                    .extend(failure.map(Arc::from));
                // The steps after it lack rows for the same reason.
                return;
            }
        }
    }
}

fn explained<T>(step: &Step, answer: Answer<T>) -> Result<T> {
    match answer {
        Ok(value) => Ok(value),
        Err(Halt::Failed(failure)) => bail!("{failure}"),
        Err(_) if step.folded => bail!(
            "{}: no symbol has enough usable rows for one fold; shorten `split.train` or the features' warm-up, or give more bars",
            step.name()
        ),
        Err(_) => bail!("{}: no symbol has enough rows", step.name()),
    }
}
