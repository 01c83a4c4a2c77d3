//! The `portfolio` node.

mod limits;
mod markets;
mod pipelines;
mod reference;

use crate::fixtures::bars;
use crate::support::{Project, Shown};

const SYMBOLS: [&str; 5] = ["A", "B", "C", "D", "E"];
const BARS: usize = 200;

/// Five random walks in three sectors, and a portfolio of their momentum with further settings.
fn project(settings: &str) -> Project {
    let project = Project::new(&format!(
        "nodes:
  prices:  {{kind: fetch, path: data/*.csv}}
  sectors: {{kind: table, path: sectors.csv}}
  signal:  {{kind: rule, input: prices, score: 'close / lag(close, 5)'}}
  book:    {{kind: portfolio, input: signal, window: 40, {settings}}}
"
    ));
    for (seed, symbol) in (1..).zip(SYMBOLS) {
        project.write(&format!("data/{symbol}.csv"), bars(seed, BARS));
    }
    project.write(
        "sectors.csv",
        "symbol,sector\nA,Energy\nB,Energy\nC,Banks\nD,Banks\nE,Water\n",
    );
    project
}

/// One symbol's weights.
fn weights(shown: &Shown, symbol: &str) -> Vec<f64> {
    let rows = shown
        .texts("symbol")
        .into_iter()
        .zip(shown.numbers("score"));
    rows.filter(|row| row.0 == symbol)
        .map(|row| row.1)
        .collect()
}
