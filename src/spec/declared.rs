//! One node as the file declares it, checked on its own.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::validate::validate;
use super::yaml::Yaml;
use super::{SpecError, schema};
use crate::nodes::{Invalid, Node, Port, kinds};
use crate::store::Hash;

pub struct Declared {
    pub name: String,
    pub kind: &'static str,
    pub node: Arc<dyn Node>,
    pub ports: Vec<Port>,
    /// With defaults filled in.
    pub parameters: Value,
    /// The kind and the parameters that shape a task's output: not the names of inputs, nor those
    /// that only choose the data.
    pub recipe: Hash,
    /// The recipe, and the choice of data.
    pub(super) identity: Hash,
    pub(super) yaml: Yaml,
}

impl Declared {
    pub(super) fn read(name: &str, yaml: &Yaml) -> Result<Self, SpecError> {
        yaml.entries(&format!("node `{name}`"))?;
        let names = || kinds().map(|kind| kind.name);
        let Some(written) = yaml.get("kind") else {
            return Err(yaml
                .place
                .error(format!("node `{name}` needs a `kind`"))
                .among("", names()));
        };
        let word = written.text().unwrap_or_default();
        let kind = kinds().find(|kind| kind.name == word);
        let kind = kind.ok_or_else(|| {
            written
                .place
                .error(format!("there is no kind `{word}`"))
                .among(word, names())
        })?;

        let mut own = yaml.clone();
        own.entries_mut().shift_remove("kind");
        let json =
            validate(&own, schema::of_kind(kind), kind.name).map_err(|error| error.within(name))?;
        let (node, parameters) = (kind.parse)(json.clone())
            .map_err(|cause| yaml.place.error(format!("{name}: {cause}")))?;
        let mut declared = Self::new(name, kind.name, node, parameters, yaml.clone());
        // With their folders: two files may both say `data/*.csv`.
        let choice: Vec<_> = declared
            .node
            .traits()
            .unkeyed
            .iter()
            .map(|key| &json[key])
            .collect();
        declared.identity = Hash::of(&(declared.recipe, json!(choice).to_string(), folders(&json)));
        declared
            .node
            .check()
            .map_err(|invalid| declared.invalid(invalid))?;
        Ok(declared)
    }

    pub(super) fn new(
        name: &str,
        kind: &'static str,
        node: Arc<dyn Node>,
        parameters: Value,
        yaml: Yaml,
    ) -> Self {
        let ports = node.ports();
        let mut keyed = parameters.as_object().cloned().unwrap_or_default();
        let unkeyed = node.traits().unkeyed;
        keyed.retain(|key, _| {
            !unkeyed.contains(&key.as_str()) && ports.iter().all(|port| port.name != key)
        });
        let recipe = Hash::of(&(kind, Value::Object(keyed).to_string()));
        Self {
            name: name.to_owned(),
            kind,
            node,
            ports,
            parameters,
            recipe,
            identity: recipe,
            yaml,
        }
    }

    pub(super) fn invalid(&self, invalid: Invalid) -> SpecError {
        let error = self.yaml.place_of(&invalid.path).error(invalid.message);
        error.within(&self.name).help(invalid.help)
    }
}

/// The folders that the paths among validated parameters are relative to.
fn folders(value: &Value) -> BTreeSet<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(folders).collect(),
        Value::Object(entries) => entries
            .values()
            .flat_map(folders)
            .chain(value["folder"].as_str())
            .collect(),
        _ => BTreeSet::new(),
    }
}
