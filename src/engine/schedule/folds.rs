//! Evaluates port inputs in every fold of one group, and chains their test rows.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Schedule, Tested, frozen};
use crate::engine::Shard;
use crate::engine::evaluate::{Demand, EvalContext, Learning, PortInput};
use crate::engine::production::Recorded;
use crate::engine::splits::Fold;
use crate::spec::Step;
use crate::store::Hash;
use crate::table::Omission;
use crate::tasks::{Halt, TaskResult, concurrently};

/// With more steps than this in a fold, their outputs wait in the store rather than in memory.
const MOST_OUTPUTS_IN_MEMORY: usize = 16;

impl Schedule<'_> {
    /// `share` is this context's part of the run's progress.
    pub(super) async fn test(
        &self,
        at: &EvalContext<'_>,
        ports: Vec<PortInput>,
        part: Shard,
        share: f64,
    ) -> Tested {
        let ports: IndexMap<_, _> = ports.into_iter().map(|port| (port.key(), port)).collect();
        let mut by_split: IndexMap<Hash, Vec<PortInput>> = IndexMap::new();
        for port in ports.values() {
            by_split
                .entry(split_of(port.host()))
                .or_default()
                .push(port.clone());
        }
        if by_split.is_empty() {
            self.runtime.advance(share);
        }
        let each = by_split.values().map(|same| {
            self.test_split(
                at,
                same,
                part,
                share * same.len() as f64 / ports.len() as f64,
            )
        });
        concurrently(self.runtime.width(), each)
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    async fn test_split(
        &self,
        at: &EvalContext<'_>,
        ports: &[PortInput],
        part: Shard,
        share: f64,
    ) -> Tested {
        let folds = match folds_of(at, ports[0].host()).await {
            Ok(folds) => folds,
            Err(halt) => {
                self.runtime.advance(share);
                return ports
                    .iter()
                    .map(|port| (port.key(), Err(halt.clone())))
                    .collect();
            }
        };
        let production = &self.runtime.production;
        if production.frozen.is_some() {
            self.runtime.advance(share);
            return frozen::test(at, ports).await;
        }
        let first = production.first_fold(&at.group, folds.len());
        let learnt = production.recorded.borrow().is_some().then(Rc::default);
        let visit = async |fold: &Fold| {
            let part = part.part_in(fold.number, folds.len());
            let _permit = self
                .runtime
                .permits
                .take(self.runtime.weight(Some(fold)))
                .await;
            let is_last = fold.number + 1 == folds.len();
            let learning = learnt.clone().filter(|_| is_last).map(Learning::Recorded);
            let at = at.in_fold_with(fold, is_last, learning.unwrap_or_default());
            let evaluate = async |(position, port): (usize, &PortInput)| {
                let rows = match part
                    .is_some_and(|part| position * part.count / ports.len() == part.position)
                {
                    true => at.test_rows(port).await,
                    false => Err(Halt::Deferred),
                };
                if let Err(halt @ Halt::Failed(_)) = &rows {
                    self.note(port.first(), halt);
                }
                self.runtime
                    .advance(share / ((folds.len() - first) * ports.len()) as f64);
                rows.map(|rows| {
                    if ports.len() > MOST_OUTPUTS_IN_MEMORY {
                        rows.unpinned()
                    } else {
                        rows
                    }
                })
            };
            concurrently(
                self.runtime.at_once(Some(fold)),
                ports.iter().enumerate().map(evaluate),
            )
            .await
        };
        let by_fold = concurrently(self.runtime.width(), folds[first..].iter().map(visit)).await;

        let chain = async |(position, port): (usize, &PortInput)| {
            let rows = Vec::from_iter(by_fold.iter().map(|ports| ports[position].clone()));
            for (fold, _) in rows
                .iter()
                .enumerate()
                .filter(|(_, rows)| matches!(rows, Err(Halt::Skipped)))
            {
                self.runtime.leave_out(
                    port.first(),
                    at.group.symbol(),
                    Omission::Fold(first + fold),
                );
            }
            let chained = at.chain(port.first(), rows).await;
            (
                port.key(),
                chained.map(|rows| {
                    if ports.len() > MOST_OUTPUTS_IN_MEMORY {
                        rows.unpinned()
                    } else {
                        rows
                    }
                }),
            )
        };
        let tested = concurrently(self.runtime.width(), ports.iter().enumerate().map(chain)).await;
        if let Some((all, learnt)) = production
            .recorded
            .borrow_mut()
            .as_mut()
            .zip(learnt.clone())
        {
            let fitted = ports
                .iter()
                .zip(&tested)
                .filter(|(port, _)| port.is_folded());
            all.push(Recorded {
                spine: ports[0].host().spine().clone(),
                group: at.group.clone(),
                folds: folds.clone(),
                learnt,
                tested: fitted
                    .map(|(port, own)| (port.names(), own.1.clone()))
                    .collect(),
            });
        }
        tested.into_iter().collect()
    }
}

/// Equal for steps that have the same folds.
pub fn split_of(step: &Arc<Step>) -> Hash {
    let settings = step.settings();
    Hash::of(&(
        step.spine().key,
        &settings.split,
        settings.split.is_leaky().then_some(settings.seed),
    ))
}

/// A group that is too short for one fold is skipped.
pub async fn folds_of(at: &EvalContext<'_>, step: &Arc<Step>) -> TaskResult<Rc<Vec<Fold>>> {
    let spine = at.output(step.spine(), &Demand::Whole).await?;
    let (bars, split) = (spine.entry().rows, step.settings().split.clone());
    let seed = if split.is_leaky() {
        Hash::of(&(step.settings().seed, &at.group)).to_seed()
    } else {
        0
    };
    let operation = ("folds", serde_json::json!(split).to_string(), seed);
    let folds = Rc::new(
        at.fact(step, operation, spine, move |spine| {
            Fold::all(spine, &split, seed)
        })
        .await?,
    );
    if folds.is_empty() {
        at.runtime
            .leave_out(step.spine(), at.group.symbol(), Omission::TooShort(bars));
        return Err(Halt::Skipped);
    }
    at.runtime
        .folds
        .borrow_mut()
        .entry(split_of(step))
        .or_default()
        .insert(at.group.clone(), folds.clone());
    Ok(folds)
}
