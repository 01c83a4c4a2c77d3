//! Orders configurations as a leaderboard will, without the work of a comparison, so that a run
//! knows whose figures to load.

use super::{HEADLINES, Standing};
use crate::table::{ConfigurationOutcome, Curve, NodeOutcome, Time, split_horizon};
use crate::trading::performance::{Year, returns, sharpe};

/// The positions of the configurations, by their best rows.
pub fn best_first(configurations: &[ConfigurationOutcome]) -> Vec<usize> {
    let nodes = configurations.iter().flat_map(|c| c.nodes.values());
    let times = nodes.filter_map(|node| Some(&*node.curve.as_ref()?.time));
    let start = times.clone().filter_map(|time| time.first()).max();
    let end = times.filter_map(|time| time.last()).min();
    let shared = start.zip(end).filter(|(start, end)| start < end);
    let shared = shared.map(|(&start, &end)| [start, end]);

    let promises = Vec::from_iter(configurations.iter().map(|c| promise(c, shared)));
    let mut order = Vec::from_iter(0..configurations.len());
    order.sort_by(|&a, &b| {
        let ((own, scores), (other, others)) = (promises[a], promises[b]);
        let by_value = others.partial_cmp(&scores).expect("`max` removed NaN");
        own.cmp(&other).then(by_value)
    });
    order
}

fn promise(
    configuration: &ConfigurationOutcome,
    shared: Option<[Time; 2]>,
) -> (Standing, [f64; HEADLINES.len()]) {
    let subjects = configuration.subjects().into_iter();
    let names = subjects.flat_map(|(model, backtest)| model.into_iter().chain(backtest));
    let nodes = Vec::from_iter(names.map(|name| &configuration.nodes[name]));
    let best = |wanted: &str| {
        let of_node = |node: &&NodeOutcome| match (&node.curve, shared) {
            (Some(curve), Some(shared)) if wanted == "sharpe" => sharpe_within(curve, shared),
            _ => {
                let mut metrics = node.scores.overall.iter();
                let found = metrics.find(|(name, _)| split_horizon(name).0 == wanted);
                found.map_or(f64::NAN, |(_, &value)| value)
            }
        };
        nodes.iter().map(of_node).fold(f64::MIN, f64::max)
    };
    let is_pooled = best("icir") > f64::MIN;
    let headline = |metric| match metric {
        "ic" if !is_pooled => f64::MIN,
        _ => best(metric),
    };
    let is_unverified = nodes.iter().all(|node| node.unverified);
    (
        Standing::of(configuration, is_unverified),
        HEADLINES.map(headline),
    )
}

fn sharpe_within(curve: &Curve, [start, end]: [Time; 2]) -> f64 {
    let first = curve.time.partition_point(|&time| time < start);
    let after = curve.time.partition_point(|&time| time <= end);
    sharpe(&returns(&curve.equity[first..after]), Year::of(curve))
}
