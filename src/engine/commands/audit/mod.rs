//! Looks for look-ahead: changes all data after a cut, computes again, and checks that no output up
//! to the cut has moved.
//!
//! Each program of the user's is tried alone at many cuts, for one symbol and fold at a time. Then
//! the whole pipeline is tried at a few. All of it shares one scratch cache, so only what a cut
//! changes is computed again.

mod compare;
mod cuts;
mod functions;
mod standing;

pub(super) use standing::{earlier_leak, is_unverified};

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use self::compare::first_move;
use self::cuts::CutPoint;
use super::Engine;
use crate::engine::evaluate::{Demand, EvalContext};
use crate::engine::runtime::Runtime;
use crate::engine::schedule::{Outputs, explained, folds_of};
use crate::engine::splits::LaterRows;
use crate::engine::{Error, Result};
use crate::nodes::Edge;
use crate::report::text;
use crate::spec::{Configuration, Pipeline, Step, StepKey};
use crate::store::records::{Change, Leak};
use crate::store::results::Access;
use crate::table::{Failure, Panel};
use crate::tasks::{Group, Halt, TaskResult, concurrently};

/// How many cuts each program gets for each cut of the whole pipeline.
const PROGRAM_CUTS: usize = 6;
/// An honest program may treat an input that is shorter than its windows in another way. So rows
/// are removed only if this many are left, or a quarter of them.
const FEWEST_ROWS: usize = 300;

/// What an audit tried, and what it found.
#[derive(Debug, Default, Serialize)]
pub struct Audit {
    /// The last bar that was left as it is, for each cut of the whole pipeline that was tried.
    pub cuts: Vec<String>,
    /// How many more cuts were tried on single programs.
    pub program_cuts: usize,
    /// How many nodes were compared, counting each version of one.
    pub nodes: usize,
    /// The first output that moved.
    pub leak: Option<Leak>,
    /// The leak did not show now, but an earlier audit found it in the same program.
    pub found_earlier: bool,
}

impl Audit {
    /// What it found in `pipeline`, in words.
    pub fn sentence(&self, pipeline: &Pipeline) -> String {
        let Some(leak @ Leak { node, variant, .. }) = &self.leak else {
            let (nodes, cuts) = (text::count(self.nodes, "node"), self.cuts.join(", "));
            let more = match self.program_cuts {
                0 => String::new(),
                count => format!(", nor in the programs before {count} more"),
            };
            return format!(
                "No look-ahead found: in {nodes}, nothing moved before the cuts at {cuts}{more}."
            );
        };
        if self.found_earlier {
            return format!(
                "Look-ahead in node `{node}`, as an earlier audit of this program found: {leak}. If you have \
                 fixed it in another file, list that file in `files`."
            );
        }
        match pipeline.configurations.len() > 1 {
            true => format!("Look-ahead in node `{node}` of `{variant}`: {leak}."),
            false => format!("Look-ahead in node `{node}`: {leak}."),
        }
    }
}

impl Engine {
    /// Tries the whole pipeline at `cuts` points, and each program in it at several times as many.
    /// It records a pass or a failure for the programs, unless no cut was tried.
    pub fn audit(&self, pipeline: &Pipeline, cuts: usize) -> Result<Audit> {
        let (call, configurations) = (self.call(), self.runnable(pipeline)?);
        let goals = configurations.iter().flat_map(|c| &c.goals);
        let steps = Vec::from_iter(Step::distinct(Step::ancestry(goals, |_| true)).cloned());
        let scratch = tempfile::tempdir().map_err(anyhow::Error::from)?;
        let runtime = self.runtime_in(&call, scratch.path(), Access::WithoutIndex)?;
        call.wait(async {
            let mut auditor = Auditor::new(&runtime, &steps).await?;
            let mut found = auditor.search(cuts).await?;
            let mut audit = auditor.audit;
            if let Some((step, leak)) = &mut found {
                leak.variant = holder(&configurations, step);
                standing::note_failure(&runtime, step, leak).await?;
            }
            audit.leak = found.map(|(_, leak)| leak);
            for step in &steps {
                if audit.leak.is_none() {
                    audit.leak = standing::earlier_leak(&runtime, step).await?;
                    audit.found_earlier = audit.leak.is_some();
                }
            }
            if audit.leak.is_none() && !audit.cuts.is_empty() {
                for step in steps.iter().filter(|step| step.needs_audit()) {
                    if let Some(why) = standing::why_unauditable(step) {
                        let failure = Failure::new(None, format!("{}: {why}", step.name()));
                        return Err(Error::Failed(vec![failure]));
                    }
                    standing::note_pass(&runtime, step).await?;
                }
            }
            Ok(audit)
        })
    }
}

