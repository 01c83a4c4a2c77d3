//! Evaluates feeds in every fold of one group, and chains their test rows.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Sweep, Tested};
use crate::engine::Shard;
use crate::engine::evaluate::{Demand, Feed, Site};
use crate::engine::rows::Fold;
use crate::engine::tasks::concurrently;
use crate::nodes::lab::{Answer, Halt};
use crate::spec::Step;
use crate::store::Hash;

/// With more steps than this in a fold, their outputs wait in the store rather than in memory.
const MOST_OUTPUTS_IN_MEMORY: usize = 16;

impl Sweep<'_> {
    /// `share` is this site's part of the run's progress.
    pub(super) async fn test(
        &self,
        site: &Site<'_>,
        feeds: Vec<Feed>,
        part: Shard,
        share: f64,
    ) -> Tested {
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
            self.runtime.advance(share);
        }
        let each = by_split.values().map(|same| {
            self.test_split(
                site,
                same,
                part,
                share * same.len() as f64 / feeds.len() as f64,
            )
        });
        concurrently(self.runtime.width(), each)
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    async fn test_split(&self, site: &Site<'_>, feeds: &[Feed], part: Shard, share: f64) -> Tested {
        let folds = match folds_of(site, feeds[0].first()).await {
            Ok(folds) => folds,
            Err(halt) => {
                self.runtime.advance(share);
                return feeds
                    .iter()
                    .map(|feed| (feed.lineage(), Err(halt.clone())))
                    .collect();
            }
        };
        let visit = async |fold: &Fold| {
            let part = part.part_in(fold.number, folds.len());
            let _permit = self.runtime.permits.take(fold.weight()).await;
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
                self.runtime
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
                (self.runtime.width() / fold.weight()).max(1),
                feeds.iter().enumerate().map(evaluate),
            )
            .await
        };
        let by_fold = concurrently(self.runtime.width(), folds.iter().map(visit)).await;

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
            self.runtime.warn(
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
        concurrently(self.runtime.width(), feeds.iter().enumerate().map(chain))
            .await
            .into_iter()
            .collect()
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
    let (bars, split) = (spine.entry().rows, step.settings().split.clone());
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
        site.runtime.warn(
            step.spine(),
            &site.group,
            1,
            format!("too few bars for one fold of the split, only {bars}, so it is skipped"),
        );
        return Err(Halt::Skipped);
    }
    site.runtime
        .folds
        .borrow_mut()
        .entry(split_of(step))
        .or_default()
        .insert(site.group.clone(), folds.clone());
    Ok(folds)
}
