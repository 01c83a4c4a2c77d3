//! One symbol's rows.

use std::ops::Range;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::deferred::Slicer;
use super::{Buffer, Column, ColumnList, Index, Role, clock};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub symbol: String,
    pub index: Index,
    pub columns: ColumnList,
    /// 1 for a row that no fit may learn from, such as a dropped outlier. It is still transformed
    /// and predicted.
    pub hidden: Option<Buffer<u8>>,
    /// The rows before every column has had a value. A slice keeps what is left of them, so that
    /// a gap at its start is not taken for warm-up.
    pub warmup: usize,
}

impl Frame {
    /// The internal column of bars that holds the close before any adjustment.
    pub const QUOTED_CLOSE: &str = "quoted_close";

    pub fn new(symbol: impl Into<String>, index: Index, columns: Vec<Column>) -> Self {
        let rows = index.len();
        assert!(columns.iter().all(|column| column.values.len() == rows));
        let awaited = columns
            .iter()
            .filter(|c| c.role != Role::Internal && !c.is_optional);
        let warmup = awaited
            .map(|c| c.values.first_present().unwrap_or(rows))
            .max();
        Self {
            symbol: symbol.into(),
            index,
            warmup: warmup.unwrap_or(0),
            columns: columns.into(),
            hidden: None,
        }
    }

    /// A frame over consecutive days, for examples and tests.
    pub fn daily(symbol: &str, columns: &[(&str, &[f64])]) -> Self {
        let rows = columns.first().map_or(0, |(_, values)| values.len());
        let columns = columns
            .iter()
            .map(|(name, v)| Column::new(*name, v.to_vec()));
        Self::new(symbol, Index::days(rows), columns.collect())
    }

    /// The same rows with other columns.
    pub fn with_columns(&self, columns: Vec<Column>) -> Self {
        Self {
            hidden: self.hidden.clone(),
            ..Self::new(self.symbol.clone(), self.index.clone(), columns)
        }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// The columns that users see.
    pub fn shown(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|c| c.role != Role::Internal)
    }

    pub fn names(&self) -> Vec<&str> {
        self.shown().map(|column| column.name.as_str()).collect()
    }

    /// A column that users see.
    pub fn get(&self, name: &str) -> Option<&Column> {
        self.shown().find(|column| column.name == name)
    }

    pub fn internal(&self, name: &str) -> Option<&Column> {
        let wanted = |column: &&Column| column.role == Role::Internal && column.name == name;
        self.columns.iter().find(wanted)
    }

    /// A column's values, or an error that lists the columns there are.
    pub fn values(&self, name: &str) -> Result<&Buffer<f64>> {
        self.get(name)
            .map(|column| column.values.double())
            .ok_or_else(|| {
                let names = self.names().join(", ");
                anyhow!("{} has no column `{name}`; it has {names}", self.symbol)
            })
    }

    pub fn is_hidden(&self, row: usize) -> bool {
        self.hidden.as_ref().is_some_and(|hidden| hidden[row] != 0)
    }

    /// Also hides the rows for which `hide` holds.
    pub fn hide(&mut self, hide: impl Fn(usize) -> bool) {
        let flag = |row| u8::from(self.is_hidden(row) || hide(row));
        self.hidden = Some((0..self.len()).map(flag).collect());
    }

    /// The rows that a fit may learn from: past warm-up, in the universe and not hidden.
    pub fn trainable_rows(&self) -> Vec<usize> {
        let allowed = |&row: &usize| self.index.is_member(row) && !self.is_hidden(row);
        (self.warmup..self.len()).filter(allowed).collect()
    }

    /// For each row, whether it has a value in every shown column.
    pub fn complete(&self) -> Vec<bool> {
        let mut complete = vec![true; self.len()];
        for column in self.shown() {
            for (complete, value) in complete.iter_mut().zip(column.values.iter()) {
                *complete &= !value.is_nan();
            }
        }
        complete
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let mut slicer = Slicer::new(rows.clone());
        let slice = |column: &Column| column.with_values(slicer.slice(&column.values));
        let is_deferred = |column: &Column| column.values.deferred().is_some();
        let is_whole = !rows.is_empty() && rows == (0..self.len());
        Self {
            symbol: self.symbol.clone(),
            index: self.index.slice(rows.clone()),
            columns: match is_whole && self.columns.iter().all(is_deferred) {
                true => self.columns.clone(),
                false => self.columns.iter().map(slice).collect(),
            },
            hidden: self.hidden.as_ref().map(|h| h.slice(rows.clone())),
            warmup: self.warmup.clamp(rows.start, rows.end) - rows.start,
        }
    }

    /// The columns on the rows of `index`, matched by stamp, and missing where there is no match.
    pub fn on_rows(&self, index: &Index) -> Self {
        let columns = match self.index.time == index.time {
            true => self.columns.to_vec(),
            false => match clock::place_of(&index.time, &self.index.time) {
                Some(rows) => self.slice(rows).columns.to_vec(),
                None => return self.gather(index, &index.matches(&self.index)),
            },
        };
        Self::new(self.symbol.clone(), index.clone(), columns)
    }

    /// For each row of `index`, the values at the given row of this frame, if there is one.
    pub fn gather(&self, index: &Index, rows: &[Option<usize>]) -> Self {
        let columns = self.columns.iter().map(|column| column.gather(rows));
        Self::new(self.symbol.clone(), index.clone(), columns.collect())
    }

    /// The bytes of everything that has one entry for each row, but for deferred columns.
    pub fn row_buffers(&self) -> Vec<&[u8]> {
        let Self {
            index,
            columns,
            hidden,
            symbol: _,
            warmup: _,
        } = self;
        let at_hand = columns
            .iter()
            .filter(|column| column.values.deferred().is_none());
        let columns = at_hand.map(|column| column.values.bytes());
        index
            .row_buffers()
            .chain(hidden.as_deref())
            .chain(columns)
            .collect()
    }

    /// The given rows, which must rise.
    pub fn take(&self, rows: &[usize]) -> Self {
        let take = |column: &Column| column.with_values(column.values.take(rows));
        Self {
            symbol: self.symbol.clone(),
            index: self.index.take(rows),
            columns: self.columns.iter().map(take).collect(),
            hidden: self.hidden.as_ref().map(|hidden| hidden.take(rows)),
            warmup: rows.partition_point(|&row| row < self.warmup),
        }
    }
}
