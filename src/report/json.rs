//! Results as JSON. A metric that is undefined is `null`.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::table::{Configuration, Outcome, Scores};

/// The output of `run --json`.
pub fn run(outcome: &Outcome, report: Option<&Path>) -> Value {
    json!({
        "pipeline": outcome.pipeline,
        "report": report.map(Path::to_string_lossy),
        "seconds": outcome.seconds,
        "nodes": outcome.activity,
        "variants": Value::from_iter(outcome.configurations.iter().map(variant)),
        "warnings": outcome.warnings,
        "failures": outcome.failures,
    })
}

fn variant(configuration: &Configuration) -> Value {
    let nodes = configuration.nodes.iter();
    let scored = nodes.filter(|(_, node)| node.scores != Scores::default());
    let metrics: IndexMap<_, _> = scored.map(|(name, node)| (name, &node.scores)).collect();
    json!({
        "name": configuration.name,
        "set": configuration.set,
        "id": configuration.id,
        "leaky": configuration.leaky,
        "unverified": configuration.nodes.values().any(|node| node.unverified),
        "metrics": metrics,
    })
}
