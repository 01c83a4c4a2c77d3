//! Walks a run's symbols and folds, depth first, so that memory follows the work in flight.
//!
//! Within a fold all configurations are evaluated together, and share whatever they have in common.

mod batches;
mod evaluators;
mod folds;
mod frozen;
mod outputs;
mod readers;

pub use batches::{evaluate_all, plan_batches};
pub use evaluators::conclude;
pub use folds::{folds_of, split_of};
pub use frozen::in_last_fold;
pub use outputs::{Outputs, explained};

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::Shard;
use super::evaluate::{Demand, EvalContext, PortInput, groups, plan_memory};
use super::runtime::Runtime;
use crate::spec::{Step, StepKey};
use crate::tasks::{Group, Halt, Handle, TaskResult, concurrently};
use evaluators::{all_rows, evaluate};

pub struct Schedule<'a> {
    pub runtime: &'a Runtime,
    pub shard: Shard,
    /// Keep every target's output. Otherwise only evaluators' are kept, and only in the store.
    pub keep_outputs: bool,
    /// Its part of the run's progress.
    pub share: f64,
}

/// The test rows of each port input with folds, by its key.
type Tested = HashMap<StepKey, TaskResult<Handle>>;

/// What is finished for each group of symbols.
struct Goal {
    port: PortInput,
    /// Its output is read once all groups are done.
    keep: bool,
}

impl Goal {
    fn of(step: &Arc<Step>) -> Self {
        Self {
            port: PortInput::of(step),
            keep: step.is_evaluator(),
        }
    }

    fn ports(&self) -> Vec<PortInput> {
        match self.port.first() {
            step if step.is_evaluator() => PortInput::all_of(step),
            _ => vec![self.port.clone()],
        }
    }

    fn has_folds(&self) -> bool {
        self.ports().iter().any(PortInput::has_test_rows)
    }

    /// The [parts](PortInput::parts) of all that it reads fold by fold.
    fn parts(&self, across: bool) -> Vec<PortInput> {
        let tested = self.ports().into_iter().filter(PortInput::has_test_rows);
        tested.flat_map(|port| port.parts(across)).collect()
    }
}

/// A piece has a part in each goal with folds. The others, such as factor studies, are dealt out whole.
fn part_of<'a>(goals: impl IntoIterator<Item = &'a Goal>, piece: Shard) -> Vec<&'a Goal> {
    let mut turns = (0..piece.count).cycle();
    let is_own = |goal: &&Goal| {
        piece == Shard::WHOLE || goal.has_folds() || turns.next() == Some(piece.position)
    };
    goals.into_iter().filter(is_own).collect()
}

impl<'a> Schedule<'a> {
    /// All of a run, of which only what evaluators yield is kept.
    pub fn whole(runtime: &'a Runtime) -> Self {
        Self {
            runtime,
            shard: Shard::WHOLE,
            keep_outputs: false,
            share: 1.0,
        }
    }

