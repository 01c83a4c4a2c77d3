//! Finds the row that names the columns, among titles, units and rows of tickers.

use anyhow::{Result, bail};

use super::names::{self, Meaning};
use crate::sources::cells::{
    Dates, Decimal, looks_like_number, looks_like_period, looks_like_stamp, number,
};
use crate::sources::formats::{Cell, Record, Row};
use crate::sources::options::Options;

/// How many rows of units or tickers may lie between the names and the data.
const MOST_SUBHEADERS: usize = 3;
/// So many rows on end show what the data looks like.
const STEADY: usize = 4;
/// Numbers of this size may be packed dates or counts from 1970.
const SMALLEST_COUNT: f64 = 1e7;

pub struct Header<'a> {
    /// Empty for a column without one.
    pub names: Vec<String>,
    pub is_named: bool,
    /// The rows above the names, each as one text.
    pub titles: Vec<String>,
    above: &'a [Record],
    /// Each column's symbol, where a second row gives them.
    pub tickers: Option<Vec<String>>,
    /// The first rows of data, at least one.
    pub data: &'a [Record],
    pub dates: Option<Dates>,
}

impl<'a> Header<'a> {
    pub fn find(head: &'a [Record], options: &Options) -> Result<Self> {
        let mut header = Self {
            names: Vec::new(),
            is_named: false,
            titles: Vec::new(),
            above: &[],
            tickers: None,
            data: head,
            dates: options.dates()?,
        };
        let is_data = |record: &Record| {
            let mut cells = record.row().cells();
            let is_dated = cells.clone().any(|cell| header.may_be_time(cell))
                || looks_like_period(record.row().get(0));
            is_dated && record.row().filled() > 1 && cells.any(looks_like_number)
        };
        // A table of categories may have no number at all.
        let has_date = |record: &Record| {
            record.row().filled() > 1 && record.row().cells().any(|cell| header.is_date(cell))
        };
        let first_data = (head.iter().position(is_data))
            .or_else(|| head.iter().position(has_date).filter(|&row| row > 0));
        // Details of the export may look like data, but not for many rows on end.
        let steady = head
            .windows(STEADY)
            .position(|rows| rows.iter().all(is_data));
        let candidates = head[..steady.map_or(head.len(), |row| row + 1)].iter();
        // Names with no dates among or below them head a second table.
        let last_data = head.iter().rfind(|record| is_data(record));
        // Where spaces part the cells, a note above the names falls into more of them than the data.
        let is_sentence = |record: &Record| {
            steady.filter(|&row| row > 0).is_some_and(|row| {
                let width = head[row..row + STEADY]
                    .iter()
                    .map(|data| data.values.len())
                    .max();
                record.line < head[row - 1].line
                    && Some(record.row().filled()) > width.map(|w| w + 1)
            })
        };
        let scores = candidates.map(|record| {
            let is_time = |name: &String| matches!(names::meaning(name), Some((Meaning::Time, _)));
            let is_below = last_data.is_some_and(|last| last.line < record.line);
            match is_sentence(record)
                || is_below
                    && options.columns.names().next().is_none()
                    && !texts(record.row()).iter().any(is_time)
            {
                true => 0,
                false => header.score(record.row(), options),
            }
        });
        let best = scores.enumerate().filter(|(_, score)| *score > 0);
        let best = best.min_by_key(|&(_, score)| std::cmp::Reverse(score));
        let above_data = || {
            let row = first_data?.checked_sub(1)?;
            (head[row].row().filled() + 1 >= head[row + 1].row().filled().max(2)).then_some(row)
        };
        match (best.map(|best| best.0).or_else(above_data), first_data) {
            (Some(row), _) => header.name_from(head, row)?,
            (None, Some(row)) => {
                header.data = &head[row..];
                header.names = vec![String::new(); head[row].values.len()];
            }
            (None, None) => bail!(
                "no row of column names and no row with a date and a number was found; check \
                 `separator`, or name the column of dates in `columns` (in a `table` with no dates, \
                 that of symbols)"
            ),
        }
        Ok(header)
    }

    /// The names in `row`, with data right below them.
    pub fn at(head: &'a [Record], row: usize) -> Self {
        Self {
            names: texts(head[row].row()),
            is_named: true,
            titles: head[..row].iter().map(|r| title(r.row())).collect(),
            above: &head[..row],
            tickers: None,
            data: &head[row + 1..],
            dates: None,
        }
    }

