//! Runs a search, one batch of trials at a time, and picks its winner.

use anyhow::anyhow;
use futures::{FutureExt, StreamExt, stream};
use serde_json::Value;

use super::objectives::Objective;
use super::space::Space;
use super::trial_scorer::TrialScorer;
use super::trials::{Trial, Trials};
use super::{Method, Tune};
use crate::learn::search::{Evolution, Grid, Nsga2, Random, Search};
use crate::nodes::Invalid;
use crate::nodes::inner::{Decision, InnerEvaluator, InnerSplit, Nested, Request, Subject};
use crate::table::{Findings, Metrics};
use crate::tasks::{Halt, Pending, TaskResult};

impl Nested for Tune {
    fn decide<'a>(&'a self, inner: &'a dyn InnerEvaluator) -> Pending<'a, Decision> {
        self.search(inner).boxed_local()
    }

    fn defaults_for(&self, subject: Subject) -> Result<Vec<(&'static str, Value)>, Invalid> {
        self.suit(subject)
    }

    fn probes(&self) -> Vec<(String, Value)> {
        let probes = self.space.iter().flat_map(|(path, values)| {
            values
                .probes()
                .into_iter()
                .map(|value| (path.clone(), value))
        });
        probes.collect()
    }
}

impl Tune {
    async fn search(&self, inner: &dyn InnerEvaluator) -> TaskResult<Decision> {
        let names = self.objective_names(inner.targets().as_ref());
        let objectives: Vec<_> = names
            .iter()
            .filter_map(|name| Objective::named(name).ok())
            .collect();
        let trades = objectives.iter().any(|objective| objective.trades);
        let scorer = TrialScorer::new(
            inner,
            InnerSplit {
                share: self.validation,
                folds: self.inner_folds,
            },
            trades,
        )
        .await?;
        let space = Space::new(&self.space, self.method == Method::Grid, inner);
        let mut search = self
            .searcher(&space, inner.seed())
            .map_err(|error| inner.fail(error))?;

        let mut trials = Trials {
            objectives,
            all: Vec::new(),
        };
        let (mut halts, mut first_scored) = (Vec::new(), None);
        for generation in 0.. {
            let batch: Vec<_> = search
                .ask()
                .iter()
                .map(|point| space.overrides(point))
                .collect();
            if batch.is_empty() {
                break;
            }
            let score = async |(position, overrides): (usize, &Vec<_>)| {
                (position, scorer.score(request(overrides)).await)
            };
            let mut scores: Vec<_> = stream::iter(batch.iter().enumerate().map(score))
                .buffer_unordered(inner.width())
                .collect()
                .await;
            scores.sort_by_key(|(position, _)| *position);
            let first = trials.all.len();
            for (overrides, (_, metrics)) in batch.into_iter().zip(scores) {
                let values = match metrics {
                    Ok(metrics) => {
                        first_scored.get_or_insert(trials.all.len());
                        self.read(&names, &metrics, inner)?
                    }
                    Err(Halt::Deferred) => return Err(Halt::Deferred),
                    Err(halt) => {
                        halts.push(halt);
                        vec![f64::NAN; names.len()]
                    }
                };
                trials.all.push(Trial {
                    generation,
                    overrides,
                    values,
                });
            }
            search.tell(&trials.costs(first));
        }

        let failure = halts
            .iter()
            .find(|halt| matches!(halt, Halt::Failed(_)))
            .or(halts.first());
        let mut findings = Findings::default();
        match failure {
            Some(halt) if halts.len() == trials.all.len() => return Err(halt.clone()),
            Some(Halt::Failed(failure)) => {
                let cause = &failure.cause;
                findings.count(
                    halts.len(),
                    format!("trials that failed and were passed over: {{n}}; for example, {cause}"),
                );
            }
            _ => findings.count(
                halts.len(),
                "trials passed over for too few usable rows: {n}",
            ),
        }
        let pick = self
            .pick
            .as_ref()
            .and_then(|pick| names.iter().position(|name| name == pick));
        let winner = trials.winner(pick).unwrap_or_else(|| {
            let objectives = names.join(" or ");
            findings.count(1, format!("searches in which no trial had a value for {objectives}, as when none trades, so the first was taken: {{n}}"));
            first_scored.unwrap_or_default()
        });
        trials.report(winner, &mut findings);
        Ok(Decision {
            requests: vec![request(&trials.all[winner].overrides)],
            combine: None,
            findings,
        })
    }

    fn searcher(&self, space: &Space, seed: u64) -> anyhow::Result<Box<dyn Search>> {
        let Tune {
            population,
            generations,
            crossover,
            mutation,
            hypermutation,
            patience,
            ..
        } = *self;
        let evolution = Evolution {
            population,
            generations,
            crossover,
            mutation,
            hypermutation,
            patience,
        };
        Ok(match self.method {
            Method::Grid => Box::new(Grid::new(&space.dimensions)?),
            Method::Random => Box::new(Random::new(&space.dimensions, self.trials, seed)),
            Method::Nsga2 => Box::new(Nsga2::new(&space.dimensions, evolution, seed)),
        })
    }

    fn read(
        &self,
        names: &[String],
        metrics: &Metrics,
        inner: &dyn InnerEvaluator,
    ) -> TaskResult<Vec<f64>> {
        let value = |name: &String| {
            metrics.get(name).copied().ok_or_else(|| {
                let known = Vec::from_iter(metrics.keys().map(String::as_str)).join(", ");
                inner.fail(anyhow!(
                    "`{}` has no metric `{name}`; set `objectives` to some of {known}",
                    self.input
                ))
            })
        };
        names.iter().map(value).collect()
    }
}

fn request(overrides: &[(String, Value)]) -> Request {
    Request {
        overrides: overrides.to_vec(),
        ..Request::default()
    }
}
