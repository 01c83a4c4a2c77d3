//! What a task says beside its output. It is cached with the output, so a run that computes
//! nothing says the same.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Curve, Figure, Frame, Plot, ResultTable, Time, Trading};

/// Values by name, in the order of display. NaN is a metric that is undefined on these rows.
pub type Metrics = IndexMap<String, f64>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    pub notes: Vec<Note>,
    pub scores: Scores,
    pub diagnostics: Diagnostics,
    /// Of the symbol that a source has assembled.
    pub landmarks: super::Landmarks,
    /// Of the file that a source has read, or of the symbol that it has assembled.
    pub shape: Option<Box<super::Shape>>,
    pub details: Details,
}

/// What is known about one fold of a model, beside its scores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// The rows that it learnt from, after warm-up, gaps and purging.
    pub training_rows: Option<usize>,
    /// The features whose test values mostly lie outside their training range, if that was checked.
    pub drifting: Option<Vec<String>>,
    /// The task was skipped because a span is shorter than the symbol's bars. It says which.
    pub shorter_than_a_bar: Option<String>,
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
    pub trading: Option<Trading>,
    /// A model's scores in each calendar year, where its symbols' folds fall on unlike dates.
    pub years: Vec<(i16, Metrics)>,
}

/// A warning. A run merges notes of equal text over folds and symbols, names the symbols, and writes
/// the whole count in place of `{n}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    pub count: usize,
    /// The symbols that it is about, each with the rows that it counts, if it counts rows. If there
    /// are none, it is about the task's own symbol.
    pub symbols: Vec<(String, Vec<RowRun>)>,
}

/// Consecutive rows, by their first and last stamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RowRun {
    pub first: Time,
    pub last: Time,
    pub rows: usize,
}

impl Findings {
    pub fn warn(&mut self, text: impl Into<String>) {
        self.count(1, text);
    }

    /// A warning about `count` things, written with `{n}`. Says nothing about none.
    pub fn count(&mut self, count: usize, text: impl Into<String>) {
        if count > 0 {
            let text = text.into();
            self.notes.push(Note {
                text,
                count,
                symbols: Vec::new(),
            });
        }
    }

    /// A warning that is given only if it holds in all of the node's tasks, which each know only their
    /// own symbols. A note that counts nothing withdraws it.
    pub fn warn_if_everywhere(&mut self, holds: bool, text: String) {
        let (count, symbols) = (usize::from(holds), Vec::new());
        self.notes.push(Note {
            text,
            count,
            symbols,
        });
    }

    /// The same as [`Self::count`] about one symbol, for a task that holds several.
    pub fn about(&mut self, symbol: &str, count: usize, text: impl Into<String>) {
        self.note_symbol(symbol, count, Vec::new(), text.into());
    }

    /// A warning about some rising rows of a frame. A row that several folds hold counts once.
    pub fn rows(
        &mut self,
        frame: &Frame,
        rows: impl IntoIterator<Item = usize>,
        text: impl Into<String>,
    ) {
        let rows = Vec::from_iter(rows);
        let run = |run: &[usize]| RowRun {
            first: frame.index.time[run[0]],
            last: frame.index.time[run[run.len() - 1]],
            rows: run.len(),
        };
        let runs = rows.chunk_by(|a, b| a + 1 == *b).map(run).collect();
        self.note_symbol(&frame.symbol, rows.len(), runs, text.into());
    }

    fn note_symbol(&mut self, symbol: &str, count: usize, runs: Vec<RowRun>, text: String) {
        let symbol = (symbol.to_owned(), runs);
        match self
            .notes
            .iter_mut()
            .find(|note| note.text == text && !note.symbols.is_empty())
        {
            _ if count == 0 => {}
            Some(note) => {
                note.count += count;
                note.symbols.push(symbol);
            }
            None => self.notes.push(Note {
                text,
                count,
                symbols: vec![symbol],
            }),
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
