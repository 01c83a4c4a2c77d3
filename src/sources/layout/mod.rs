//! Decides, from a table's first rows, which column holds what.

mod attributes;
mod codes;
mod content;
mod header;
pub mod names;
mod prices;
pub mod second_table;
mod symbols;
mod values;

pub use symbols::of_file as symbol_of_file;

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::cells::{is_missing, looks_like_number, looks_like_period, looks_like_time_of_day};
use super::formats::{Cell, Row, Table, excerpt};
use super::options::{ColumnNames, Options, Wanted};
use crate::table::Findings;
use codes::Codes;
use content::Content;
use header::Header;
use names::Meaning;
use symbols::SymbolColumn;

/// How many rows decide the layout.
pub const HEAD: usize = 200;
/// With so many more numbers than words, a column's other cells are not looked at.
const ENOUGH_NUMBERS: i32 = 8;

pub struct Layout {
    /// The rows of data. Titles and names come before them, and a second table may follow.
    pub lines: Range<usize>,
    titles: Vec<String>,
    pub names: Vec<String>,
    /// Absent from a table of attributes.
    pub time: Option<usize>,
    pub time_of_day: Option<usize>,
    pub symbol: Option<SymbolColumn>,
    /// The symbol of a table that names none.
    file_symbol: String,
    pub codes: Codes,
    pub known_at: Option<usize>,
    /// The values that are read.
    pub fields: Vec<Field>,
    /// One, unless symbols stand side by side.
    pub groups: Vec<Group>,
}

pub enum Field {
    Shown(String),
    Category(String),
    AdjustedClose,
    /// The only volume of a file that has both quoted and adjusted closes.
    AdjustedVolume,
    /// What the close is divided by, to adjust it for splits.
    SplitFactor,
}

impl Field {
    fn of(name: &str, content: &Content) -> Self {
        match content {
            Content::Text => Field::Category(name.to_owned()),
            _ => Field::Shown(name.to_owned()),
        }
    }

    pub fn is_category(&self) -> bool {
        matches!(self, Field::Category(_))
    }
}

pub struct Group {
    pub symbol: Option<String>,
    /// For each field, where it is.
    pub columns: Vec<Option<usize>>,
}

impl Layout {
    /// `name` is the file's.
    pub fn find(
        table: &mut dyn Table,
        name: &str,
        options: &Options,
        wanted: Wanted,
        notes: &mut Findings,
    ) -> Result<Self> {
        let head = table.head(HEAD)?;
        let given = &options.columns;
        let (known_at, dated) = match wanted {
            Wanted::Table {
                known_at, dated, ..
            } => (known_at, dated),
            Wanted::Bars { .. } => (None, Some(true)),
        };
        let attributes = match dated {
            Some(true) => None,
            _ => attributes::header(&head, options, dated.is_some()),
        };
        let is_dated = attributes.is_none();
        ensure!(
            !is_dated || dated != Some(false),
            "no column of symbols above rows of attributes; name it with `columns: {{symbol: NAME}}`"
        );
        let header = attributes.map_or_else(|| Header::find(&head, options), Ok)?;
        let mut columns = Columns::new(header, options);
        let known_at = known_at.map(|name| columns.claim(name)).transpose()?;
        let times = is_dated.then(|| columns.times(given, known_at, dated.is_none()));
        let (time, time_of_day) = times.transpose()?.unzip();
        let (symbol, file_symbol) = symbols::find(&mut columns, name, options, is_dated)?;
        let (fields, groups) = match wanted {
            Wanted::Bars { extra } => {
                let (mut fields, groups) =
                    prices::find(&mut columns, given, extra, symbol.is_some(), notes)?;
                let first = fields.len() - extra.len();
                let places = Vec::from_iter(groups[0].columns[first..].iter().flatten().copied());
                let contents = content::of(&columns, table, time, &places)?;
                fields.truncate(first);
                fields.extend(
                    extra
                        .iter()
                        .zip(&contents)
                        .map(|(name, c)| Field::of(name, c)),
                );
                (fields, groups)
            }
            Wanted::Table {
                keep, categories, ..
            } => {
                if let Some(time) = time.filter(|_| symbol.is_none() && options.missing.is_none()) {
                    let is_packed = looks_like_number(columns.header.first().get(time));
                    columns
                        .codes
                        .assume_french(is_packed && columns.name(time).is_empty());
                }
                values::find(&mut columns, table, time, keep, categories, notes)?
            }
        };
        Ok(Self {
            lines: columns.header.first().line..usize::MAX,
            titles: columns.header.titles,
            file_symbol,
            codes: columns.codes,
            names: columns.header.names,
            time,
            time_of_day: time_of_day.flatten(),
            symbol,
            known_at,
            fields,
            groups,
        })
    }

    /// A group's symbol, where no column gives it.
    pub fn symbol_of<'a>(&'a self, group: &'a Group) -> &'a str {
        group.symbol.as_ref().unwrap_or(&self.file_symbol)
    }

    /// Whether a row of a table without dates is about a symbol, and is no note or repeated header.
    pub fn is_about_a_symbol(&self, row: Row) -> bool {
        let Some(symbols) = &self.symbol else {
            return row.filled() > 0;
        };
        let symbol = row.get(symbols.column).to_string();
        let is_note = symbol.is_empty() || symbol.contains([' ', ':']);
        let is_name = |(cell, name): (Cell, &String)| cell.to_string() == *name;
        (row.filled() > 1 || !is_note)
            && !row.cells().zip(&self.names).all(is_name)
            && !["Total", "Totals", "Grand Total"].contains(&symbol.as_str())
    }

