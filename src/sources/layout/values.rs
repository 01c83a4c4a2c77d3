//! Chooses the columns of a table of dated numbers: not text, and not what only names a row.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::{Columns, Field, Group, names};
use crate::sources::cells::{Cell, Dates, excerpt, is_missing, looks_like_number};
use crate::sources::formats::Table;
use crate::table::Findings;

pub(super) fn find(
    columns: &mut Columns,
    table: &mut dyn Table,
    keep: &[String],
    notes: &mut Findings,
) -> Result<(Vec<Field>, Vec<Group>)> {
    let kept = match keep {
        [] => unasked(columns, table, notes)?,
        _ => {
            let claim = |name: &String| Ok((name.clone(), columns.claim(name)?));
            keep.iter().map(claim).collect::<Result<_>>()?
        }
    };
    ensure!(!kept.is_empty(), "no column holds numbers");
    let (fields, columns) = kept
        .into_iter()
        .map(|(name, column)| (Field::Shown(name), Some(column)))
        .unzip();
    Ok((
        fields,
        vec![Group {
            symbol: None,
            columns,
        }],
    ))
}

/// The columns that are kept when the user names none.
fn unasked(
    columns: &Columns,
    table: &mut dyn Table,
    notes: &mut Findings,
) -> Result<Vec<(String, usize)>> {
    let header = &columns.header;
    let named = |&column: &usize| !header.is_named || !columns.name(column).is_empty();
    let candidates: Vec<usize> = columns.free().filter(named).collect();
    let late_text = late_text(columns, table, &candidates)?;
    let mut uses = HashMap::<&str, Vec<usize>>::new();
    for &column in &candidates {
        uses.entry(columns.name(column)).or_default().push(column);
    }
    let (mut kept, mut texts, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
    for &column in &candidates {
        let name = match columns.name(column) {
            "" => format!("column_{}", column + 1),
            name => name.to_owned(),
        };
        let is_other = |&&other: &&usize| other != column && !columns.name(column).is_empty();
        let mut namesakes = uses[columns.name(column)].iter().filter(is_other);
        if !columns.is_numeric(column) || late_text.contains(&column) || is_label(columns, column) {
            texts.push(name);
        } else if namesakes.clone().next().is_none() {
            kept.push((name, column));
        } else if namesakes.any(|&other| header.stacked_name(other) == header.stacked_name(column))
        {
            bail!("two columns are named `{name}`; rename one, or choose with `keep`");
        } else {
            repeated.push(header.stacked_name(column));
        }
    }
    for (names, what) in [
        (texts, "of text or identifiers"),
        (repeated, "that share a name"),
    ] {
        if !names.is_empty() {
            let names = excerpt(&format!("`{}`", names.join("`, `")), 400);
            notes.warn(format!(
                "columns {what} are left out: {names}; choose columns with `keep`"
            ));
        }
    }
    Ok(kept)
}

/// Whether a column's numbers name something, as a company's number or a second date does.
fn is_label(columns: &Columns, column: usize) -> bool {
    let cells = columns
        .header
        .data
        .iter()
        .map(|record| record.row().get(column));
    let are_dates = || {
        cells
            .filter(|cell| !is_missing(*cell))
            .all(|cell| Dates::Packed.read(cell).is_some())
    };
    names::is_identifier(columns.name(column))
        || names::may_be_date(columns.name(column)) && are_dates()
}

/// The columns that are empty in the first rows, and whose first value is text.
fn late_text(columns: &Columns, table: &mut dyn Table, candidates: &[usize]) -> Result<Vec<usize>> {
    let data = columns.header.data;
    let is_blank = |cell: Cell| is_missing(cell) || columns.codes.is_missing(cell);
    let is_empty = |&column: &usize| data.iter().all(|record| is_blank(record.row().get(column)));
    let mut undecided: Vec<usize> = candidates.iter().copied().filter(is_empty).collect();
    let mut texts = Vec::new();
    table.rows(&mut |row| {
        if row.line >= data[0].line {
            undecided.retain(|&column| {
                let cell = row.get(column);
                let is_open = is_blank(cell) || cell.to_string() == columns.name(column);
                texts.extend((!is_open && !looks_like_number(cell)).then_some(column));
                is_open
            });
        }
        Ok(!undecided.is_empty())
    })?;
    Ok(texts)
}
