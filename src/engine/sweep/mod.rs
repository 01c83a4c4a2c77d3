//! Walks a run's symbols and folds, depth first, so that memory follows the work in flight.
//!
//! Within a fold all configurations are evaluated together, and share whatever they have in common.

mod folds;
mod review;

pub use folds::{folds_of, split_of};

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::Shard;
use super::evaluate::{Demand, Feed, Site};
use super::runtime::Runtime;
use super::tasks::{Group, Handle, concurrently};
use crate::nodes::lab::{Answer, Halt};
use crate::spec::Step;
use crate::store::Hash;
use review::{all_rows, review};

/// Each step's output for each group, by lineage.
pub type Outputs = HashMap<Hash, BTreeMap<Group, Answer<Handle>>>;

pub struct Sweep<'a> {
    pub runtime: &'a Runtime,
    pub shard: Shard,
    /// Keep every target's output. Otherwise only reviews' are kept, and only in the store.
    pub keep_outputs: bool,
}

/// The test rows of each feed with folds, by lineage.
type Tested = HashMap<Hash, Answer<Handle>>;

impl Sweep<'_> {
    pub async fn run(&self, targets: &[Arc<Step>]) -> Outputs {
        // Of equal steps under several names, the first speaks for all.
        for step in Step::ancestry(targets, |_| true) {
            self.runtime.journal.borrow_mut().page_mut(step);
        }
        let mut seen = HashSet::new();
        let targets = targets.iter().filter(|step| seen.insert(step.lineage));
        // A portfolio of separate models needs all of their predictions first.
        let (portfolios, mut direct): (Vec<_>, Vec<_>) = targets
            .cloned()
            .partition(|step| step.traits.across_symbols && !step.is_pooled());
        let feeds = portfolios
            .iter()
            .flat_map(|step| Feed::all_of(step))
            .filter(Feed::is_folded);
        let members: Vec<_> = feeds.map(|feed| feed.first().clone()).collect();
        let needed_later: HashSet<_> = members.iter().map(|step| step.lineage).collect();
        direct.extend(members.into_iter().filter(|step| seen.insert(step.lineage)));

        let mut groups: BTreeMap<Group, Vec<Arc<Step>>> = BTreeMap::new();
        for step in direct {
            match self.runtime.groups(&step).await {
                Ok(own) => own
                    .into_iter()
                    .for_each(|group| groups.entry(group).or_default().push(step.clone())),
                Err(halt) => self.note(&step, &halt),
            }
        }
        let count = groups.len();
        let mine = groups
            .into_iter()
            .enumerate()
            .filter_map(|(position, work)| Some((work, self.shard.part_in(position, count)?)));
        let mine: Vec<_> = mine.collect();
        let share = 1.0 / mine.len() as f64;

        let outputs = RefCell::new(Outputs::new());
        let visit = async |((group, steps), part): ((Group, Vec<Arc<Step>>), Shard)| {
            let site = Site::new(self.runtime, group);
            let feeds = steps.iter().flat_map(|step| {
                if step.is_evaluator() {
                    Feed::all_of(step)
                } else {
                    vec![Feed::of(step)]
                }
            });
            let (folded, whole): (Vec<_>, Vec<_>) = feeds.partition(Feed::is_folded);
            let tested = self.test(&site, folded, part, share).await;
            // The features are freed before the reviews; only what those read stays pinned.
            let own = whole
                .iter()
                .filter(|feed| feed.first().source().lineage == steps[0].source().lineage);
            let _pinned = concurrently(
                self.runtime.width(),
                own.map(|feed| site.feed(feed, &Demand::Whole)),
            )
            .await;
            let group = site.group.clone();
            drop(site);
            let site = Site::new(self.runtime, group);
            let finish = async |step: &Arc<Step>| {
                let keep = step.is_evaluator() || needed_later.contains(&step.lineage);
                self.finish(&site, step, &tested, keep, &outputs).await;
            };
            concurrently(self.runtime.width(), steps.iter().map(finish)).await;
        };
        concurrently(self.runtime.width(), mine.into_iter().map(visit)).await;

        let portfolio = async |step: &Arc<Step>| {
            let site = Site::new(self.runtime, Group::All);
            let mut tested = Tested::new();
            for feed in Feed::all_of(step).iter().filter(|feed| feed.is_folded()) {
                let members = outputs
                    .borrow()
                    .get(&feed.lineage())
                    .into_iter()
                    .flat_map(BTreeMap::values)
                    .cloned()
                    .collect();
                tested.insert(feed.lineage(), site.unite(step, members).await);
            }
            self.finish(&site, step, &tested, true, &outputs).await;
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
        site: &Site<'_>,
        step: &Arc<Step>,
        tested: &Tested,
        keep: bool,
        outputs: &RefCell<Outputs>,
    ) {
        let output = match step.is_evaluator() {
            true => review(site, step, tested).await,
            false => all_rows(site, &Feed::of(step), tested).await,
        };
        let output = match output {
            Ok(handle) if !self.keep_outputs && keep => self.runtime.tasks.detach(handle).await,
            // Only that it succeeded is worth remembering.
            Ok(_) if !self.keep_outputs => Err(Halt::Deferred),
            Err(halt) => {
                self.note(step, &halt);
                Err(halt)
            }
            kept => kept,
        };
        outputs
            .borrow_mut()
            .entry(step.lineage)
            .or_default()
            .insert(site.group.clone(), output);
    }

    fn note(&self, step: &Step, halt: &Halt) {
        match halt {
            Halt::Failed(failure) => drop(
                self.runtime
                    .journal
                    .borrow_mut()
                    .failures
                    .insert(failure.clone()),
            ),
            Halt::Deferred => drop(
                self.runtime
                    .deferred
                    .borrow_mut()
                    .insert(step.name().to_owned()),
            ),
            Halt::Skipped => {}
        }
    }
}

impl Runtime {
    /// The groups in which a step runs.
    pub async fn groups(&self, step: &Arc<Step>) -> Answer<Vec<Group>> {
        let catalog = self.catalog(step.source()).await?;
        Ok(match step.is_pooled() {
            true => vec![Group::All],
            false => catalog.symbols().cloned().map(Group::One).collect(),
        })
    }
}
