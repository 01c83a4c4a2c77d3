//! Reads a block's cells as times and numbers. It goes row by row, and serves every format.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Error, Result, anyhow, bail};

use super::conventions::Conventions;
use super::remarks::Remarks;
use super::selection::Filter;
use super::shared::SharedColumn;
use crate::sources::cells::{self, Cell, Decimal, Stamp};
use crate::sources::formats::{Block, Row, Table};
use crate::sources::layout::{Field, Layout, names};
use crate::sources::options::Options;
use crate::table::Categories;

const SUMMARIES: [&str; 11] = [
    "total",
    "totals",
    "sum",
    "summe",
    "average",
    "mean",
    "gesamt",
    "合计",
    "总计",
    "grandtotal",
    "copyright",
];

pub struct Parser<'a> {
    pub layout: &'a Layout,
    pub unit: &'static str,
    /// The symbol of each chosen group of columns, for rows that name none.
    pub symbols: Vec<&'a str>,
    /// For each field, its values if they need no parsing.
    pub shared: Vec<Option<SharedColumn>>,
    /// For each chosen group in turn, where each field that is parsed is found.
    pub columns: Vec<Found>,
    /// Where the adjusted close and the close are among a group's parsed fields, if both are.
    pub closes: Option<[usize; 2]>,
    pub filter: &'a Filter<'a>,
    pub conventions: Conventions,
    /// The cells that a row must have: up to the last column with a name.
    least_width: usize,
}

#[derive(Clone, Copy)]
pub enum Found {
    Number(usize),
    Text(usize),
    Nowhere,
}

/// A block's rows, in the file's order.
#[derive(Default)]
pub struct Parsed {
    /// For each stretch of rows with one symbol: its end in `symbols`, and its end in the rows.
    pub runs: Vec<(usize, usize)>,
    pub symbols: Vec<u8>,
    pub lines: Vec<u32>,
    pub stamps: Vec<Stamp>,
    pub known: Vec<Stamp>,
    /// Row by row: every parsed field of every chosen group.
    pub values: Vec<f64>,
    /// The texts behind the codes among them.
    pub names: HashSet<String>,
    pub remarks: Remarks,
}

impl<'a> Parser<'a> {
    pub fn new(
        table: &mut dyn Table,
        layout: &'a Layout,
        options: &Options,
        filter: &'a Filter,
    ) -> Result<Self> {
        let is_chosen = |group: &&_| {
            layout.symbol.is_some() || filter.has_symbol(layout.symbol_of(group).as_bytes())
        };
        let groups = layout.groups.iter().filter(is_chosen);
        let share = |(column, field): (&Option<usize>, &Field)| {
            let column = column.filter(|_| layout.groups.len() == 1 && !field.is_category())?;
            table.numbers(column).map(SharedColumn::new)
        };
        let first = layout.groups[0].columns.iter().zip(&layout.fields);
        let shared: Vec<_> = first.map(share).collect();
        let columns = groups
            .clone()
            .flat_map(|group| group.columns.iter().zip(&layout.fields).zip(&shared));
        let found = |(column, field): (&Option<usize>, &Field)| match *column {
            Some(column) if field.is_category() => Found::Text(column),
            Some(column) => Found::Number(column),
            None => Found::Nowhere,
        };
        let named = layout.names.iter().rposition(|name| !name.is_empty());
        let parsed = || {
            layout
                .fields
                .iter()
                .zip(&shared)
                .filter(|own| own.1.is_none())
        };
        let adjusted = parsed().position(|own| matches!(own.0, Field::AdjustedClose));
        let close = parsed().position(|own| matches!(own.0, Field::Shown(name) if name == "close"));
        Ok(Self {
            layout,
            closes: adjusted.zip(close).map(Into::into),
            unit: table.unit(),
            symbols: groups.map(|group| layout.symbol_of(group)).collect(),
            columns: columns
                .filter(|(_, shared)| shared.is_none())
                .map(|(column, _)| found(column))
                .collect(),
            shared,
            filter,
            conventions: Conventions::of(table, layout, options)?,
            least_width: named.map_or(layout.names.len(), |last| last + 1),
        })
    }

