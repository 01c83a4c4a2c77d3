//! Collects what tasks say, by step, in an order that does not depend on the order of work.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::warnings::{self, Notes};
use crate::numeric::stats;
use crate::spec::{Step, StepKey};
use crate::store::Hash;
use crate::table::{Details, Diagnostics, Failure, Findings, LeftOut, Metrics, Scores};
use crate::tasks::{Group, Halt, Origin};

#[derive(Default)]
pub struct Collector {
    steps: HashMap<StepKey, StepFindings>,
    seen: HashSet<Hash>,
    failures: BTreeSet<Arc<Failure>>,
    pub left_out: BTreeSet<LeftOut>,
}

/// What the tasks of one step said.
#[derive(Default)]
pub struct StepFindings {
    name: String,
    pub notes: Notes,
    /// An evaluator's.
    pub scores: Scores,
    /// Other steps' metrics, by fold.
    metrics: BTreeMap<Group, IndexMap<String, BTreeMap<usize, f64>>>,
    /// A tuner's: for each group and fold, the steps that its winner was made of.
    pub winners: BTreeMap<(Group, usize), Vec<StepKey>>,
    /// A model's, by fold.
    pub training_rows: BTreeMap<(Group, usize), usize>,
    pub details: BTreeMap<(Group, Option<usize>), Vec<Details>>,
    /// Where the cache has the figures that are needed only if the step turns out to be among the best.
    pub unread_details: Vec<((Group, Option<usize>), Hash)>,
    /// The same for the parts of a backtest's holdings and trades.
    pub trading: Vec<Hash>,
}

impl Collector {
    /// Whether this is the first time that a task is met for a step.
    pub fn is_new(&mut self, step: &Step, task: Hash) -> bool {
        self.seen.insert(Hash::of(&(step.key, task)))
    }

    pub fn of(&self, step: &Step) -> Option<&StepFindings> {
        self.steps.get(&step.key)
    }

    pub fn of_mut(&mut self, step: &Step) -> &mut StepFindings {
        self.steps.entry(step.key).or_insert_with(|| StepFindings {
            name: step.name().to_owned(),
            ..StepFindings::default()
        })
    }

    /// Adds a warning of the engine's own about a step.
    pub fn warn(&mut self, step: &Step, text: String) {
        let mut findings = Findings::default();
        findings.warn(text);
        self.of_mut(step).notes.add(&Group::All, &findings.notes);
    }

    /// Keeps a halt if it is a failure.
    pub fn halted(&mut self, halt: &Halt) {
        if let Halt::Failed(failure) = halt {
            self.failures.insert(failure.clone());
        }
    }

    /// One for each node and cause, naming the first task that it stopped.
    pub fn failures(&self) -> Vec<Failure> {
        let mut by_cause = BTreeMap::new();
        for failure in &self.failures {
            let node = failure.task.as_ref().map(|task| &task.node);
            by_cause
                .entry((node, &failure.cause))
                .and_modify(|first: &mut Failure| first.others += 1)
                .or_insert_with(|| Failure::clone(failure));
        }
        by_cause.into_values().collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let notes = self.steps.values().map(|step| (&*step.name, &step.notes));
        [
            warnings::of_left_out(&self.left_out),
            warnings::worded(notes),
        ]
        .concat()
    }
}

impl StepFindings {
    pub fn measure(&mut self, origin: &Origin, metrics: &Metrics, diagnostics: &Diagnostics) {
        let (group, fold) = (&origin.group, origin.fold.unwrap_or(0));
        for (name, value) in metrics {
            let by_name = self.metrics.entry(group.clone()).or_default();
            by_name
                .entry(name.clone())
                .or_default()
                .insert(fold, *value);
        }
        if let Some(rows) = diagnostics.training_rows {
            self.training_rows.insert((group.clone(), fold), rows);
        }
        if let Some(features) = &diagnostics.drifting {
            self.notes.add_drift(features);
        }
    }

    /// Whether a tuner's winner in a fold was made of `step`.
    pub fn chose(&self, step: StepKey, group: &Group, fold: usize) -> bool {
        let winner = |group: &Group| self.winners.get(&(group.clone(), fold));
        (winner(group).or(winner(&Group::All))).is_some_and(|steps| steps.contains(&step))
    }

    /// Each metric's mean over those folds of a symbol that count, and the mean of those over symbols.
    pub fn mean_scores(&self, counts: impl Fn(&Group, usize) -> bool) -> Scores {
        let mut scores = Scores::default();
        let mut means: IndexMap<&str, Vec<f64>> = IndexMap::new();
        for (group, metrics) in &self.metrics {
            for (name, by_fold) in metrics {
                let counted = by_fold.iter().filter(|&(&fold, _)| counts(group, fold));
                let values = Vec::from_iter(counted.map(|(_, &value)| value));
                if values.is_empty() {
                    continue;
                }
                let mean = stats::mean(&stats::present(values));
                means.entry(name).or_default().push(mean);
                if let Some(symbol) = group.symbol() {
                    scores
                        .symbols
                        .entry(symbol.to_owned())
                        .or_default()
                        .insert(name.clone(), mean);
                }
            }
        }
        let overall = |(name, values): (&str, Vec<f64>)| {
            (name.to_owned(), stats::mean(&stats::present(values)))
        };
        scores.overall = means.into_iter().map(overall).collect();
        scores
    }
}
