//! Decides, from a table's first rows, which column holds what.

mod header;
pub mod names;
mod prices;

use anyhow::{Context, Result, bail, ensure};

use super::cells::{is_missing, looks_like_number, looks_like_time_of_day};
use super::formats::{Record, excerpt};
use super::options::{Options, Wanted};
use crate::table::Findings;
use header::Header;
use names::Meaning;

/// How many rows decide the layout.
pub const HEAD: usize = 200;

pub struct Layout {
    /// The rows before this one are titles and names.
    pub first_line: usize,
    pub names: Vec<String>,
    pub time: usize,
    pub time_of_day: Option<usize>,
    pub symbol: Option<usize>,
    pub known_at: Option<usize>,
    /// The names of the values that are read.
    pub fields: Vec<String>,
    /// One, unless symbols stand side by side.
    pub groups: Vec<Group>,
}

pub struct Group {
    pub symbol: Option<String>,
    /// For each field, where it is.
    pub columns: Vec<Option<usize>>,
}

impl Layout {
    pub fn find(
        head: &[Record],
        options: &Options,
        wanted: Wanted,
        notes: &mut Findings,
    ) -> Result<Self> {
        let mut columns = Columns::new(Header::find(head, options)?);
        let given = &options.columns;
        let known_at = match wanted {
            Wanted::Table { known_at, .. } => known_at.map(|name| columns.claim(name)),
            Wanted::Bars { .. } => None,
        };
        let known_at = known_at.transpose()?;
        let (time, time_of_day) = match (&given.date, &given.time) {
            (Some(date), Some(time)) => (columns.claim(date)?, Some(columns.claim(time)?)),
            (Some(only), None) => (columns.claim(only)?, columns.time_of_day()),
            (None, Some(only)) => (columns.claim(only)?, None),
            (None, None) => columns
                .time()
                .or(known_at.map(|k| (k, None)))
                .with_context(|| {
                    let names = columns.listed();
                    format!(
                        "no column of dates among {names}; name it with `columns: {{time: NAME}}`"
                    )
                })?,
        };
        let symbol = match &given.symbol {
            Some(name) => Some(columns.claim(name)?),
            None => columns.symbol(),
        };
        let (fields, groups) = match wanted {
            Wanted::Bars { extra } => {
                prices::find(&mut columns, given, extra, symbol.is_some(), notes)?
            }
            Wanted::Table { keep, .. } => columns.values(keep, notes)?,
        };
        Ok(Self {
            first_line: columns.header.first().line,
            names: columns.header.names,
            time,
            time_of_day,
            symbol,
            known_at,
            fields,
            groups,
        })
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
}

impl<'a> Columns<'a> {
    fn new(header: Header<'a>) -> Self {
        Self {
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

    /// Whether a column holds numbers, or at least no words.
    fn is_numeric(&self, column: usize) -> bool {
        let mut cells = self
            .header
            .data
            .iter()
            .map(|record| record.row().get(column));
        cells.clone().any(looks_like_number) || cells.all(is_missing)
    }

    fn time_of_day(&mut self) -> Option<usize> {
        let fits = |&column: &usize| {
            names::may_be_time_of_day(self.name(column))
                && looks_like_time_of_day(self.header.first().get(column))
        };
        let found = self.free().find(fits);
        self.take(found)
    }

    fn time(&mut self) -> Option<(usize, Option<usize>)> {
        let first = self.header.first();
        let mut time_of_day = self.time_of_day();
        let named: Vec<_> = self.ranked(Meaning::Time).iter().map(|r| r.1).collect();
        let may_be_time = |&column: &usize| self.header.may_be_time(first.get(column));
        let is_date = |&column: &usize| self.header.is_date(first.get(column));
        let is_unnamed = |&column: &usize| self.name(column).is_empty();
        let time = (named.iter().copied().find(may_be_time))
            .or_else(|| self.free().find(is_date))
            .or(named.first().copied())
            .or_else(|| self.free().take(2).filter(is_unnamed).find(may_be_time));
        let time = self.take(time).or_else(|| time_of_day.take())?;
        let next = first.get(time + 1);
        if !self.header.is_named && !looks_like_number(next) && looks_like_time_of_day(next) {
            time_of_day = self.take(Some(time + 1));
        }
        Some((time, time_of_day))
    }

    fn symbol(&mut self) -> Option<usize> {
        let found = match self.header.is_named {
            _ if self.header.tickers.is_some() => None,
            true => self.ranked(Meaning::Symbol).first().map(|ranked| ranked.1),
            false => self.free().take(1).find(|&column| !self.is_numeric(column)),
        };
        self.take(found)
    }

    /// The columns of a table of dated numbers.
    fn values(
        &mut self,
        keep: &[String],
        notes: &mut Findings,
    ) -> Result<(Vec<String>, Vec<Group>)> {
        let mut kept = Vec::new();
        for name in keep {
            kept.push((name.clone(), Some(self.claim(name)?)));
        }
        if keep.is_empty() {
            let named = |&column: &usize| !self.header.is_named || !self.name(column).is_empty();
            for column in self.free().filter(named) {
                let name = match self.name(column) {
                    "" => format!("column_{}", column + 1),
                    name => name.to_owned(),
                };
                if self.is_numeric(column) {
                    kept.push((name, Some(column)));
                } else {
                    let label = label(&self.header.names, column);
                    notes.warn(format!(
                        "column {label} is left out, as it holds no numbers"
                    ));
                }
            }
        }
        let (fields, columns): (Vec<_>, _) = kept.into_iter().unzip();
        ensure!(!fields.is_empty(), "no column holds numbers");
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = fields.iter().find(|name| !seen.insert(*name)) {
            bail!("two columns are named `{name}`; rename one, or choose with `keep`");
        }
        let symbol = None;
        Ok((fields, vec![Group { symbol, columns }]))
    }
}
