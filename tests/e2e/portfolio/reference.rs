//! Agreement with cvxpy and skfolio. `tests/reference/portfolio.py` made the numbers.

use std::fmt::Write;

use indexmap::IndexMap;
use serde::Deserialize;

use super::weights;
use crate::fixtures::date;
use crate::support::Project;

const DECISIONS: [usize; 3] = [30, 40, 50];
const TOLERANCE: f64 = 2e-5;

/// The first three are by symbol; a case's weights are by decision.
#[derive(Deserialize)]
struct Reference {
    prices: Vec<Vec<f64>>,
    scores: Vec<Vec<f64>>,
    beta: Vec<f64>,
    cases: IndexMap<String, Vec<Vec<f64>>>,
}

#[test]
fn weights_agree_with_cvxpy_and_skfolio() {
    let reference: Reference =
        serde_json::from_str(include_str!("../../reference/portfolio.json")).unwrap();
    let (mut bars, mut about) = (
        String::from("symbol,date,close,x\n"),
        String::from("symbol,sector,beta\n"),
    );
    for (symbol, prices) in reference.prices.iter().enumerate() {
        writeln!(
            about,
            "S{symbol:02},K{},{}",
            symbol % 3,
            reference.beta[symbol]
        )
        .unwrap();
        for (row, close) in prices.iter().enumerate() {
            let score = DECISIONS.iter().rposition(|&first| first <= row);
            let score = score.map_or(String::new(), |at| reference.scores[symbol][at].to_string());
            writeln!(bars, "S{symbol:02},{},{close},{score}", date(row)).unwrap();
        }
    }
    let project = Project::new("");
    project.write("bars.csv", bars);
    project.write("about.csv", about);
    let mut missed = Vec::new();
    for (settings, expected) in &reference.cases {
        let pipeline = format!(
            "nodes:
  prices: {{kind: fetch, path: bars.csv, extra: x}}
  about:  {{kind: table, path: about.csv}}
  signal: {{kind: rule, input: prices, score: x}}
  book:   {{kind: portfolio, input: signal, window: 30, rebalance: 10, periods_per_year: 252, {settings}}}
"
        );
        project.write("p.yaml", pipeline);
        let (shown, mut error) = (project.show("book", &[]), 0.0_f64);
        for symbol in 0..reference.prices.len() {
            let found = weights(&shown, &format!("S{symbol:02}"));
            assert!(
                found[DECISIONS[0] - 1].is_nan() && found[DECISIONS[0] + 9] == found[DECISIONS[0]]
            );
            for (row, expected) in DECISIONS.into_iter().zip(expected) {
                assert!(found[row].is_finite());
                error = error.max((found[row] - expected[symbol]).abs());
            }
        }
        missed.extend((error > TOLERANCE).then_some((settings, error)));
    }
    assert!(missed.is_empty(), "{missed:#?}");
}
