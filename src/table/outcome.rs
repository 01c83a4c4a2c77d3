//! What one run of a pipeline found: the input of every report and of the run's record.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::time::DAY;
use super::{Curve, Failure, Figure, LeftOut, Metrics, Scores, Time, Trading};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub pipeline: String,
    pub configurations: Vec<ConfigurationOutcome>,
    /// By node, over all configurations.
    pub activity: IndexMap<String, Activity>,
    pub warnings: Vec<String>,
    /// The files, symbols and folds that the scores do not cover.
    pub left_out: Vec<LeftOut>,
    /// One for each node and cause.
    pub failures: Vec<Failure>,
    pub seconds: f64,
}

/// One variant at one point of its sweep.
#[derive(Clone, Debug, Default)]
pub struct ConfigurationOutcome {
    /// The variant's name; `default` if the pipeline has no variants.
    pub name: String,
    /// The sweep's values.
    pub set: IndexMap<String, Value>,
    /// A hash of what it computes. Names of nodes, paths and the data do not enter it.
    pub id: String,
    /// `seed`, `scope`, `split.KEY`, `node.kind` and `node.parameter`, with defaults filled in.
    pub resolved: IndexMap<String, Value>,
    /// The content hash of each symbol's bars.
    pub data: BTreeMap<String, String>,
    /// The symbols that it scores, each with what recognises its prices under another name.
    pub series: Arc<BTreeMap<String, Landmarks>>,
    /// The split is shuffled, so the scores mean nothing.
    pub leaky: bool,
    /// The nodes that it ran, inputs first.
    pub nodes: IndexMap<String, NodeOutcome>,
    pub folds: Arc<Vec<FoldOutcome>>,
    pub fold_dates: Arc<FoldDates>,
    /// Those of its tuners that backtest their trials.
    pub searches: Vec<Search>,
}

/// The backtests that a tuner ran on its training windows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// A hash of what was tuned and of the space.
    pub key: String,
    /// In one fold.
    pub trials: usize,
    /// The end of the last training window.
    pub until: Time,
}

/// Hashes of stretches of a price series. Series that overlap share some.
pub type Landmarks = Vec<u64>;

impl ConfigurationOutcome {
    /// The model and the backtest of each result that it offers: one for each backtest, and one for
    /// each model that nothing trades or combines. There is always one, so that a failure shows.
    pub fn subjects(&self) -> Vec<(Option<&str>, Option<&str>)> {
        let role = |name: &String| self.nodes.get(name).map(|node| node.role);
        // A model is also used through a node between, such as a portfolio or a rule.
        let users = self
            .nodes
            .values()
            .filter(|node| node.role != NodeRole::Other);
        let (mut pending, mut used) = (Vec::from_iter(users), HashSet::new());
        while let Some(user) = pending.pop() {
            let new = user.inputs.iter().filter(|name| used.insert(*name));
            pending.extend(new.filter_map(|name| self.nodes.get(name)));
        }
        let behind = |name: &&String| {
            let between = self
                .nodes
                .get(*name)
                .filter(|node| node.role == NodeRole::Other);
            between?.inputs.first()
        };
        let mut subjects = Vec::new();
        for (name, node) in &self.nodes {
            match node.role {
                NodeRole::Backtest => {
                    let mut chain = std::iter::successors(node.inputs.first(), behind);
                    let model = chain.find(|name| role(name) == Some(NodeRole::Model));
                    subjects.push((model.map(String::as_str), Some(name.as_str())));
                }
                NodeRole::Model if !used.contains(name) => {
                    subjects.push((Some(name.as_str()), None))
                }
                _ => {}
            }
        }
        if subjects.is_empty() {
            subjects.push((None, None));
        }
        subjects
    }
}

/// What a node is to a report, whatever its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeRole {
    /// Its predictions are scored against labels.
    Model,
    /// It trades predictions.
    Backtest,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct NodeOutcome {
    pub kind: String,
    pub role: NodeRole,
    /// A hash of the user's program that it runs, with the files that this depends on.
    pub code: Option<String>,
    pub inputs: Vec<String>,
    /// It depends on a `command` or a Python function that has not passed `audit`.
    pub unverified: bool,
    /// The look-ahead that an audit found in it or above it, in words.
    pub leak: Option<String>,
    /// The columns, as `node.column`, through which its score compares the symbols' price or volume
    /// levels. Vendors adjust those for later splits, so they hold the future.
    pub price_levels: Vec<String>,
    /// The tables without dates that it rests on and that lack symbols which end early, with how many.
    pub survivor_tables: BTreeMap<String, usize>,
    pub scores: Scores,
    /// A backtest's.
    pub curve: Option<Curve>,
    /// A model's scores in each calendar year, if its folds are [uneven](FoldDates::is_uneven).
    pub years: Vec<(i16, Metrics)>,
    /// Configurations that share the node share these. A fit's are of the last fold, and only
    /// the first few symbols, and the first and the best few configurations, have any.
    pub figures: Arc<Vec<Figure>>,
    /// A backtest's, in the best few configurations.
    pub trading: Option<Arc<Trading>>,
}

/// When each fold was tested, over all symbols.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FoldDates {
    /// By the fold's number, the stamps of its first and last test bars.
    pub tested: BTreeMap<usize, [String; 2]>,
    /// Folds of one number lie far apart for different symbols, so their scores mix periods.
    pub is_uneven: bool,
}

impl FoldDates {
    /// Whether the times at which the symbols start one fold lie over a month apart.
    pub fn lie_apart(starts: impl Iterator<Item = Time> + Clone) -> bool {
        let ends = starts.clone().min().zip(starts.max());
        ends.is_some_and(|(first, last)| last.saturating_sub(first) > 31 * DAY)
    }
}

#[derive(Clone, Debug)]
pub struct FoldOutcome {
    /// Absent when all symbols are pooled.
    pub symbol: Option<String>,
    pub number: usize,
    pub train_from: String,
    pub test_from: String,
    pub test_to: String,
    pub test_rows: usize,
    /// For each model, the rows that it trained on after warm-up, gaps and purging.
    pub usable_rows: IndexMap<String, usize>,
}

/// Counts of tasks.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Activity {
    pub ran: usize,
    pub cached: usize,
    pub failed: usize,
    /// The fits really computed.
    pub fits: usize,
    /// Spent computing, summed over threads.
    pub seconds: f64,
}

/// A metric's own name, and the suffix of its horizon if there are several: `accuracy` and `_5`.
pub fn split_horizon(metric: &str) -> (&str, &str) {
    let starts_suffix = |&at: &usize| metric[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    metric.split_at(
        metric
            .rfind('_')
            .filter(starts_suffix)
            .unwrap_or(metric.len()),
    )
}
