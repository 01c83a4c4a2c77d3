//! Collects what tasks say, by step, in an order that does not depend on the order of work.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::tasks::Group;
use crate::numeric::stats;
use crate::spec::Step;
use crate::store::Hash;
use crate::table::{Details, Metrics, Note, Scores};

/// The fit metric that is shown for each fold instead of as a score.
pub const TRAINING_ROWS: &str = "training_rows";
/// Marks a model's metrics that tell, for each fold, whether a feature left its training range.
pub const DRIFT: &str = "drift:";
const MOST_NAMES: usize = 5;

#[derive(Default)]
pub struct Journal {
    pages: HashMap<Hash, Page>,
    seen: HashSet<Hash>,
    pub failures: BTreeSet<Arc<str>>,
}

/// A note's count, and the symbols that it is about.
type Said = (usize, BTreeSet<Arc<str>>);

/// What the tasks of one step said.
#[derive(Default)]
pub struct Page {
    name: String,
    notes: BTreeMap<String, Said>,
    /// An evaluator's.
    pub scores: Scores,
    /// Other steps' metrics, by fold.
    pub metrics: BTreeMap<Group, IndexMap<String, BTreeMap<usize, f64>>>,
    pub details: BTreeMap<(Group, Option<usize>), Vec<Details>>,
}

impl Journal {
    /// Whether this is the first time that a task is met for a step.
    pub fn is_new(&mut self, step: &Step, task: Hash) -> bool {
        self.seen.insert(Hash::of(&(step.lineage, task)))
    }

    pub fn page(&self, step: &Step) -> Option<&Page> {
        self.pages.get(&step.lineage)
    }

    pub fn page_mut(&mut self, step: &Step) -> &mut Page {
        self.pages.entry(step.lineage).or_insert_with(|| Page {
            name: step.name().to_owned(),
            ..Page::default()
        })
    }

    /// One for each node and cause, naming the first task that it stopped.
    pub fn failures(&self) -> Vec<String> {
        let mut by_cause: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        for failure in &self.failures {
            let (task, cause) = failure.split_once(": ").unwrap_or((failure, ""));
            let node = task.split(" (").next().unwrap_or(task);
            by_cause.entry((node, cause)).or_default().push(failure);
        }
        let word = |same: Vec<&str>| match same.len() - 1 {
            0 => same[0].to_owned(),
            more => same[0].replacen(": ", &format!(" and {more} more: "), 1),
        };
        by_cause.into_values().map(word).collect()
    }

    /// One for each node and text. Of a node's versions in several configurations, the one with the
    /// highest count speaks.
    pub fn warnings(&self) -> Vec<String> {
        let mut loudest: BTreeMap<(&str, &str), &Said> = BTreeMap::new();
        for page in self.pages.values() {
            for (text, said) in &page.notes {
                let known = loudest.entry((&page.name, text)).or_insert(said);
                *known = said.max(known);
            }
        }
        let word = |((name, text), (count, symbols)): ((&str, &str), &Said)| {
            let text = text.replace("{n}", &count.to_string());
            match symbols.iter().all(|symbol| text.contains(&**symbol)) {
                true => format!("{name}: {text}"),
                false => format!(
                    "{name} ({}): {text}",
                    some_of(symbols.iter().map(|symbol| &**symbol))
                ),
            }
        };
        let drifts: BTreeMap<_, _> =
            BTreeSet::from_iter(self.pages.values().filter_map(Page::drift))
                .into_iter()
                .collect();
        let drifts = drifts.into_iter().map(|(name, features)| {
            format!("{name}: test values of {features} often lie mostly outside their training range, as price levels do; `detrend` them or use ratios")
        });
        loudest.into_iter().map(word).chain(drifts).collect()
    }
}

impl Page {
    pub fn note(&mut self, group: &Group, notes: &[Note]) {
        for note in notes {
            let (count, symbols) = self.notes.entry(note.text.clone()).or_default();
            *count += note.count;
            if let Group::One(symbol) = group {
                symbols.insert(symbol.clone());
            }
        }
    }

    pub fn measure(&mut self, group: &Group, fold: Option<usize>, metrics: &Metrics) {
        for (name, value) in metrics {
            let by_fold = self
                .metrics
                .entry(group.clone())
                .or_default()
                .entry(name.clone())
                .or_default();
            by_fold.insert(fold.unwrap_or(0), *value);
        }
    }

    /// Each metric's mean over the folds of a symbol, and the mean of those over symbols.
    pub fn mean_scores(&self) -> Scores {
        let mut scores = Scores::default();
        let mut means: IndexMap<&str, Vec<f64>> = IndexMap::new();
        for (group, metrics) in &self.metrics {
            for (name, by_fold) in metrics
                .iter()
                .filter(|(name, _)| *name != TRAINING_ROWS && !name.starts_with(DRIFT))
            {
                let mean = stats::mean(&stats::present(by_fold.values().copied()));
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

    /// The features that drift in at least a quarter of the folds.
    fn drift(&self) -> Option<(&str, String)> {
        let mut folds = 0;
        let mut drifting: BTreeMap<&str, usize> = BTreeMap::new();
        for (name, by_fold) in self.metrics.values().flatten() {
            match name.strip_prefix(DRIFT) {
                Some("") => folds += by_fold.len(),
                Some(feature) => *drifting.entry(feature).or_default() += by_fold.len(),
                None => {}
            }
        }
        drifting.retain(|_, count| *count * 4 >= folds);
        (!drifting.is_empty()).then(|| (self.name.as_str(), some_of(drifting.into_keys())))
    }
}

/// `A, B, C, D, E and 3 more`.
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names = Vec::from_iter(names);
    match names.split_at_checked(MOST_NAMES) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
