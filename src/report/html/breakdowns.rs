//! A configuration's scores by fold and by symbol, and its table of folds, as the page holds them.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use crate::report::comparison::LeaderboardRow;
use crate::report::scores::scores_features;
use crate::table::{FoldOutcome, Metrics, NodeOutcome};

#[derive(Serialize)]
pub struct Breakdown<'a> {
    node: &'a str,
    by: &'static str,
    /// Its scores are named after features, and so are plain numbers whatever they are called.
    plain: bool,
    /// Each fold covers other dates for some symbols.
    uneven: bool,
    metrics: IndexSet<&'a str>,
    rows: Vec<(String, Vec<f64>)>,
}

impl Breakdown<'_> {
    pub fn numbers(&self) -> usize {
        self.rows.len() * self.metrics.len()
    }
}

pub fn all<'a>(row: &LeaderboardRow<'a>) -> Vec<Breakdown<'a>> {
    let (starts, mut all) = (fold_starts(&row.configuration.folds), Vec::new());
    let uneven = starts.values().any(|[first, last]| first != last);
    let label = |fold: &usize| match starts.get(fold) {
        Some([first, last]) if first == last => (*first).to_owned(),
        Some([first, last]) => format!("{first} … {last}"),
        None => fold.to_string(),
    };
    for (name, node) in row.scored_nodes().rev() {
        let folds = node
            .scores
            .folds
            .iter()
            .map(|(fold, metrics)| (label(fold), metrics));
        let symbols = node
            .scores
            .symbols
            .iter()
            .map(|(symbol, metrics)| (symbol.clone(), metrics));
        let by_fold = breakdown(name, node, "fold", folds.collect());
        all.extend(by_fold.map(|own| Breakdown { uneven, ..own }));
        all.extend(breakdown(name, node, "symbol", symbols.collect()));
    }
    all
}

/// For each fold, the earliest and the latest date on which a symbol's test rows start.
fn fold_starts(folds: &[FoldOutcome]) -> HashMap<usize, [&str; 2]> {
    let mut starts = HashMap::new();
    for FoldOutcome {
        number, test_from, ..
    } in folds
    {
        let [first, last] = starts.entry(*number).or_insert([&**test_from; 2]);
        (*first, *last) = ((*first).min(test_from), (*last).max(test_from));
    }
    starts
}

fn breakdown<'a>(
    name: &'a str,
    node: &NodeOutcome,
    by: &'static str,
    rows: Vec<(String, &'a Metrics)>,
) -> Option<Breakdown<'a>> {
    let metrics: IndexSet<&str> = rows
        .iter()
        .flat_map(|(_, m)| m.keys())
        .map(String::as_str)
        .collect();
    let values = |own: &Metrics| {
        metrics
            .iter()
            .map(|&name| own.get(name).copied().unwrap_or(f64::NAN))
            .collect()
    };
    let rows: Vec<_> = rows
        .into_iter()
        .map(|(name, own)| (name, values(own)))
        .collect();
    (rows.len() > 1 && !metrics.is_empty()).then_some(Breakdown {
        node: name,
        by,
        plain: scores_features(node),
        uneven: false,
        metrics,
        rows,
    })
}

pub fn fold_table(folds: &[FoldOutcome]) -> Value {
    let models: IndexSet<_> = folds
        .iter()
        .flat_map(|fold| fold.usable_rows.keys())
        .collect();
    let fixed = [
        "symbol",
        "fold",
        "train from",
        "test from",
        "test to",
        "test rows",
    ]
    .map(String::from);
    let columns = fixed
        .into_iter()
        .chain(models.iter().map(|model| format!("usable rows: {model}")));
    let row = |fold: &FoldOutcome| {
        let symbol = fold.symbol.as_deref().unwrap_or("all");
        let dates = [&fold.train_from, &fold.test_from, &fold.test_to].map(|date| json!(date));
        let usable = models
            .iter()
            .map(|&model| json!(fold.usable_rows.get(model)));
        let cells = [json!(symbol), json!(fold.number)].into_iter().chain(dates);
        Value::from_iter(cells.chain([json!(fold.test_rows)]).chain(usable))
    };
    let rows = Value::from_iter(folds.iter().map(row));
    Value::from_iter([("columns", Value::from_iter(columns)), ("rows", rows)])
}
