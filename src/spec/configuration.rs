//! One variant at one point of its sweep, ready to run.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::blueprint::Steps;
use super::{Blueprint, SpecError, Step, wiring};
use crate::store::Hash;

#[derive(Clone)]
pub struct Configuration {
    pub variant: String,
    /// The sweep's values.
    pub set: IndexMap<String, Value>,
    pub blueprint: Arc<Blueprint>,
    /// The steps that a run is for. All others run only if these need them.
    pub goals: Vec<Arc<Step>>,
    pub(super) steps: Steps,
}

impl Configuration {
    /// `pca (model.max_depth=3)`.
    pub fn label(&self) -> String {
        label(&self.variant, &self.set)
    }

    pub fn step(&self, name: &str) -> Result<&Arc<Step>, SpecError> {
        let unknown = || SpecError::new(format!("there is no node `{name}`"));
        let names = self.blueprint.nodes.keys().map(String::as_str);
        self.steps
            .get(name)
            .ok_or_else(|| unknown().among(name, names))
    }

    /// The goals and all that they read, inputs first.
    pub fn needed(&self) -> Vec<&Arc<Step>> {
        let mut needed = Step::ancestry(&self.goals, |_| true);
        needed.retain(|step| !step.altered);
        needed
    }

    /// The goals, and the scoring of every model that runs as it is declared.
    pub fn targets(&self) -> Vec<Arc<Step>> {
        let run = Step::ancestry(&self.goals, |step| !step.declared.is_tuner());
        let scored = run.into_iter().filter_map(wiring::scoring);
        scored.chain(self.goals.iter().cloned()).collect()
    }

    /// Equal for configurations that compute the same on the same data.
    pub fn lineage(&self) -> Hash {
        self.digest(|step| step.lineage)
    }

    /// Equal for configurations that would compute the same if given the same data.
    pub fn design(&self) -> Hash {
        self.digest(|step| step.design)
    }

    fn digest(&self, of: fn(&Step) -> Hash) -> Hash {
        let mut goals: Vec<_> = self.goals.iter().map(|goal| of(goal)).collect();
        goals.sort();
        Hash::of(&goals)
    }

    /// Every setting and parameter in use, by its override path, with defaults filled in.
    pub fn resolved(&self) -> IndexMap<String, Value> {
        let settings = &self.blueprint.settings;
        let mut resolved = IndexMap::from([
            ("seed".to_owned(), json!(settings.seed)),
            ("scope".to_owned(), json!(settings.scope)),
        ]);
        let mut add = |owner: &str, values: &Value| {
            for (key, value) in values
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| is_set(value))
            {
                let value = match value.as_array().map(Vec::as_slice) {
                    Some([only]) if key == "input" || key == "path" => only,
                    _ => value,
                };
                resolved.insert(format!("{owner}.{key}"), value.clone());
            }
        };
        add("split", &json!(settings.split));
        for step in self.needed() {
            add(step.name(), &json!({"kind": step.declared.kind}));
            add(step.name(), &step.declared.parameters);
        }
        resolved
    }

    /// A goal is a node that nothing reads. One that is read only in another configuration, or
    /// only before an override, is a spare part here and does not run.
    pub(super) fn choose_goals(&mut self, reads: &HashSet<(String, String)>) {
        let nodes = &self.blueprint.nodes;
        let present = reads
            .iter()
            .filter(|(reader, _)| nodes.contains_key(reader));
        let mut read: HashSet<&str> = present.map(|(_, name)| name.as_str()).collect();
        if nodes.keys().all(|name| read.contains(name.as_str())) {
            read = self
                .steps
                .values()
                .flat_map(|step| step.upstream())
                .map(|step| step.name())
                .collect();
        }
        let goals = nodes.keys().filter(|name| !read.contains(name.as_str()));
        self.goals = goals.map(|name| self.steps[name].clone()).collect();
    }
}

fn is_set(value: &Value) -> bool {
    value
        .as_object()
        .map_or(!value.is_null(), |map| map.values().any(is_set))
}

pub(super) fn label(variant: &str, set: &IndexMap<String, Value>) -> String {
    let values: Vec<_> = set
        .iter()
        .map(|(path, value)| format!("{path}={}", wiring::spelled(value)))
        .collect();
    if values.is_empty() {
        variant.to_owned()
    } else {
        format!("{variant} ({})", values.join(", "))
    }
}
