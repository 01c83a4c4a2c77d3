//! What every format is read as: blocks of rows of cells.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow_buffer::ScalarBuffer;

use super::arrow_column::ArrowColumn;
use super::grid::Grid;
use crate::sources::cells::{Cell, Value};

/// A row that is only lent to its reader.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// As the user counts it, in [`Table::unit`]s.
    pub line: usize,
    pub(super) cells: Cells<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Cells<'a> {
    /// Cell `i` is `bytes[spans[i][0]..spans[i][1]]`.
    Text {
        bytes: &'a [u8],
        spans: &'a [[usize; 2]],
    },
    Values(&'a [Value]),
    Arrow {
        columns: &'a [Box<dyn ArrowColumn>],
        row: usize,
    },
}

impl<'a> Row<'a> {
    pub fn width(self) -> usize {
        match self.cells {
            Cells::Text { spans, .. } => spans.len(),
            Cells::Values(values) => values.len(),
            Cells::Arrow { columns, .. } => columns.len(),
        }
    }

    /// Empty past the row's end.
    #[inline(always)]
    pub fn get(self, column: usize) -> Cell<'a> {
        let cell = match self.cells {
            Cells::Text { bytes, spans } => {
                let span = spans.get(column);
                span.map(|&[start, end]| Cell::from_text(&bytes[start..end]))
            }
            Cells::Values(values) => values.get(column).map(Value::cell),
            Cells::Arrow { columns, row } => columns.get(column).map(|column| column.get(row)),
        };
        cell.unwrap_or(Cell::Empty)
    }

    /// A cell of delimited text as it is written. It spares the usual cell the cost of [`Self::get`].
    #[inline(always)]
    pub fn text(self, column: usize) -> Option<&'a [u8]> {
        let Cells::Text { bytes, spans } = self.cells else {
            return None;
        };
        let &[start, end] = spans.get(column)?;
        bytes.get(start..end)
    }

    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> + Clone {
        (0..self.width()).map(move |column| self.get(column))
    }

    pub fn filled(self) -> usize {
        self.cells().filter(|cell| *cell != Cell::Empty).count()
    }

    /// Whether separators place the cells, so that one too many or too few moves the others.
    pub fn is_delimited(self) -> bool {
        matches!(self.cells, Cells::Text { .. })
    }

    pub fn to_record(self) -> Record {
        Record {
            line: self.line,
            values: self.cells().map(Cell::to_value).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    pub line: usize,
    pub values: Vec<Value>,
}

impl Record {
    /// The names of a format that keeps them apart from its rows.
    pub fn header<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let values = names.map(Value::from).collect();
        Self { line: 0, values }
    }

    pub fn row(&self) -> Row<'_> {
        Row {
            line: self.line,
            cells: Cells::Values(&self.values),
        }
    }
}

/// Takes an item and says whether it wants more.
pub type Visit<'a, T> = &'a mut dyn FnMut(T) -> Result<bool>;

/// A block whose columns can each be read in one pass.
pub struct ByColumn {
    pub lines: Range<usize>,
    pub columns: Vec<Box<dyn ArrowColumn>>,
}

impl ByColumn {
    /// Counted from the block's first.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        let columns = &self.columns;
        Row {
            line: self.lines.start + row,
            cells: Cells::Arrow { columns, row },
        }
    }
}

/// Whole rows that one thread can read without the others.
pub trait Block: Send {
    fn rows_at_most(&self) -> usize;

    /// Whether `each` wants more.
    fn rows(&self, each: &mut dyn FnMut(Row) -> Result<bool>) -> Result<bool>;

    /// The same rows by column, if they are held that way.
    fn by_column(&self) -> Option<ByColumn> {
        None
    }

    /// The lines from `first_line` on, if they are plain text of `width` cells each.
    fn grid(&self, _first_line: usize, _width: usize) -> Option<Grid<'_>> {
        None
    }
}

impl Block for Arc<Vec<Record>> {
    fn rows_at_most(&self) -> usize {
        self.len()
    }

    fn rows(&self, each: &mut dyn FnMut(Row) -> Result<bool>) -> Result<bool> {
        for record in self.iter() {
            if !each(record.row())? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Rows that can be read from the start any number of times.
pub trait Table {
    fn blocks(&mut self, each: Visit<Box<dyn Block>>) -> Result<()>;

    /// What users call a row of this format.
    fn unit(&self) -> &'static str {
        "row"
    }

    /// Whether a column that starts with numbers cannot go on with text.
    fn has_typed_columns(&self) -> bool {
        false
    }

    /// A column in chunks, if it is in memory already and holds only finite numbers or NaN.
    fn numbers(&self, _column: usize) -> Option<Vec<ScalarBuffer<f64>>> {
        None
    }

    /// The months in each period of a column, if its type says that it counts such periods.
    fn named_months(&self, _column: usize) -> Option<i64> {
        None
    }

    /// About how many blocks there are, if that is known.
    fn expected_blocks(&self) -> Option<usize> {
        None
    }

    fn separator(&self) -> Option<u8> {
        None
    }

    fn rows(&mut self, each: &mut dyn FnMut(Row) -> Result<bool>) -> Result<()> {
        self.blocks(&mut |block| block.rows(each))
    }

    /// The first rows that hold anything.
    fn head(&mut self, count: usize) -> Result<Vec<Record>> {
        let mut head = Vec::new();
        self.rows(&mut |row| {
            if row.filled() > 0 {
                head.push(row.to_record());
            }
            Ok(head.len() < count)
        })?;
        Ok(head)
    }
}

/// A table that is held in memory.
pub struct Records {
    records: Arc<Vec<Record>>,
    unit: &'static str,
}

impl Records {
    pub fn new(records: Vec<Record>, unit: &'static str) -> Self {
        let records = Arc::new(records);
        Self { records, unit }
    }
}

impl Table for Records {
    fn blocks(&mut self, each: Visit<Box<dyn Block>>) -> Result<()> {
        each(Box::new(self.records.clone())).map(drop)
    }

    fn unit(&self) -> &'static str {
        self.unit
    }
}

/// A table that could not be opened, and says why when it is read.
impl Table for anyhow::Error {
    fn blocks(&mut self, _: Visit<Box<dyn Block>>) -> Result<()> {
        anyhow::bail!("{self:#}")
    }
}
