//! The trials of tuners. They never see their own test rows, but whoever copies a winner into a
//! fixed rule tests it on the rows that chose it. So they count against other results on those dates.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Line;
use super::series::{self, Catalog, SeriesSet};
use crate::table::{ConfigurationOutcome, Outcome, Search};

/// A line of the log.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Logged {
    pub series: SeriesSet,
    pub search: Search,
}

/// The lines for a run's searches that are not `known`, after those of any new series.
pub(super) fn lines(outcome: &Outcome, catalog: &mut Catalog, mut known: Vec<Logged>) -> Vec<Line> {
    let (mut lines, first_new) = (Vec::new(), known.len());
    for configuration in &outcome.configurations {
        for search in &configuration.searches {
            let admit = |(symbol, landmarks): (&String, &Vec<u64>)| {
                let (number, line) = catalog.admit(symbol, landmarks);
                lines.extend(line.map(Line::Series));
                number
            };
            let logged = Logged {
                series: series::set_of(configuration.series.iter().map(admit)),
                search: search.clone(),
            };
            if !known.contains(&logged) {
                known.push(logged);
            }
        }
    }
    lines.extend(known.drain(first_new..).map(Line::Search));
    lines
}

/// How many of the trials of `earlier` searches, and of the configurations' own, bear on the best
/// of their backtests. They count in full, since their returns are not kept.
pub(super) fn count<'a>(
    configurations: &[&'a ConfigurationOutcome],
    earlier: impl Iterator<Item = &'a Search>,
) -> usize {
    let start = |configuration: &ConfigurationOutcome| {
        let curves = configuration
            .nodes
            .values()
            .filter_map(|node| node.curve.as_ref());
        curves.filter_map(|curve| curve.time.first().copied()).min()
    };
    let Some(first) = configurations.iter().filter_map(|own| start(own)).min() else {
        return 0;
    };
    let mut traded = configurations.iter().filter(|own| start(own).is_some());
    let all_are_tuned = traded.all(|own| !own.searches.is_empty());
    let own = Vec::from_iter(configurations.iter().flat_map(|own| &own.searches));
    let mut trials: BTreeMap<&str, usize> = BTreeMap::new();
    for search in earlier.chain(own.iter().copied()) {
        let is_own = all_are_tuned && own.iter().any(|own| own.key == search.key);
        if search.until > first && !is_own {
            let most = trials.entry(search.key.as_str()).or_default();
            *most = search.trials.max(*most);
        }
    }
    trials.values().sum()
}