    pub async fn run(&self, targets: &[Arc<Step>]) -> Outputs {
        // Of equal steps under several names, the first speaks for all.
        for step in Step::ancestry(targets, |_| true) {
            self.runtime.collector.borrow_mut().of_mut(step);
        }

        plan_memory(self.runtime, targets).await;
        if self.runtime.production.frozen.is_some() {
            self.runtime.memory.borrow_mut().refuse_nothing();
        }
        let readers = Step::distinct(targets).filter(|step| step.backtest().is_some());
        let readers = Vec::from_iter(readers);
        let targets = targets.iter().map(|step| step.backtest().unwrap_or(step));
        // What compares separate models needs all of their predictions first.
        let (portfolios, direct): (Vec<_>, Vec<_>) =
            Step::distinct(targets).map(Goal::of).partition(|goal| {
                let step = goal.port.first();
                (step.traits.across_symbols || step.chains_symbols) && !step.is_pooled()
            });
        let mut goals = IndexMap::<_, _>::from_iter(direct.into_iter().map(|g| (g.port.key(), g)));
        for port in portfolios.iter().flat_map(|goal| goal.parts(true)) {
            goals.insert(port.key(), Goal { port, keep: true });
        }

        let mut by_group: BTreeMap<Group, Vec<&Goal>> = BTreeMap::new();
        for goal in goals.values() {
            match groups(self.runtime, goal.port.host()).await {
                Ok(own) => own
                    .into_iter()
                    .for_each(|group| by_group.entry(group).or_default().push(goal)),
                Err(halt) => self.note(goal.port.first(), &halt),
            }
        }
        let count = by_group.len();
        let mine = by_group
            .into_iter()
            .enumerate()
            .filter_map(|(position, work)| Some((work, self.shard.part_in(position, count)?)));
        let mine: Vec<_> = mine.collect();
        let share = self.share / mine.len() as f64;

        let outputs = RefCell::new(Outputs::default());
        let visit = async |((group, goals), part): ((Group, Vec<&Goal>), Shard)| {
            let goals = part_of(goals, part);
            if goals.is_empty() {
                return self.runtime.advance(share);
            }
            let at = EvalContext::new(self.runtime, group);
            let folded = goals.iter().flat_map(|goal| goal.parts(false));
            let tested = self.test(&at, folded.collect(), part, share).await;
            // The features are freed before the evaluators; only what those read stays pinned.
            let source = goals[0].port.host().source().key;
            let mut whole = Vec::from_iter(goals.iter().flat_map(|goal| goal.ports()));
            whole.retain(|port| !port.has_test_rows() && port.first().source().key == source);
            let own = whole.iter();
            let _pinned = concurrently(
                self.runtime.width(),
                own.map(|port| at.port_input(port, &Demand::Whole)),
            )
            .await;
            let group = at.group.clone();
            drop(at);
            let at = EvalContext::new(self.runtime, group);
            // They are concluded next and side by side, which would only load them again.
            let are_held = count == 1 && goals.len() <= 2 && portfolios.is_empty();
            let finish = |goal| self.finish(&at, goal, &tested, &outputs, are_held);
            concurrently(self.runtime.at_once(None), goals.into_iter().map(finish)).await;
        };
        concurrently(self.runtime.at_once(None), mine.into_iter().map(visit)).await;

        let portfolio = async |goal: &Goal| {
            let at = EvalContext::new(self.runtime, Group::All);
            let mut tested = Tested::new();
            for port in goal.parts(true) {
                let members = outputs.borrow().kept(port.key());
                tested.insert(port.key(), at.unite(goal.port.first(), members).await);
            }
            self.finish(&at, goal, &tested, &outputs, false).await;
        };
        // What waits for the folds of other pieces is left to the whole run.
        let mut ready = part_of(&portfolios, self.shard);
        ready.retain(|goal| self.shard == Shard::WHOLE || !goal.has_folds());
        concurrently(
            self.runtime.tasks.threads(),
            ready.into_iter().map(portfolio),
        )
        .await;
        if self.shard == Shard::WHOLE {
            let each = readers
                .iter()
                .map(|step| self.read_backtest(step, &outputs));
            concurrently(self.runtime.tasks.threads(), each).await;
        }
        outputs.into_inner()
    }

    async fn finish(
        &self,
        at: &EvalContext<'_>,
        goal: &Goal,
        tested: &Tested,
        outputs: &RefCell<Outputs>,
        is_held: bool,
    ) {
        let step = goal.port.first();
        let output = match step.is_evaluator() {
            true => evaluate(at, step, tested).await,
            false => all_rows(at, &goal.port, tested).await,
        };
        let output = match output {
            Ok(handle) if self.keep_outputs || is_held && goal.keep => Ok(Some(handle)),
            Ok(handle) if goal.keep => self.runtime.tasks.detach(handle).await.map(Some),
            output => output.map(|_| None),
        };
        if let Err(halt) = &output {
            self.note(step, halt);
        }
        outputs
            .borrow_mut()
            .insert(goal.port.key(), &at.group, output);
    }

    fn note(&self, step: &Step, halt: &Halt) {
        self.runtime.collector.borrow_mut().halted(halt);
        if *halt == Halt::Deferred {
            self.runtime
                .deferred
                .borrow_mut()
                .insert(step.name().to_owned());
        }
    }
}
