//! Every kind of node by name. A kind's parameter struct yields its checks, schema and reference.

use std::sync::Arc;

use schemars::{JsonSchema, Schema, generate::SchemaSettings};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Node, command, data, features, labels, latent, models, nested, results};

/// A node, and its parameters with the defaults filled in.
type Parsed = (Arc<dyn Node>, Value);

#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    pub schema: fn() -> Schema,
    pub parse: fn(Value) -> serde_json::Result<Parsed>,
    /// Parameters in YAML, for the reference and the conformance test. Together they reach every
    /// method. They may name the nodes `prices`, `features`, `target`, `forward` (return labels),
    /// `model`, `other` (two classifiers), `crossover` (a rule) and `trade`.
    pub examples: &'static [&'static str],
}

impl Kind {
    pub const fn of<N>(name: &'static str, examples: &'static [&'static str]) -> Self
    where
        N: Node + Serialize + DeserializeOwned + JsonSchema + 'static,
    {
        Self {
            name,
            examples,
            schema: schema_of::<N>,
            parse: |parameters| {
                let node: N = serde_json::from_value(parameters)?;
                let filled = serde_json::to_value(&node)?;
                Ok((Arc::new(node), filled))
            },
        }
    }
}

pub fn schema_of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|s| s.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>()
}

pub fn kinds() -> impl Iterator<Item = &'static Kind> + Clone {
    [
        data::KINDS,
        features::KINDS,
        latent::KINDS,
        command::KINDS,
        labels::KINDS,
        models::KINDS,
        nested::KINDS,
        results::KINDS,
    ]
    .into_iter()
    .flatten()
}
