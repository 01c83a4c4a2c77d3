//! Walks a run's symbols and folds, depth first, so that memory follows the work in flight.
//!
//! Within a fold all configurations are evaluated together, and share whatever they have in common.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use futures::future::join_all;
use indexmap::IndexMap;

use super::Shard;
use super::evaluate::{Demand, Feed, Site, wire};
use super::rows::{Cut, Fold};
use super::session::Session;
use super::tasks::{Group, Handle, Role, Task, all, concurrently};
use crate::nodes::lab::{Answer, Halt, Product};
use crate::nodes::{Reads, Work};
use crate::spec::Step;
use crate::store::Hash;
use crate::table::Time;

/// With more steps than this in a fold, their outputs wait in the store rather than in memory.
const MOST_OUTPUTS_IN_MEMORY: usize = 16;

/// Each step's output for each group, by lineage.
pub type Outputs = HashMap<Hash, BTreeMap<Group, Answer<Handle>>>;

pub struct Sweep<'a> {
    pub session: &'a Session,
    pub shard: Shard,
    /// Keep every target's output. Otherwise only reviews' are kept, and only in the store.
    pub keep_outputs: bool,
}

/// The test rows of each feed with folds, by lineage.
type Tested = HashMap<Hash, Answer<Handle>>;

impl Sweep<'_> {
    pub async fn run(&self, targets: &[Arc<Step>]) -> Outputs {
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
            match self.session.groups(&step).await {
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
            let site = Site::new(self.session, group);
            let feeds = steps.iter().flat_map(|step| {
                if step.is_review() {
                    Feed::all_of(step)
                } else {
                    vec![Feed::of(step)]
                }
            });
            let tested = self
                .test(&site, feeds.filter(Feed::is_folded).collect(), part, share)
                .await;
            let finish = async |step: &Arc<Step>| {
                let keep = step.is_review() || needed_later.contains(&step.lineage);
                self.finish(&site, step, &tested, keep, &outputs).await;
            };
            concurrently(self.session.width(), steps.iter().map(finish)).await;
        };
        concurrently(self.session.width(), mine.into_iter().map(visit)).await;

        let portfolio = async |step: &Arc<Step>| {
            let site = Site::new(self.session, Group::All);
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
                self.session.tasks.threads(),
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
        let output = match step.is_review() {
            true => review(site, step, tested).await,
            false => all_rows(site, &Feed::of(step), tested).await,
        };
        let output = match output {
            Ok(handle) if !self.keep_outputs && keep => self.session.tasks.detach(handle).await,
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
                self.session
                    .journal
                    .borrow_mut()
                    .failures
                    .insert(failure.clone()),
            ),
            Halt::Deferred => drop(
                self.session
                    .deferred
                    .borrow_mut()
                    .insert(step.name().to_owned()),
            ),
            Halt::Skipped => {}
        }
    }

    /// Evaluates feeds in every fold. `share` is this site's part of the run's progress.
    async fn test(&self, site: &Site<'_>, feeds: Vec<Feed>, part: Shard, share: f64) -> Tested {
        let feeds: IndexMap<_, _> = feeds
            .into_iter()
            .map(|feed| (feed.lineage(), feed))
            .collect();
        let mut by_split: IndexMap<Hash, Vec<Feed>> = IndexMap::new();
        for feed in feeds.values() {
            by_split
                .entry(split_of(feed.first()))
                .or_default()
                .push(feed.clone());
        }
        if by_split.is_empty() {
            self.session.advance(share);
        }
        let each = by_split.values().map(|same| {
            self.test_split(
                site,
                same,
                part,
                share * same.len() as f64 / feeds.len() as f64,
            )
        });
        concurrently(self.session.width(), each)
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    async fn test_split(&self, site: &Site<'_>, feeds: &[Feed], part: Shard, share: f64) -> Tested {
        let folds = match folds_of(site, feeds[0].first()).await {
            Ok(folds) => folds,
            Err(halt) => {
                self.session.advance(share);
                return feeds
                    .iter()
                    .map(|feed| (feed.lineage(), Err(halt.clone())))
                    .collect();
            }
        };
        let visit = async |fold: &Fold| {
            let part = part.part_in(fold.number, folds.len());
            let _permit = self.session.permits.take(fold.weight()).await;
            let site = site.in_fold(fold, fold.number + 1 == folds.len());
            let evaluate = async |(position, feed): (usize, &Feed)| {
                let rows = match part
                    .is_some_and(|part| position * part.count / feeds.len() == part.position)
                {
                    true => site.feed(feed, &Demand::Test(None)).await,
                    false => Err(Halt::Deferred),
                };
                if let Err(halt @ Halt::Failed(_)) = &rows {
                    self.note(feed.first(), halt);
                }
                self.session
                    .advance(share / (folds.len() * feeds.len()) as f64);
                rows.map(|rows| {
                    if feeds.len() > MOST_OUTPUTS_IN_MEMORY {
                        rows.unpinned()
                    } else {
                        rows
                    }
                })
            };
            concurrently(
                (self.session.width() / fold.weight()).max(1),
                feeds.iter().enumerate().map(evaluate),
            )
            .await
        };
        let by_fold = concurrently(self.session.width(), folds.iter().map(visit)).await;

        let chain = async |(position, feed): (usize, &Feed)| {
            let rows: Vec<_> = by_fold
                .iter()
                .map(|feeds| feeds[position].clone())
                .enumerate()
                .collect();
            let skipped = rows
                .iter()
                .filter(|(_, rows)| matches!(rows, Err(Halt::Skipped)))
                .count();
            self.session.warn(
                feed.first(),
                &site.group,
                skipped,
                "folds skipped for too few usable training rows: {n}".to_owned(),
            );
            let chained = site.chain(feed.first(), rows).await;
            (
                feed.lineage(),
                chained.map(|rows| {
                    if feeds.len() > MOST_OUTPUTS_IN_MEMORY {
                        rows.unpinned()
                    } else {
                        rows
                    }
                }),
            )
        };
        concurrently(self.session.width(), feeds.iter().enumerate().map(chain))
            .await
            .into_iter()
            .collect()
    }
}

