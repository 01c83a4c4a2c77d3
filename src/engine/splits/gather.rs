//! Puts together the outputs of several folds or symbols, whose columns may differ: a fit chooses
//! how many components or clusters there are.

use std::collections::BTreeMap;

use crate::table::{Column, FOLD, Frame, Index, Panel};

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
        let frames = || pieces.iter().map(|(_, frame)| *frame);
        let index = Index::concatenate(&Vec::from_iter(frames().map(|frame| &frame.index)));
        let column = |like: &&Column| {
            let mut values = Vec::with_capacity(index.len());
            let pieces = Vec::from_iter(frames().map(|frame| or_missing(frame, like)));
            (pieces.iter()).for_each(|piece| values.extend_from_slice(&piece.values));
            like.with_values_from(&pieces, values)
        };
        let mut columns: Vec<_> = template.iter().map(column).collect();
        let numbers = pieces
            .iter()
            .flat_map(|(number, frame)| std::iter::repeat_n(*number as f64, frame.len()));
        columns.push(Column::internal(FOLD, numbers.collect::<Vec<_>>()));
        Frame::new(symbol, index, columns)
    };
    symbols.into_iter().map(stack).collect()
}

/// One panel of all the frames, each with every column.
pub fn unify<'a>(panels: impl IntoIterator<Item = &'a Panel>) -> Panel {
    let frames: Vec<&Frame> = panels.into_iter().flat_map(|panel| &panel.frames).collect();
    let template = every_column(frames.iter().copied());
    let complete = |frame: &&Frame| {
        let columns = template
            .iter()
            .map(|like| or_missing(frame, like))
            .collect();
        match frame.columns.len() == template.len() {
            true => Frame {
                columns,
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
