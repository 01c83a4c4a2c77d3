//! Which parameters tell configurations apart.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde_json::Value;

use crate::nodes::params::spelled;
use crate::table::ConfigurationOutcome;

/// The parameters that decide which others a node has.
pub const SELECTORS: [&str; 5] = ["kind", "model", "method", "source", "scheme"];

/// The keys whose values differ. That a key is absent is no difference where that follows from
/// another: a forest's `trees` is not listed only because a logistic model has none.
pub fn differing<'a>(
    configurations: impl Iterator<Item = &'a ConfigurationOutcome>,
) -> Vec<String> {
    let all: Vec<_> = configurations.collect();
    let mut paths = IndexSet::new();
    for (key, value) in all.iter().flat_map(|c| &c.resolved) {
        add_paths(key, value, &mut paths);
    }
    let keys = Vec::from_iter(paths.iter().map(String::as_str));
    let values = |key: &str| Vec::from_iter(all.iter().map(|c| value(c, key)));
    let differs = |key: &&str| {
        let own = values(key);
        let mut present = own.iter().flatten();
        let first = present.next();
        if present.any(|value| Some(value) != first) {
            return true;
        }
        let node = key.split_once('.').map_or("", |(node, _)| node);
        own.contains(&None)
            && splits(
                &own,
                &SELECTORS.map(|name| values(&format!("{node}.{name}"))),
            )
    };
    let mut shown: Vec<&str> = keys.iter().copied().filter(differs).collect();
    // A formula that only spells out the params that differ says nothing more.
    let is_param = |key: &&str| key.starts_with("params.");
    let params = Vec::from_iter(shown.iter().copied().filter(is_param).map(values));
    shown.retain(|key| {
        let spells = |(own, param): (&Option<&Value>, &Option<&Value>)| {
            own.zip(*param)
                .is_none_or(|(own, param)| spelled(own).contains(&spelled(param)))
        };
        let own = values(key);
        let follows = params.iter().any(|param| own.iter().zip(param).all(spells));
        is_param(key) || !follows || splits(&own, &params)
    });
    // A node that only some have is named if nothing else sets them apart.
    for kind in keys.iter().filter(|key| key.ends_with(".kind")) {
        if values(kind).contains(&None)
            && splits(
                &values(kind),
                &Vec::from_iter(shown.iter().map(|key| values(key))),
            )
        {
            shown.push(kind);
        }
    }
    shown.into_iter().map(String::from).collect()
}

/// A map, such as a node's formulas, has a path for each entry.
fn add_paths(path: &str, value: &Value, paths: &mut IndexSet<String>) {
    match value {
        Value::Object(entries) => {
            for (key, value) in entries {
                add_paths(&format!("{path}.{key}"), value, paths);
            }
        }
        _ if paths.contains(path) => {}
        _ => drop(paths.insert(path.to_owned())),
    }
}

/// The value at a path, which may lead into a map whose keys hold dots.
pub fn value<'a>(configuration: &'a ConfigurationOutcome, path: &str) -> Option<&'a Value> {
    fn find<'a>(get: &dyn Fn(&str) -> Option<&'a Value>, path: &str) -> Option<&'a Value> {
        let within = |(dot, _): (usize, &str)| {
            let map = get(&path[..dot])?.as_object()?;
            find(&|key| map.get(key), &path[dot + 1..])
        };
        get(path).or_else(|| path.match_indices('.').find_map(within))
    }
    find(&|key| configuration.resolved.get(key), path).filter(|value| !value.is_null())
}

/// Whether `column` differs between configurations that agree in all of `others`.
fn splits(column: &[Option<&Value>], others: &[Vec<Option<&Value>>]) -> bool {
    let mut groups: HashMap<Vec<_>, HashSet<_>> = HashMap::new();
    for (row, value) in column.iter().enumerate() {
        let group = others.iter().map(|other| other[row]).collect();
        groups.entry(group).or_default().insert(value);
    }
    groups.values().any(|values| values.len() > 1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn differing_in(resolved: [Value; 2]) -> String {
        let configurations = resolved.map(|resolved| ConfigurationOutcome {
            resolved: serde_json::from_value(resolved).unwrap(),
            ..Default::default()
        });
        differing(configurations.iter()).join(" ")
    }

    #[test]
    fn only_causes_are_listed() {
        let forest = json!({"seed": 0, "m.model": "random_forest", "m.trees": 9, "p.kind": "pca"});
        let logistic = json!({"seed": 0, "m.model": "logistic", "m.c": 1});
        assert_eq!(differing_in([forest, logistic]), "m.model");
    }

    #[test]
    fn an_absence_that_nothing_explains_is_listed() {
        let plain = json!({"t.kind": "backtest"});
        let stopped = json!({"t.kind": "backtest", "t.stop_loss": 0.1});
        assert_eq!(differing_in([plain.clone(), stopped]), "t.stop_loss");
        let more = json!({"t.kind": "backtest", "p.kind": "pca", "p.variance": 0.9});
        assert_eq!(differing_in([plain, more]), "p.kind");
    }
}