/// The label of the first configuration that runs a step.
fn holder(configurations: &[&Configuration], step: &Step) -> String {
    let holds = |c: &&&Configuration| {
        let steps = Step::ancestry(&c.goals, |_| true);
        steps.iter().any(|own| own.key == step.key)
    };
    let first = configurations.iter().find(holds);
    first.map(|c| c.label()).unwrap_or_default()
}

/// A leak, and the step that has it.
type Found = Option<(Arc<Step>, Leak)>;

struct Auditor<'a> {
    runtime: &'a Runtime,
    /// The steps whose outputs must not move, inputs first.
    steps: Vec<Arc<Step>>,
    original: HashMap<StepKey, Panel>,
    audit: Audit,
}

impl<'a> Auditor<'a> {
    async fn new(runtime: &'a Runtime, steps: &[Arc<Step>]) -> Result<Self> {
        let checked = |step: &&Arc<Step>| is_causal(step) && (!step.altered || step.needs_audit());
        let steps = Vec::from_iter(steps.iter().filter(checked).cloned());
        let (outputs, mut original) = (Outputs::of(runtime, &steps).await?, HashMap::new());
        for step in &steps {
            original.insert(step.key, outputs.unloaded(runtime, step).await?);
        }
        let audit = Audit {
            nodes: steps.len(),
            ..Audit::default()
        };
        Ok(Self {
            runtime,
            steps,
            original,
            audit,
        })
    }

