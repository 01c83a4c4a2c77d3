//! A small table with no time index, such as a list of trades or of trials.

use serde::{Deserialize, Serialize};

use super::index::Index;
use super::time::{Clock, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ResultTable {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    /// NaN is an empty cell.
    Number(f64),
    Text(String),
    /// `offset` is in seconds east of UTC.
    Time {
        time: Time,
        clock: Clock,
        offset: i32,
    },
}

impl Cell {
    /// The stamp of a row.
    pub fn time(index: &Index, row: usize) -> Self {
        Cell::Time {
            time: index.time[row],
            clock: index.clock,
            offset: index.offset(row),
        }
    }
}

impl ResultTable {
    pub fn new(name: &str, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            name: name.to_owned(),
            columns: columns.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
        }
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Cell::Number(number)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Cell::Number(count as f64)
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Cell::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Cell::Text(text.to_owned())
    }
}
