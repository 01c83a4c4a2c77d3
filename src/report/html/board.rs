//! The leaderboard, as the page holds it.

use serde::Serialize;
use serde_json::Value;

use super::labels::label;
use crate::report::comparison::{Comparison, LeaderboardRow};
use crate::report::leaderboard::{Column, Leaderboard, Reading};
use crate::report::text;

#[derive(Serialize)]
pub struct Board<'a> {
    /// Each heading of the results, and whether a file gets its text and not its number.
    columns: Vec<(String, bool)>,
    parameters: Vec<&'a str>,
    rows: Vec<Line>,
    /// The name and the results of what all rows are compared with.
    footer: Option<(String, Vec<String>)>,
    /// How many rows the comparison has. The page may hold fewer.
    count: usize,
}

#[derive(Serialize)]
struct Line {
    /// Each as it sorts and as it reads.
    results: Vec<(f64, String)>,
    parameters: Vec<(Option<f64>, String)>,
    /// The positions of the parameters that its label does not give.
    unnamed: Vec<usize>,
}

impl<'a> Board<'a> {
    pub fn new(comparison: &'a Comparison, rows: &[LeaderboardRow]) -> Self {
        let Leaderboard {
            mut columns,
            holder,
        } = Leaderboard::new(comparison);
        // What ranks the rows comes first, where a narrow screen still shows it.
        let is_ranking = |column: &Column| {
            let metric = column
                .metric()
                .map(|own| own.trim_start_matches("baseline_"));
            metric.is_some() && metric == comparison.ranked_by
        };
        columns.sort_by_key(|own| (!is_ranking(own), !matches!(own.reading, Reading::Verdict)));
        let parameters = Vec::from_iter(comparison.parameters.iter().map(|key| &**key));
        let line = |row: &LeaderboardRow| {
            let cell = |value: &Value| (value.as_f64(), text::parameter(value));
            let is_unnamed = |&at: &usize| {
                !row.configuration.set.contains_key(parameters[at])
                    && !row.parameter(parameters[at]).is_null()
            };
            Line {
                results: Vec::from_iter(columns.iter().map(|own| (own.value(row), own.text(row)))),
                parameters: Vec::from_iter(parameters.iter().map(|key| cell(row.parameter(key)))),
                unnamed: (0..parameters.len()).filter(is_unnamed).collect(),
            }
        };
        let footer = |holder: &LeaderboardRow| {
            let results = columns.iter().map(|column| column.held_text(holder));
            (holder.benchmark_name(), results.collect())
        };
        Self {
            columns: columns.iter().map(heading).collect(),
            rows: rows.iter().map(line).collect(),
            footer: holder.map(footer),
            count: comparison.rows.len(),
            parameters,
        }
    }
}

fn heading(column: &Column) -> (String, bool) {
    let words = match column.reading {
        Reading::Metric(name) => return (label(name), false),
        Reading::Held("sharpe") => "Benchmark's Sharpe",
        Reading::Held(_) => "Benchmark's return",
        Reading::SharpeInterval => "Sharpe, 90% interval",
        Reading::DeflatedAlpha => "Confidence in alpha",
        Reading::ReplayedSharpe => "Sharpe in replay",
        Reading::Verdict => "Verdict",
    };
    let is_text = matches!(column.reading, Reading::SharpeInterval | Reading::Verdict);
    (words.to_owned(), is_text)
}
