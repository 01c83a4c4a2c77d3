//! The rows of a leaderboard: one for each backtest of a configuration, and one for each model that
//! nothing trades or combines.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::verdict::Reason;
use super::{Baseline, ComparedRun, Luck, Replayed, Verdict};
use crate::report::{factors, text};
use crate::table::{ConfigurationOutcome, Curve, Metrics, NodeOutcome, NodeRole, split_horizon};

/// One backtest of a configuration, or one model that nothing trades or combines.
pub struct LeaderboardRow<'a> {
    /// The position of its run.
    pub run: usize,
    /// Its own position before ranking.
    pub position: usize,
    /// Its run, variant and node, as far as they are needed. It may be empty.
    pub name: String,
    /// The name with the sweep's values.
    pub label: String,
    /// All that its configuration found.
    pub configuration: &'a ConfigurationOutcome,
    /// The name of its model's node.
    pub model: Option<&'a str>,
    /// The name of its backtest's node.
    pub backtest: Option<&'a str>,
    /// Whether its scores can be judged at all.
    pub standing: Standing,
    /// The columns through which its score compares price levels across symbols.
    pub price_levels: &'a [String],
    /// A table without dates that its score rests on, and how many symbols that end early it lacks.
    pub survivor_table: Option<(&'a String, &'a usize)>,
    /// The model's, then the backtest's.
    pub metrics: Metrics,
    /// What buy and hold scores in the metrics of a curve.
    pub held: Metrics,
    /// On the bars that all rows share.
    pub curve: Option<Curve>,
    /// Absent without a backtest of 32 returns.
    pub luck: Option<Luck>,
    pub(super) reason: Reason,
}

/// Whether scores may have seen the future.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Sound,
    Unverified,
    Leaky,
}

impl Standing {
    pub fn of(configuration: &ConfigurationOutcome, is_unverified: bool) -> Self {
        match (configuration.leaky, is_unverified) {
            (true, _) => Standing::Leaky,
            (_, true) => Standing::Unverified,
            _ => Standing::Sound,
        }
    }

    pub fn mark(self) -> Option<&'static str> {
        match self {
            Standing::Sound => None,
            Standing::Unverified => Some("unverified"),
            Standing::Leaky => Some("leaky"),
        }
    }
}

impl<'a> LeaderboardRow<'a> {
    /// NaN if it has none.
    pub fn metric(&self, name: &str) -> f64 {
        self.metrics.get(name).copied().unwrap_or(f64::NAN)
    }

    /// The same for buy and hold, or for the benchmark that its backtest names.
    pub fn held(&self, name: &str) -> f64 {
        self.held.get(name).copied().unwrap_or(f64::NAN)
    }

    /// The 95% interval of a model's metric; NaN if it has none.
    pub fn interval(&self, name: &str) -> [f64; 2] {
        text::BOUNDS.map(|bound| self.metric(&format!("{name}{bound}")))
    }

    /// Its model is pooled, so its ICs compare the symbols of each date.
    pub fn ranks_symbols(&self) -> bool {
        self.metrics.contains_key("icir")
    }

    /// What the evidence supports about this row, among all trials.
    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }

    /// What is left of its backtest on harsher terms.
    pub fn replay(&self) -> Option<&Replayed> {
        self.luck.as_ref()?.replay.as_ref()
    }

    /// It trades many symbols, and all of them live to the end.
    pub fn is_among_survivors(&self) -> bool {
        self.curve.iter().any(|curve| curve.evidence.survivors)
    }

    /// What [`Self::held`] is of: `buy and hold`, or as in `holding SPY`.
    pub fn benchmark_name(&self) -> String {
        let named = self.curve.iter().flat_map(|c| &c.evidence.named_benchmark);
        match named.map(|named| named.symbol.as_deref()).next() {
            Some(symbol) => format!("holding {}", symbol.unwrap_or(Baseline::Benchmark.name())),
            None => Baseline::BuyAndHold.name().to_owned(),
        }
    }

    /// The value of a parameter, such as `model.max_depth`; null if it has none.
    pub fn parameter(&self, key: &str) -> &'a Value {
        super::parameters::value(self.configuration, key).unwrap_or(&Value::Null)
    }

    /// Its Sharpe ratio is below its benchmark's.
    pub(super) fn trails_the_market(&self) -> bool {
        self.metric("sharpe") < self.held("sharpe")
    }

    /// Its model and backtest, what feeds them, and what describes any of those. The models and
    /// backtests of other rows are left out, with what serves only them.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (&'a String, &'a NodeOutcome)> {
        let nodes = &self.configuration.nodes;
        let own = ancestry(nodes, self.model.into_iter().chain(self.backtest));
        let (mut foreign, mut read) = (HashSet::new(), HashSet::new());
        for (name, node) in nodes {
            let is_rival = node.role != NodeRole::Other && !own.contains(name.as_str());
            if is_rival || node.inputs.iter().any(|input| foreign.contains(input)) {
                foreign.insert(name);
            }
            read.extend(&node.inputs);
        }
        let is_goal = |name: &&String| !read.contains(name) && !foreign.contains(name);
        let goals = nodes.keys().filter(is_goal).map(String::as_str);
        let shown = ancestry(nodes, goals.chain(own));
        nodes
            .iter()
            .filter(move |(name, _)| shown.contains(name.as_str()))
    }

    /// Those of its nodes that have scores.
    pub fn scored_nodes(&self) -> impl DoubleEndedIterator<Item = (&'a String, &'a NodeOutcome)> {
        self.nodes()
            .filter(|(_, node)| !factors::is_study(node) && !node.scores.overall.is_empty())
    }
}

