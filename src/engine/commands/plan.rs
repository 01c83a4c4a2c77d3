//! Says what a run would compute and why. It reads the data, and writes nothing.

use indexmap::IndexMap;
use serde::Serialize;

use super::Engine;
use super::explain::Snapshot;
use super::run::targets;
use crate::engine::schedule::{Schedule, plan_batches};
use crate::engine::{MemoryEstimate, Result};
use crate::spec::{Pipeline, Step};
use crate::store::results::Access;
use crate::table::Failure;

#[derive(Debug, Serialize)]
pub struct Plan {
    pub nodes: IndexMap<String, PlannedNode>,
    /// What stood in the way, such as bars that are not downloaded yet.
    pub problems: Vec<Failure>,
    pub memory: MemoryEstimate,
}

#[derive(Debug, Serialize)]
pub struct PlannedNode {
    pub status: Status,
    /// The tasks known to be missing. More may turn up below them.
    pub run: usize,
    pub cached: usize,
    pub why: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Cached,
    WillRun,
    /// Something above it runs first. If that yields the same as before, this stays cached.
    MayRun,
}

impl Engine {
    /// Says what [`Engine::run`] would compute, and why.
    pub fn plan(&self, pipeline: &Pipeline) -> Result<Plan> {
        let configurations = pipeline.distinct();
        // Only imported code can tell whether it has changed.
        let goals = configurations.iter().flat_map(|c| &c.goals);
        (Step::ancestry(goals, |_| true).iter()).try_for_each(|step| self.ensure_loaded(step))?;
        let call = self.call();
        let mut runtime = self.runtime_in(&call, self.cache(), Access::ReadOnly)?;
        // A plan starts no program, so it needs no leave to.
        runtime.options.allow_commands = true;
        let mut reasons = call.wait(async {
            let targets = targets(&configurations);
            plan_batches(&runtime, &targets).await;
            Schedule::whole(&runtime).run(&targets).await;
            let snapshot = Snapshot::of(&runtime, &configurations).await;
            Ok(snapshot.reasons(&runtime, pipeline).await)
        })?;

        let mut nodes: IndexMap<String, PlannedNode> = IndexMap::new();
        for step in configurations
            .iter()
            .flat_map(|configuration| configuration.needed())
        {
            let activity = runtime
                .tasks
                .activity
                .borrow()
                .get(step.name())
                .copied()
                .unwrap_or_default();
            let unsettled = |name: &str| {
                nodes
                    .get(name)
                    .is_some_and(|node| node.status != Status::Cached)
            };
            let above = step
                .upstream()
                .find(|input| input.name() != step.name() && unsettled(input.name()));
            let unseen = runtime.deferred.borrow().contains(step.name())
                || activity.cached == 0 && above.is_some();
            let (status, why) = match activity.ran + activity.failed {
                0 if unseen => (
                    Status::MayRun,
                    Vec::from_iter(above.map(|input| format!("after `{}`", input.name()))),
                ),
                0 => (Status::Cached, Vec::new()),
                _ => (
                    Status::WillRun,
                    reasons.swap_remove(step.name()).unwrap_or_default(),
                ),
            };
            nodes.entry(step.name().to_owned()).or_insert(PlannedNode {
                status,
                run: activity.ran,
                cached: activity.cached,
                why,
            });
        }
        let problems = runtime.collector.borrow().failures();
        let memory = runtime.memory.borrow().estimate.clone();
        Ok(Plan {
            nodes,
            problems,
            memory,
        })
    }
}
