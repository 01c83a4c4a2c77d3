//! What one run of a pipeline found: the input of every report and of the run's record.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::{Curve, Failure, Figure, LeftOut, Scores};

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
    /// The split is shuffled, so the scores mean nothing.
    pub leaky: bool,
    /// The nodes that it ran, inputs first.
    pub nodes: IndexMap<String, NodeOutcome>,
    pub folds: Arc<Vec<FoldOutcome>>,
}

#[derive(Clone, Debug, Default)]
pub struct NodeOutcome {
    pub kind: String,
    pub inputs: Vec<String>,
    /// It depends on a `command` that has not passed `audit`.
    pub unverified: bool,
    /// The columns, as `node.column`, through which its score compares the symbols' price or volume
    /// levels. Vendors adjust those for later splits, so they hold the future.
    pub price_levels: Vec<String>,
    pub scores: Scores,
    /// A backtest's.
    pub curve: Option<Curve>,
    /// Configurations that share the node share these. A fit's are of the last fold, and only
    /// the first few symbols and configurations have any.
    pub figures: Arc<Vec<Figure>>,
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
