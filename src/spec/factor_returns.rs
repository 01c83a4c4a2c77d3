//! A default that depends on other nodes: a table that only attributions read needs no `delay`.
//!
//! They take its rows for the periods that they describe. Left open, the table would warn about its
//! timing, and move a rate that changes once a month to later rows.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Params;
use super::yaml::{MapEntry, Yaml};

/// It is as long as any row's period, which a delay must be.
const DELAY: &str = "1y";

/// The node `name` with a `delay`, if it is such a table and says nothing of its timing.
pub(super) fn with_any_delay(
    name: &str,
    nodes: &IndexMap<String, Yaml>,
    params: &Params,
) -> Option<Yaml> {
    let is = |node: &Yaml, kind: &str| node.get("kind").and_then(Yaml::text) == Some(kind);
    let (node, is_set) = (&nodes[name], |key| {
        nodes[name].get(key).is_some_and(|own| !own.is_null())
    });
    let is_open = is(node, "table") && !is_set("delay") && !is_set("known_at");
    if !is_open || !nodes.values().any(|other| is(other, "attribution")) {
        return None;
    }
    let (mut as_factors, mut in_all) = (0, 0);
    for (_, other) in nodes.iter().filter(|(other, _)| *other != name) {
        let written = params.fill(other, &Value::Null).ok()?.to_json();
        as_factors += usize::from(is(other, "attribution") && written["factors"] == name);
        in_all += mentions(&written, name);
    }
    (as_factors > 0 && as_factors == in_all).then(|| {
        let entry = MapEntry {
            key: node.place.clone(),
            value: Yaml::from_json(&json!(DELAY), &node.place),
        };
        let mut node = node.clone();
        node.entries_mut().insert("delay".to_owned(), entry);
        node
    })
}

fn mentions(value: &Value, name: &str) -> usize {
    match value {
        Value::Array(items) => items.iter().map(|item| mentions(item, name)).sum(),
        Value::Object(entries) => {
            let values = entries.iter().filter(|(key, _)| *key != "kind");
            values.map(|(_, value)| mentions(value, name)).sum()
        }
        other => usize::from(other == name),
    }
}