impl Session {
    /// The groups in which a step runs.
    pub async fn groups(&self, step: &Arc<Step>) -> Answer<Vec<Group>> {
        let catalog = self.catalog(step.source()).await?;
        Ok(match step.is_pooled() {
            true => vec![Group::All],
            false => catalog.symbols().cloned().map(Group::One).collect(),
        })
    }
}

/// Equal for steps that have the same folds.
pub fn split_of(step: &Arc<Step>) -> Hash {
    let settings = step.settings();
    Hash::of(&(
        step.spine().lineage,
        &settings.split,
        settings.split.is_leaky().then_some(settings.seed),
    ))
}

/// A group that is too short for one fold is skipped.
pub async fn folds_of(site: &Site<'_>, step: &Arc<Step>) -> Answer<Rc<Vec<Fold>>> {
    let spine = site.output(step.spine(), &Demand::Whole).await?;
    let split = step.settings().split.clone();
    let seed = if split.is_leaky() {
        Hash::of(&(step.settings().seed, &site.group)).to_seed()
    } else {
        0
    };
    let recipe = ("folds", serde_json::json!(split).to_string(), seed);
    let folds = Rc::new(
        site.fact(step, recipe, spine, move |spine| {
            Fold::all(spine, &split, seed)
        })
        .await?,
    );
    if folds.is_empty() {
        site.session.warn(
            step.spine(),
            &site.group,
            1,
            "too few bars for one fold of the split, so it is skipped".to_owned(),
        );
        return Err(Halt::Skipped);
    }
    site.session
        .folds
        .borrow_mut()
        .entry(split_of(step))
        .or_default()
        .insert(site.group.clone(), folds.clone());
    Ok(folds)
}

/// The test rows of all folds, or all rows if there are no folds.
async fn all_rows(site: &Site<'_>, feed: &Feed, tested: &Tested) -> Answer<Handle> {
    match feed.is_folded() {
        true => tested[&feed.lineage()].clone(),
        false => site.feed(feed, &Demand::Whole).await,
    }
}

async fn from_first_test(site: &Site<'_>, step: &Arc<Step>, feed: &Feed) -> Answer<Handle> {
    let cut = async |group: Group| {
        let site = site.for_group(group);
        let first = folds_of(&site, step).await?[0].train_until;
        site.cut(
            step,
            site.feed(feed, &Demand::Whole).await?,
            Cut::period(first, Time::MAX, 0),
        )
        .await
    };
    if site.group != Group::All || step.is_pooled() {
        return cut(site.group.clone()).await;
    }
    let groups = site.session.groups(step).await?;
    site.unite(
        step,
        concurrently(site.session.width(), groups.into_iter().map(cut)).await,
    )
    .await
}

async fn review(site: &Site<'_>, step: &Arc<Step>, tested: &Tested) -> Answer<Handle> {
    let feeds = Feed::all_of(step);
    let fetch = async |feed: &Feed| match feed.reads {
        Reads::Predictions
            if feed.port == "input" && step.traits.from_first_test && !feed.is_folded() =>
        {
            from_first_test(site, step, feed).await
        }
        _ => all_rows(&site.counterpart(step, feed.first()).await?.0, feed, tested).await,
    };
    let inputs = all(join_all(feeds.iter().map(fetch)).await)?;
    let (node, wire, pooled) = (step.declared.node.clone(), wire(&feeds), step.is_pooled());
    let recipe = (
        "review",
        step.declared.recipe,
        pooled,
        Vec::from_iter(feeds.iter().map(|feed| feed.port)),
    );
    let task = Task::new(site.origin(step), recipe, inputs, move |inputs, context| {
        let Work::Review(review) = node.work() else {
            unreachable!("the step is a review")
        };
        context.pooled = pooled;
        Ok(Product::Panel(review.review(&wire(inputs), context)?))
    });
    site.run(
        step,
        Task {
            role: Role::Work,
            ..task.stored()
        },
    )
    .await
}
