//! How the ranking metric moves over a sweep: how much each parameter matters, and a map for each
//! pair of them.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use crate::numeric::stats::{mean, sum_by};
use crate::report::comparison::{Comparison, LeaderboardRow};
use crate::report::text;

const MOST_SWEEPS: usize = 12;
const MOST_MAPS: usize = 12;

/// The points of one variant's sweep. Leaky and unverified ones make sweeps of their own, so that
/// no mean mixes them with sound ones.
#[derive(Serialize)]
pub struct Sweep<'a> {
    name: &'a str,
    mark: Option<&'static str>,
    points: usize,
    /// The one that matters most comes first.
    effects: Vec<Effect<'a>>,
    maps: Vec<Map<'a>>,
}

#[derive(Serialize)]
struct Effect<'a> {
    key: &'a str,
    /// The share of the metric's variance over the sweep that the means below explain.
    share: f64,
    /// Each value, with the mean of the points that have it.
    means: Vec<(String, f64)>,
}

/// Each cell is a mean over any other parameters.
#[derive(Serialize)]
struct Map<'a> {
    x: &'a str,
    y: &'a str,
    columns: Vec<String>,
    rows: Vec<String>,
    values: Vec<Vec<f64>>,
}

/// The sweep with the best point comes first.
pub fn all<'a>(comparison: &'a Comparison) -> Vec<Sweep<'a>> {
    let Some(metric) = comparison.ranked_by else {
        return Vec::new();
    };
    let mut variants: IndexMap<_, Vec<&LeaderboardRow>> = IndexMap::new();
    for row in (comparison.rows.iter()).filter(|row| row.metric(metric).is_finite()) {
        let variant = (row.name.as_str(), row.standing.mark());
        variants.entry(variant).or_default().push(row);
    }
    let mut room = MOST_MAPS;
    let sweep = |((name, mark), mut rows): (_, Vec<&'a LeaderboardRow>)| {
        rows.sort_by_key(|row| row.position);
        let keys = rows[0].configuration.set.keys();
        let mut effects = Vec::from_iter(keys.map(|key| effect(&rows, metric, key)));
        effects.retain(|effect| effect.means.len() > 1);
        effects.sort_by_key(|effect| Reverse(effect.share.max(0.0).to_bits()));
        let pairs = (0..effects.len()).flat_map(|x| (0..x).map(move |y| [x, y]));
        let draw = |pair: [usize; 2]| map(&rows, metric, pair.map(|at| effects[at].key));
        let maps = Vec::from_iter(pairs.take(room).map(draw));
        room -= maps.len();
        (!effects.is_empty()).then_some(Sweep {
            name,
            mark,
            points: rows.len(),
            effects,
            maps,
        })
    };
    let sweeps = variants.into_iter().filter_map(sweep);
    sweeps.take(MOST_SWEEPS).collect()
}

fn value(row: &LeaderboardRow, key: &str) -> String {
    text::parameter(row.configuration.set.get(key).unwrap_or(&Value::Null))
}

fn effect<'a>(rows: &[&LeaderboardRow], metric: &str, key: &'a str) -> Effect<'a> {
    let scores = Vec::from_iter(rows.iter().map(|row| row.metric(metric)));
    let mut groups: IndexMap<String, Vec<f64>> = IndexMap::new();
    for (row, &score) in rows.iter().zip(&scores) {
        groups.entry(value(row, key)).or_default().push(score);
    }
    let centre = mean(&scores);
    let between = |own: &Vec<f64>| own.len() as f64 * (mean(own) - centre).powi(2);
    let is_flat = scores.iter().all(|&score| score == scores[0]);
    let total = sum_by(&scores, |score| (score - centre).powi(2));
    Effect {
        key,
        share: match is_flat {
            true => 0.0,
            false => groups.values().map(between).sum::<f64>() / total,
        },
        means: Vec::from_iter(groups.into_iter().map(|(value, own)| (value, mean(&own)))),
    }
}

fn map<'a>(rows: &[&LeaderboardRow], metric: &str, [x, y]: [&'a str; 2]) -> Map<'a> {
    let (mut columns, mut lines) = (IndexSet::new(), IndexSet::new());
    let mut cells: IndexMap<_, Vec<f64>> = IndexMap::new();
    for row in rows {
        let line = lines.insert_full(value(row, y)).0;
        let column = columns.insert_full(value(row, x)).0;
        let cell = cells.entry((line, column)).or_default();
        cell.push(row.metric(metric));
    }
    let line = |line| {
        let cell = |column| cells.get(&(line, column)).map_or(f64::NAN, |own| mean(own));
        (0..columns.len()).map(cell).collect()
    };
    Map {
        x,
        y,
        values: (0..lines.len()).map(line).collect(),
        columns: columns.into_iter().collect(),
        rows: lines.into_iter().collect(),
    }
}
