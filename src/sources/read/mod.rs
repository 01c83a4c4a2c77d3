//! A file to one frame for each symbol in it.
//!
//! `formats` yields cells, `layout` finds the columns, `parse` and `by_column` read times and numbers,
//! `by_symbol` sorts them by symbol, and `series` puts each symbol's in order. When rows became known
//! is left to [`timing`](super::timing), which sees all of a symbol's files.

mod by_column;
mod by_symbol;
mod conventions;
mod fields;
mod lines;
mod parse;
mod remarks;
mod selection;
mod series;
mod shared;
mod stacked;
#[cfg(test)]
mod tests;

pub use super::layout::symbol_of_file;
pub use super::options::{ColumnNames, Options, Wanted};
pub use selection::Selection;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::cells::{self, Cell};
use super::formats::{self, Input, Place, Table};
use super::layout::{Layout, second_table};
use super::merge;
use crate::table::{Categories, Column, Findings, Frame};
use by_symbol::BySymbol;
use parse::Parser;
use selection::Filter;
use series::{Clash, Finished};

/// `name` is what messages call the file, and gives the symbol of rows that name none. A chosen
/// symbol with no rows in the window has an empty frame.
pub fn file(
    input: Input,
    name: &str,
    options: &Options,
    wanted: Wanted,
    selection: Selection,
    findings: &mut Findings,
) -> Result<Vec<Frame>> {
    let filter = Filter::new(selection, options.zone()?);
    let mut pieces = BTreeMap::<String, Vec<(String, Frame)>>::new();
    let mut read = |part: &str, table: &mut dyn Table, layout: Layout, notes: &mut Findings| {
        // The members of an archive are merged by symbol below.
        let may_stack = selection.is_part && part == name;
        for frame in first_table(table, layout, options, &filter, may_stack, notes)? {
            let of_symbol = pieces.entry(frame.symbol.clone()).or_default();
            of_symbol.push((part.to_owned(), frame));
        }
        Ok(())
    };
    let mut unread = each_table(input, name, options, wanted, findings, &mut read)?;
    unread.retain(|(member, _)| filter.has_symbol(symbol_of_file(member).as_bytes()));
    for (member, fault) in unread {
        if pieces.is_empty() {
            return Err(fault.context(member).context(name.to_owned()));
        }
        findings.about(
            &format!("{member} in {name}"),
            1,
            format!("cannot be read, and is left out: {fault:#}"),
        );
    }
    ensure!(
        !pieces.is_empty() || selection.symbols.is_some(),
        "{name}: it has no rows of data"
    );
    let merged = pieces
        .into_values()
        .map(|pieces| merge::pieces(pieces, findings));
    merged
        .collect::<Result<_>>()
        .with_context(|| name.to_owned())
}

/// The symbols in a file, with none of its values judged. Only a file with a column of symbols
/// is read to its end.
pub fn symbols(input: Input, name: &str, options: &Options, wanted: Wanted) -> Result<Vec<String>> {
    let mut found = BTreeSet::new();
    let mut list = |_: &str, table: &mut dyn Table, layout: Layout, _: &mut Findings| {
        let Some(column) = &layout.symbol else {
            found.extend(
                layout
                    .groups
                    .iter()
                    .map(|group| layout.symbol_of(group).to_owned()),
            );
            return Ok(());
        };
        let (mut written, mut scratch) = (HashSet::<Vec<u8>>::new(), Vec::new());
        table.rows(&mut |row| {
            let symbol = column.read(row, &mut scratch);
            let is_new =
                layout.lines.contains(&row.line) && !symbol.is_empty() && !written.contains(symbol);
            let is_data = || match layout.time {
                Some(time) => (row.get(time).to_string()).contains(|c: char| c.is_ascii_digit()),
                None => layout.is_about_a_symbol(row),
            };
            if is_new && is_data() {
                written.insert(symbol.to_vec());
            }
            Ok(true)
        })?;
        found.extend(
            written
                .iter()
                .map(|symbol| cells::symbol(Cell::Text(symbol))),
        );
        Ok(())
    };
    let unread = each_table(
        input,
        name,
        options,
        wanted,
        &mut Findings::default(),
        &mut list,
    )?;
    found.extend(unread.iter().map(|(member, _)| symbol_of_file(member)));
    Ok(found.into_iter().collect())
}

type Visit<'a> = &'a mut dyn FnMut(&str, &mut dyn Table, Layout, &mut Findings) -> Result<()>;

