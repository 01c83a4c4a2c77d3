//! Generated bars, and the numbers that tests/reference/features.py makes of them.

use std::fmt::Write;
use std::sync::LazyLock;

use quantdag::table::{Frame, Index};
use serde_json::{Map, Value};

use crate::support::{Project, Shown};

pub const ROWS: usize = 400;
pub const MISSING: f64 = f64::NAN;

pub fn section(name: &str) -> &'static Map<String, Value> {
    static REFERENCE: LazyLock<Value> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../reference/features.json")).unwrap()
    });
    REFERENCE[name].as_object().unwrap()
}

pub fn bars(rows: usize, mut state: u64) -> Frame {
    let mut draw = || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    let (mut columns, mut close): ([Vec<f64>; 5], f64) = (Default::default(), 100.0);
    for _ in 0..rows {
        let open = close * (1.0 + (draw() - 0.5) * 0.01);
        close = open * (1.0 + (draw() - 0.5) * draw() * 0.08);
        let high = open.max(close) * (1.0 + draw() * 0.01);
        let low = open.min(close) * (1.0 - draw() * 0.01);
        let bar = [open, high, low, close, 1000.0 / (draw() + 0.05)];
        columns
            .iter_mut()
            .zip(bar)
            .for_each(|(column, value)| column.push(value));
    }
    let names = ["open", "high", "low", "close", "volume"].into_iter();
    let named: Vec<_> = names.zip(columns.iter().map(Vec::as_slice)).collect();
    Frame::daily("A", &named)
}

/// Sets each value of a column to what `change` makes of its row and itself.
pub fn edit(frame: &mut Frame, name: &str, mut change: impl FnMut(usize, f64) -> f64) {
    let column = frame.columns.iter_mut().find(|c| c.name == name).unwrap();
    let rows = column.values.iter().enumerate();
    column.values = rows.map(|(row, &value)| change(row, value)).collect();
}

/// Columns over consecutive days.
pub fn csv(columns: &[(&str, &[f64])]) -> String {
    let index = Index::days(columns[0].1.len());
    let names: Vec<&str> = columns.iter().map(|column| column.0).collect();
    let mut text = format!("date,{}\n", names.join(","));
    for row in 0..index.len() {
        text += &index.format(row);
        for (_, values) in columns {
            match values.get(row).filter(|value| !value.is_nan()) {
                Some(value) => write!(text, ",{value}").unwrap(),
                None => text.push(','),
            }
        }
        text.push('\n');
    }
    text
}

/// A project whose node `prices` reads these columns. `nodes` holds one node a line.
pub fn project(settings: &str, nodes: &str, columns: &[(&str, &[f64])]) -> Project {
    let nodes: String = nodes
        .lines()
        .map(|line| format!("  {}\n", line.trim()))
        .collect();
    let project = Project::new(&format!(
        "{settings}\nnodes:\n  prices: {{kind: fetch, path: data/*.csv}}\n{nodes}"
    ));
    project.write("data/A.csv", csv(columns));
    project
}

/// A project on the reference bars, whose one fold trains on the first three quarters.
pub fn generated(nodes: &str) -> Project {
    on_bars(&bars(ROWS, 1), nodes)
}

pub fn on_bars(bars: &Frame, nodes: &str) -> Project {
    let columns: Vec<_> = bars.shown().map(|c| (&*c.name, &*c.values)).collect();
    project("split: {scheme: holdout, test: 0.25}", nodes, &columns)
}

/// Compares the count of missing values, the last value and a weighted sum.
#[track_caller]
pub fn assert_digest(values: &[f64], expected: &Value, what: &str) {
    assert_digest_within(1e-9, values, expected, what);
}

/// The sum may be off by this share of its terms, and the last value by ten times that.
#[track_caller]
pub fn assert_digest_within(share: f64, values: &[f64], expected: &Value, what: &str) {
    let [missing, last, sum]: [f64; 3] = serde_json::from_value(expected.clone()).unwrap();
    let weighted = values
        .iter()
        .enumerate()
        .map(|(row, value)| value * (1 + row % 7) as f64);
    let weighted: Vec<f64> = weighted.filter(|value| !value.is_nan()).collect();
    assert_eq!(
        (values.len() - weighted.len()) as f64,
        missing,
        "{what}: missing values"
    );
    let scale: f64 = weighted.iter().map(|value| value.abs()).sum();
    let our_last = values
        .iter()
        .copied()
        .rfind(|value| !value.is_nan())
        .unwrap_or(0.0);
    let our_sum: f64 = weighted.iter().sum();
    assert!(
        (our_last - last).abs() <= 10.0 * share * last.abs() + 1e-12,
        "{what}: last {our_last}, not {last}"
    );
    assert!(
        (our_sum - sum).abs() <= share * scale + 1e-12,
        "{what}: sum {our_sum}, not {sum}"
    );
}

#[track_caller]
pub fn assert_values(values: &[f64], expected: &[f64]) {
    let same = |(a, b): (&f64, &f64)| (a.is_nan() && b.is_nan()) || (a - b).abs() < 1e-12;
    let all_same = values.len() == expected.len() && values.iter().zip(expected).all(same);
    assert!(all_same, "{values:?} is not {expected:?}");
}

pub fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| value.to_bits()).collect()
}

pub fn of_symbol(shown: &Shown, symbol: &str, column: &str) -> Vec<f64> {
    let rows = shown.texts("symbol").into_iter().zip(shown.numbers(column));
    rows.filter(|row| row.0 == symbol)
        .map(|row| row.1)
        .collect()
}
