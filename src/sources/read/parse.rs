//! Reads a block's cells as times and numbers. It is the one path that every format takes.

use anyhow::{Context, Error, Result, anyhow, bail};

use super::Options;
use crate::sources::cells::{
    self, DateInference, Dates, Decimal, NumberInference, Stamp, TimeOfDayInference, TimesOfDay,
};
use crate::sources::formats::{Block, Cell, Row, Table};
use crate::sources::layout::{HEAD, Layout, names};

const SUMMARIES: [&str; 10] = [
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
];

pub struct Parser<'a> {
    pub layout: &'a Layout,
    pub unit: &'static str,
    dates: Dates,
    /// Tried in order.
    known_dates: [Dates; 2],
    times_of_day: TimesOfDay,
    decimal: Decimal,
    /// The cells that a row must have: up to the last column with a name.
    least_width: usize,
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
    /// Row by row: every field of every group.
    pub values: Vec<f64>,
    /// The lines that hold no data: totals, footnotes and repeated names.
    pub skipped: Vec<usize>,
}

impl<'a> Parser<'a> {
    /// Settles the conventions that `options` leaves open.
    pub fn new(table: &mut dyn Table, layout: &'a Layout, options: &Options) -> Result<Self> {
        let stated = options.dates()?;
        let (mut dates, mut known) = (DateInference::default(), DateInference::default());
        let (mut numbers, mut times) = (NumberInference::default(), TimeOfDayInference::default());
        let (has_typed_columns, mut has_text) = (table.has_typed_columns(), false);
        let (unit, separator) = (table.unit(), table.separator());
        table.rows(&mut |row| {
            if row.line < layout.first_line {
                return Ok(true);
            }
            dates.see(row.get(layout.time), row.line);
            layout
                .known_at
                .inspect(|&at| known.see(row.get(at), row.line));
            layout.time_of_day.inspect(|&at| times.see(row.get(at)));
            if !numbers.is_settled() {
                for &column in layout
                    .groups
                    .iter()
                    .flat_map(|g| g.columns.iter().flatten())
                {
                    has_text |= matches!(row.get(column), Cell::Text(_));
                    numbers.see(row.get(column), row.line);
                }
            }
            let all_typed = has_typed_columns && !has_text && row.line > HEAD;
            let settled = (stated.is_some() || dates.is_settled())
                && (options.decimal.is_some() || numbers.is_settled() || all_typed)
                && (layout.known_at.is_none() || known.is_settled())
                && (layout.time_of_day.is_none() || times.is_settled());
            Ok(!settled)
        })?;
        let in_column = |column| move || format!("column {}", layout.label(column));
        let dates = match stated.clone() {
            Some(dates) => dates,
            None => dates.decide(unit).with_context(in_column(layout.time))?,
        };
        let known_dates = match known.decide(unit) {
            Ok(own) if stated.is_some() => [dates.clone(), own],
            Ok(own) => [own.clone(), own],
            // What its own column leaves open, the other column of dates may settle.
            Err(_) if stated.is_some() || dates == (Dates::Spelled { day_first: true }) => {
                [dates.clone(), dates.clone()]
            }
            Err(fault) => return Err(fault.context("`known_at`")),
        };
        let named = layout.names.iter().rposition(|name| !name.is_empty());
        Ok(Self {
            layout,
            unit,
            dates,
            known_dates,
            times_of_day: times.decide(),
            decimal: options
                .decimal
                .map_or_else(|| numbers.decide(separator, unit), Ok)?,
            least_width: named.map_or(layout.names.len(), |last| last + 1),
        })
    }

    pub fn parse(&self, block: &dyn Block) -> Result<Parsed> {
        let rows = block.rows_at_most().min(8192);
        let stride = self.layout.fields.len() * self.layout.groups.len();
        let mut parsed = Parsed {
            lines: Vec::with_capacity(rows),
            stamps: Vec::with_capacity(rows),
            values: Vec::with_capacity(rows * stride.min(64)),
            ..Parsed::default()
        };
        block.rows(&mut |row| {
            if row.line >= self.layout.first_line {
                self.row(row, &mut parsed)?;
            }
            Ok(true)
        })?;
        Ok(parsed)
    }

    #[inline]
    fn row(&self, row: Row, parsed: &mut Parsed) -> Result<()> {
        let layout = self.layout;
        let Some(mut stamp) = self.dates.read(row.get(layout.time)) else {
            return self.undated(row, parsed);
        };
        if row.width() != layout.names.len() && row.is_delimited() {
            self.check_width(row)?;
        }
        if let Some(column) = layout.time_of_day {
            let timed = self.times_of_day.set(stamp, row.get(column));
            stamp = timed.ok_or_else(|| self.fault(row, column, "a time of day"))?;
        }
        if let Some(column) = layout.known_at {
            let cell = row.get(column);
            let known = self.known_dates.iter().find_map(|dates| dates.read(cell));
            parsed
                .known
                .push(known.ok_or_else(|| self.fault(row, column, "a date"))?);
        }
        for group in &layout.groups {
            for &column in &group.columns {
                parsed.values.push(match column {
                    Some(column) => cells::number(row.get(column), self.decimal)
                        .ok_or_else(|| self.not_a_number(row, column))?,
                    None => f64::NAN,
                });
            }
        }
        parsed.stamps.push(stamp);
        parsed.lines.push(row.line as u32);
        match layout.symbol.map(|column| (column, row.get(column))) {
            None if !parsed.runs.is_empty() => parsed.runs[0].1 += 1,
            None => parsed.end_row(b""),
            Some((_, Cell::Text(symbol))) => parsed.end_row(symbol),
            Some((column, Cell::Empty)) => return Err(self.fault(row, column, "a symbol")),
            Some((_, other)) => parsed.end_row(other.to_string().as_bytes()),
        }
        Ok(())
    }

    /// A row without a date is an error unless it is plainly not data.
    #[cold]
    fn undated(&self, row: Row, parsed: &mut Parsed) -> Result<()> {
        if row.cells().all(|cell| cell.to_string().is_empty()) {
            return Ok(());
        }
        let text = row.get(self.layout.time).to_string();
        let is_summary = |cell: Cell| SUMMARIES.contains(&names::key(&cell.to_string()).as_str());
        let is_prose = !text.starts_with(|letter: char| letter.is_ascii_digit())
            && !row.cells().any(cells::looks_like_number)
            && !row.cells().any(cells::looks_like_stamp);
        if is_prose || is_summary(row.get(self.layout.time)) || is_summary(row.get(0)) {
            parsed.skipped.push(row.line);
            return Ok(());
        }
        let fault = self.fault(row, self.layout.time, "a date");
        match row.get(self.layout.time) {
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

    #[cold]
    fn not_a_number(&self, row: Row, column: usize) -> Error {
        let what = match (cells::looks_like_number(row.get(column)), self.decimal) {
            (false, _) => "a number; correct it, or empty the cell if the value is missing",
            (true, Decimal::Point) => {
                "a number with a decimal point, as the others are; see `decimal`"
            }
            (true, Decimal::Comma) => {
                "a number with a decimal comma, as the others are; see `decimal`"
            }
        };
        self.fault(row, column, what)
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
    #[inline]
    fn end_row(&mut self, symbol: &[u8]) {
        let rows = self.stamps.len();
        let start = self.runs.iter().nth_back(1).map_or(0, |run| run.0);
        match self.runs.last_mut() {
            Some(run) if self.symbols[start..] == *symbol => run.1 = rows,
            _ => {
                self.symbols.extend(symbol);
                self.runs.push((self.symbols.len(), rows));
            }
        }
    }
}
