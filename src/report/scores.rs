//! A node's overall scores, each beside what it has to beat.

use super::comparison::LeaderboardRow;
use super::text;
use crate::table::NodeOutcome;

/// Each metric whose baseline is another metric.
pub const BASELINES: [(&str, &str); 4] = [
    ("accuracy", "baseline_accuracy"),
    ("rmse", "baseline_rmse"),
    ("total_return", "benchmark_return"),
    ("sharpe", "benchmark_sharpe"),
];

/// What a model that knows nothing scores.
const CHANCE: [(&str, f64); 3] = [("auc", 0.5), ("ic", 0.0), ("rank_ic", 0.0)];

pub struct Scorecard<'a> {
    /// What the baselines are.
    pub against: &'static str,
    /// Metric, value and baseline.
    pub compared: Vec<(&'a str, String, String)>,
    pub others: Vec<(&'a str, String)>,
}

impl<'a> Scorecard<'a> {
    pub fn new(entry: &LeaderboardRow, name: &str, node: &'a NodeOutcome) -> Self {
        let is_traded = entry.backtest == Some(name);
        let metrics = &node.scores.overall;
        let against = if is_traded {
            "buy and hold"
        } else {
            "baseline"
        };
        let mut card = Self {
            against,
            compared: Vec::new(),
            others: Vec::new(),
        };
        for (metric, &value) in metrics {
            let (plain, horizon) = text::split_horizon(metric);
            if BASELINES.iter().any(|(_, baseline)| *baseline == plain) {
                continue;
            }
            let (value, baseline) = match is_traded {
                true => (entry.metric(metric), entry.held.get(metric).copied()),
                false => {
                    let stated = BASELINES.iter().find(|(of, _)| *of == plain);
                    let stated = stated.and_then(|(_, baseline)| {
                        metrics.get(&format!("{baseline}{horizon}")).copied()
                    });
                    let chance = CHANCE.iter().find(|(of, _)| *of == plain);
                    (value, stated.or(chance.map(|&(_, chance)| chance)))
                }
            };
            let value = text::metric(metric, value);
            match baseline {
                Some(baseline) => {
                    card.compared
                        .push((metric, value, text::metric(metric, baseline)))
                }
                None => card.others.push((metric, value)),
            }
        }
        card
    }
}
