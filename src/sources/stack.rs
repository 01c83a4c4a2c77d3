//! Files that hold a few rows each of many symbols, as a file for each day does.
//!
//! A frame for each symbol and file would cost far more than its row. So such a file is read as one
//! frame, a stack, with a column of symbols. Many stacks are then split by symbol at once.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::table::{Column, Frame, Index};

/// A stack's last column. No file's own column can have this name.
pub const SYMBOLS: &str = "symbol";
/// In a frame whose rows repeat a time, the position of each row's stack.
const STACK: &str = "stack";

pub fn is_stack(frame: &Frame) -> bool {
    frame.symbol.is_empty() && frame.columns.last().is_some_and(|c| c.name == SYMBOLS)
}

/// Each symbol's rows, from stacks that have the same columns and clock.
pub fn split(stacks: &[&Frame]) -> Vec<Frame> {
    let index = Index::concatenate(&Vec::from_iter(stacks.iter().map(|stack| &stack.index)));
    let column = |place: usize| {
        let pieces = stacks.iter().map(|stack| &stack.columns[place]);
        let values = Vec::from_iter(pieces.clone().map(|piece| &*piece.values)).concat();
        stacks[0].columns[place].with_values_from(pieces, values)
    };
    let columns = Vec::from_iter((0..stacks[0].columns.len() - 1).map(column));
    let ends = Vec::from_iter(stacks.iter().scan(0, |end, stack| {
        *end += stack.len();
        Some(*end)
    }));
    let frame = |(symbol, mut rows): (&str, Vec<usize>)| {
        rows.sort_by_key(|&row| index.time[row]);
        let repeats = |pair: &[usize]| {
            index.time[pair[0]] == index.time[pair[1]]
                || index.local(pair[0]) == index.local(pair[1])
        };
        // Whether they agree is judged later, where a clash fails no other symbol.
        let stack_of = rows.windows(2).any(repeats).then(|| {
            rows.sort_unstable();
            let stack = |&row: &usize| ends.partition_point(|&end| end <= row) as f64;
            Column::internal(STACK, Vec::from_iter(rows.iter().map(stack)))
        });
        let own = |column: &Column| column.with_values(column.values.take(&rows));
        let columns = columns.iter().map(own).chain(stack_of).collect();
        Frame::new(symbol, index.take(&rows), columns)
    };
    rows_by_symbol(stacks).into_par_iter().map(frame).collect()
}

/// The rows are counted through all the stacks.
fn rows_by_symbol<'a>(stacks: &[&'a Frame]) -> Vec<(&'a str, Vec<usize>)> {
    let (mut found, mut places) = (Vec::<(&str, Vec<usize>)>::new(), HashMap::new());
    let (mut row, mut guess) = (0, 0);
    let mut codes = Vec::new();
    for symbols in stacks.iter().filter_map(|stack| stack.columns.last()) {
        for (own_row, &code) in symbols.values.iter().enumerate() {
            // Symbols tend to recur in the same order.
            if codes.get(guess) != Some(&code) {
                guess = *places.entry(code.to_bits()).or_insert_with(|| {
                    let rows = Vec::with_capacity(stacks.len());
                    found.push((symbols.text(own_row).unwrap_or_default(), rows));
                    codes.push(code);
                    codes.len() - 1
                });
            }
            found[guess].1.push(row);
            (row, guess) = (row + 1, guess + 1);
        }
    }
    found
}

/// A symbol's frame from the files `names`, as the pieces that [`merge::pieces`](super::merge::pieces) takes: one, unless
/// it came from [`split`] and repeats a time.
pub fn pieces(frame: &Frame, names: &[String]) -> Vec<(String, Frame)> {
    let Some(stacks) = frame.internal(STACK) else {
        return vec![(label(names), frame.clone())];
    };
    let mut start = 0;
    let piece = |run: &[f64]| {
        let mut piece = frame.slice(start..start + run.len());
        piece.columns.pop();
        start += run.len();
        (names[run[0] as usize].clone(), piece)
    };
    stacks.values.chunk_by(|a, b| a == b).map(piece).collect()
}

/// What messages call several files.
fn label(names: &[String]) -> String {
    match names {
        [first, .., last] => format!("{first} to {last}"),
        _ => names.concat(),
    }
}
