//! Adds up what has been tried, as a plain count and as independent trials.

use std::collections::BTreeMap;

use serde::Serialize;

use super::batch::{Batch, Keys, Part};
use super::series::SeriesSet;
use crate::table::{Outcome, Search};
use crate::trading::luck::{Draws, tries_in_choice};

/// How many results the best one was picked from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Trials {
    /// The results on this data, and one more for each symbol that was scored and left out.
    pub count: usize,
    /// Of those, the trials that tuners backtested on the same dates.
    pub searched: usize,
    /// The results of the same configurations on other symbols.
    pub elsewhere: usize,
    /// The number of independent trials that all of those are worth. Luck is judged by this.
    pub independent: f64,
    /// The weightiest choice among symbols, if there was one.
    pub choice: Option<Choice>,
}

/// Some symbols were kept, of more that had been scored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Choice {
    pub kept: usize,
    pub scored: usize,
    /// The number of independent trials that this is worth.
    pub tries: f64,
}

impl Choice {
    pub(super) fn by_rank(ranks: &[usize], scored: usize, used: usize) -> Option<Self> {
        Self::by_share(ranks.len(), scored).map(|choice| Self {
            tries: tries_in_choice(ranks, scored, used),
            ..choice
        })
    }

    /// Where the ranks are unknown: the best of as many separate groups as the symbols make.
    pub(super) fn by_share(kept: usize, scored: usize) -> Option<Self> {
        (kept < scored).then_some(Self {
            kept,
            scored,
            tries: scored as f64 / kept as f64,
        })
    }

    pub(super) fn larger(self, other: Self) -> Self {
        if other.tries > self.tries {
            other
        } else {
            self
        }
    }
}

/// The trials in a cache that bear on one run.
#[derive(Clone, Debug, Default)]
pub struct Tried {
    /// On sets of series that share one with the run.
    here: BTreeMap<SeriesSet, Group>,
    /// The same configurations on sets that share none.
    elsewhere: BTreeMap<SeriesSet, Group>,
    /// On series that have no number: those of format 1, and runs that were never noted.
    unnumbered: Group,
    pub(super) searches: Vec<Search>,
}

#[derive(Clone, Debug, Default)]
struct Group {
    keys: Keys,
    draws: Draws,
    choice: Option<Choice>,
}

impl Group {
    fn add(&mut self, keys: &Keys, draws: &Draws, choice: Option<Choice>) {
        self.keys.add(keys);
        self.draws = std::mem::take(&mut self.draws).with(draws);
        self.choice = self.choice.into_iter().chain(choice).reduce(Choice::larger);
    }

    fn merge(&mut self, other: &Self) {
        self.add(&other.keys, &other.draws, other.choice);
    }
}

/// The number of trials in some groups, and the independent ones that they are worth.
fn size<'a>(groups: impl IntoIterator<Item = &'a Group>) -> (usize, f64) {
    let (mut backtests, mut others, mut all) = (0, 0, Draws::default());
    for Group { keys, draws, .. } in groups {
        backtests += keys.backtests.len();
        others += keys.others.difference(&keys.backtests).count();
        all = all.with(draws);
    }
    let independent = all.independent(backtests) + others as f64;
    (backtests + others, independent)
}

impl Tried {
    pub(super) fn add(&mut self, set: &SeriesSet, batch: &Batch, choice: Option<Choice>) {
        let group = self.here.entry(set.clone()).or_default();
        group.add(&batch.keys, &batch.draws, choice);
    }

    /// Adds those of the batches' trials that are among the run's `own`.
    pub(super) fn add_elsewhere(&mut self, set: &SeriesSet, batches: &[Batch], own: &Keys) {
        for batch in batches {
            let keys = batch.keys.only(|key| own.contains(key));
            if !(keys.backtests.is_empty() && keys.others.is_empty()) {
                let group = self.elsewhere.entry(set.clone()).or_default();
                group.add(&keys, &batch.draws, None);
            }
        }
    }

    pub(super) fn add_unmeasured(
        &mut self,
        keys: impl Iterator<Item = String>,
        choice: Option<Choice>,
    ) {
        let keys = Keys {
            others: keys.collect(),
            ..Keys::default()
        };
        self.unnumbered.add(&keys, &Draws::default(), choice);
    }

    /// All that some runs were picked from, each trial once. A run's own results count whether or
    /// not they were noted.
    pub fn total<'a>(runs: impl Iterator<Item = (&'a Outcome, &'a Tried)> + Clone) -> Trials {
        let configurations = runs
            .clone()
            .flat_map(|(outcome, _)| &outcome.configurations);
        let earlier = runs.clone().flat_map(|(_, tried)| &tried.searches);
        let searched = super::searches::count(&Vec::from_iter(configurations), earlier);
        let mut all = Self::default();
        for (_, tried) in runs.clone() {
            let sides = [
                (&mut all.here, &tried.here),
                (&mut all.elsewhere, &tried.elsewhere),
            ];
            for (all, groups) in sides {
                for (set, group) in groups {
                    all.entry(set.clone()).or_default().merge(group);
                }
            }
            all.unnumbered.merge(&tried.unnumbered);
        }
        all.elsewhere.retain(|set, _| !all.here.contains_key(set));
        let numbered: Keys = all.here.values().map(|group| &group.keys).collect();
        for part in runs.flat_map(|(outcome, _)| Part::all(outcome)) {
            if let Some(batch) = part.batch(&numbered, &BTreeMap::new()) {
                all.unnumbered.add(&batch.keys, &batch.draws, None);
            }
        }
        all.unnumbered.keys = all.unnumbered.keys.only(|key| !numbered.contains(key));
        all.count(searched)
    }

    fn count(&self, searched: usize) -> Trials {
        let groups = || self.here.values().chain([&self.unnumbered]);
        let (mut count, mut independent) = size(groups());
        for group in groups() {
            if let Some(choice) = group.choice {
                let (trials, worth) = size([group]);
                count += trials * (choice.scored - choice.kept);
                independent += worth * (choice.tries - 1.0);
            }
        }
        let (elsewhere, worth) = size(self.elsewhere.values());
        let choices = groups().filter_map(|group| group.choice);
        Trials {
            count: count + searched,
            searched,
            elsewhere,
            independent: (independent + worth + searched as f64).max(1.0),
            choice: choices.reduce(Choice::larger),
        }
    }
}
