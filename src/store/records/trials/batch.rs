//! The trials of a run, as the log keeps them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::table::{Curve, Landmarks, Metrics, NodeOutcome, NodeRole, Outcome, split_horizon};
use crate::trading::luck::{Draws, Hedged};
use crate::trading::performance::returns;

const KEY_DIGITS: usize = 12;

/// What a symbol would be chosen by, in order of preference.
const MERITS: [&str; 4] = ["sharpe", "contribution", "rank_ic", "accuracy"];

/// A trial's key is the start of its configuration's id. A configuration's further results, such
/// as a second backtest, add `.1`, `.2` and so on.
pub fn key(id: &str, position: usize) -> String {
    let start = id.get(..KEY_DIGITS).unwrap_or(id);
    match position {
        0 => start.to_owned(),
        _ => format!("{start}.{position}"),
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Keys {
    /// The trials whose returns are in the draws.
    pub backtests: BTreeSet<String>,
    /// Those with no returns to correlate, which count in full.
    pub others: BTreeSet<String>,
}

impl Keys {
    pub fn contains(&self, key: &str) -> bool {
        self.backtests.contains(key) || self.others.contains(key)
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.backtests.iter().chain(&self.others)
    }

    pub fn add(&mut self, more: &Self) {
        self.backtests.extend(more.backtests.iter().cloned());
        self.others.extend(more.others.iter().cloned());
    }

    pub fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let [backtests, others] = [&self.backtests, &self.others]
            .map(|keys| keys.iter().filter(|key| wanted(key)).cloned().collect());
        Self { backtests, others }
    }
}

impl<'a> FromIterator<&'a Keys> for Keys {
    fn from_iter<I: IntoIterator<Item = &'a Keys>>(all: I) -> Self {
        let mut keys = Self::default();
        all.into_iter().for_each(|more| keys.add(more));
        keys
    }
}

/// A line of the log: trials that were new to one set of series.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    /// The one that scored best comes first.
    pub series: Vec<u32>,
    /// Their scores in thousandths, to rank them among those of other runs.
    pub scores: Vec<i32>,
    #[serde(flatten)]
    pub keys: Keys,
    pub draws: Draws,
}

/// The trials of a run that are on one set of symbols.
pub struct Part<'a> {
    pub series: &'a BTreeMap<String, Landmarks>,
    trials: Vec<Trial<'a>>,
}

struct Trial<'a> {
    key: String,
    /// Its backtest, or else its model.
    node: &'a NodeOutcome,
}

impl<'a> Part<'a> {
    pub fn all(outcome: &'a Outcome) -> Vec<Self> {
        let (mut parts, mut results) = (IndexMap::new(), HashMap::new());
        for configuration in &outcome.configurations {
            let series = &configuration.series;
            let part = parts.entry(Arc::as_ptr(series)).or_insert_with(|| Self {
                series,
                trials: Vec::new(),
            });
            let is_scored = |node: &&NodeOutcome| !node.scores.overall.is_empty();
            let result = |(model, backtest): (Option<&str>, Option<&str>)| {
                let names = backtest.into_iter().chain(model);
                names.map(|name| &configuration.nodes[name]).find(is_scored)
            };
            let mut scored = Vec::from_iter(configuration.subjects().into_iter().map(result));
            if scored.iter().all(Option::is_none) {
                // `show` may have scored only a member of an ensemble, or a filter.
                let nodes = configuration.nodes.values();
                scored[0] = nodes.filter(|n| n.role == NodeRole::Model).find(is_scored);
            }
            for node in scored {
                let owner = (Arc::as_ptr(series), &configuration.id);
                let position = results.entry(owner).and_modify(|n| *n += 1).or_insert(0);
                let key = key(&configuration.id, *position);
                part.trials.extend(node.map(|node| Trial { key, node }));
            }
        }
        parts.retain(|_, part| !part.trials.is_empty());
        parts.into_values().collect()
    }

    /// Of the trials that are not `known`, if there are any. `numbers` are the symbols' series.
    pub fn batch(&self, known: &Keys, numbers: &BTreeMap<&str, u32>) -> Option<Batch> {
        let is_new = |trial: &&Trial| match trial.node.curve {
            Some(_) => !known.backtests.contains(&trial.key),
            None => !known.contains(&trial.key),
        };
        let new: Vec<_> = self.trials.iter().filter(is_new).collect();
        let keys = |traded: bool| {
            let trials = new.iter().filter(|t| t.node.curve.is_some() == traded);
            trials.map(|trial| trial.key.clone()).collect()
        };
        let curves = new.par_iter().filter_map(|trial| trial.node.curve.as_ref());
        let (series, scores) = best_first(&new, numbers).into_iter().unzip();
        (!new.is_empty()).then(|| Batch {
            series,
            scores,
            keys: Keys {
                backtests: keys(true),
                others: keys(false),
            },
            draws: curves.map(draws).reduce(Draws::default, |a, b| a.with(&b)),
        })
    }
}

/// Skill is judged on hedged returns, and long strategies are alike in what the hedge removes. The
/// replay's are taken, since one bad tick that all trials share would make them look alike too.
fn draws(curve: &Curve) -> Draws {
    let evidence = &curve.evidence;
    let own = evidence
        .replay
        .as_ref()
        .map_or(&curve.equity, |r| &r.equity);
    let market = evidence.equal_weights.as_ref().unwrap_or(&curve.benchmark);
    let hedged = Hedged::new(&returns(own), &returns(market));
    Draws::of(curve.time.get(1..).unwrap_or_default(), &hedged.returns)
}

/// The series by the best score that any of the trials had on each.
fn best_first(trials: &[&Trial], numbers: &BTreeMap<&str, u32>) -> IndexMap<u32, i32> {
    let merit = |metrics: &Metrics, wanted: &str| {
        let mut all = metrics.iter();
        all.find_map(|(name, &value)| (split_horizon(name).0 == wanted).then_some(value))
    };
    let scores = || trials.iter().flat_map(|trial| &trial.node.scores.symbols);
    let is_known = |name: &&str| scores().any(|(_, metrics)| merit(metrics, name).is_some());
    let mut best: HashMap<&str, f64> = HashMap::new();
    if let Some(name) = MERITS.into_iter().find(is_known) {
        for (symbol, metrics) in scores() {
            let best = best.entry(symbol).or_insert(f64::MIN);
            *best = best.max(merit(metrics, name).unwrap_or(f64::MIN));
        }
    }
    let mut symbols = Vec::from_iter(numbers.keys());
    let best = |symbol: &str| best.get(symbol).copied().unwrap_or(f64::MIN);
    symbols.sort_by(|a, b| best(b).total_cmp(&best(a)));
    let mut series = IndexMap::new();
    for symbol in symbols {
        series
            .entry(numbers[symbol])
            .or_insert((1000.0 * best(symbol)) as i32);
    }
    series
}
