//! The layout of a record's `results.json`. It has types of its own, so that a change to
//! [`Outcome`] cannot change the format unnoticed. What format 1 lacks has a default.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::curves::{Arrays, StoredCurve};
use crate::table::{
    ConfigurationOutcome, Failure, FoldDates, Landmarks, LeftOut, Metrics, NodeOutcome, NodeRole,
    Outcome, Scores, Search, split_horizon,
};

#[derive(Serialize, Deserialize)]
pub struct Results {
    pipeline: String,
    /// Each distinct set of hashes of bars by symbol.
    data: Vec<BTreeMap<String, String>>,
    /// Each distinct set of scored symbols.
    #[serde(default)]
    series: Vec<Arc<BTreeMap<String, Landmarks>>>,
    /// Each distinct set of the folds' dates.
    #[serde(default)]
    fold_dates: Vec<Arc<FoldDates>>,
    configurations: Vec<StoredConfiguration>,
    warnings: Vec<String>,
    failures: Vec<String>,
    #[serde(default)]
    left_out: Vec<LeftOut>,
}

#[derive(Serialize, Deserialize)]
struct StoredConfiguration {
    name: String,
    set: IndexMap<String, Value>,
    id: String,
    resolved: IndexMap<String, Value>,
    /// A position in [`Results::data`].
    data: usize,
    /// A position in [`Results::series`].
    series: Option<usize>,
    /// A position in [`Results::fold_dates`].
    fold_dates: Option<usize>,
    leaky: bool,
    nodes: IndexMap<String, StoredNode>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    searches: Vec<Search>,
}

#[derive(Serialize, Deserialize)]
struct StoredNode {
    kind: String,
    role: Option<NodeRole>,
    inputs: Vec<String>,
    unverified: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    leak: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    code: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    price_levels: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    survivor_tables: BTreeMap<String, usize>,
    overall: StoredMetrics,
    symbols: BTreeMap<String, StoredMetrics>,
    folds: BTreeMap<usize, StoredMetrics>,
    curve: Option<StoredCurve>,
}

type StoredMetrics = IndexMap<String, Number>;

/// JSON has no NaN or infinity, so they are the texts `NaN`, `inf` and `-inf`.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Number {
    Finite(f64),
    Other(String),
}

impl Number {
    pub fn new(value: f64) -> Self {
        match value.is_finite() {
            true => Number::Finite(value),
            false => Number::Other(value.to_string()),
        }
    }

    pub fn value(&self) -> f64 {
        match self {
            Number::Finite(value) => *value,
            Number::Other(text) => text.parse().unwrap_or(f64::NAN),
        }
    }
}

impl Results {
    pub fn new(outcome: &Outcome) -> (Self, Arrays<'_>) {
        let (mut data, mut arrays) = (IndexSet::new(), Arrays::new());
        let (mut configurations, mut series) = (Vec::new(), IndexMap::new());
        let mut fold_dates = IndexSet::new();
        for configuration in &outcome.configurations {
            let nodes = configuration.nodes.iter();
            let own = &configuration.series;
            configurations.push(StoredConfiguration {
                name: configuration.name.clone(),
                set: configuration.set.clone(),
                id: configuration.id.clone(),
                resolved: configuration.resolved.clone(),
                data: data.insert_full(&configuration.data).0,
                series: Some(series.insert_full(Arc::as_ptr(own), own).0),
                fold_dates: Some(fold_dates.insert_full(&configuration.fold_dates).0),
                leaky: configuration.leaky,
                searches: configuration.searches.clone(),
                nodes: nodes
                    .map(|(name, node)| (name.clone(), StoredNode::new(node, &mut arrays)))
                    .collect(),
            });
        }
        let results = Self {
            pipeline: outcome.pipeline.clone(),
            data: data.into_iter().cloned().collect(),
            series: series.into_values().cloned().collect(),
            fold_dates: fold_dates.into_iter().cloned().collect(),
            configurations,
            left_out: outcome.left_out.clone(),
            warnings: outcome.warnings.clone(),
            failures: outcome.failures.iter().map(Failure::to_string).collect(),
        };
        (results, arrays)
    }

    pub fn drop_curves(&mut self) {
        let nodes = self
            .configurations
            .iter_mut()
            .flat_map(|c| c.nodes.values_mut());
        nodes.for_each(|node| node.curve = None);
    }

