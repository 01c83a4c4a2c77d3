//! A backtest's return and exposure, divided among the categories of its symbols.

use std::collections::HashMap;

use crate::nodes::Context;
use crate::nodes::results::backtest::Book;
use crate::nodes::results::category::CategoryColumn;
use crate::numeric::stats::mean;
use crate::table::{Axis, Cell, Column, Findings, Frame, Panel, Plot, ResultTable, Series, clock};
use crate::trading::performance::returns;

const NO_CATEGORY: &str = "(none)";
const NO_SYMBOL: &str = "(cash)";
/// Those with the largest gross exposure are drawn.
const MOST_BARS: usize = 30;
const MOST_LINES: usize = 12;
const COLUMNS: [&str; 3] = ["long", "short", "contribution"];

/// One category, with the [`COLUMNS`] at each stamp of the book.
struct Part {
    name: String,
    series: [Vec<f64>; 3],
}

/// Adds the table `categories` and the figures. Returns a frame for each category.
pub fn divide(book: &Book, by: &str, column: &CategoryColumn, findings: &mut Findings) -> Panel {
    let mut parts = parts(book, by, column);
    let yearly = |contribution: &[f64]| mean(&contribution[1..]) * book.year.periods;
    let figures = |Part { series, .. }: &Part| {
        let (long, short) = (mean(&series[0]), mean(&series[1]));
        [yearly(&series[2]), long, short, long - short, long + short]
    };
    let names = ["category", "yearly_return", "long", "short", "net", "gross"];
    let mut table = ResultTable::new("categories", names);
    let mut add = |name: &str, values: [f64; 5]| {
        let cells = [name.into()].into_iter().chain(values.map(Cell::from));
        table.rows.push(cells.collect());
    };
    parts.iter().for_each(|part| add(&part.name, figures(part)));
    let explained: f64 = parts.iter().map(|part| yearly(&part.series[2])).sum();
    let rest = mean(&returns(&book.equity)) * book.year.periods - explained;
    if rest.abs() > 1e-9 {
        add(NO_SYMBOL, [rest, 0.0, 0.0, 0.0, 0.0]);
    }
    findings.table(table);

    parts.sort_by_cached_key(|part| std::cmp::Reverse(figures(part)[4].to_bits()));
    let drawn = &parts[..parts.len().min(MOST_BARS)];
    let bars = |y: &str, series: &[(&str, usize, f64)]| {
        let values =
            |at: usize, sign: f64| drawn.iter().map(|part| sign * figures(part)[at]).collect();
        let series = series
            .iter()
            .map(|&(name, at, sign)| (name.to_owned(), values(at, sign)));
        Plot::Bars {
            categories: drawn.iter().map(|part| part.name.clone()).collect(),
            y: y.to_owned(),
            series: series.collect(),
        }
    };
    findings.figure(
        format!("Return by {by}, after costs"),
        bars("return a year", &[("return", 0, 1.0)]),
    );
    findings.figure(
        format!("Mean exposure by {by}"),
        bars("exposure", &[("long", 1, 1.0), ("short", 2, -1.0)]),
    );
    let line = |Part { name, series }: &Part| {
        let point = |step: usize| {
            [
                book.timeline.time[step] as f64,
                series[0][step] - series[1][step],
            ]
        };
        Series::new(name, Plot::thinned(book.timeline.len()).map(point))
    };
    let plot = Plot::Lines {
        x: Axis::Time(book.timeline.clock),
        y: "exposure".to_owned(),
        series: parts.iter().take(MOST_LINES).map(line).collect(),
    };
    findings.figure(format!("Net exposure by {by} over time"), plot);

    let frame = |Part { name, series }| {
        let columns = COLUMNS.into_iter().zip(series);
        let columns = columns.map(|(name, values)| Column::new(name, values));
        Frame::new(name, book.timeline.clone(), columns.collect())
    };
    parts.into_iter().map(frame).collect()
}

/// Those that were ever held, in the column's order.
fn parts(book: &Book, by: &str, column: &CategoryColumn) -> Vec<Part> {
    let codes = column.listed.iter().map(|(_, code)| code.to_bits());
    let positions = HashMap::<u64, usize>::from_iter(codes.zip(0..));
    let names = column
        .listed
        .iter()
        .map(|(name, _)| &**name)
        .chain([NO_CATEGORY]);
    let mut all: Vec<Option<[Vec<f64>; 3]>> = vec![None; column.listed.len() + 1];
    for own in &book.symbols {
        let frame = column.on_rows_of(&Frame::new(&own.symbol, own.index.clone(), Vec::new()));
        let codes = frame.get(by).map_or(&[][..], |column| &column.values);
        let steps = clock::steps(&own.index.time, &book.timeline.time);
        for (row, step) in steps.enumerate() {
            let mut add = |row: usize, series: usize, value: f64| {
                let position = codes
                    .get(row)
                    .and_then(|code| positions.get(&(code + 0.0).to_bits()));
                let part = &mut all[*position.unwrap_or(&column.listed.len())];
                let blank = || COLUMNS.map(|_| vec![0.0; book.timeline.len()]);
                part.get_or_insert_with(blank)[series][step] += value;
            };
            if own.weight[row] != 0.0 {
                add(
                    row,
                    usize::from(own.weight[row] < 0.0),
                    own.weight[row].abs(),
                );
            }
            // A return belongs to the category that the symbol was in when the bar began.
            if own.contribution[row] != 0.0 {
                add(row.saturating_sub(1), 2, own.contribution[row]);
            }
        }
    }
    let part = |(name, series): (&str, Option<_>)| {
        Some(Part {
            name: name.to_owned(),
            series: series?,
        })
    };
    names.zip(all).filter_map(part).collect()
}

/// A row for each category and stamp, from the frames of [`divide`].
pub fn by_date(frames: &Panel, context: &mut Context) {
    let rows = frames.frames.iter().flat_map(|frame| {
        (0..frame.len()).map(|row| {
            let keys = [Cell::time(&frame.index, row), frame.symbol.as_str().into()];
            let values = frame.columns.iter().map(|column| column.values[row].into());
            Vec::from_iter(keys.into_iter().chain(values))
        })
    });
    context.table(
        "exposure",
        ["time", "category"].into_iter().chain(COLUMNS),
        rows,
    );
}