    /// How many values are parsed for each symbol in a row.
    pub fn fields(&self) -> usize {
        self.columns.len() / self.symbols.len()
    }

    pub fn parse(&self, block: &dyn Block) -> Result<Parsed> {
        if let Some(parsed) = self.by_column(block) {
            return Ok(parsed);
        }
        let rows = block.rows_at_most().min(8192);
        let mut parsed = Parsed {
            lines: Vec::with_capacity(rows),
            stamps: Vec::with_capacity(rows),
            values: Vec::with_capacity(rows * self.columns.len().min(64)),
            ..Parsed::default()
        };
        let mut scratch = Vec::new();
        block.rows(&mut |row| {
            if self.layout.lines.contains(&row.line) {
                self.row(row, &mut scratch, &mut parsed)?;
            }
            Ok(true)
        })?;
        Ok(parsed)
    }

    #[inline]
    fn row(&self, row: Row, scratch: &mut Vec<u8>, parsed: &mut Parsed) -> Result<()> {
        let (layout, conventions) = (self.layout, &self.conventions);
        let symbol = layout
            .symbol
            .as_ref()
            .map(|column| column.read(row, scratch));
        if symbol.is_some_and(|symbol| !symbol.is_empty() && !self.filter.has_symbol(symbol)) {
            // Such a row may still be the start of a second table.
            if let Some(time) = layout.time
                && !row.cells().any(cells::looks_like_number)
            {
                _ = self.undated(row, time, parsed);
            }
            return Ok(());
        }
        let mut stamp = match layout.time {
            Some(time) => {
                let iso = row
                    .text(time)
                    .and_then(|text| conventions.dates.read_iso(text));
                match iso.or_else(|| conventions.dates.read(row.get(time))) {
                    Some(stamp) => stamp,
                    None => return self.undated(row, time, parsed),
                }
            }
            None if layout.is_about_a_symbol(row) => Stamp {
                wall: 0,
                offset: None,
            },
            None => {
                (parsed.remarks.words).add(usize::from(row.filled() > 0), row.line);
                return Ok(());
            }
        };
        if let Some(column) = layout.time_of_day {
            match conventions.times_of_day.set(stamp, row.get(column)) {
                Some(timed) => stamp = timed,
                None if !self.filter.has_time(stamp) => {}
                None => return Err(self.fault(row, column, "a time of day")),
            }
        }
        if self.filter.has_time(stamp) || layout.time.is_none() {
            if let (Some([]), Some(symbols)) = (symbol, &layout.symbol) {
                return Err(self.fault(row, symbols.column, "a symbol"));
            }
            self.values(row, stamp, parsed)?;
        }
        if symbol.is_none_or(|symbol| !symbol.is_empty()) {
            parsed.end_rows(symbol.unwrap_or_default(), parsed.stamps.len());
        }
        Ok(())
    }

    #[inline]
    fn values(&self, row: Row, stamp: Stamp, parsed: &mut Parsed) -> Result<()> {
        let (layout, conventions) = (self.layout, &self.conventions);
        if row.width() != layout.names.len() && row.is_delimited() {
            self.check_width(row)?;
        }
        if let Some(column) = layout.known_at {
            let cell = row.get(column);
            match conventions
                .known_dates
                .iter()
                .find_map(|dates| dates.read(cell))
            {
                Some(known) => parsed.known.push(known),
                None if cells::is_missing(cell) => {
                    parsed.remarks.unpublished.add(1, row.line);
                    return Ok(());
                }
                None => return Err(self.fault(row, column, "a date")),
            }
        }
        for &column in &self.columns {
            let value = match column {
                Found::Number(column) => {
                    let (text, decimal) = (row.text(column), conventions.decimal);
                    let short = text.and_then(|text| cells::short_number(text, decimal));
                    match short.or_else(|| cells::number(row.get(column), decimal)) {
                        Some(number) => number,
                        None => self.missing(row, column)?,
                    }
                }
                Found::Text(column) => self.category(row.get(column), &mut parsed.names),
                Found::Nowhere => f64::NAN,
            };
            parsed.values.push(value);
        }
        if layout
            .symbol
            .as_ref()
            .is_some_and(|symbols| symbols.other_kinds(row).next().is_some())
        {
            parsed.remarks.other_kinds.add(1, row.line);
        }
        parsed.stamps.push(stamp);
        parsed.lines.push(row.line as u32);
        Ok(())
    }

