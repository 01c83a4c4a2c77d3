//! The rows of a leaderboard: one for each backtest of a configuration, and one for each model that
//! nothing trades or combines.

use serde_json::Value;

use super::{Luck, Source};
use crate::report::text;
use crate::table::{ConfigurationOutcome, Curve, Metrics, NodeOutcome};

pub struct LeaderboardRow<'a> {
    /// Positions of its run, and of itself before ranking.
    pub source: usize,
    pub position: usize,
    /// Its run, variant and node, as far as they are needed. It may be empty.
    pub name: String,
    /// The name with the sweep's values.
    pub label: String,
    pub configuration: &'a ConfigurationOutcome,
    pub model: Option<&'a str>,
    pub backtest: Option<&'a str>,
    pub standing: Standing,
    /// The model's, then the backtest's.
    pub metrics: Metrics,
    /// What buy and hold scores in the metrics of a curve.
    pub held: Metrics,
    pub curve: Option<Curve>,
    pub luck: Option<Luck>,
}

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

    pub fn held(&self, name: &str) -> f64 {
        self.held.get(name).copied().unwrap_or(f64::NAN)
    }

    pub fn parameter(&self, key: &str) -> &'a Value {
        self.configuration.resolved.get(key).unwrap_or(&Value::Null)
    }

    /// The nodes that have scores, but for the backtests of other entries.
    pub fn scored_nodes(&self) -> impl DoubleEndedIterator<Item = (&'a String, &'a NodeOutcome)> {
        self.configuration.nodes.iter().filter(|(name, node)| {
            let is_foreign = is_backtest(node) && self.backtest != Some(name);
            !is_foreign && !node.scores.overall.is_empty()
        })
    }
}

pub fn all(sources: &[Source]) -> Vec<LeaderboardRow<'_>> {
    let mut entries = Vec::new();
    for (number, source) in sources.iter().enumerate() {
        let configurations = &source.outcome.configurations;
        let has_variants = configurations.iter().any(|c| c.name != "default");
        for configuration in configurations {
            let subjects = subjects(configuration);
            for &(model, backtest) in &subjects {
                let parts = [
                    (sources.len() > 1).then_some(&*source.label),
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
                entries.push(LeaderboardRow {
                    source: number,
                    position: entries.len(),
                    label: label(&name, configuration).unwrap_or_else(|| source.label.clone()),
                    name,
                    configuration,
                    model,
                    backtest,
                    standing: Standing::of(configuration, nodes().any(|node| node.unverified)),
                    metrics: with_one_horizon(
                        nodes()
                            .flat_map(|node| node.scores.overall.clone())
                            .collect(),
                        configuration,
                        backtest,
                    ),
                    held: Metrics::new(),
                    curve: nodes()
                        .find_map(|node| node.curve.clone())
                        .filter(|curve| curve.time.len() > 1),
                    luck: None,
                });
            }
        }
    }
    entries
}

/// Of several horizons, the one that is traded, or else the first, also gets the plain names.
fn with_one_horizon(
    mut metrics: Metrics,
    configuration: &ConfigurationOutcome,
    backtest: Option<&str>,
) -> Metrics {
    let target = backtest.and_then(|node| configuration.resolved.get(&format!("{node}.target")));
    let traded = target.map(|target| format!("_{}", text::parameter(target)));
    let horizons = metrics.keys().map(|metric| text::split_horizon(metric).1);
    let mut horizons = horizons.filter(|horizon| !horizon.is_empty());
    let is_traded = |horizon: &&str| {
        traded
            .as_ref()
            .is_some_and(|traded| traded.ends_with(horizon))
    };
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

/// The model and the backtest of each entry. There is always one, so that a failure shows.
fn subjects(configuration: &ConfigurationOutcome) -> Vec<(Option<&str>, Option<&str>)> {
    let nodes = &configuration.nodes;
    let is_used = |name| {
        let mut users = nodes
            .values()
            .filter(|node| is_model(node) || is_backtest(node));
        users.any(|user| user.inputs.contains(name))
    };
    let mut subjects = Vec::new();
    for (name, node) in nodes {
        if is_backtest(node) {
            let model = node
                .inputs
                .first()
                .filter(|input| nodes.get(*input).is_some_and(is_model));
            subjects.push((model.map(String::as_str), Some(name.as_str())));
        } else if is_model(node) && !is_used(name) {
            subjects.push((Some(name.as_str()), None));
        }
    }
    if subjects.is_empty() {
        subjects.push((None, None));
    }
    subjects
}

fn is_backtest(node: &NodeOutcome) -> bool {
    node.kind == "backtest"
}

fn is_model(node: &NodeOutcome) -> bool {
    let mut metrics = node.scores.overall.keys();
    metrics.any(|metric| {
        matches!(
            text::split_horizon(metric).0,
            "accuracy" | "rmse" | "rank_ic"
        )
    })
}
