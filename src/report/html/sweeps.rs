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
    let mut entries = Vec::from_iter(&comparison.entries);
    entries.retain(|entry| !entry.metric(metric).is_nan());
    entries.sort_by_key(|entry| entry.position);
    let mut variants: IndexMap<&str, Vec<&LeaderboardRow>> = IndexMap::new();
    for entry in entries {
        variants.entry(&entry.name).or_default().push(entry);
    }

    let mut figures = Vec::new();
    let mut one_way: IndexMap<&str, Vec<&LeaderboardRow>> = IndexMap::new();
    for (name, entries) in &variants {
        let keys = swept(entries);
        if let [key] = keys[..] {
            one_way.entry(key).or_default().extend(entries);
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
                plot: heatmap(entries, metric, x, Some(y)),
            });
        }
    }
    for (key, entries) in one_way {
        let plot = match heatmap(&entries, metric, key, None) {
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
            title: format!("{metric} by {key}"),
            plot,
        });
    }
    figures
}

fn swept<'a>(entries: &[&LeaderboardRow<'a>]) -> Vec<&'a str> {
    let first = &entries[0].configuration.set;
    let varies = |key: &&String| {
        entries
            .iter()
            .any(|e| e.configuration.set.get(*key) != first.get(*key))
    };
    first.keys().filter(varies).map(String::as_str).collect()
}

/// Without a key for `y`, the rows are the variants.
fn heatmap(entries: &[&LeaderboardRow], metric: &str, x: &str, y: Option<&str>) -> Plot {
    let (mut columns, mut rows) = (IndexSet::new(), IndexSet::new());
    let mut cells: IndexMap<_, Vec<f64>> = IndexMap::new();
    for entry in entries {
        let value = |key| text::parameter(entry.configuration.set.get(key).unwrap_or(&Value::Null));
        let row = rows
            .insert_full(y.map_or_else(|| entry.name.clone(), value))
            .0;
        let column = columns.insert_full(value(x)).0;
        cells
            .entry((row, column))
            .or_default()
            .push(entry.metric(metric));
    }
    let cell = |row, column| {
        cells
            .get(&(row, column))
            .map_or(f64::NAN, |values| mean(values))
    };
    Plot::Heatmap {
        x: x.to_owned(),
        y: y.unwrap_or_default().to_owned(),
        values: (0..rows.len())
            .map(|row| (0..columns.len()).map(|column| cell(row, column)).collect())
            .collect(),
        columns: columns.into_iter().collect(),
        rows: rows.into_iter().collect(),
    }
}
