//! What a task says beside its output. It is cached with the output, so a run that computes
//! nothing says the same.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Curve, Figure, Plot, ResultTable};

/// Values by name, in the order of display. NaN is a metric that is undefined on these rows.
pub type Metrics = IndexMap<String, f64>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    pub notes: Vec<Note>,
    pub scores: Scores,
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub overall: Metrics,
    pub symbols: BTreeMap<String, Metrics>,
    pub folds: BTreeMap<usize, Metrics>,
}

/// The bulky part, which is read from the cache only when it is shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// For `show --table`.
    pub tables: Vec<ResultTable>,
    /// For the report.
    pub figures: Vec<Figure>,
    pub curve: Option<Curve>,
}

/// A warning. A run merges a node's notes of equal text over folds and symbols, and writes the sum
/// of their counts in place of `{n}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    pub count: usize,
}

impl Findings {
    pub fn warn(&mut self, text: impl Into<String>) {
        self.count(1, text);
    }

    /// A warning about `count` things, written with `{n}`. Says nothing about none.
    pub fn count(&mut self, count: usize, text: impl Into<String>) {
        if count > 0 {
            let text = text.into();
            self.notes.push(Note { text, count });
        }
    }

    pub fn metric(&mut self, name: &str, value: f64) {
        self.scores.overall.insert(name.to_owned(), value);
    }

    pub fn table(&mut self, table: ResultTable) {
        self.details.tables.push(table);
    }

    pub fn figure(&mut self, title: impl Into<String>, plot: Plot) {
        let title = title.into();
        self.details.figures.push(Figure { title, plot });
    }
}