/// Visits the tables that are read: the file's own, a workbook's first, or all of an archive's.
/// Returns the members of an archive that could not be read.
fn each_table(
    input: Input,
    name: &str,
    options: &Options,
    wanted: Wanted,
    findings: &mut Findings,
    visit: Visit,
) -> Result<Vec<(String, Error)>> {
    let (mut unread, mut sheet_fault, mut has_read) = (Vec::new(), None, false);
    let mut each = |place: Place, table: &mut dyn Table| {
        let mut notes = Findings::default();
        let name = match place {
            Place::Member(member) => member,
            _ => name,
        };
        match (
            place,
            Layout::find(table, name, options, wanted, &mut notes),
        ) {
            (Place::Sheet(sheet), Err(fault)) => {
                sheet_fault.get_or_insert(fault.context(format!("sheet `{sheet}`")));
                return Ok(());
            }
            (Place::Sheet(sheet), Ok(_)) if has_read => {
                notes = Findings::default();
                notes.warn(format!("sheet `{sheet}` is not read; choose with `sheet`"));
            }
            (Place::Member(_), layout) => {
                if let Err(fault) = layout.and_then(|layout| visit(name, table, layout, &mut notes))
                {
                    unread.push((name.to_owned(), fault));
                    return Ok(());
                }
            }
            (_, layout) => visit(name, table, layout?, &mut notes)?,
        }
        has_read = true;
        if notes.shape.is_some() && !matches!(place, Place::Member(_)) {
            findings.shape = notes.shape;
        }
        // The place is kept out of the text, so that many files' warnings merge into one.
        let mut merged = IndexMap::<String, (String, usize)>::new();
        for note in notes.notes {
            let line = note
                .symbols
                .first()
                .map(|(line, _)| format!(" from {line}"));
            let place = format!("{name}{}", line.unwrap_or_default());
            merged.entry(note.text).or_insert((place, 0)).1 += note.count;
        }
        for (text, (place, count)) in merged {
            findings.about(&place, count, text);
        }
        Ok(())
    };
    formats::tables(input, options, &mut each).with_context(|| name.to_owned())?;
    match sheet_fault.filter(|_| !has_read) {
        Some(fault) => Err(fault.context(name.to_owned())),
        None => Ok(unread),
    }
}

/// A second table is looked for only when the rows do not all read as one.
fn first_table(
    table: &mut dyn Table,
    mut layout: Layout,
    options: &Options,
    filter: &Filter,
    may_stack: bool,
    notes: &mut Findings,
) -> Result<Vec<Frame>> {
    if layout.symbol.is_none()
        && !layout
            .groups
            .iter()
            .any(|group| filter.has_symbol(layout.symbol_of(group).as_bytes()))
    {
        *notes = Findings::default();
        return Ok(Vec::new());
    }
    let mut read = frames(table, &layout, options, filter, may_stack);
    if !table.has_typed_columns()
        && !read.as_ref().is_ok_and(|read| !read.has_words)
        && let Ok(Some(line)) = second_table::start(table, &layout)
    {
        layout.lines.end = line;
        let text = "a second table is left out; to read it, save it as a file of its own";
        notes.about(&format!("{} {line}", table.unit()), 1, text);
        read = frames(table, &layout, options, filter, may_stack);
    }
    let read = read?;
    notes.notes.extend(read.notes.notes);
    notes.shape = read.notes.shape;
    Ok(read.frames)
}

struct Frames {
    frames: Vec<Frame>,
    notes: Findings,
    /// Whether rows of words lay among the data.
    has_words: bool,
}

fn frames(
    table: &mut dyn Table,
    layout: &Layout,
    options: &Options,
    filter: &Filter,
    may_stack: bool,
) -> Result<Frames> {
    let parser = Parser::new(table, layout, options, filter)?;
    let BySymbol {
        series,
        stack,
        names,
        mut remarks,
        ..
    } = BySymbol::from(table, &parser, may_stack)?;
    let zone = options.zone()?.filter(|_| layout.time.is_some());
    let (zone, names) = (zone.as_ref(), Arc::new(Categories::from_iter(names)));
    let mut notes = Findings::default();
    let mut finished: Vec<_> = Vec::from_iter(series)
        .into_par_iter()
        .map(|(symbol, series)| series.finish(symbol, &parser, zone, &names))
        .collect();
    if filter.is_part {
        leave_out_clashes(&mut finished, &mut notes);
    }
    if let Some((rows, symbols)) = stack {
        let all = symbols.categories().into_iter().flat_map(|all| all.names());
        remarks::report_alike("symbols", all, &mut notes);
        finished.push(rows.finish_stack(symbols, &parser, zone, &names));
    }
    let finished = finished.into_iter().collect::<Result<Vec<_>>>()?;
    remarks.assumed_missing = finished.iter().map(|series| series.assumed_missing).sum();
    let symbols = finished.iter().map(|series| &*series.frame.symbol);
    remarks::report_alike("symbols", symbols, &mut notes);
    for field in (0..layout.fields.len()).filter(|&field| layout.fields[field].is_category()) {
        let columns = finished.iter().map(|series| &series.frame.columns[field]);
        let names = Categories::union(columns.filter_map(Column::categories));
        remarks::report_alike("categories", names.names(), &mut notes);
    }
    remarks.report(parser.unit, &mut notes);
    finished
        .iter()
        .for_each(|series| series.repeats.report(&mut notes));
    Ok(Frames {
        frames: finished.into_iter().map(|series| series.frame).collect(),
        notes,
        has_words: remarks.words.count > 0,
    })
}

/// Drops the symbols that have two different rows at one time. If most do, the file is misread, as
/// when its times of day are not found, and that stays an error.
fn leave_out_clashes(finished: &mut Vec<Result<Finished>>, notes: &mut Findings) {
    let clashes = |read: &Result<Finished>| read.as_ref().is_err_and(Error::is::<Clash>);
    if 2 * finished.iter().filter(|read| clashes(read)).count() > finished.len() {
        return;
    }
    let faults = finished.extract_if(.., |read| clashes(read));
    for clash in faults.filter_map(|read| read.err()?.downcast::<Clash>().ok()) {
        let text = format!(
            "two rows give different values for {} at one time, so that file's rows of it are left out; remove one",
            clash.symbol
        );
        notes.about(&clash.lines, 1, text);
        let shape = notes.shape.get_or_insert_default();
        shape.clash.get_or_insert_with(|| clash.to_string());
    }
}