    async fn search(&mut self, cuts: usize) -> Result<Found> {
        for step in self.steps.clone() {
            if step.needs_audit() && !step.is_evaluator() && !is_shuffled(&step) {
                let found = self
                    .try_program(&step, cuts.saturating_mul(PROGRAM_CUTS))
                    .await?;
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
        self.try_pipeline(cuts).await
    }

    /// The cuts lie in the test rows, if there are folds. No row is removed, as that would move them.
    async fn try_pipeline(&mut self, count: usize) -> Result<Found> {
        let folded = self.steps.iter().any(|step| step.folded);
        let tested = self.steps.iter().filter(|step| step.folded == folded);
        let tested = Vec::from_iter(tested.map(|step| &self.original[&step.key]));
        for cut in cuts::spread(&tested, count) {
            self.audit.cuts.push(cut.stamp.clone());
            let future = future(&cut, Change::Rewritten);
            self.runtime.future.set(Some(future));
            let outputs = Outputs::of(self.runtime, &self.steps).await?;
            for step in &self.steps {
                let after = outputs.unloaded(self.runtime, step).await?;
                if let Some(leak) = first_move(&self.original[&step.key], &after, future) {
                    return Ok(blame(step, &cut, leak));
                }
            }
        }
        Ok(None)
    }

    /// A program may fail for want of rows where they are removed, but not at every cut.
    async fn try_program(&mut self, step: &Arc<Step>, count: usize) -> Result<Found> {
        let original = |step: &Arc<Step>| self.original.get(&step.key);
        let inputs = Vec::from_iter(step.upstream().filter_map(original));
        let (output, bars) = (&self.original[&step.key], &self.original[&step.spine().key]);
        let cuts = cuts::telling(output, &inputs, bars, count);
        let leaves_enough = |cut: &CutPoint| {
            (bars.get(&cut.symbol))
                .is_some_and(|own| own.index.known_by(cut.known) >= FEWEST_ROWS.min(own.len() / 4))
        };
        let (mut refusal, mut took_fewer_rows) = (None, false);
        let changes = |cut| {
            let removed = leaves_enough(cut).then_some((cut, Change::Removed));
            [(cut, Change::Rewritten)].into_iter().chain(removed)
        };
        let (runtime, tries) = (self.runtime, Vec::from_iter(cuts.iter().flat_map(changes)));
        for batch in tries.chunks(runtime.width()) {
            let each = batch
                .iter()
                .map(|&(cut, change)| try_cut(runtime, step, cut, change));
            for ((_, change), found) in batch.iter().zip(concurrently(runtime.width(), each).await)
            {
                match (change, found) {
                    (_, Ok(Some(found))) => return Ok(Some(found)),
                    (Change::Removed, Ok(None)) => took_fewer_rows = true,
                    (Change::Removed, Err(halt)) => refusal = Some(halt),
                    (Change::Rewritten, found) => drop(explained(step, found)?),
                }
            }
        }
        self.audit.program_cuts += cuts.len();
        explained(
            step,
            refusal.filter(|_| !took_fewer_rows).map_or(Ok(None), Err),
        )
    }
}

/// Computes a program for the symbol and the fold of one cut. The programs above it are compared
/// first, so that it is not blamed for their leak.
async fn try_cut(
    runtime: &Runtime,
    step: &Arc<Step>,
    cut: &CutPoint,
    change: Change,
) -> TaskResult<Found> {
    let group = match takes_all_symbols(step) {
        true => Group::All,
        false => Group::One(cut.symbol.as_str().into()),
    };
    let future = future(cut, change);
    let mut both =
        [None, Some(future)].map(|future| EvalContext::with_future(runtime, group.clone(), future));
    if step.folded {
        let folds = folds_of(&both[0], step).await?;
        let fold = folds.iter().rfind(|fold| fold.tests(cut.known));
        both = both.map(|at| at.in_fold(fold.unwrap_or(&folds[0]), false));
    }
    let programs = Step::ancestry([step], |_| true).into_iter();
    for program in programs.filter(|step| step.needs_audit() && is_causal(step)) {
        let demand = match (program.folded, program.output) {
            (false, _) => Demand::Whole,
            (true, Edge::Predictions) => Demand::Test(None),
            (true, _) => Demand::Window(0),
        };
        let output = async |at: &EvalContext<'_>| {
            let (at, _) = at.counterpart(step, program).await?;
            runtime
                .tasks
                .value(&at.output(program, &demand).await?)
                .await
        };
        let before = match output(&both[0]).await {
            // A joined input may lack this symbol.
            Err(Halt::Skipped) => continue,
            before => before?,
        };
        if let Some(leak) = first_move(before.panel(), output(&both[1]).await?.panel(), future) {
            return Ok(blame(program, cut, leak));
        }
    }
    Ok(None)
}

fn future(cut: &CutPoint, change: Change) -> LaterRows {
    let after = cut.known;
    LaterRows { after, change }
}

fn blame(step: &Arc<Step>, cut: &CutPoint, leak: Leak) -> Found {
    let (node, cut) = (step.name().to_owned(), cut.stamp.clone());
    Some((step.clone(), Leak { node, cut, ..leak }))
}

/// Labels hold the future by design, and findings are read by nothing.
fn is_causal(step: &Step) -> bool {
    !matches!(step.output, Edge::Labels | Edge::Findings)
}

fn is_shuffled(step: &Step) -> bool {
    step.folded && step.settings().split.is_leaky()
}

fn takes_all_symbols(step: &Step) -> bool {
    step.crosses_symbols || step.folded && step.is_pooled()
}
