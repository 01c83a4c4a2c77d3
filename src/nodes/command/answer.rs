//! Reads what a program wrote, and holds it to the rows that the program was given.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexSet;

use crate::sources::cells::{self, Dates, Decimal};
use crate::sources::formats::{self, Cell, Input, Row, Table};
use crate::sources::read::Options;
use crate::table::{Categories, Clock, Column, Frame, Panel, Role};

pub struct Answer {
    pub columns: Vec<Written>,
}

pub struct Written {
    pub name: String,
    /// For each frame of the input, the value of each row.
    pub values: Vec<Vec<f64>>,
    /// If the column holds words, each value is a position in this list, or a category's code.
    pub words: IndexSet<String>,
    /// The first word and where it stands, and whether there are numbers too.
    first_word: Option<String>,
    has_numbers: bool,
    /// It is named as a category of the input is, so all of its cells are words.
    is_category: bool,
}

impl Answer {
    /// The rows may come in any order, but each exactly once.
    pub fn read(path: &Path, given: &Panel, wanted: &dyn Fn(&str) -> bool) -> Result<Self> {
        let options = Options {
            separator: Some(",".to_owned()),
            ..Options::default()
        };
        let mut answer = None;
        formats::tables(Input::File(path), &options, &mut |_, table| {
            answer = Some(Self::from_table(table, given, wanted)?);
            Ok(())
        })?;
        answer.context("it holds no table")
    }

    fn from_table(
        table: &mut dyn Table,
        given: &Panel,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let header = table.head(1)?.pop().context("it is empty")?;
        let names: Vec<String> = header.row().cells().map(cells::symbol).collect();
        let place = |key: &str| {
            let found = names.iter().position(|name| name == key);
            found.with_context(|| format!("it has no column `{key}`; it has {}", names.join(", ")))
        };
        let keys = [place("time")?, place("symbol")?];
        let mut seen_names = IndexSet::new();
        if let Some(name) = names.iter().find(|name| !seen_names.insert(*name)) {
            bail!("two of its columns are named `{name}`");
        }
        // A column without a name is a data frame's index.
        let is_kept = |c: &usize| !keys.contains(c) && !names[*c].is_empty() && wanted(&names[*c]);
        let places: Vec<usize> = (0..names.len()).filter(is_kept).collect();
        let written = |&place: &usize| Written {
            name: names[place].clone(),
            values: given
                .frames
                .iter()
                .map(|f| vec![f64::NAN; f.len()])
                .collect(),
            words: IndexSet::new(),
            first_word: None,
            has_numbers: false,
            is_category: (given.frames.first())
                .and_then(|frame| frame.get(&names[place]))
                .is_some_and(Column::is_category),
        };
        let mut columns: Vec<_> = places.iter().map(written).collect();
        let mut seen: Vec<_> = given.frames.iter().map(|f| vec![false; f.len()]).collect();
        let unit = table.unit();
        table.rows(&mut |row| {
            if row.line <= header.line || row.filled() == 0 {
                return Ok(true);
            }
            let here = || format!("{unit} {}", row.line);
            let (cells, named) = (row.width(), names.len());
            ensure!(
                cells == named || !row.is_delimited(),
                "{} has {cells} cells, not {named}",
                here()
            );
            let (frame, position) = locate(row, keys, given).with_context(here)?;
            if std::mem::replace(&mut seen[frame][position], true) {
                bail!(
                    "{} repeats {}",
                    here(),
                    describe(&given.frames[frame], position)
                );
            }
            for (column, &place) in columns.iter_mut().zip(&places) {
                column.values[frame][position] = column.value_of(row.get(place), &here);
            }
            Ok(true)
        })?;
        let lacking = seen.iter().flatten().filter(|seen| !**seen).count();
        for (frame, seen) in given.frames.iter().zip(&seen) {
            if let Some(row) = seen.iter().position(|seen| !seen) {
                bail!(
                    "it lacks {lacking} of the {} rows that the program was given, first {}; write \
                     every row, with empty cells where there is no value",
                    given.rows(),
                    describe(frame, row)
                );
            }
        }
        columns
            .iter()
            .filter(|c| c.has_numbers)
            .try_for_each(Written::ensure_numbers)?;
        Ok(Self { columns })
    }

    pub fn features(self, given: &Panel) -> Result<Panel> {
        ensure!(
            !self.columns.is_empty(),
            "it has no column beside `time` and `symbol`"
        );
        self.columns.iter().try_for_each(Written::ensure_numbers)?;
        let template = |written: &Written| {
            let column = Column::new(&written.name, Vec::new());
            match written.is_category {
                true => column.with_role(Role::Category(Arc::new(written.words.iter().collect()))),
                false => column,
            }
        };
        let mut columns =
            Vec::from_iter(self.columns.into_iter().map(|c| (template(&c), c.values)));
        let frame = |(position, frame): (usize, &Frame)| {
            let column = |(template, values): &mut (Column, Vec<Vec<f64>>)| {
                template.with_values(std::mem::take(&mut values[position]))
            };
            frame.with_columns(columns.iter_mut().map(column).collect())
        };
        Ok(given.frames.iter().enumerate().map(frame).collect())
    }
}

impl Written {
    pub fn ensure_numbers(&self) -> Result<()> {
        match &self.first_word {
            Some(place) => bail!("{place} in column `{}` is not a finite number", self.name),
            None => Ok(()),
        }
    }

    fn value_of(&mut self, cell: Cell, here: &dyn Fn() -> String) -> f64 {
        if self.is_category && !cells::is_missing(cell) {
            let name = cells::symbol(cell);
            let code = Categories::code(&name);
            self.words.insert(name);
            return code;
        }
        let truth = || match cell {
            Cell::Text(b"True" | b"TRUE" | b"true") => Some(1.0),
            Cell::Text(b"False" | b"FALSE" | b"false") => Some(0.0),
            _ => None,
        };
        if let Some(number) = cells::number(cell, Decimal::Point).or_else(truth) {
            self.has_numbers |= !number.is_nan();
            return number;
        }
        self.first_word
            .get_or_insert_with(|| format!("{}: {}", here(), cell.quoted()));
        self.words.insert_full(cell.to_string()).0 as f64
    }
}

/// The frame and the row of the input that a row of the output stands for.
fn locate(row: Row, [time, symbol]: [usize; 2], given: &Panel) -> Result<(usize, usize)> {
    let (time, name) = (row.get(time), cells::symbol(row.get(symbol)));
    let frame = given
        .frames
        .binary_search_by(|frame| frame.symbol.cmp(&name));
    let frame = frame.map_err(|_| anyhow!("the program was given no symbol `{name}`"))?;
    let stamp = Dates::ISO.read(time);
    let stamp = stamp.with_context(|| format!("{} is not a time", time.quoted()))?;
    let index = &given.frames[frame].index;
    let wanted = if index.clock == Clock::Zoned {
        stamp.time()
    } else {
        stamp.wall
    };
    let position = index.time.binary_search(&wanted);
    let position =
        position.map_err(|_| anyhow!("the program was given no row of {name} at {stamp}"))?;
    Ok((frame, position))
}

fn describe(frame: &Frame, row: usize) -> String {
    format!("{} at {}", frame.symbol, frame.index.format(row))
}
