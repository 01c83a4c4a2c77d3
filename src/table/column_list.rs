//! A frame's columns, shared between its copies until one of them is changed.
//!
//! A market has a million columns, one for each symbol and feature, and a fit holds several copies
//! of its frames.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Column;

/// It is used as a `Vec<Column>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ColumnList(Arc<Vec<Column>>);

impl ColumnList {
    /// Unlike the vector's own, it lets `column` be made from the same frame.
    pub fn push(&mut self, column: Column) {
        Arc::make_mut(&mut self.0).push(column);
    }
}

impl Deref for ColumnList {
    type Target = Vec<Column>;

    fn deref(&self) -> &Vec<Column> {
        &self.0
    }
}

impl DerefMut for ColumnList {
    fn deref_mut(&mut self) -> &mut Vec<Column> {
        Arc::make_mut(&mut self.0)
    }
}

impl From<Vec<Column>> for ColumnList {
    fn from(columns: Vec<Column>) -> Self {
        Self(Arc::new(columns))
    }
}

impl FromIterator<Column> for ColumnList {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Vec::from_iter(columns).into()
    }
}

impl IntoIterator for ColumnList {
    type Item = Column;
    type IntoIter = std::vec::IntoIter<Column>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}

impl<'a> IntoIterator for &'a ColumnList {
    type Item = &'a Column;
    type IntoIter = std::slice::Iter<'a, Column>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a> IntoIterator for &'a mut ColumnList {
    type Item = &'a mut Column;
    type IntoIter = std::slice::IterMut<'a, Column>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
