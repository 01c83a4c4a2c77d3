//! Chooses the columns of a table: its numbers and its text, but not what only names a row.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::content::{self, Content};
use super::{Columns, Field, Group, names};
use crate::sources::cells::{Dates, excerpt, is_missing, looks_like_stamp};
use crate::sources::formats::Table;
use crate::table::Findings;

/// `time` is the column of dates, if there is one.
pub(super) fn find(
    columns: &mut Columns,
    table: &mut dyn Table,
    time: Option<usize>,
    keep: &[String],
    categories: &[String],
    notes: &mut Findings,
) -> Result<(Vec<Field>, Vec<Group>)> {
    let free = Vec::from_iter(columns.free());
    let mut claim = |names: &[String]| {
        let named = |name: &String| Ok((name.clone(), columns.claim(name)?));
        names.iter().map(named).collect::<Result<Vec<_>>>()
    };
    let (mut kept, texts) = (claim(keep)?, claim(categories)?);
    let is_text = |column: usize| texts.iter().any(|text| text.1 == column);
    if keep.is_empty() {
        kept = unasked(columns, free, is_text, notes)?;
    }
    for text in &texts {
        if kept.iter().all(|other| other.1 != text.1) {
            kept.push(text.clone());
        }
    }
    let places = Vec::from_iter(kept.iter().map(|kept| kept.1));
    let contents = content::of(columns, table, time, &places)?;
    let (mut fields, mut places) = (Vec::new(), Vec::new());
    for ((name, column), content) in kept.into_iter().zip(contents) {
        match content {
            _ if is_text(column) => fields.push(Field::Category(name)),
            Content::Mixed(line, cell) if keep.is_empty() => {
                notes.about(&line, 1, format!(
                    "column `{}` is left out, since it is neither numbers nor plain text, as {cell} \
                     shows; list it in `categories`, or its codes in `missing`",
                    excerpt(&name, 40)
                ));
                continue;
            }
            content => fields.push(Field::of(&name, &content)),
        }
        places.push(Some(column));
    }
    ensure!(
        !fields.is_empty(),
        "no column holds numbers or plain text; choose among {} with `keep`",
        columns.listed()
    );
    if time.is_none() && !fields.iter().all(Field::is_category) {
        notes.warn(
            "it has no dates, so its numbers hold on every bar, even before they were known; if \
             they change over time, give each row its date",
        );
    }
    let group = Group {
        symbol: None,
        columns: places,
    };
    Ok((fields, vec![group]))
}

/// Those of `candidates` that are kept when the user names none.
fn unasked(
    columns: &Columns,
    mut candidates: Vec<usize>,
    is_text: impl Fn(usize) -> bool,
    notes: &mut Findings,
) -> Result<Vec<(String, usize)>> {
    let header = &columns.header;
    candidates.retain(|&column| !header.is_named || !columns.name(column).is_empty());
    let mut uses = HashMap::<&str, Vec<usize>>::new();
    for &column in &candidates {
        uses.entry(columns.name(column)).or_default().push(column);
    }
    let (mut kept, mut labels, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
    for &column in &candidates {
        let name = match columns.name(column) {
            "" => format!("column_{}", column + 1),
            name => name.to_owned(),
        };
        let is_other = |&&other: &&usize| other != column && !columns.name(column).is_empty();
        let mut namesakes = uses[columns.name(column)].iter().filter(is_other);
        if is_label(columns, column) && !is_text(column) {
            labels.push(name);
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
        (labels, "of dates or identifiers"),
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

/// Whether a column only names something, as a company's number or a second date does.
fn is_label(columns: &Columns, column: usize) -> bool {
    let (name, rows) = (columns.name(column), columns.header.data.iter());
    let cells = rows.map(|record| record.row().get(column));
    let mut cells = cells.filter(|cell| !is_missing(*cell));
    // Output has columns of these names already.
    ["time", "symbol"].contains(&name)
        || names::is_identifier(name)
        || cells.clone().next().is_some_and(looks_like_stamp)
        || names::may_be_date(name) && cells.all(|cell| Dates::Packed.read(cell).is_some())
}
