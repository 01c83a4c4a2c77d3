//! One variant at one point of its sweep, ready to run.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::blueprint::Steps;
use super::{Blueprint, DesignKey, Params, SpecError, Step, StepKey, wiring};
use crate::nodes::Edge;
use crate::nodes::params::spelled;

#[derive(Clone)]
pub struct Configuration {
    pub variant: String,
    /// The sweep's values.
    pub set: IndexMap<String, Value>,
    /// What trial counts and prediction logs know it by.
    pub id: DesignKey,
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
        let scored = self.always_run().into_iter().filter_map(wiring::scoring);
        let explained = self.goals.iter().filter_map(|goal| goal.backtest());
        scored
            .chain(explained.chain(&self.goals).cloned())
            .collect()
    }

    /// Its backtests, and the models that nothing trades or combines.
    pub fn predictors<'a>(&'a self) -> Vec<&'a Arc<Step>> {
        // A goal such as `importance` only looks at its model.
        let behind = |goal| {
            let looked_at =
                |step: &&'a Arc<Step>| step.port("input").filter(|_| step.output == Edge::Findings);
            let mut chain = std::iter::successors(Some(goal), looked_at);
            chain.find(|step| matches!(step.output, Edge::Backtest | Edge::Predictions))
        };
        let mut names = HashSet::new();
        let goals = self.goals.iter().filter_map(behind);
        let mut all = Vec::from_iter(goals.filter(|goal| names.insert(goal.name())));
        if all.len() > 1 {
            let read = Step::ancestry(all.iter().flat_map(|goal| goal.upstream()), |_| true);
            let read = HashSet::<_>::from_iter(read.into_iter().map(|step| step.key));
            all.retain(|goal| goal.output == Edge::Backtest || !read.contains(&goal.key));
        }
        all
    }

    /// The steps that run whatever a tuner chooses.
    pub fn always_run(&self) -> Vec<&Arc<Step>> {
        Step::ancestry(&self.goals, |step| !step.declared.is_tuner())
    }

    /// Equal for configurations that compute the same on the same data.
    pub fn key(&self) -> StepKey {
        StepKey::of(&self.of_goals(|goal| goal.key))
    }

    fn of_goals<T: Ord>(&self, key: fn(&Arc<Step>) -> T) -> Vec<T> {
        let mut keys: Vec<_> = self.goals.iter().map(key).collect();
        keys.sort();
        keys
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
        let needed = self.needed();
        let is_used = |name: &str| {
            let used = needed.iter().flat_map(|step| &step.declared.params);
            used.chain(&self.blueprint.settings_params)
                .any(|used| used == name)
        };
        let params = self
            .blueprint
            .params
            .values()
            .filter(|(name, _)| is_used(name));
        add(Params::KEY, &params.collect());
        for step in &needed {
            add(step.name(), &json!({"kind": step.declared.kind}));
            add(step.name(), &step.declared.parameters);
        }
        resolved
    }

    /// A goal is a backtest, or a node that nothing reads. One that is read only in another configuration, or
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
        let is_goal = |name: &&String| {
            !read.contains(name.as_str()) || self.steps[*name].output == Edge::Backtest
        };
        let goals = nodes.keys().filter(is_goal);
        self.goals = goals.map(|name| self.steps[name].clone()).collect();
    }
}

/// Gives each configuration its id, which a node that only looks at results does not change. Where two
/// differ only in such nodes or in their prices, that sets them apart too.
pub(super) fn identify(configurations: &mut [Configuration]) {
    let parts = |c: &Configuration| {
        let whole = c.of_goals(|goal| goal.design_key);
        let mut predictors = Vec::from_iter(c.predictors().iter().map(|step| step.design_key));
        predictors.sort();
        let design = DesignKey::of(if predictors.is_empty() {
            &whole
        } else {
            &predictors
        });
        let data = c.of_goals(|goal| goal.source().declared.data_key);
        (design, DesignKey::of(&(whole, data)))
    };
    let parts = Vec::from_iter(configurations.iter().map(parts));
    let mut choices: HashMap<DesignKey, HashSet<_>> = HashMap::new();
    for &(design, exact) in &parts {
        choices.entry(design).or_default().insert(exact);
    }
    for (configuration, (design, exact)) in configurations.iter_mut().zip(parts) {
        configuration.id = if choices[&design].len() == 1 {
            design
        } else {
            exact
        };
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
        .map(|(path, value)| format!("{path}={}", spelled(value)))
        .collect();
    if values.is_empty() {
        variant.to_owned()
    } else {
        format!("{variant} ({})", values.join(", "))
    }
}