    /// A column as a message names it.
    pub fn label(&self, column: usize) -> String {
        label(&self.names, column)
    }
}

fn label(names: &[String], column: usize) -> String {
    match names.get(column).filter(|name| !name.is_empty()) {
        Some(name) => format!("`{}`", excerpt(name, 40)),
        None => (column + 1).to_string(),
    }
}

/// The columns of a table, and which of them already have a job.
struct Columns<'a> {
    header: Header<'a>,
    meanings: Vec<Option<(Meaning, usize)>>,
    taken: Vec<bool>,
    codes: Codes,
}

impl<'a> Columns<'a> {
    fn new(header: Header<'a>, options: &Options) -> Self {
        Self {
            codes: Codes::of(&header, options),
            meanings: names::meanings(&header.names),
            taken: vec![false; header.names.len()],
            header,
        }
    }

    fn name(&self, column: usize) -> &str {
        &self.header.names[column]
    }

    fn listed(&self) -> String {
        let labels = (0..self.taken.len()).map(|column| label(&self.header.names, column));
        excerpt(&labels.collect::<Vec<_>>().join(", "), 400)
    }

    fn free(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.taken.len()).filter(|&column| !self.taken[column])
    }

    fn take(&mut self, column: Option<usize>) -> Option<usize> {
        column.inspect(|&column| self.taken[column] = true)
    }

    /// The column that the user names, or numbers from 1.
    fn claim(&mut self, name: &str) -> Result<usize> {
        let names = &self.header.names;
        let key = Some(names::key(name)).filter(|key| !key.is_empty());
        let alike = |other: &String| key.as_ref() == Some(&names::key(other));
        let numbered = name.parse::<usize>().ok().and_then(|n| n.checked_sub(1));
        let found = (names.iter().position(|other| other == name))
            .or_else(|| names.iter().position(alike))
            .or_else(|| (0..names.len()).find(|&column| alike(&self.header.stacked_name(column))))
            .or(numbered.filter(|&column| column < names.len()));
        let found = self.take(found);
        found.with_context(|| format!("there is no column `{name}`; there are {}", self.listed()))
    }

    /// The free columns with a meaning, the best named first.
    fn ranked(&self, wanted: Meaning) -> Vec<(usize, usize)> {
        let rank = |column: usize| match self.meanings[column] {
            Some((meaning, rank)) if meaning == wanted => Some((rank, column)),
            _ => None,
        };
        let mut ranked: Vec<_> = self.free().filter_map(rank).collect();
        ranked.sort();
        ranked
    }

    /// Whether a column holds no more words than numbers. A name such as `3M` reads as a number.
    fn is_numeric(&self, column: usize) -> bool {
        let mut lead = 0;
        for row in self.header.data.iter().map(|record| record.row()) {
            match row.get(column) {
                _ if lead == ENOUGH_NUMBERS => break,
                cell if looks_like_number(cell) => lead += 1,
                cell if is_missing(cell) || self.codes.is_missing(cell) => {}
                _ => lead -= i32::from(row.cells().any(looks_like_number)),
            }
        }
        lead >= 0
    }

    fn time_of_day(&mut self) -> Option<usize> {
        let fits = |&column: &usize| {
            names::may_be_time_of_day(self.name(column))
                && looks_like_time_of_day(self.header.first().get(column))
        };
        let found = self.free().find(fits);
        self.take(found)
    }

    /// The columns of the date and of the time of day.
    fn times(
        &mut self,
        given: &ColumnNames,
        known_at: Option<usize>,
        may_be_undated: bool,
    ) -> Result<(usize, Option<usize>)> {
        Ok(match (&given.date, &given.time) {
            (Some(date), Some(time)) => (self.claim(date)?, Some(self.claim(time)?)),
            (Some(only), None) => (self.claim(only)?, self.time_of_day()),
            (None, Some(only)) => (self.claim(only)?, None),
            (None, None) => (self.time().or(known_at.map(|k| (k, None)))).with_context(|| {
                let or_symbols = match may_be_undated {
                    true => ", or for attributes of symbols name those with `columns: {symbol: NAME}`",
                    false => "",
                };
                format!(
                    "no column of dates among {}; name it with `columns: {{time: NAME}}`{or_symbols}",
                    self.listed()
                )
            })?,
        })
    }

    fn time(&mut self) -> Option<(usize, Option<usize>)> {
        let first = self.header.first();
        let mut time_of_day = self.time_of_day();
        let named: Vec<_> = self.ranked(Meaning::Time).iter().map(|r| r.1).collect();
        let may_be_time = |&column: &usize| self.header.may_be_time(first.get(column));
        let is_period = |&column: &usize| column == 0 && looks_like_period(first.get(column));
        let is_date = |&column: &usize| self.header.is_date(first.get(column));
        let is_unnamed = |&column: &usize| self.name(column).is_empty();
        let time = (named.iter().copied().find(may_be_time))
            .or_else(|| self.free().find(is_date))
            .or(named.first().copied())
            .or_else(|| self.free().take(2).filter(is_unnamed).find(may_be_time))
            .or_else(|| self.free().filter(is_unnamed).find(is_period));
        let time = self.take(time).or_else(|| time_of_day.take())?;
        let next = first.get(time + 1);
        if !self.header.is_named && !looks_like_number(next) && looks_like_time_of_day(next) {
            time_of_day = self.take(Some(time + 1));
        }
        Some((time, time_of_day))
    }
}