    #[inline(never)]
    pub fn category(&self, cell: Cell, names: &mut HashSet<String>) -> f64 {
        let mut name = cells::symbol(cell);
        // Text from a web page has spaces that nobody could type in a formula.
        if !name.is_ascii() {
            name = name.replace('\u{a0}', " ");
        }
        if name.is_empty() || !names.contains(&name) && self.layout.codes.is_missing_text(cell) {
            return f64::NAN;
        }
        let code = Categories::code(&name);
        names.insert(name);
        code
    }

    /// A row without a date is an error unless it is plainly not data.
    #[cold]
    fn undated(&self, row: Row, time: usize, parsed: &mut Parsed) -> Result<()> {
        if row.cells().all(|cell| cell.to_string().is_empty()) {
            return Ok(());
        }
        let text = row.get(time).to_string();
        let is_summary = |cell: Cell| SUMMARIES.contains(&names::key(&cell.to_string()).as_str());
        let is_prose = !text.starts_with(|letter: char| letter.is_ascii_digit())
            && !row.cells().any(cells::looks_like_number)
            && !row.cells().any(cells::looks_like_stamp);
        if is_prose || is_summary(row.get(time)) || is_summary(row.get(0)) {
            parsed.remarks.words.add(1, row.line);
            return Ok(());
        }
        let fault = self.fault(row, time, "a date");
        match row.get(time) {
            Cell::Empty => Err(fault),
            _ if parsed.stamps.is_empty() => bail!("{fault}; if it is one, set `date_format`"),
            _ => bail!("{fault} as the others are written"),
        }
    }

    #[cold]
    fn check_width(&self, row: Row) -> Result<()> {
        let (found, named) = (row.width(), self.layout.names.len());
        let place = format_args!("{} {} has {found} cells", self.unit, row.line);
        if found < self.least_width {
            bail!("{place}, not {named}; the file may be cut short");
        }
        if row.cells().skip(named).any(|cell| cell != Cell::Empty) {
            bail!("{place}, not {named}; a value that holds the separator must be in quotes");
        }
        Ok(())
    }

    /// A cell that is no number is an error, unless it is a code for a missing one.
    #[cold]
    fn missing(&self, row: Row, column: usize) -> Result<f64> {
        if self.layout.codes.is_missing(row.get(column)) {
            return Ok(f64::NAN);
        }
        let what = match (
            cells::looks_like_number(row.get(column)),
            self.conventions.decimal,
        ) {
            (false, _) => {
                "a number; correct it, or list it in `missing` if it stands for a missing value"
            }
            (true, Decimal::Point) => {
                "a number with a decimal point, as the others are; see `decimal`"
            }
            (true, Decimal::Comma) => {
                "a number with a decimal comma, as the others are; see `decimal`"
            }
        };
        Err(self.fault(row, column, what))
    }

    #[cold]
    fn fault(&self, row: Row, column: usize, what: &str) -> Error {
        let (label, value) = (self.layout.label(column), row.get(column).quoted());
        anyhow!(
            "{} {}, column {label}: {value} is not {what}",
            self.unit,
            row.line
        )
    }
}

impl Parsed {
    /// Each stretch of rows with one symbol, as that is written.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = (&[u8], Range<usize>)> {
        self.runs.iter().scan((0, 0), |start, &end| {
            let start = std::mem::replace(start, end);
            Some((&self.symbols[start.0..end.0], start.1..end.1))
        })
    }

    /// Gives `symbol` those of the first `rows` that have none yet.
    #[inline]
    pub fn end_rows(&mut self, symbol: &[u8], rows: usize) {
        let start = self.runs.iter().nth_back(1).map_or(0, |run| run.0);
        match self.runs.last_mut() {
            // A file with no column of symbols is one run, and comparing empty slices is slow.
            Some(run) if symbol.is_empty() || self.symbols[start..] == *symbol => run.1 = rows,
            _ => {
                self.symbols.extend(symbol);
                self.runs.push((self.symbols.len(), rows));
            }
        }
    }
}
