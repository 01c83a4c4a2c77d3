//! A node as an exported model declares it: with no params, no defaults left open, and no data.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Declared, Step};

/// What only says how made-up bars are made.
const SYNTHETIC: [&str; 5] = ["symbols", "bars", "signal", "drift", "volatility"];

impl Declared {
    /// Its kind and every parameter that has a value.
    pub fn written_out(&self) -> Value {
        let parameters = self.parameters.as_object().into_iter().flatten();
        let set = parameters.filter(|(_, value)| !value.is_null());
        let mut node = Map::from_iter([("kind".to_owned(), json!(self.kind))]);
        node.extend(set.map(|(key, value)| (key.clone(), value.clone())));
        node.into()
    }

    /// The folder of the file that declares it.
    pub fn folder(&self) -> &Path {
        &self.yaml.place.document.folder
    }
}

impl Step {
    /// The node as it stands in a model, which never searches again and reads only recent rows.
    pub fn standalone(&self) -> Value {
        let mut node = self.declared.written_out();
        if self.declared.is_tuner() {
            // The space may name params. Each winner is stored whole, so any space will do that
            // concerns the same nodes.
            let backtest = self.tuning.backtest.iter().map(|own| own.name.as_str());
            let backtest = backtest.filter(|_| self.tuning.chooses_settings());
            let tuned = backtest.chain([self.inputs[0].steps[0].name()]);
            let stated = |name: &str| json!([self.blueprint.nodes[name].written_out()]);
            node["space"] = tuned.map(|name| (name, stated(name))).collect();
        }
        if let (true, Some(parameters)) = (self.inputs.is_empty(), node.as_object_mut()) {
            self.read_from_files(parameters);
        }
        node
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
