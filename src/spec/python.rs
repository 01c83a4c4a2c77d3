//! Finds the Python code that a node names, and has the interpreter load it if that is allowed.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::SpecError;
use super::yaml::{Data, Yaml};
use crate::nodes::Registered;
use crate::nodes::interpreter::{Code, Description, Purpose, Request, Session, Unavailable};
use crate::nodes::python::KIND;

const PARAMS: &str = "params";

/// How an engine lets its pipelines reach Python.
#[derive(Clone, Default)]
pub struct PythonAccess {
    pub may_import: bool,
    /// Where the interpreter may keep what it has learnt about code.
    pub notes: PathBuf,
    /// That of one pipeline.
    pub session: Option<Arc<dyn Session>>,
}

/// The code that a node names, and the parameters that are meant for it.
pub(super) struct Named {
    purpose: Purpose,
    /// The key of the code's name in `holder`.
    pub key: &'static str,
    /// The node as it was written, or a stack's `model`.
    holder: Yaml,
    params: Map<String, Value>,
}

impl Named {
    /// Leaves in `node` what its kind's schema knows.
    pub fn take(node: &mut Yaml, kind: &Registered) -> Result<Option<Self>, SpecError> {
        let has = |key| node.get(key).and_then(Yaml::text).is_some();
        let (purpose, key) = match kind.kind.name {
            KIND if has("function") == has("transformer") => return Ok(None),
            KIND if has("function") => (Purpose::Function, "function"),
            KIND => (Purpose::Transformer, "transformer"),
            "classifier" => (Purpose::Classifier, "model"),
            "regressor" => (Purpose::Regressor, "model"),
            "ensemble" => (Purpose::Model, "model"),
            _ => return Ok(None),
        };
        let is_map = |model: &&Yaml| matches!(model.data, Data::Map(_));
        let inner = (node.get(key).filter(is_map)).filter(|_| purpose == Purpose::Model);
        let holder = inner.unwrap_or(node).clone();
        let name = holder.get(key).and_then(Yaml::text).unwrap_or_default();
        if key == "model" && !Code::is_named_by(name) {
            return Ok(None);
        }

        let is_inner = inner.is_some();
        let is_param = |name: &str| match purpose {
            _ if name == key => false,
            Purpose::Function | Purpose::Model => is_inner,
            _ => kind.schema()["properties"].get(name).is_none(),
        };
        // An override comes after what was written, and so wins in either spelling.
        let mut params = Map::new();
        for (name, entry) in holder.entries("a node")?.iter() {
            if name == PARAMS {
                let listed = entry.value.entries("`params`")?;
                params
                    .extend((listed.iter()).map(|(name, own)| (name.clone(), own.value.to_json())));
            } else if is_param(name) {
                params.insert(name.clone(), entry.value.to_json());
            }
        }
        params.sort_keys();
        node.entries_mut().retain(|name, _| {
            name != PARAMS && (name != "model" || key != "model") && (is_inner || !is_param(name))
        });
        Ok(Some(Self {
            purpose,
            key,
            holder,
            params,
        }))
    }

    pub fn load(&self, access: &PythonAccess) -> Result<Code, SpecError> {
        let written = self.holder.get(self.key).expect("it names the code");
        let name = written.text().unwrap_or_default().to_owned();
        let unavailable = |why| Code {
            object: Err(why),
            description: Description {
                identity: json!([name, self.params]).to_string(),
                name: name.clone(),
                params: self.params.clone(),
                ..Description::default()
            },
        };
        let Some(session) = &access.session else {
            return Ok(unavailable(Unavailable::NoInterpreter));
        };
        if !access.may_import && !Code::is_handed(&name) {
            return Ok(unavailable(Unavailable::NotAllowed));
        }
        let is_model = matches!(self.purpose, Purpose::Classifier | Purpose::Regressor);
        let request = Request {
            purpose: self.purpose,
            folder: written.place.document.folder.clone(),
            params: self.params.clone(),
            weighted_by: ["sample_weight", "class_weight"]
                .into_iter()
                .find(|key| is_model && self.holder.get(key).is_some()),
            lists_files: !is_model && self.holder.get("files").is_some(),
            notes: access.notes.clone(),
            name,
        };
        match session.load(&request) {
            Ok((object, description)) => Ok(Code {
                object: Ok(object),
                description,
            }),
            Err(refusal) => {
                let listed = |name: &str| self.holder.get(PARAMS)?.get(name);
                let at = (refusal.parameter).and_then(|own| self.holder.get(&own).or(listed(&own)));
                let place = &at.unwrap_or(written).place;
                Err(place.error(refusal.message).help(refusal.help))
            }
        }
    }

    /// Adds the code's name and parameters to a node's, under the paths that would set them.
    pub fn show(&self, description: &Description, parameters: &mut Value) {
        parameters[self.key] = json!(description.name);
        for (name, value) in &description.params {
            let path = match self.purpose {
                Purpose::Model => format!("model.{name}"),
                Purpose::Function => format!("{PARAMS}.{name}"),
                _ if parameters.get(name).is_some() => format!("{PARAMS}.{name}"),
                _ => name.clone(),
            };
            parameters[path] = value.clone();
        }
    }
}
