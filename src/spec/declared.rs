//! One node as the file declares it, checked on its own.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::python::Named;
use super::validate::validate;
use super::yaml::Yaml;
use super::{DataKey, Loader, NodeKey, Params, SpecError};
use crate::nodes::interpreter::Code;
use crate::nodes::{Invalid, Node, Port, Reads, Work, python};
use crate::store::Hash;

pub struct Declared {
    pub name: String,
    pub kind: &'static str,
    pub node: Arc<dyn Node>,
    pub ports: Vec<Port>,
    /// With defaults filled in.
    pub parameters: Value,
    /// If it runs Python: the parameter that names the code, and those that are not the code's.
    pub(super) beside_code: Option<(&'static str, Value)>,
    pub key: NodeKey,
    pub data_key: DataKey,
    /// The folders that its paths start from: two files may both say `data/*.csv`.
    pub(super) folders_key: Hash,
    /// The program whose registered kind or learner it runs, or its Python code.
    pub program: Option<Hash>,
    pub is_registered_kind: bool,
    /// It is a source whose rows come from the engine's table of its name.
    pub reads_memory: bool,
    /// As it is written, with its params not filled in.
    pub(super) yaml: Yaml,
    /// Its validated parameters that hold paths, each of which comes with its folder.
    pub(super) with_paths: Vec<(String, Value)>,
    /// The params that it uses.
    pub(super) params: Vec<String>,
}

impl Declared {
    pub(super) fn read(
        loader: &Loader,
        params: &Params,
        name: &str,
        yaml: &Yaml,
    ) -> Result<Self, SpecError> {
        Self::check(loader, params, name, yaml).map_err(|error| params.blame(yaml, error))
    }

    fn check(loader: &Loader, params: &Params, name: &str, yaml: &Yaml) -> Result<Self, SpecError> {
        yaml.entries(&format!("node `{name}`"))?;
        let names = || loader.registry.names();
        let Some(written) = yaml.get("kind") else {
            return Err(yaml
                .place
                .error(format!("node `{name}` needs a `kind`"))
                .among("", names()));
        };
        let written = params.fill(written, &Value::Null)?;
        let word = written.text().unwrap_or_default();
        let kind = loader.registry.get(word);
        let kind = kind.ok_or_else(|| {
            written
                .place
                .error(format!("there is no kind `{word}`"))
                .among(word, names())
        })?;

        let mut own = params.fill(yaml, kind.schema())?;
        own.entries_mut().shift_remove("kind");
        let named = Named::take(&mut own, kind).map_err(|error| error.within(name))?;
        let json =
            validate(&own, kind.schema(), kind.kind.name).map_err(|error| error.within(name))?;
        let (parse, program) = kind.parser(&json);
        let code = named.as_ref().map(|named| named.load(&loader.python));
        let parsed = match code.transpose().map_err(|error| error.within(name))? {
            Some(code) => python::bind(kind.kind.name, json.clone(), code),
            None => parse(json.clone()),
        };
        let (node, parameters) =
            parsed.map_err(|cause| yaml.place.error(format!("{name}: {cause}")))?;
        let mut declared = Self::new(name, kind.kind.name, node.clone(), parameters, yaml.clone());
        if let Some((named, code)) = named.zip(node.code()) {
            declared.key = NodeKey::of(&(declared.key, &code.description.identity));
            declared.beside_code = Some((named.key, declared.parameters.clone()));
            named.show(&code.description, &mut declared.parameters);
        }
        let reads_memory = loader.tables.contains(name) && declared.ports.is_empty();
        let chosen = Vec::from_iter(
            declared
                .node
                .traits()
                .unkeyed
                .iter()
                .map(|key| &declared.parameters[key]),
        );
        let declared = Self {
            data_key: DataKey::of(&(json!(chosen).to_string(), reads_memory.then_some(name))),
            folders_key: Hash::of(&folders(&json)),
            program: node.code().map(Code::program).or(program),
            is_registered_kind: kind.program.is_some(),
            reads_memory,
            with_paths: Vec::from_iter(
                (json.as_object().into_iter().flatten())
                    .filter(|(_, value)| !folders(value).is_empty())
                    .map(|(key, value)| (key.clone(), value.clone())),
            ),
            params: params.used_by(yaml),
            ..declared
        };
        let origin = match declared.node.work() {
            Work::Source(source) => source.check_origin(reads_memory),
            _ => Ok(()),
        };
        origin
            .and_then(|()| declared.node.check())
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
        // Without what is unset, so that a new optional parameter changes no configuration's id.
        keyed.retain(|key, value| {
            !value.is_null()
                && !unkeyed.contains(&key.as_str())
                && ports.iter().all(|port| port.name != key)
        });
        let key = NodeKey::of(&(kind, Value::Object(keyed).to_string()));
        Self {
            name: name.to_owned(),
            kind,
            node,
            ports,
            parameters,
            beside_code: None,
            key,
            data_key: DataKey::default(),
            folders_key: Hash::default(),
            program: None,
            is_registered_kind: false,
            reads_memory: false,
            with_paths: Vec::new(),
            params: Vec::new(),
            yaml,
        }
    }

    /// The nodes whose output it reads.
    pub fn input_names(&self) -> impl Iterator<Item = &String> {
        let ports = self
            .ports
            .iter()
            .filter(|port| port.reads != Reads::Settings);
        ports.flat_map(|port| &port.nodes)
    }

    /// Whether an override's path names it, or a param that it uses.
    pub(super) fn is_concerned(&self, path: &str, params: &Params) -> bool {
        match params.named_by(path) {
            Some(param) => self.params.iter().any(|used| used == param),
            None => path.split('.').next() == Some(&self.name),
        }
    }

    pub fn invalid(&self, invalid: Invalid) -> SpecError {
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