    pub fn array_names(&self) -> BTreeSet<&str> {
        let nodes = self.configurations.iter().flat_map(|c| c.nodes.values());
        let curves = nodes.filter_map(|node| node.curve.as_ref());
        curves.flat_map(StoredCurve::array_names).collect()
    }

    pub fn into_outcome(self, arrays: &Arrays) -> Result<Outcome> {
        // Format 1 knows a series only by its symbol.
        let named = |data: &BTreeMap<String, String>| {
            Arc::new(data.keys().map(|name| (name.clone(), Vec::new())).collect())
        };
        let series = match self.series.is_empty() {
            true => self.data.iter().map(named).collect(),
            false => self.series,
        };
        let configuration = |stored: StoredConfiguration| {
            let own = series.get(stored.series.unwrap_or(stored.data));
            let fold_dates = stored.fold_dates.and_then(|at| self.fold_dates.get(at));
            let node = |(name, node): (String, StoredNode)| Ok((name, node.restore(arrays)?));
            Ok(ConfigurationOutcome {
                name: stored.name,
                set: stored.set,
                id: stored.id,
                resolved: stored.resolved,
                data: self
                    .data
                    .get(stored.data)
                    .context("its data hashes are missing")?
                    .clone(),
                series: own.context("its series are missing")?.clone(),
                fold_dates: fold_dates.cloned().unwrap_or_default(),
                leaky: stored.leaky,
                searches: stored.searches,
                nodes: stored.nodes.into_iter().map(node).collect::<Result<_>>()?,
                ..Default::default()
            })
        };
        Ok(Outcome {
            configurations: self
                .configurations
                .into_iter()
                .map(configuration)
                .collect::<Result<_>>()?,
            pipeline: self.pipeline,
            left_out: self.left_out,
            warnings: self.warnings,
            failures: self
                .failures
                .into_iter()
                .map(|text| Failure::new(None, text))
                .collect(),
            ..Default::default()
        })
    }
}

impl StoredNode {
    fn new<'a>(node: &'a NodeOutcome, arrays: &mut Arrays<'a>) -> Self {
        let store = |metrics: &Metrics| {
            let metrics = metrics.iter();
            metrics
                .map(|(name, &value)| (name.clone(), Number::new(value)))
                .collect()
        };
        let Scores {
            overall,
            symbols,
            folds,
        } = &node.scores;
        Self {
            kind: node.kind.clone(),
            role: Some(node.role),
            price_levels: node.price_levels.clone(),
            survivor_tables: node.survivor_tables.clone(),
            inputs: node.inputs.clone(),
            unverified: node.unverified,
            leak: node.leak.clone(),
            code: node.code.clone(),
            overall: store(overall),
            symbols: symbols
                .iter()
                .map(|(symbol, m)| (symbol.clone(), store(m)))
                .collect(),
            folds: folds.iter().map(|(&fold, m)| (fold, store(m))).collect(),
            curve: node
                .curve
                .as_ref()
                .map(|curve| StoredCurve::new(curve, arrays)),
        }
    }

    fn restore(self, arrays: &Arrays) -> Result<NodeOutcome> {
        let restore = |metrics: StoredMetrics| {
            let metrics = metrics.into_iter();
            metrics
                .map(|(name, number)| (name, number.value()))
                .collect()
        };
        let scores = Scores {
            overall: restore(self.overall),
            symbols: self
                .symbols
                .into_iter()
                .map(|(symbol, m)| (symbol, restore(m)))
                .collect(),
            folds: self
                .folds
                .into_iter()
                .map(|(fold, m)| (fold, restore(m)))
                .collect(),
        };
        Ok(NodeOutcome {
            role: self
                .role
                .unwrap_or_else(|| role_in_format_1(&self.kind, &scores)),
            kind: self.kind,
            price_levels: self.price_levels,
            survivor_tables: self.survivor_tables,
            inputs: self.inputs,
            unverified: self.unverified,
            leak: self.leak,
            code: self.code,
            scores,
            curve: self.curve.map(|curve| curve.restore(arrays)).transpose()?,
            ..Default::default()
        })
    }
}

/// Format 1 stored no role. It had one kind of backtest, and only models had these metrics.
fn role_in_format_1(kind: &str, scores: &Scores) -> NodeRole {
    let mut metrics = scores.overall.keys().map(|metric| split_horizon(metric).0);
    if kind == "backtest" {
        NodeRole::Backtest
    } else if metrics.any(|metric| matches!(metric, "accuracy" | "rmse" | "rank_ic")) {
        NodeRole::Model
    } else {
        NodeRole::Other
    }
}
