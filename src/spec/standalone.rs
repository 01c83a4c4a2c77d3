//! A node as an exported model declares it: with no params, no defaults left open, and no data.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Declared, Step};

/// What only says how made-up bars are made.
const SYNTHETIC: [&str; 5] = ["symbols", "bars", "signal", "drift", "volatility"];

impl Declared {
    /// Its kind and every parameter that has a value. Python code stands there as the file `code`,
    /// which holds its own parameters.
    pub fn written_out(&self, code: Option<String>) -> Value {
        let (key, parameters) = match &self.beside_code {
            Some((key, parameters)) => (Some(*key), parameters),
            None => (None, &self.parameters),
        };
        let parameters = parameters.as_object().into_iter().flatten();
        let set = parameters.filter(|(_, value)| !value.is_null());
        let mut node = Map::from_iter([("kind".to_owned(), json!(self.kind))]);
        node.extend(set.map(|(key, value)| (key.clone(), value.clone())));
        node.extend(key.map(|key| (key.to_owned(), json!(code))));
        node.into()
    }

    /// The folder of the file that declares it.
    pub fn folder(&self) -> &Path {
        &self.yaml.place.document.folder
    }
}

impl Step {
    /// The node as it stands in a model, which never searches again and reads only recent rows.
    pub fn standalone(&self, mut write: impl FnMut(&Declared) -> Result<Value>) -> Result<Value> {
        let mut node = write(&self.declared)?;
        if self.declared.is_tuner() {
            // The space may name params. Each winner is stored whole, so any space will do that
            // concerns the same nodes.
            let backtest = self.tuning.backtest.iter().map(|own| own.name.as_str());
            let backtest = backtest.filter(|_| self.tuning.chooses_settings());
            let tuned = backtest.chain([self.inputs[0].steps[0].name()]);
            let stated = |name: &str| {
                Ok((
                    name.to_owned(),
                    json!([write(&self.blueprint.nodes[name])?]),
                ))
            };
            node["space"] = tuned.map(stated).collect::<Result<Value>>()?;
        }
        if let (true, Some(parameters)) = (self.inputs.is_empty(), node.as_object_mut()) {
            self.read_from_files(parameters);
        }
        Ok(node)
    }

    /// Rows are timed as they were, wherever the recent ones come from.
    fn read_from_files(&self, parameters: &mut Map<String, Value>) {
        parameters.shift_remove("end");
        let mut origin = json!(self.name());
        if let Some(source) = parameters.shift_remove("source") {
            parameters.entry("interval").or_insert(json!("1d"));
            parameters.insert("stamped".to_owned(), json!("start"));
            origin = source;
        }
        if origin == "synthetic" {
            let settings = SYNTHETIC.map(|key| parameters.shift_remove(key));
            origin = json!(format!("synthetic {}", json!(settings)));
        }
        // The path is never opened. It only tells one source from another.
        parameters.entry("path").or_insert(origin);
    }
}
