//! Recognises a table that has one row for each symbol and no dates, such as a list of sectors.
//!
//! Its values hold at every time, so taking dated rows for attributes would show a model the
//! future. Any column that may date the rows therefore rules it out.

use std::collections::HashSet;

use super::Columns;
use super::header::{Header, texts};
use super::names::{self, Meaning};
use crate::sources::cells::{Cell, looks_like_number, looks_like_period, looks_like_stamp};
use crate::sources::formats::Record;
use crate::sources::options::Options;

/// The header of such a table. With `is_stated`, the user says that it is one.
pub fn header<'a>(head: &'a [Record], options: &Options, is_stated: bool) -> Option<Header<'a>> {
    let (row, symbols) = head.iter().enumerate().find_map(|(row, record)| {
        Some((row, symbol_column(record, head.get(row + 1)?, options)?))
    })?;
    let header = Header::at(head, row);
    let cells = |column: usize| header.data.iter().map(move |r| r.row().get(column));
    let different: HashSet<_> = cells(symbols).map(|cell| cell.to_string()).collect();
    let may_date_rows = |(column, name): (usize, &String)| {
        let has_dates = column != symbols && cells(column).any(looks_like_stamp);
        match names::meaning(name) {
            Some((Meaning::Time, _)) => true,
            _ if names::is_milestone(name) => {
                has_dates && 10 * different.len() < 9 * header.data.len()
            }
            _ => has_dates || names::may_be_date(name) && cells(column).any(looks_like_period),
        }
    };
    let is_dated =
        || header.names.iter().enumerate().any(may_date_rows) || has_times(head, options);
    (is_stated || !is_dated()).then_some(header)
}

/// Where the symbols are, if `record` names the columns and `next` is the row below it.
fn symbol_column(record: &Record, next: &Record, options: &Options) -> Option<usize> {
    let (row, names) = (record.row(), texts(record.row()));
    // A title may name a symbol too, but it is narrower than the table.
    if names.len() < 2 || row.filled() + 1 < next.row().filled() {
        return None;
    }
    if let Some(given) = &options.columns.symbol {
        let named = names
            .iter()
            .position(|n| names::key(n) == names::key(given));
        return named.or_else(|| given.parse::<usize>().ok()?.checked_sub(1));
    }
    // pandas leaves its index unnamed.
    let is_index = names[0].is_empty()
        && matches!(next.row().get(0), cell @ Cell::Text(_) if !looks_like_number(cell))
        && !looks_like_stamp(next.row().get(0));
    names::best_for_symbols(&names).or(is_index.then_some(0))
}

/// Whether the table reads as rows that are dated by plain numbers, such as `20240308`.
fn has_times(head: &[Record], options: &Options) -> bool {
    let Ok(header) = Header::find(head, options) else {
        return false;
    };
    let mut columns = Columns::new(header, options);
    columns.time().is_some_and(|(time, _)| {
        let first = columns.header.first().get(time);
        !looks_like_stamp(first) && (columns.header.may_be_time(first) || looks_like_period(first))
    })
}
