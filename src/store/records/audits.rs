//! What audits found of each program. These are records and not cached results, so that no
//! trimming of the cache can bring a leaking program back into good standing.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::jsonl::JsonLines;
use crate::store::Hash;

/// What an audit does to the data after a cut.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Rewritten,
    Removed,
}

/// A value from before a cut that moved when the data after it changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leak {
    pub variant: String,
    pub node: String,
    pub column: String,
    pub symbol: String,
    pub time: String,
    pub cut: String,
    pub change: Change,
    pub before: Option<f64>,
    pub after: Option<f64>,
}

/// The evidence, without the node.
impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [before, after] = [self.before, self.after]
            .map(|value| value.map_or("missing".to_owned(), |value| value.to_string()));
        let change = match self.change {
            Change::Rewritten => "rewritten",
            Change::Removed => "removed",
        };
        write!(
            f,
            "when the data after {} was {change}, its column `{}` for {} on {} went from {before} to {after}",
            self.cut, self.column, self.symbol, self.time
        )
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audited {
    Passed {
        /// The hash of all that lies between the data and the program.
        inputs: String,
        /// The hash of each symbol's rows.
        data: BTreeSet<String>,
    },
    Failed(Leak),
}

pub struct AuditLog(JsonLines);

impl AuditLog {
    pub fn new(cache: &Path, program: Hash) -> Self {
        Self(JsonLines {
            path: cache.join("audits").join(format!("{program}.jsonl")),
            kind: "audits",
            format: 1,
        })
    }

    pub fn read(&self) -> Result<Vec<Audited>> {
        self.0.read()
    }

    pub fn add(&self, audited: Audited) -> Result<()> {
        self.0
            .append(|known| Vec::from_iter((!known.contains(&audited)).then_some(audited)))
    }
}
