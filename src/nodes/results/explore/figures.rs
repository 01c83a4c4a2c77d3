//! The pictures of `explore`. Each has a bounded size, however much data there is.

use super::colors::Colors;
use super::summary::Summary;
use super::{finite_values, role, title};
use crate::table::{Axis, Findings, Frame, Plot, ResultTable, Role, Series};

const MOST_COLUMNS: usize = 12;
const MOST_BOXES: usize = 40;
const MOST_PAIRED: usize = 6;
const MOST_SYMBOLS: usize = 4;
const BINS: usize = 40;

/// The columns that have something to draw.
fn filled(summaries: &[Summary]) -> impl Iterator<Item = &Summary> {
    summaries.iter().filter(|summary| summary.count > 0)
}

pub fn class_counts(frames: &[Frame], labels: &[&str], findings: &mut Findings) {
    let mut table = ResultTable::new("classes", ["label", "class", "count", "share"]);
    let (mut categories, mut series) = (Vec::new(), Vec::new());
    for &label in labels {
        let Some(Role::Class(classes)) = role(frames, label) else {
            continue;
        };
        let values = finite_values(frames, label);
        let mut counts = vec![0.0; classes.len()];
        values.iter().for_each(|&n| counts[n as usize] += 1.0);
        categories = classes.iter().map(|class| class.name.clone()).collect();
        for (class, &count) in categories.iter().zip(&counts) {
            let share = count / values.len() as f64;
            let [label, class] = [title(label), class].map(Into::into);
            table
                .rows
                .push(vec![label, class, count.into(), share.into()]);
        }
        series.push((title(label).to_owned(), counts));
    }
    if !series.is_empty() {
        findings.table(table);
        let y = "rows".to_owned();
        findings.figure(
            "Class counts",
            Plot::Bars {
                categories,
                y,
                series,
            },
        );
    }
}

/// Standardised, so that a volume does not flatten every other box.
pub fn boxes(summaries: &[Summary], findings: &mut Findings) {
    let standardised = |summary: &Summary| {
        let ([low, high], [q1, median, q3]) = (summary.whiskers, summary.quartiles);
        let score = |value: f64| (value - summary.mean) / summary.deviation;
        (summary.name.clone(), [low, q1, median, q3, high].map(score))
    };
    let varying = summaries.iter().filter(|summary| summary.deviation > 0.0);
    let boxes: Vec<_> = varying.take(MOST_BOXES).map(standardised).collect();
    if !boxes.is_empty() {
        findings.figure("Spread, in deviations from the mean", Plot::Boxes(boxes));
    }
}

/// Evenly spaced rows of those that have every value and a colour.
pub fn pairs(frames: &[Frame], summaries: &[Summary], colors: &Colors, findings: &mut Findings) {
    let paired = filled(summaries).take(MOST_PAIRED);
    let columns: Vec<String> = paired.map(|summary| summary.name.clone()).collect();
    let mut usable: Vec<(&Frame, u32, u8)> = Vec::new();
    for frame in frames {
        let values: Option<Vec<_>> = columns.iter().map(|name| frame.get(name)).collect();
        let Some(values) = values else { continue };
        let complete = |row: u32| values.iter().all(|c| c.values[row as usize].is_finite());
        let entry = |(row, color): (u32, Option<u8>)| Some((frame, row, color?));
        let colored = (0..).zip(colors.of(frame)).filter_map(entry);
        usable.extend(colored.filter(|entry| complete(entry.1)));
    }
    if columns.len() < 2 || usable.is_empty() {
        return;
    }
    let empty = |name: &String| (name.clone(), Vec::new());
    let mut groups: Vec<(String, Vec<Vec<f64>>)> = colors.names.iter().map(empty).collect();
    for (frame, row, color) in Plot::thinned(usable.len()).map(|point| usable[point]) {
        let values = columns.iter().filter_map(|name| frame.get(name));
        let point = values.map(|column| column.values[row as usize]).collect();
        groups[usize::from(color)].1.push(point);
    }
    groups.retain(|group| !group.1.is_empty());
    findings.figure("Pairs", Plot::Pairs { columns, groups });
}

pub fn histograms(
    frames: &[Frame],
    summaries: &[Summary],
    colors: &Colors,
    findings: &mut Findings,
) {
    let groups: Vec<_> = frames.iter().map(|frame| colors.of(frame)).collect();
    for summary in filled(summaries).take(MOST_COLUMNS) {
        let [low, high] = match summary.extremes {
            [low, high] if low == high => [low - 0.5, high + 0.5],
            extremes => extremes,
        };
        let width = (high - low) / BINS as f64;
        // The last list counts the rows that have no colour.
        let mut counts = vec![vec![0.0; BINS]; colors.names.len() + 1];
        for (frame, groups) in frames.iter().zip(&groups) {
            let values = frame.get(&summary.name).map_or(&[][..], |c| &c.values);
            for (value, group) in values.iter().zip(groups).filter(|v| v.0.is_finite()) {
                let bin = (((value - low) / width) as usize).min(BINS - 1);
                counts[group.map_or(colors.names.len(), usize::from)][bin] += 1.0;
            }
        }
        let names = colors.names.iter().cloned().chain(["none".to_owned()]);
        let series = names.zip(counts);
        let plot = Plot::Histogram {
            edges: (0..=BINS).map(|edge| low + edge as f64 * width).collect(),
            series: series.filter(|s| s.1.iter().any(|&n| n > 0.0)).collect(),
        };
        findings.figure(format!("Histogram of {}", summary.name), plot);
    }
}

pub fn series(frames: &[Frame], summaries: &[Summary], findings: &mut Findings) {
    for summary in filled(summaries).take(MOST_COLUMNS) {
        let line = |frame: &Frame| {
            let values = &frame.get(&summary.name)?.values;
            let rows = Plot::thinned(frame.len()).filter(|&row| values[row].is_finite());
            let points = rows.map(|row| [frame.index.time[row] as f64, values[row]]);
            Some(Series::new(&frame.symbol, points))
        };
        let plot = Plot::Lines {
            x: Axis::Time(frames[0].index.clock),
            y: summary.name.clone(),
            series: frames.iter().filter_map(line).take(MOST_SYMBOLS).collect(),
        };
        findings.figure(format!("{} over time", summary.name), plot);
    }
}
