//! A node's overall scores, each beside what it has to beat.

use super::comparison::LeaderboardRow;
use super::text;
use crate::table::{NodeOutcome, split_horizon};

/// Each metric whose baseline is another metric.
pub const BASELINES: [(&str, &str); 4] = [
    ("accuracy", "baseline_accuracy"),
    ("rmse", "baseline_rmse"),
    ("total_return", "benchmark_return"),
    ("sharpe", "benchmark_sharpe"),
];

/// What a model that knows nothing scores.
const CHANCE: [(&str, f64); 6] = [
    ("auc", 0.5),
    ("ic", 0.0),
    ("rank_ic", 0.0),
    ("tradable_ic", 0.0),
    ("accuracy_lead", 0.0),
    ("rmse_lead", 0.0),
];

/// Whether a node's scores are named after features, so that one called `volatility` is no metric.
pub fn scores_features(node: &NodeOutcome) -> bool {
    node.kind == "importance"
}

pub struct Scorecard<'a> {
    /// What the baselines are.
    pub against: String,
    pub compared: Vec<Compared<'a>>,
    pub others: Vec<(&'a str, String)>,
}

pub struct Compared<'a> {
    pub metric: &'a str,
    pub value: String,
    /// Empty if it has none.
    pub interval: String,
    pub baseline: String,
}

impl<'a> Scorecard<'a> {
    pub fn new(row: &LeaderboardRow, name: &str, node: &'a NodeOutcome) -> Self {
        let is_traded = row.backtest == Some(name);
        let metrics = &node.scores.overall;
        let (mut compared, mut others) = (Vec::new(), Vec::new());
        for (metric, &value) in metrics {
            if scores_features(node) {
                others.push((metric.as_str(), text::number(value)));
                continue;
            }
            let (plain, horizon) = split_horizon(metric);
            let is_bound = text::BOUNDS.iter().any(|bound| plain.ends_with(bound));
            if is_bound || BASELINES.iter().any(|(_, baseline)| *baseline == plain) {
                continue;
            }
            let sibling = |name: &str| metrics.get(&format!("{name}{horizon}")).copied();
            let (value, baseline) = match is_traded {
                true => (row.metric(metric), row.held.get(metric).copied()),
                false => {
                    let stated = BASELINES.iter().find(|(of, _)| *of == plain);
                    let stated = stated.and_then(|(_, baseline)| sibling(baseline));
                    let chance = CHANCE.iter().find(|(of, _)| *of == plain);
                    (value, stated.or(chance.map(|&(_, chance)| chance)))
                }
            };
            let interval = match text::BOUNDS.map(|bound| sibling(&format!("{plain}{bound}"))) {
                [Some(low), Some(high)] => text::metric_interval(metric, [low, high]),
                _ => String::new(),
            };
            let value = text::metric(metric, value);
            match baseline {
                Some(baseline) => compared.push(Compared {
                    metric,
                    value,
                    interval,
                    baseline: text::metric(metric, baseline),
                }),
                None => others.push((metric.as_str(), value)),
            }
        }
        if metrics.keys().any(|name| split_horizon(name).0 == "icir") {
            // A pooled model is for ranking, so its ICs come first.
            compared.sort_by_key(|line| !split_horizon(line.metric).0.ends_with("ic"));
            others.sort_by_key(|(metric, _)| split_horizon(metric).0 != "icir");
        }
        let against = match is_traded {
            _ if compared.is_empty() => String::new(),
            true => row.benchmark_name(),
            false => "baseline".to_owned(),
        };
        Self {
            against,
            compared,
            others,
        }
    }

    /// The heading of the intervals, if there are any.
    pub fn interval_heading(&self) -> Option<&'static str> {
        let mut intervals = self.compared.iter().map(|line| &line.interval);
        intervals
            .any(|interval| !interval.is_empty())
            .then_some("95% interval")
    }
}
