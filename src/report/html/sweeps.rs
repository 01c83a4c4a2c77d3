//! How the ranking metric moves over a sweep: a heat map for each pair of swept parameters, or
//! bars for one.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::numeric::stats::mean;
use crate::report::comparison::{Comparison, LeaderboardRow};
use crate::report::text;
use crate::table::{Figure, Plot};

const MOST_FIGURES: usize = 12;

pub fn figures(comparison: &Comparison) -> Vec<Figure> {
    let Some(metric) = comparison.ranked_by else {
        return Vec::new();
    };
    let mut rows = Vec::from_iter(&comparison.rows);
    rows.retain(|row| !row.metric(metric).is_nan());
    rows.sort_by_key(|row| row.position);
    let mut variants: IndexMap<String, Vec<&LeaderboardRow>> = IndexMap::new();
    for row in rows {
        variants.entry(marked_name(row)).or_default().push(row);
    }

    let mut figures = Vec::new();
    let mut one_way: IndexMap<&str, Vec<&LeaderboardRow>> = IndexMap::new();
    for (name, rows) in &variants {
        let keys = swept(rows);
        if let [key] = keys[..] {
            one_way.entry(key).or_default().extend(rows);
        }
        let of = if name.is_empty() {
            String::new()
        } else {
            format!("{name}: ")
        };
        let mean = if keys.len() > 2 { "mean " } else { "" };
        let pairs = keys
            .iter()
            .enumerate()
            .flat_map(|(at, y)| keys[at + 1..].iter().map(move |x| (x, y)));
        for (x, y) in pairs.take(MOST_FIGURES.saturating_sub(figures.len())) {
            let title = format!("{of}{mean}{metric} by {y} and {x}");
            figures.push(Figure {
                title,
                plot: heatmap(rows, metric, x, Some(y)),
            });
        }
    }
    for (key, rows) in one_way {
        let mark = rows[0]
            .standing
            .mark()
            .filter(|_| rows.iter().all(|row| row.standing == rows[0].standing));
        let mark = mark.map(|mark| format!(" [{mark}]")).unwrap_or_default();
        let plot = match heatmap(&rows, metric, key, None) {
            Plot::Heatmap {
                columns,
                mut values,
                ..
            } if values.len() == 1 => Plot::Bars {
                categories: columns,
                y: metric.to_owned(),
                series: vec![(metric.to_owned(), values.remove(0))],
            },
            heatmap => heatmap,
        };
        figures.push(Figure {
            title: format!("{metric} by {key}{mark}"),
            plot,
        });
    }
    figures
}

/// Leaky and unverified scores are drawn apart, so that no mean mixes them with sound ones.
fn marked_name(row: &LeaderboardRow) -> String {
    match row.standing.mark() {
        Some(mark) => format!("{} [{mark}]", row.name).trim_start().to_owned(),
        None => row.name.clone(),
    }
}

fn swept<'a>(rows: &[&LeaderboardRow<'a>]) -> Vec<&'a str> {
    let first = &rows[0].configuration.set;
    let varies = |key: &&String| {
        rows.iter()
            .any(|row| row.configuration.set.get(*key) != first.get(*key))
    };
    first.keys().filter(varies).map(String::as_str).collect()
}

/// Without a key for `y`, the rows are the variants.
fn heatmap(rows: &[&LeaderboardRow], metric: &str, x: &str, y: Option<&str>) -> Plot {
    let (mut columns, mut labels) = (IndexSet::new(), IndexSet::new());
    let mut cells: IndexMap<_, Vec<f64>> = IndexMap::new();
    for row in rows {
        let value = |key| text::parameter(row.configuration.set.get(key).unwrap_or(&Value::Null));
        let line = labels
            .insert_full(y.map_or_else(|| marked_name(row), value))
            .0;
        let column = columns.insert_full(value(x)).0;
        cells
            .entry((line, column))
            .or_default()
            .push(row.metric(metric));
    }
    let cell = |line, column| {
        cells
            .get(&(line, column))
            .map_or(f64::NAN, |values| mean(values))
    };
    Plot::Heatmap {
        x: x.to_owned(),
        y: y.unwrap_or_default().to_owned(),
        values: (0..labels.len())
            .map(|line| {
                (0..columns.len())
                    .map(|column| cell(line, column))
                    .collect()
            })
            .collect(),
        columns: columns.into_iter().collect(),
        rows: labels.into_iter().collect(),
    }
}
