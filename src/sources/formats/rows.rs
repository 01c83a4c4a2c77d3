//! What every format is read as: blocks of rows of cells.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use super::delimited::Text;
use crate::sources::cells::Stamp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<T> {
    Empty,
    /// Trimmed, and never empty.
    Text(T),
    Number(f64),
    /// Kept apart from numbers because nanoseconds since 1970 need all 64 bits.
    Integer(i64),
    Stamp(Stamp),
}

pub type Cell<'a> = Content<&'a [u8]>;
pub type Value = Content<Box<[u8]>>;

impl<'a> Cell<'a> {
    #[inline(always)]
    pub fn from_text(text: &'a [u8]) -> Self {
        if let [b'!'..=255, .., b'!'..=255] = text {
            return Cell::Text(text);
        }
        match text.trim_ascii() {
            [] => Cell::Empty,
            text => Cell::Text(text),
        }
    }

    pub fn to_value(self) -> Value {
        self.map(|text| (*text).into())
    }

    /// For a message: in backticks, and cut short if it is long.
    pub fn quoted(self) -> String {
        match self {
            Cell::Empty => "an empty cell".to_owned(),
            _ => format!("`{}`", excerpt(&self.to_string(), 60)),
        }
    }
}

impl<T> Content<T> {
    #[inline]
    fn map<'a, U>(&'a self, convert: impl FnOnce(&'a T) -> U) -> Content<U> {
        match *self {
            Content::Empty => Content::Empty,
            Content::Text(ref text) => Content::Text(convert(text)),
            Content::Number(number) => Content::Number(number),
            Content::Integer(integer) => Content::Integer(integer),
            Content::Stamp(stamp) => Content::Stamp(stamp),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Cell::from_text(text.as_bytes()).to_value()
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cell::Empty => Ok(()),
            Cell::Text(text) => String::from_utf8_lossy(text).trim().fmt(f),
            Cell::Number(number) => number.fmt(f),
            Cell::Integer(integer) => integer.fmt(f),
            Cell::Stamp(stamp) => stamp.fmt(f),
        }
    }
}

/// The start of some text from outside, on one line and with nothing that a terminal would obey.
pub fn excerpt(text: &str, most: usize) -> String {
    let plain = |letter: char| if letter.is_control() { ' ' } else { letter };
    let mut shown: String = text.chars().take(most).map(plain).collect();
    if text.chars().nth(most).is_some() {
        shown.push('…');
    }
    shown
}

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
}

impl<'a> Row<'a> {
    pub fn width(self) -> usize {
        match self.cells {
            Cells::Text { spans, .. } => spans.len(),
            Cells::Values(values) => values.len(),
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
            Cells::Values(values) => values.get(column).map(|value| value.map(|text| &**text)),
        };
        cell.unwrap_or(Cell::Empty)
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

/// Whole rows that one thread can read without the others.
pub enum Block {
    Text(Text),
    Records(Arc<Vec<Record>>),
}

/// Takes an item and says whether it wants more.
pub type Visit<'a, T> = &'a mut dyn FnMut(T) -> Result<bool>;

impl Block {
    pub fn rows_at_most(&self) -> usize {
        match self {
            Block::Text(text) => text.lines,
            Block::Records(records) => records.len(),
        }
    }

    /// Whether `each` wants more.
    pub fn rows(&self, each: &mut dyn FnMut(Row) -> Result<bool>) -> Result<bool> {
        match self {
            Block::Text(text) => text.rows(each),
            Block::Records(records) => {
                for record in records.iter() {
                    if !each(record.row())? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
        }
    }
}

/// Rows that can be read from the start any number of times.
pub trait Table {
    fn blocks(&mut self, each: Visit<Block>) -> Result<()>;

    /// What users call a row of this format.
    fn unit(&self) -> &'static str {
        "row"
    }

    /// Whether a column that starts with numbers cannot go on with text.
    fn has_typed_columns(&self) -> bool {
        false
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
    fn blocks(&mut self, each: Visit<Block>) -> Result<()> {
        each(Block::Records(self.records.clone())).map(drop)
    }

    fn unit(&self) -> &'static str {
        self.unit
    }
}
