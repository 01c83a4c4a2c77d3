//! Tells a second table below the first from a repeated header, after which the first goes on.

use anyhow::Result;

use super::names::{self, Meaning};
use super::{Layout, header};
use crate::sources::cells::{
    Cell, Decimal, is_missing, looks_like_number, looks_like_stamp, number,
};
use crate::sources::formats::{Record, Row, Table};

/// How many rows between two stretches of data are looked at.
const MOST_BETWEEN: usize = 200;

/// How a column writes its dates, roughly.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Spelled,
    /// A number of so many digits, up to nine: counts from 1970 may change their unit.
    Digits(u32),
}

/// The line at which a second table starts, if there is one.
pub fn start(table: &mut dyn Table, layout: &Layout) -> Result<Option<usize>> {
    let Some(dates) = layout.time else {
        return Ok(None);
    };
    let (mut first, mut between, mut found) = (None::<Record>, Vec::<Record>::new(), None);
    let mut last_line = 0;
    table.rows(&mut |row| {
        if row.line < layout.lines.start {
            return Ok(true);
        }
        let time = row.get(dates);
        if !(looks_like_stamp(time) || form(time).is_some() && has_numbers(row) && row.filled() > 1)
        {
            let is_kept = row.filled() > 0 && between.len() < MOST_BETWEEN;
            between.extend(is_kept.then(|| row.to_record()));
            return Ok(true);
        }
        let first = first.get_or_insert_with(|| row.to_record());
        between.retain(|record| !has_numbers(record.row()));
        if !between.is_empty() && starts_anew(layout, dates, first.row(), &between, last_line, row)
        {
            found = Some(between[0].line);
        }
        between.clear();
        last_line = row.line;
        Ok(found.is_none())
    })?;
    // A table without dates, such as one of statistics, has names and then numbers.
    let mut rest = between
        .iter()
        .map(Record::row)
        .skip_while(|row| has_numbers(*row));
    let opening = rest.clone().next().map(|row| row.line);
    let has_names =
        rest.any(|row| !has_numbers(row) && row.filled() > 1 && !repeats_names(layout, row));
    let is_undated_table = first.is_some() && has_names && rest.any(has_numbers);
    Ok(found.or(opening.filter(|_| is_undated_table)))
}

/// Whether `next`, which follows rows of `words`, belongs to another table than `first` does.
/// The data above ended at `last_line`.
fn starts_anew(
    layout: &Layout,
    dates: usize,
    first: Row,
    words: &[Record],
    last_line: usize,
    next: Row,
) -> bool {
    let mut rows = words.iter().map(Record::row);
    let is_set_apart = words.len() > 1 || words[0].line > last_line + 1;
    let is_header = |row: Row| {
        let name = row.get(dates).to_string();
        let names_time = matches!(names::meaning(&name), Some((Meaning::Time, _)));
        row.cells().filter(|cell| !is_missing(*cell)).count() > 1
            && (names_time || name.is_empty() && is_set_apart)
    };
    let has_other_names =
        rows.clone().any(is_header) && !rows.clone().any(|row| repeats_names(layout, row));
    let has_new_title = rows.any(|row| {
        row.filled() == 1
            && !repeats_names(layout, row)
            && !layout.titles.contains(&header::title(row))
    });
    let (first, next) = (first.get(dates), next.get(dates));
    has_other_names
        || form(first) != form(next)
        || has_new_title && layout.symbol.is_none() && first == next
}

fn repeats_names(layout: &Layout, row: Row) -> bool {
    let written = row.cells().filter(|cell| *cell != Cell::Empty);
    let names = layout.names.iter().filter(|name| !name.is_empty());
    let mut names: Vec<_> = names.map(|name| names::key(name)).collect();
    let mut written: Vec<_> = written.map(|cell| names::key(&cell.to_string())).collect();
    // A merged cell is written once.
    names.dedup();
    written.dedup();
    names == written
}

fn has_numbers(row: Row) -> bool {
    row.cells().any(looks_like_number)
}

fn form(cell: Cell) -> Option<Form> {
    match (cell, number(cell, Decimal::Point)) {
        (Cell::Stamp(_), _) => Some(Form::Spelled),
        (_, Some(count)) if count.is_nan() => None,
        (_, Some(count)) => Some(Form::Digits(
            ((count.abs() as u64).max(1).ilog10() + 1).min(9),
        )),
        (Cell::Text(text), None) => text.iter().any(u8::is_ascii_digit).then_some(Form::Spelled),
        _ => None,
    }
}