/// The named nodes and all that they read.
fn ancestry<'a>(
    nodes: &'a IndexMap<String, NodeOutcome>,
    names: impl IntoIterator<Item = &'a str>,
) -> HashSet<&'a str> {
    let (mut pending, mut found) = (Vec::from_iter(names), HashSet::new());
    while let Some(name) = pending.pop() {
        if let Some(node) = nodes.get(name).filter(|_| found.insert(name)) {
            pending.extend(node.inputs.iter().map(String::as_str));
        }
    }
    found
}

pub fn all(runs: &[ComparedRun]) -> Vec<LeaderboardRow<'_>> {
    let mut rows = Vec::new();
    for (number, run) in runs.iter().enumerate() {
        let configurations = &run.outcome.configurations;
        let has_variants = configurations.iter().any(|c| c.name != "default");
        for configuration in configurations {
            let subjects = configuration.subjects();
            for &(model, backtest) in &subjects {
                let parts = [
                    (runs.len() > 1).then_some(&*run.label),
                    has_variants.then_some(&*configuration.name),
                    backtest.or(model).filter(|_| subjects.len() > 1),
                ];
                let name = Vec::from_iter(parts.into_iter().flatten()).join(" / ");
                let nodes = || {
                    [model, backtest]
                        .into_iter()
                        .flatten()
                        .map(|node| &configuration.nodes[node])
                };
                let curve = nodes().find_map(|node| node.curve.as_ref());
                let traded = curve.and_then(|curve| curve.evidence.traded_suffix.as_deref());
                let metrics = nodes().flat_map(|node| node.scores.overall.clone());
                let mut levels = nodes().rev().map(|node| &node.price_levels[..]);
                // With no model and no backtest, the row stands for the whole configuration.
                let leaks = nodes().next().is_none()
                    && configuration.nodes.values().any(|node| node.leak.is_some());
                let is_unverified = leaks || nodes().any(|node| node.unverified);
                rows.push(LeaderboardRow {
                    run: number,
                    position: rows.len(),
                    label: label(&name, configuration).unwrap_or_else(|| run.label.clone()),
                    name,
                    configuration,
                    model,
                    backtest,
                    standing: Standing::of(configuration, is_unverified),
                    price_levels: levels.find(|all| !all.is_empty()).unwrap_or_default(),
                    survivor_table: nodes().find_map(|node| node.survivor_tables.first_key_value()),
                    metrics: with_one_horizon(metrics.collect(), traded),
                    held: Metrics::new(),
                    curve: curve.filter(|curve| curve.time.len() > 1).cloned(),
                    luck: None,
                    reason: Reason::Unmeasured,
                });
            }
        }
    }
    rows
}

/// Of several horizons, the one that is `traded`, or else the first, also gets the plain names.
fn with_one_horizon(mut metrics: Metrics, traded: Option<&str>) -> Metrics {
    let horizons = metrics.keys().map(|metric| split_horizon(metric).1);
    let mut horizons = horizons.filter(|horizon| !horizon.is_empty());
    let is_traded = |horizon: &&str| traded == Some(horizon);
    if let Some(horizon) = horizons.clone().find(is_traded).or(horizons.next()) {
        let plain = |(metric, &value): (&String, &f64)| {
            Some((metric.strip_suffix(horizon)?.to_owned(), value))
        };
        metrics.extend(Vec::from_iter(metrics.iter().filter_map(plain)));
    }
    metrics
}

fn label(name: &str, configuration: &ConfigurationOutcome) -> Option<String> {
    let setting = |(key, value)| format!("{key}={}", text::parameter(value));
    let name = (!name.is_empty()).then(|| name.to_owned());
    let label = text::join(
        name.into_iter()
            .chain(configuration.set.iter().map(setting)),
    );
    (!label.is_empty()).then_some(label)
}
