//! Counts the rows and symbols in each category.

use std::collections::BTreeMap;

use super::summary::MOST_LISTED;
use crate::table::{Findings, Frame, Plot, ResultTable};

const MOST_DRAWN: usize = 12;

pub struct Count<'a> {
    pub name: &'a str,
    rows: usize,
    symbols: usize,
}

/// The categories of a column, the commonest first.
pub fn counts<'a>(frames: &'a [Frame], column: &str) -> Vec<Count<'a>> {
    let mut rows = BTreeMap::<&str, (usize, usize)>::new();
    for column in frames.iter().filter_map(|frame| frame.get(column)) {
        let Some(categories) = column.categories() else {
            continue;
        };
        for run in column.values.chunk_by(|a, b| a == b) {
            if let Some(name) = categories.name(run[0]) {
                rows.entry(name).or_default().0 += run.len();
            }
        }
        for name in categories.names() {
            rows.entry(name).or_default().1 += 1;
        }
    }
    let count = |(name, (rows, symbols))| Count {
        name,
        rows,
        symbols,
    };
    let mut counts = Vec::from_iter(rows.into_iter().map(count));
    counts.sort_by_key(|count| std::cmp::Reverse(count.rows));
    counts
}

pub fn report(frames: &[Frame], columns: &[&str], findings: &mut Findings) {
    let all: usize = frames.iter().map(Frame::len).sum();
    let titles = ["column", "category", "count", "share", "symbols"];
    let mut table = ResultTable::new("categories", titles);
    for (position, &column) in columns.iter().enumerate() {
        let counts = counts(frames, column);
        table.rows.extend(counts.iter().map(|count| {
            let share = count.rows as f64 / all as f64;
            let (rows, symbols) = (count.rows.into(), count.symbols.into());
            vec![
                column.into(),
                count.name.into(),
                rows,
                share.into(),
                symbols,
            ]
        }));
        if position < MOST_DRAWN && !counts.is_empty() {
            let drawn = counts.iter().take(MOST_LISTED);
            let plot = Plot::Bars {
                categories: drawn.clone().map(|count| count.name.to_owned()).collect(),
                y: "rows".to_owned(),
                series: vec![(column.to_owned(), drawn.map(|c| c.rows as f64).collect())],
            };
            findings.figure(format!("Rows by {column}"), plot);
        }
    }
    if !columns.is_empty() {
        findings.table(table);
    }
}