    pub fn first(&self) -> Row<'a> {
        self.data[0].row()
    }

    /// A column's name with the words that stand above it, as in a heading of several rows.
    pub fn stacked_name(&self, column: usize) -> String {
        let above = self
            .above
            .iter()
            .map(|record| record.row().get(column).to_string());
        let words = above
            .chain([self.names[column].clone()])
            .filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join(" ")
    }

    pub fn is_date(&self, cell: Cell) -> bool {
        match &self.dates {
            Some(pattern @ Dates::Pattern(_)) => pattern.read(cell).is_some(),
            _ => looks_like_stamp(cell),
        }
    }

    pub fn may_be_time(&self, cell: Cell) -> bool {
        let is_count = |count: f64| count.abs() >= SMALLEST_COUNT;
        self.is_date(cell) || number(cell, Decimal::Point).is_some_and(is_count)
    }

    /// How much a row looks like the names of columns.
    fn score(&self, row: Row, options: &Options) -> usize {
        if row.filled() < 2 || row.cells().any(|cell| self.is_date(cell)) {
            return 0;
        }
        let texts = texts(row);
        let mut found: Vec<_> = names::meanings(&texts).into_iter().flatten().collect();
        found.sort_by_key(|found| found.0 as u8);
        found.dedup_by_key(|found| found.0);
        // Only a row that starts with its time may have numbers, such as tickers, for names.
        let has_time = found.iter().any(|found| found.0 == Meaning::Time);
        let is_given = |text: &&String| options.columns.names().any(|name| name == *text);
        let given = texts.iter().filter(is_given);
        let given = given.filter(|text| text.parse::<usize>().is_err()).count();
        if !has_time && given == 0 && row.cells().any(looks_like_number) {
            return 0;
        }
        let weight = |found: &(Meaning, usize)| match found.0 {
            Meaning::Time | Meaning::Close => 2,
            _ => 1,
        };
        found.iter().map(weight).sum::<usize>() + 3 * given
    }

    fn name_from(&mut self, head: &'a [Record], row: usize) -> Result<()> {
        *self = Self {
            dates: self.dates.take(),
            ..Self::at(head, row)
        };
        let is_labelled = |record: &&Record| {
            let label = names::key(&record.row().get(0).to_string());
            ["ticker", "tickers", "symbol", "symbols"].contains(&label.as_str())
        };
        let is_subheader = |record: &&Record| {
            let has_value = |cell| self.is_date(cell) || looks_like_number(cell);
            is_labelled(record) || !record.row().cells().any(has_value)
        };
        let below = head[row + 1..].iter().take(MOST_SUBHEADERS);
        let below: Vec<_> = below.take_while(is_subheader).collect();
        self.data = &head[row + 1 + below.len()..];
        if self.data.is_empty() {
            bail!("it has the names of columns, but no rows below them");
        }
        let is_close = |name: &&String| matches!(names::meaning(name), Some((Meaning::Close, 0)));
        let repeats = self.names.iter().filter(is_close).count() > 1;
        let beside = below.iter().copied().chain(head[..row].last());
        let mut beside = beside.filter(|record| record.row().filled() > 1);
        let is_whole =
            |record: &&Record| repeats || record.row().filled() > 2 || self.names.len() == 2;
        let labelled = beside.clone().filter(is_labelled).find(is_whole);
        if let Some(tickers) = labelled.or(beside.next().filter(|_| repeats)) {
            let mut tickers = texts(tickers.row());
            let width = self.names.len().max(tickers.len());
            for row in [&mut tickers, &mut self.names] {
                row.resize(width, String::new());
                fill_merged_cells(&mut row[1..]);
            }
            self.tickers = Some(tickers);
        }
        // R leaves out the name of its column of row names.
        let is_wider = |record: &Record| record.row().filled() == self.names.len() + 1;
        let has_row_names = match names::meaning(&self.names[0]) {
            Some((Meaning::Time, _)) => !self.may_be_time(self.first().get(0)),
            _ => !self
                .names
                .iter()
                .any(|name| matches!(names::meaning(name), Some((Meaning::Time, _)))),
        };
        if has_row_names && self.data.iter().take(STEADY).all(is_wider) {
            self.names.insert(0, String::new());
        }
        Ok(())
    }
}

/// A row of words as one text.
pub fn title(row: Row) -> String {
    texts(row).join(" ").trim().to_owned()
}

pub fn texts(row: Row) -> Vec<String> {
    row.cells().map(crate::sources::cells::symbol).collect()
}

fn fill_merged_cells(row: &mut [String]) {
    for column in 1..row.len() {
        if row[column].is_empty() {
            row[column] = row[column - 1].clone();
        }
    }
}
