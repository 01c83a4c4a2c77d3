//! Walks a run's symbols and folds, depth first, so that memory follows the work in flight.
//!
//! Within a fold all configurations are evaluated together, and share whatever they have in common.

mod evaluators;
mod folds;
mod outputs;

pub use evaluators::conclude;
pub use folds::{folds_of, split_of};
pub use outputs::{Outputs, explained};

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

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
}

/// The test rows of each port input with folds, by its key.
type Tested = HashMap<StepKey, TaskResult<Handle>>;

impl<'a> Schedule<'a> {
    /// All of a run, of which only what evaluators yield is kept.
    pub fn whole(runtime: &'a Runtime) -> Self {
        Self {
            runtime,
            shard: Shard::WHOLE,
            keep_outputs: false,
        }
    }

    pub async fn run(&self, targets: &[Arc<Step>]) -> Outputs {
        // Of equal steps under several names, the first speaks for all.
        for step in Step::ancestry(targets, |_| true) {
            self.runtime.collector.borrow_mut().of_mut(step);
        }

        plan_memory(self.runtime, targets).await;
        // A portfolio of separate models needs all of their predictions first.
        let (portfolios, mut direct): (Vec<_>, Vec<_>) = Step::distinct(targets)
            .cloned()
            .partition(|step| step.traits.across_symbols && !step.is_pooled());
        let ports = portfolios
            .iter()
            .flat_map(PortInput::all_of)
            .filter(PortInput::is_folded);
        let members: Vec<_> = ports.map(|port| port.first().clone()).collect();
        let needed_later: HashSet<_> = members.iter().map(|step| step.key).collect();
        direct.extend(members);

        let mut by_group: BTreeMap<Group, Vec<Arc<Step>>> = BTreeMap::new();
        for step in Step::distinct(&direct) {
            match groups(self.runtime, step).await {
                Ok(own) => own
                    .into_iter()
                    .for_each(|group| by_group.entry(group).or_default().push(step.clone())),
                Err(halt) => self.note(step, &halt),
            }
        }
        let count = by_group.len();
        let mine = by_group
            .into_iter()
            .enumerate()
            .filter_map(|(position, work)| Some((work, self.shard.part_in(position, count)?)));
        let mine: Vec<_> = mine.collect();
        let share = 1.0 / mine.len() as f64;

        let outputs = RefCell::new(Outputs::default());
        let visit = async |((group, steps), part): ((Group, Vec<Arc<Step>>), Shard)| {
            let at = EvalContext::new(self.runtime, group);
            let ports = steps.iter().flat_map(|step| {
                if step.is_evaluator() {
                    PortInput::all_of(step)
                } else {
                    vec![PortInput::of(step)]
                }
            });
            let (folded, whole): (Vec<_>, Vec<_>) = ports.partition(PortInput::is_folded);
            let tested = self.test(&at, folded, part, share).await;
            // The features are freed before the evaluators; only what those read stays pinned.
            let own = whole
                .iter()
                .filter(|port| port.first().source().key == steps[0].source().key);
            let _pinned = concurrently(
                self.runtime.width(),
                own.map(|port| at.port_input(port, &Demand::Whole)),
            )
            .await;
            let group = at.group.clone();
            drop(at);
            let at = EvalContext::new(self.runtime, group);
            let finish = async |step: &Arc<Step>| {
                let keep = step.is_evaluator() || needed_later.contains(&step.key);
                self.finish(&at, step, &tested, keep, &outputs).await;
            };
            concurrently(self.runtime.at_once(None), steps.iter().map(finish)).await;
        };
        concurrently(self.runtime.at_once(None), mine.into_iter().map(visit)).await;

        let portfolio = async |step: &Arc<Step>| {
            let at = EvalContext::new(self.runtime, Group::All);
            let mut tested = Tested::new();
            for port in PortInput::all_of(step)
                .iter()
                .filter(|port| port.is_folded())
            {
                let members = outputs.borrow().kept(port.first());
                tested.insert(port.key(), at.unite(step, members).await);
            }
            self.finish(&at, step, &tested, true, &outputs).await;
        };
        if self.shard == Shard::WHOLE {
            concurrently(
                self.runtime.tasks.threads(),
                portfolios.iter().map(portfolio),
            )
            .await;
        }
        outputs.into_inner()
    }

    async fn finish(
        &self,
        at: &EvalContext<'_>,
        step: &Arc<Step>,
        tested: &Tested,
        keep: bool,
        outputs: &RefCell<Outputs>,
    ) {
        let output = match step.is_evaluator() {
            true => evaluate(at, step, tested).await,
            false => all_rows(at, &PortInput::of(step), tested).await,
        };
        let output = match output {
            Ok(handle) if self.keep_outputs => Ok(Some(handle)),
            Ok(handle) if keep => self.runtime.tasks.detach(handle).await.map(Some),
            output => output.map(|_| None),
        };
        if let Err(halt) = &output {
            self.note(step, halt);
        }
        outputs.borrow_mut().insert(step, &at.group, output);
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
