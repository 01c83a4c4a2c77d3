//! Puts together the outputs of several folds or symbols, whose columns may differ: a fit chooses
//! how many components or clusters there are.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::table::{Column, FOLD, Frame, Index, Panel, Role};

/// From this many rows of a symbol on, its columns are worth a thread each.
const MANY_ROWS: usize = 1 << 16;

/// The rows of each fold in turn, with the internal column [`FOLD`].
pub fn concatenate(folds: &[(usize, &Panel)]) -> Panel {
    let mut symbols: BTreeMap<&str, Vec<(usize, &Frame)>> = BTreeMap::new();
    for (number, panel) in folds {
        for frame in &panel.frames {
            symbols
                .entry(&frame.symbol)
                .or_default()
                .push((*number, frame));
        }
    }
    let template = every_column(folds.iter().flat_map(|(_, panel)| &panel.frames));
    let stack = |(symbol, pieces): (&str, Vec<(usize, &Frame)>)| {
        // What is computed or widened here is then freed again.
        let loaded = Vec::from_iter(pieces.iter().map(|(_, frame)| frame.loaded()));
        let frames = || loaded.iter();
        let index = Index::concatenate(&Vec::from_iter(frames().map(|frame| &frame.index)));
        let column = |like: &&Column| {
            let mut values = Vec::with_capacity(index.len());
            let pieces = Vec::from_iter(frames().map(|frame| or_missing(frame, like)));
            (pieces.iter()).for_each(|piece| values.extend_from_slice(&piece.values));
            like.with_values_from(&pieces, values)
        };
        let mut columns: Vec<_> = match index.len() < MANY_ROWS {
            true => template.iter().map(column).collect(),
            false => template.par_iter().map(column).collect(),
        };
        let mut numbers = Vec::with_capacity(index.len());
        for (number, frame) in &pieces {
            numbers.resize(numbers.len() + frame.len(), *number as f64);
        }
        columns.push(Column::internal(FOLD, numbers));
        Frame::new(symbol, index, columns)
    };
    let symbols = Vec::from_iter(symbols).into_par_iter().with_min_len(8);
    Panel {
        frames: symbols.map(stack).collect(),
    }
}

/// The rows of both panels. Where both have one, it is that of `over`.
pub fn overlay(under: &Panel, over: &Panel) -> Panel {
    let mut both = concatenate(&[(0, under), (1, over)]);
    for frame in &mut both.frames {
        frame.columns.retain(|column| !is_fold(column));
        let time = &frame.index.time;
        // The test rows of a shuffled split lie among the training rows.
        if !time.is_sorted_by(|a, b| a < b) {
            let latest = BTreeMap::from_iter(time.iter().zip(0..));
            let taken = frame.take(&Vec::from_iter(latest.into_values()));
            *frame = taken.with_columns(taken.columns.to_vec());
        }
    }
    both
}

/// `panel` on the rows of `tested`, with their column [`FOLD`].
pub fn on_test_rows(panel: &Panel, tested: &Panel) -> Panel {
    let cut = |rows: &Frame| {
        let mut frame = panel.get(&rows.symbol)?.loaded().on_rows(&rows.index);
        frame.columns.retain(|column| !is_fold(column));
        frame.columns.extend(rows.internal(FOLD).cloned());
        Some(frame)
    };
    tested.frames.iter().filter_map(cut).collect()
}

/// The columns that users see, as `node.column`.
pub fn qualified(panel: &Panel, node: &str) -> Panel {
    let rename = |column: &Column| Column {
        name: format!("{node}.{}", column.name),
        ..column.clone()
    };
    let frame = |frame: &Frame| Frame {
        columns: frame.shown().map(rename).collect(),
        ..frame.clone()
    };
    panel.frames.iter().map(frame).collect()
}

fn is_fold(column: &Column) -> bool {
    column.role == Role::Internal && column.name == FOLD
}

/// One panel of all the frames, each with every column.
pub fn unify<'a>(panels: impl IntoIterator<Item = &'a Panel>) -> Panel {
    let frames: Vec<&Frame> = panels.into_iter().flat_map(|panel| &panel.frames).collect();
    let template = every_column(frames.iter().copied());
    let complete = |frame: &&Frame| {
        let columns = Vec::from_iter(template.iter().map(|like| or_missing(frame, like)));
        match frame.columns.len() == template.len() {
            true => Frame {
                columns: columns.into(),
                ..(*frame).clone()
            },
            false => frame.with_columns(columns),
        }
    };
    frames.iter().map(complete).collect()
}

fn same(a: &Column, b: &Column) -> bool {
    a.name == b.name && std::mem::discriminant(&a.role) == std::mem::discriminant(&b.role)
}

fn every_column<'a>(frames: impl Iterator<Item = &'a Frame>) -> Vec<&'a Column> {
    let mut columns: Vec<&Column> = Vec::new();
    for (position, column) in frames.flat_map(|frame| frame.columns.iter().enumerate()) {
        let mut known = columns.get(position).into_iter().chain(&columns);
        if !known.any(|known| same(known, column)) {
            columns.push(column);
        }
    }
    columns
}

fn or_missing(frame: &Frame, like: &Column) -> Column {
    let own = frame.columns.iter().find(|column| same(column, like));
    own.cloned()
        .unwrap_or_else(|| like.with_values(vec![f64::NAN; frame.len()]))
}
