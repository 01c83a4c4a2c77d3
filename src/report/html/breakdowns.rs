//! A configuration's scores by fold, year, symbol and feature, and its table of folds, as the page
//! holds them.

use std::borrow::Borrow;
use std::ops::Range;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use crate::report::comparison::LeaderboardRow;
use crate::report::scores::scores_features;
use crate::table::{Curve, FoldDates, FoldOutcome, Metrics, NodeOutcome, time};
use crate::trading::performance::{Year, benchmark_metrics, curve_metrics, mean_rate};

#[derive(Serialize)]
pub struct Breakdown<'a> {
    node: &'a str,
    by: &'static str,
    /// Its scores are named after features, and so are plain numbers whatever they are called.
    pub plain: bool,
    note: Option<&'static str>,
    pub metrics: IndexSet<String>,
    rows: Vec<(String, Vec<f64>)>,
}

const UNEVEN: &str = "The symbols' folds fall on different dates, so these are calendar years.";
const UNDATED: &str =
    "This record does not hold the folds' dates, which may differ between symbols.";

impl<'a> Breakdown<'a> {
    pub fn numbers(&self) -> usize {
        self.rows.len() * self.metrics.len()
    }

    /// Absent if there is nothing to compare.
    fn new<M: Borrow<Metrics>>(
        node: &'a str,
        by: &'static str,
        rows: impl IntoIterator<Item = (String, M)>,
    ) -> Option<Self> {
        let rows = Vec::from_iter(rows);
        let names = rows.iter().flat_map(|(_, own)| own.borrow().keys());
        let names = IndexSet::<&String>::from_iter(names);
        let values = |own: &Metrics| {
            let value = |&name: &&String| own.get(name).copied().unwrap_or(f64::NAN);
            names.iter().map(value).collect()
        };
        let line = |(name, own): &(String, M)| (name.clone(), values(own.borrow()));
        (rows.len() > 1 && !names.is_empty()).then(|| Self {
            node,
            by,
            plain: false,
            note: None,
            metrics: names.iter().map(|&name| name.clone()).collect(),
            rows: rows.iter().map(line).collect(),
        })
    }
}

pub fn all<'a>(row: &LeaderboardRow<'a>) -> Vec<Breakdown<'a>> {
    let (dates, mut all) = (&row.configuration.fold_dates, Vec::new());
    for (name, node) in row.scored_nodes().rev() {
        let plain = scores_features(node);
        let symbols = node.scores.symbols.iter();
        let symbols = symbols.map(|(symbol, own)| (symbol.clone(), own));
        let own = [
            by_feature(name, node).filter(|_| plain),
            by_fold(name, node, dates),
            by_year(name, node, row),
            Breakdown::new(name, "symbol", symbols),
        ];
        let own = own.into_iter().flatten();
        all.extend(own.map(|own| Breakdown { plain, ..own }));
    }
    all.sort_by_key(|own| own.plain);
    all
}

fn by_feature<'a>(name: &'a str, node: &NodeOutcome) -> Option<Breakdown<'a>> {
    let features = node.scores.overall.iter();
    Some(Breakdown {
        node: name,
        by: "feature",
        plain: true,
        note: Some("A feature counts as 0 wherever a model did not read it."),
        metrics: ["Importance".to_owned()].into(),
        rows: Vec::from_iter(features.map(|(name, &value)| (name.clone(), vec![value]))),
    })
}

/// Absent if a fold's number means other years for other symbols.
fn by_fold<'a>(name: &'a str, node: &NodeOutcome, dates: &FoldDates) -> Option<Breakdown<'a>> {
    let label = |fold: &usize| match dates.tested.get(fold) {
        Some([from, to]) => format!("{from} to {to}"),
        None => format!("fold {fold}"),
    };
    let folds = node.scores.folds.iter().filter(|_| !dates.is_uneven);
    Some(Breakdown {
        note: dates.tested.is_empty().then_some(UNDATED),
        ..Breakdown::new(name, "fold", folds.map(|(fold, own)| (label(fold), own)))?
    })
}

fn by_year<'a>(name: &'a str, node: &NodeOutcome, row: &LeaderboardRow) -> Option<Breakdown<'a>> {
    let curve = row.curve.as_ref().filter(|_| row.backtest == Some(name));
    let years = curve.map_or_else(|| node.years.clone(), years_of);
    let years = years.into_iter().map(|(year, own)| (year.to_string(), own));
    Some(Breakdown {
        note: row.configuration.fold_dates.is_uneven.then_some(UNEVEN),
        ..Breakdown::new(name, "year", years)?
    })
}

/// A year runs from the close before its first bar.
fn years_of(curve: &Curve) -> Vec<(i16, Metrics)> {
    let measure = |(number, rows): (i16, Range<usize>)| {
        let bars = rows.start.saturating_sub(1)..rows.end;
        let mut year = Year::of(curve);
        if let Some(rates) = &curve.evidence.risk_free {
            year.risk_free = mean_rate(&rates[bars.clone()]);
        }
        let mut metrics = curve_metrics(&curve.equity[bars.clone()], year);
        metrics.retain(|name, _| !["cagr", "calmar"].contains(&name.as_str()));
        metrics.extend(benchmark_metrics(&curve.benchmark[bars], year));
        (number, metrics)
    };
    let years = time::years(&curve.time).filter(|(_, rows)| rows.end > 1);
    years.map(measure).collect()
}

/// After its dates and test rows, a fold has the rows that each of `models` trained on.
pub fn fold_table(folds: &[FoldOutcome]) -> Value {
    let models: IndexSet<_> = folds
        .iter()
        .flat_map(|fold| fold.usable_rows.keys())
        .collect();
    let row = |fold: &FoldOutcome| {
        let symbol = fold.symbol.as_deref().unwrap_or("all");
        let dates = [&fold.train_from, &fold.test_from, &fold.test_to].map(|date| json!(date));
        let usable = models
            .iter()
            .map(|&model| json!(fold.usable_rows.get(model)));
        let cells = [json!(symbol), json!(fold.number)].into_iter().chain(dates);
        Value::from_iter(cells.chain([json!(fold.test_rows)]).chain(usable))
    };
    json!({"models": models, "rows": Value::from_iter(folds.iter().map(row))})
}
