//! Every kind of node by name. A kind's parameter struct yields its checks, schema and reference.

use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, ensure};
use schemars::{JsonSchema, Schema, generate::SchemaSettings};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::interpreter::{Code, Interpreter};
use super::models::{Classifier, NamedLearner, Regressor};
use super::{Node, command, data, features, labels, latent, models, nested, python, results};
use crate::learn::Learner;
use crate::store::Hash;

/// A node, and its parameters with the defaults filled in.
pub(super) type Parsed = (Arc<dyn Node>, Value);
type Parse = fn(Value) -> serde_json::Result<Parsed>;

#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    pub schema: fn() -> Schema,
    pub parse: Parse,
    /// Parameters in YAML, for the reference and the conformance test. Together they reach every
    /// method. They may name the nodes `prices`, `features`, `target`, `forward` (return labels),
    /// `model`, `other` (two classifiers), `crossover` (a rule), `trade`, and `sectors` (a table
    /// with the category `sector`).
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
            parse: parse::<N>,
        }
    }
}

fn parse<N: Node + Serialize + DeserializeOwned + 'static>(
    parameters: Value,
) -> serde_json::Result<Parsed> {
    parsed::<N>(serde_json::from_value(parameters)?)
}

pub(super) fn parsed<N: Node + Serialize + 'static>(node: N) -> serde_json::Result<Parsed> {
    let filled = serde_json::to_value(&node)?;
    Ok((Arc::new(node), filled))
}

pub fn schema_of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|s| s.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>()
}

/// The built-in kinds.
pub fn kinds() -> impl Iterator<Item = &'static Kind> + Clone {
    [
        data::KINDS,
        features::KINDS,
        latent::KINDS,
        command::KINDS,
        python::KINDS,
        labels::KINDS,
        models::KINDS,
        nested::KINDS,
        results::KINDS,
    ]
    .into_iter()
    .flatten()
}

/// The kinds of node and the learners that pipelines may name. It starts with the built-in ones.
///
/// The cache cannot see into registered code, so its results are keyed by the content of the running
/// program: rebuilding the program reruns them, and whatever they change.
#[derive(Clone)]
pub struct Registry {
    kinds: Vec<Registered>,
    #[doc(hidden)]
    pub python: Option<Arc<dyn Interpreter>>,
}

#[derive(Clone)]
pub struct Registered {
    pub kind: Kind,
    /// The program that registered it.
    pub program: Option<Hash>,
    learners: Vec<RegisteredLearner>,
    schema: OnceLock<Value>,
}

#[derive(Clone)]
struct RegisteredLearner {
    name: &'static str,
    parse: Parse,
    program: Hash,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            kinds: kinds().map(|kind| Registered::new(*kind, None)).collect(),
            python: None,
        }
    }
}

impl Registry {
    /// Adds `kind: NAME`. Such a node could read later rows, so results that depend on it are marked
    /// unverified until an audit passes.
    pub fn add_node<N>(&mut self, name: &'static str) -> Result<()>
    where
        N: Node + Serialize + DeserializeOwned + JsonSchema + 'static,
    {
        ensure!(self.get(name).is_none(), "there is already a kind `{name}`");
        self.kinds.push(Registered::new(
            Kind::of::<N>(name, &[]),
            Some(this_program()?),
        ));
        Ok(())
    }

    /// Adds `model: NAME` to `classifier` and `regressor`. The fields of `L` are its parameters.
    pub fn add_learner<L>(&mut self, name: &'static str) -> Result<()>
    where
        L: Learner + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static,
    {
        ensure!(
            !Code::is_named_by(name),
            "`{name}` would be taken for the import path of a Python estimator"
        );
        let mut settings = schema_of::<L>().to_value();
        let parameters = settings["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        settings["type"] = json!("object");
        settings["properties"]["model"] = json!({"type": "string", "const": name});
        let (program, mut extended) = (this_program()?, self.clone());
        let parsers: [(&str, Parse); 2] = [
            ("classifier", parse::<Classifier<NamedLearner<L>>>),
            ("regressor", parse::<Regressor<NamedLearner<L>>>),
        ];
        for (kind, parse) in parsers {
            let owner = extended
                .kinds
                .iter_mut()
                .find(|known| known.kind.name == kind);
            let owner = owner.expect("the kind is built in");
            let mut schema = owner.schema().clone();
            for key in parameters.keys() {
                let is_free =
                    key != "kind" && key != "model" && schema["properties"].get(key).is_none();
                ensure!(
                    is_free,
                    "`{name}` cannot have a parameter `{key}`, since `{kind}` has one"
                );
            }
            let models = schema["oneOf"].as_array_mut().expect("the kind has models");
            let is_new = models
                .iter()
                .all(|model| model["properties"]["model"]["const"] != name);
            ensure!(is_new, "there is already a model `{name}`");
            models.push(settings.clone());
            owner.schema = schema.into();
            owner.learners.push(RegisteredLearner {
                name,
                parse,
                program,
            });
        }
        *self = extended;
        Ok(())
    }

    #[doc(hidden)]
    pub fn iter(&self) -> impl Iterator<Item = &Registered> + Clone {
        self.kinds.iter()
    }

    /// The names of the kinds of node.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.iter().map(|known| known.kind.name)
    }

    #[doc(hidden)]
    pub fn get(&self, name: &str) -> Option<&Registered> {
        self.iter().find(|known| known.kind.name == name)
    }
}

impl Registered {
    fn new(kind: Kind, program: Option<Hash>) -> Self {
        Self {
            kind,
            program,
            learners: Vec::new(),
            schema: OnceLock::new(),
        }
    }

    pub fn schema(&self) -> &Value {
        self.schema.get_or_init(|| (self.kind.schema)().to_value())
    }

    /// How to read checked parameters, and the program whose code they would run.
    pub fn parser(&self, parameters: &Value) -> (Parse, Option<Hash>) {
        match self
            .learners
            .iter()
            .find(|learner| parameters["model"] == learner.name)
        {
            Some(learner) => (learner.parse, Some(learner.program)),
            None => (self.kind.parse, self.program),
        }
    }
}

fn this_program() -> Result<Hash> {
    static PROGRAM: OnceLock<Hash> = OnceLock::new();
    if let Some(hash) = PROGRAM.get() {
        return Ok(*hash);
    }
    let hash = std::env::current_exe().and_then(|program| Hash::of_file(&program));
    let hash = hash.context("cannot read the running program, which keys its results")?;
    Ok(*PROGRAM.get_or_init(|| hash))
}
