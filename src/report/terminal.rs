//! Results as text for a terminal of 80 to 100 columns.

use comfy_table::{CellAlignment, Table, presets};

use super::text::{self, printable};
use crate::table::{Configuration, Metrics, Outcome};

/// Each metric that has a baseline, with the metric that holds it.
const BASELINES: [(&str, &str); 3] = [
    ("accuracy", "baseline_accuracy"),
    ("total_return", "benchmark_return"),
    ("sharpe", "benchmark_sharpe"),
];

/// The scores of a run. Warnings and failures are left to the caller, for stderr.
pub fn run(outcome: &Outcome) -> String {
    match &outcome.configurations[..] {
        [only] => scores(only),
        several => leaderboard(several),
    }
}

fn scores(configuration: &Configuration) -> String {
    let mut blocks = Vec::new();
    for (name, node) in &configuration.nodes {
        let metrics = &node.scores.overall;
        if metrics.is_empty() {
            continue;
        }
        let beside = if node.curve.is_some() {
            "buy and hold"
        } else {
            "baseline"
        };
        let mark = if configuration.leaky {
            "leaky"
        } else if node.unverified {
            "unverified"
        } else {
            ""
        };
        let mut rows = vec![vec![name.clone(), mark.to_owned(), beside.to_owned()]];
        for (metric, &value) in metrics {
            if BASELINES.iter().all(|(_, baseline)| baseline != metric) {
                let baseline = BASELINES.iter().find(|(of, _)| of == metric);
                let baseline = baseline.map(|(_, baseline)| cell(metrics, baseline));
                rows.push(vec![
                    format!("  {metric}"),
                    text::metric(metric, value),
                    baseline.unwrap_or_default(),
                ]);
            }
        }
        blocks.push(columns(rows, 1));
    }
    blocks.join("\n")
}

fn leaderboard(configurations: &[Configuration]) -> String {
    let shown = BASELINES
        .iter()
        .flat_map(|&(metric, baseline)| [metric, baseline]);
    let mut rows = vec![
        ["configuration"]
            .into_iter()
            .chain(shown.clone())
            .map(String::from)
            .collect(),
    ];
    for configuration in configurations {
        let scores = configuration
            .nodes
            .values()
            .flat_map(|node| node.scores.overall.clone());
        let metrics: Metrics = scores.collect();
        let set = configuration
            .set
            .iter()
            .map(|(key, value)| format!("{key}={}", text::parameter(value)));
        let mut row = vec![text::join(
            [configuration.name.clone()].into_iter().chain(set),
        )];
        row.extend(shown.clone().map(|metric| cell(&metrics, metric)));
        rows.push(row);
    }
    columns(rows, 1)
}

fn cell(metrics: &Metrics, name: &str) -> String {
    text::metric(name, metrics.get(name).copied().unwrap_or(f64::NAN))
}

/// Aligned columns: the first `texts` to the left, the others to the right.
pub fn columns(rows: Vec<Vec<String>>, texts: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for (position, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if position >= texts {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}
