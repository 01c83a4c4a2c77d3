//! A file to one frame for each symbol in it.
//!
//! `formats` yields cells, `layout` finds the columns, `parse` reads times and numbers, `by_symbol`
//! sorts them by symbol, and `series` puts each symbol's in order. When rows became known is left
//! to [`timing`](super::timing), which sees all of a symbol's files.

mod by_symbol;
mod parse;
mod selection;
mod series;
#[cfg(test)]
mod tests;

pub use super::options::{ColumnNames, Options, Wanted};
pub use selection::Selection;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use super::formats::{self, Input, Place, Table};
use super::layout::{HEAD, Layout};
use super::merge;
use crate::table::{Findings, Frame};
use by_symbol::BySymbol;
use parse::Parser;

/// `name` is what messages call the file; its stem is the symbol of rows that name none.
pub fn file(
    input: Input,
    name: &str,
    options: &Options,
    wanted: Wanted,
    selection: Selection,
    findings: &mut Findings,
) -> Result<Vec<Frame>> {
    let mut pieces = BTreeMap::<String, Vec<(String, Frame)>>::new();
    let mut sheet_fault = None;
    let mut each = |place: Place, table: &mut dyn Table| {
        let mut notes = Findings::default();
        let layout = Layout::find(&table.head(HEAD)?, options, wanted, &mut notes);
        let (layout, name) = match (place, layout) {
            (Place::Sheet(sheet), Err(fault)) => {
                sheet_fault.get_or_insert(fault.context(format!("sheet `{sheet}`")));
                return Ok(());
            }
            (Place::Sheet(sheet), Ok(_)) if !pieces.is_empty() => {
                findings.warn(format!(
                    "{name}: sheet `{sheet}` is not read; choose with `sheet`"
                ));
                return Ok(());
            }
            (Place::Member(member), layout) => (layout?, member),
            (_, layout) => (layout?, name),
        };
        let symbol = options.symbol.as_deref().unwrap_or(formats::stem(name));
        for frame in frames(table, &layout, symbol, options, wanted, &mut notes)? {
            if !selection.has_symbol(&frame.symbol) {
                continue;
            }
            let of_symbol = pieces.entry(frame.symbol.clone()).or_default();
            of_symbol.push((name.to_owned(), frame));
        }
        for note in notes.notes {
            findings.count(note.count, format!("{name}: {}", note.text));
        }
        Ok(())
    };
    formats::tables(input, options, &mut each).with_context(|| name.to_owned())?;
    if pieces.is_empty() {
        let fault = sheet_fault.unwrap_or_else(|| anyhow!("it has no rows of data"));
        return Err(fault.context(name.to_owned()));
    }
    let merged = pieces
        .into_values()
        .map(|pieces| merge::pieces(pieces, findings));
    merged
        .collect::<Result<_>>()
        .with_context(|| name.to_owned())
}

fn frames(
    table: &mut dyn Table,
    layout: &Layout,
    symbol: &str,
    options: &Options,
    wanted: Wanted,
    notes: &mut Findings,
) -> Result<Vec<Frame>> {
    let parser = Parser::new(table, layout, options)?;
    let sorted = BySymbol::from(table, &parser, symbol)?;
    if let Some(first) = sorted.first_skipped {
        let place = format!("{} {first}", parser.unit);
        let text = format!("rows of totals or words are left out: {{n}}, the first at {place}");
        notes.count(sorted.skipped, text);
    }
    let (zone, is_bars) = (options.zone()?, matches!(wanted, Wanted::Bars { .. }));
    let series = sorted.series.into_iter().filter(|(_, s)| !s.is_empty());
    let finished: Vec<_> = Vec::from_iter(series)
        .into_par_iter()
        .map(|(symbol, series)| series.finish(symbol, &parser, zone.as_ref(), is_bars))
        .collect();
    let (frames, repeats): (_, Vec<merge::Repeats>) =
        finished.into_iter().collect::<Result<_>>()?;
    repeats
        .into_iter()
        .for_each(|repeats| repeats.report(notes));
    Ok(frames)
}
