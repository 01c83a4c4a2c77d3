//! The one default that depends on another node: a backtest of a `portfolio` trades its weights.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Params;
use super::yaml::{MapEntry, Yaml};

/// `node` with `positions: weights`, if it is such a backtest and leaves `positions` open.
pub(super) fn traded_as_weights(
    node: &Yaml,
    nodes: &IndexMap<String, Yaml>,
    params: &Params,
) -> Option<Yaml> {
    let is = |node: &Yaml, kind: &str| node.get("kind").and_then(Yaml::text) == Some(kind);
    if !is(node, "backtest") || node.get("positions").is_some_and(|own| !own.is_null()) {
        return None;
    }
    let input =
        |node: &Yaml| nodes.get(params.fill(node.get("input")?, &Value::Null).ok()?.text()?);
    let traded = input(node)?;
    let traded = if is(traded, "tune") {
        input(traded)?
    } else {
        traded
    };
    is(traded, "portfolio").then(|| {
        let entry = MapEntry {
            key: node.place.clone(),
            value: Yaml::from_json(&json!("weights"), &node.place),
        };
        let mut node = node.clone();
        node.entries_mut().insert("positions".to_owned(), entry);
        node
    })
}
