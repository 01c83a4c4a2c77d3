//! An exported model: a pipeline, what its last fits learnt, and the history that it goes on from.
//!
//! It is stored data, so nothing in it depends on the build, the machine or a cache's keys. Fits are
//! found by the names of nodes. A change to these types, or to the layout of any fitted state, needs
//! a new format and a migration: `tests/fixtures/models/` holds a file that must still give its scores.

mod data;
mod file;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::table::{Clock, Time};
pub use data::{Blob, Data, DataWriter, Rows};
pub use file::{decode, encode, read};

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The version of quantdag.
    pub written_by: String,
    pub name: String,
    pub variant: String,
    /// The configuration's id, under which its predictions are logged.
    pub configuration: String,
    /// In the shape of a pipeline file, with every default written out.
    pub pipeline: Value,
    /// The backtests, and the models that nothing trades.
    pub predictors: Vec<String>,
    /// The nodes that run code of the user's.
    pub code: Vec<String>,
    /// The nodes whose code no audit vouched for.
    pub unverified: Vec<String>,
    /// What nodes read beside their inputs, such as scripts and a universe's members.
    pub files: Vec<PackedFile>,
    /// By the name of the node.
    pub sources: IndexMap<String, History>,
    pub folds: Vec<LastFold>,
    pub tuned_backtests: Vec<TunedBacktest>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedFile {
    /// Its path within the pipeline's folder.
    pub name: String,
    pub is_executable: bool,
    pub content: Blob,
}

/// A source's rows as they were read, before any adjustment.
#[derive(Serialize, Deserialize)]
pub struct History {
    pub rows: Vec<Rows>,
    /// The symbols that were in the universe on the last bar.
    pub members: Vec<String>,
    /// Where it was downloaded from.
    pub provider: Option<String>,
    /// Whether junk or `exclude` may have taken symbols away.
    pub is_narrowed: bool,
}

impl History {
    pub fn is_dated(&self) -> bool {
        self.rows.iter().any(|own| own.clock != Clock::Undated)
    }
}

/// The last fold of a symbol, or of the pool. Its times are those at which bars became known.
#[derive(Serialize, Deserialize)]
pub struct LastFold {
    /// The node whose bars the folds divide.
    pub spine: String,
    pub symbol: Option<String>,
    pub number: usize,
    pub train_after: Time,
    pub train_until: Time,
    pub labels_until: Time,
    /// The stamp of the last training bar.
    pub training_end: String,
    /// The end of the first fold's training window.
    pub tested_after: Time,
    /// A short window that gives the same predictions as the fold's own: the time after which it
    /// starts, and the time after which it predicts.
    pub short_window: Option<[Time; 2]>,
    pub fits: Vec<Fit>,
    /// The test rows of all folds, by the names of the nodes that they are joined from.
    pub tested: IndexMap<String, Vec<Rows>>,
}

/// What one node learnt.
#[derive(Serialize, Deserialize)]
pub struct Fit {
    pub node: String,
    /// It differs from the fold's own for a series that is joined to every symbol.
    pub symbol: Option<String>,
    pub state: Option<Blob>,
    /// For a model that another reads: its predictions of the fold's window, out of fold.
    pub unseen: Option<Vec<Rows>>,
    /// For a tuner its winner, and for a stack its members.
    pub members: Option<Vec<Member>>,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    /// Its position in the node's `input`.
    pub position: usize,
    /// The nodes that a tuner's choice changed, each written out whole.
    pub nodes: IndexMap<String, Value>,
    /// What those learnt.
    pub fits: Vec<Fit>,
}

/// The settings that a tuner chose for its backtest.
#[derive(Serialize, Deserialize)]
pub struct TunedBacktest {
    pub tuner: String,
    pub symbol: Option<String>,
    /// Each with the time after which it holds.
    pub settings: Vec<(Time, Value)>,
}
