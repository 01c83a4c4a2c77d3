//! The layout of a record's `results.json`. It has types of its own, so that a change to
//! [`Outcome`] cannot change the format unnoticed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::table::{
    Buffer, Clock, ConfigurationOutcome, Curve, Element, Failure, Metrics, NodeOutcome, Outcome,
    Scores,
};

/// The bytes of each array of a curve, by their hash. Most curves share their times and benchmark.
pub type Arrays<'a> = BTreeMap<String, &'a [u8]>;

#[derive(Serialize, Deserialize)]
pub struct Results {
    pipeline: String,
    /// Each distinct set of hashes of bars by symbol.
    data: Vec<BTreeMap<String, String>>,
    configurations: Vec<StoredConfiguration>,
    warnings: Vec<String>,
    failures: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredConfiguration {
    name: String,
    set: IndexMap<String, Value>,
    id: String,
    resolved: IndexMap<String, Value>,
    /// A position in [`Results::data`].
    data: usize,
    leaky: bool,
    nodes: IndexMap<String, StoredNode>,
}

#[derive(Serialize, Deserialize)]
struct StoredNode {
    kind: String,
    inputs: Vec<String>,
    unverified: bool,
    overall: StoredMetrics,
    symbols: BTreeMap<String, StoredMetrics>,
    folds: BTreeMap<usize, StoredMetrics>,
    curve: Option<StoredCurve>,
}

#[derive(Serialize, Deserialize)]
struct StoredCurve {
    clock: Clock,
    time: String,
    equity: String,
    benchmark: String,
    periods_per_year: Number,
    risk_free: Number,
}

type StoredMetrics = IndexMap<String, Number>;

/// JSON has no NaN or infinity, so they are the texts `NaN`, `inf` and `-inf`.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Number {
    Finite(f64),
    Other(String),
}

impl Number {
    fn new(value: f64) -> Self {
        match value.is_finite() {
            true => Number::Finite(value),
            false => Number::Other(value.to_string()),
        }
    }

    fn value(&self) -> f64 {
        match self {
            Number::Finite(value) => *value,
            Number::Other(text) => text.parse().unwrap_or(f64::NAN),
        }
    }
}

impl Results {
    pub fn new(outcome: &Outcome) -> (Self, Arrays<'_>) {
        let (mut data, mut arrays) = (IndexSet::new(), Arrays::new());
        let mut configurations = Vec::new();
        for configuration in &outcome.configurations {
            let nodes = configuration.nodes.iter();
            configurations.push(StoredConfiguration {
                name: configuration.name.clone(),
                set: configuration.set.clone(),
                id: configuration.id.clone(),
                resolved: configuration.resolved.clone(),
                data: data.insert_full(&configuration.data).0,
                leaky: configuration.leaky,
                nodes: nodes
                    .map(|(name, node)| (name.clone(), StoredNode::new(node, &mut arrays)))
                    .collect(),
            });
        }
        let results = Self {
            pipeline: outcome.pipeline.clone(),
            data: data.into_iter().cloned().collect(),
            configurations,
            warnings: outcome.warnings.clone(),
            failures: outcome.failures.iter().map(Failure::to_string).collect(),
        };
        (results, arrays)
    }

    pub fn array_names(&self) -> BTreeSet<&str> {
        let nodes = self.configurations.iter().flat_map(|c| c.nodes.values());
        let curves = nodes.filter_map(|node| node.curve.as_ref());
        curves
            .flat_map(|c| [&*c.time, &c.equity, &c.benchmark])
            .collect()
    }

    pub fn into_outcome(self, arrays: &Arrays) -> Result<Outcome> {
        let configuration = |stored: StoredConfiguration| {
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
                leaky: stored.leaky,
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
            inputs: node.inputs.clone(),
            unverified: node.unverified,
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
            kind: self.kind,
            inputs: self.inputs,
            unverified: self.unverified,
            scores,
            curve: self.curve.map(|curve| curve.restore(arrays)).transpose()?,
            ..Default::default()
        })
    }
}

impl StoredCurve {
    fn new<'a>(curve: &'a Curve, arrays: &mut Arrays<'a>) -> Self {
        let mut keep = |bytes: &'a [u8]| {
            let name = blake3::hash(bytes).to_hex()[..32].to_owned();
            arrays.insert(name.clone(), bytes);
            name
        };
        Self {
            clock: curve.clock,
            time: keep(bytemuck::cast_slice(&curve.time)),
            equity: keep(bytemuck::cast_slice(&curve.equity)),
            benchmark: keep(bytemuck::cast_slice(&curve.benchmark)),
            periods_per_year: Number::new(curve.periods_per_year),
            risk_free: Number::new(curve.risk_free),
        }
    }

    fn restore(self, arrays: &Arrays) -> Result<Curve> {
        let curve = Curve {
            clock: self.clock,
            time: array(arrays, &self.time)?,
            equity: array(arrays, &self.equity)?,
            benchmark: array(arrays, &self.benchmark)?,
            periods_per_year: self.periods_per_year.value(),
            risk_free: self.risk_free.value(),
            evidence: Default::default(),
        };
        let is_whole = [&curve.equity, &curve.benchmark].map(|a| a.len()) == [curve.time.len(); 2];
        ensure!(is_whole, "the arrays of a curve differ in length");
        Ok(curve)
    }
}

fn array<T: Element>(arrays: &Arrays, name: &str) -> Result<Buffer<T>> {
    let bytes = arrays.get(name).context("an array of a curve is missing")?;
    Ok(bytemuck::pod_collect_to_vec(bytes).into())
}
