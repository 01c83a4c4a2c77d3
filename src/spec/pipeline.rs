//! A whole pipeline file, checked in every configuration.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::configuration::{self, label};
use super::overrides::Override;
use super::yaml::Yaml;
use super::{
    Blueprint, Configuration, Declared, Loader, Params, Settings, SpecError, Step, variants,
};

const MOST_NODES: usize = 2000;
/// Nodes times configurations.
const MOST_STEPS: usize = 200_000;
/// What `--set` can replace beside the paths of overrides.
const WHOLE_FILE_KEYS: [&str; 3] = ["name", "variants", "sweep"];

/// A checked pipeline.
#[derive(Clone)]
pub struct Pipeline {
    pub name: String,
    /// In the order of the file. Some may compute the same; see [`Pipeline::distinct`].
    pub configurations: Vec<Configuration>,
}

impl Pipeline {
    /// Reads a file, with overrides written as for `--set`: `model.max_depth=4`. It knows the
    /// built-in kinds only; [`Engine::load`](crate::Engine::load) also knows what an engine was given.
    pub fn load(path: impl AsRef<Path>, overrides: &[&str]) -> Result<Self, SpecError> {
        Loader::default().load(path.as_ref(), overrides)
    }

    /// Reads YAML as if it were the file at `path`, which need not exist.
    pub fn parse(
        path: impl AsRef<Path>,
        yaml: &str,
        overrides: &[&str],
    ) -> Result<Self, SpecError> {
        Loader::default().parse(path.as_ref(), yaml, overrides)
    }

    /// The configurations, less those that compute the same as an earlier one.
    pub fn distinct(&self) -> Vec<&Configuration> {
        let mut seen = HashSet::new();
        self.configurations
            .iter()
            .filter(|c| seen.insert(c.key()))
            .collect()
    }

    /// The name, the kind and the inputs of each node that runs in any configuration.
    pub fn graph(&self) -> Vec<(String, String, Vec<String>)> {
        let mut nodes: IndexMap<&str, (&str, IndexSet<&String>)> = IndexMap::new();
        for step in self.configurations.iter().flat_map(Configuration::needed) {
            let (_, inputs) = nodes
                .entry(step.name())
                .or_insert((step.declared.kind, IndexSet::new()));
            inputs.extend(step.declared.input_names());
        }
        let owned = |(name, (kind, inputs)): (&str, (&str, IndexSet<&String>))| {
            (
                name.to_owned(),
                kind.to_owned(),
                inputs.into_iter().cloned().collect(),
            )
        };
        nodes.into_iter().map(owned).collect()
    }

    /// Keeps the configurations of one variant.
    pub fn keep_variant(&mut self, name: &str) -> Result<(), SpecError> {
        let names: indexmap::IndexSet<_> = self
            .configurations
            .iter()
            .map(|c| c.variant.as_str())
            .collect();
        if !names.contains(name) {
            return Err(SpecError::new(format!("there is no variant `{name}`")).among(name, names));
        }
        self.configurations
            .retain(|configuration| configuration.variant == name);
        Ok(())
    }

    /// One configuration for each different output of `node`. It is whole if it needs the node, so
    /// that showing the node counts as the same trial as running it.
    pub fn versions_of(&self, node: &str) -> Result<Vec<Configuration>, SpecError> {
        let mut narrowed = self.clone();
        narrowed.keep_nodes(&[node])?;
        let whole = |narrow: &Configuration| {
            let mut all = self.configurations.iter();
            let whole = all.find(|own| Arc::ptr_eq(&own.blueprint, &narrow.blueprint));
            let needs_it =
                |own: &&Configuration| own.needed().iter().any(|step| step.name() == node);
            whole.filter(needs_it).unwrap_or(narrow).clone()
        };
        Ok(narrowed.distinct().into_iter().map(whole).collect())
    }

    /// Makes these nodes the only goals, and drops the configurations that have none of them.
    pub fn keep_nodes(&mut self, names: &[&str]) -> Result<(), SpecError> {
        for name in names {
            if self.configurations.iter().all(|c| c.step(name).is_err()) {
                self.configurations[0].step(name)?;
            }
        }
        self.configurations.retain_mut(|configuration| {
            let goals = names
                .iter()
                .filter_map(|name| configuration.step(name).ok());
            configuration.goals = goals.cloned().collect();
            !configuration.goals.is_empty()
        });
        configuration::identify(&mut self.configurations);
        Ok(())
    }

    pub(super) fn check(
        loader: &Loader,
        path: &Path,
        mut root: Yaml,
        overrides: &[&str],
    ) -> Result<Self, SpecError> {
        let loader = &loader.for_one_pipeline();
        let mut fixed = Vec::new();
        for setting in overrides {
            let change = Override::parse(setting)?;
            match change.path.as_str() {
                key if WHOLE_FILE_KEYS.contains(&key)
                    && root.get("nodes").and_then(|nodes| nodes.get(key)).is_none() =>
                {
                    change.put(&mut root, &[key])
                }
                _ => fixed.push(change),
            }
        }
        let name = match root.get("name") {
            Some(name) => name
                .text()
                .ok_or_else(|| name.place.error("`name` must be text"))?
                .to_owned(),
            None => path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
        };

        let choices = variants::expand(&root, &fixed)?;
        let written = nodes_of(&root)?;
        if written.len() * choices.len() > MOST_STEPS {
            return Err(root.place.error(format!(
                "nodes times configurations is over the limit of {MOST_STEPS}"
            )));
        }
        let params = Params::read(&root)?;
        // A node may be whole only once a variant completes it.
        let sound = |(name, yaml): (&String, &Yaml)| {
            Some((
                name.clone(),
                Arc::new(Declared::read(loader, &params, name, yaml).ok()?),
            ))
        };
        let base: IndexMap<_, _> = written.iter().filter_map(sound).collect();
        let mut reads: HashSet<_> = base.values().flat_map(|node| edges(node)).collect();

        let several = choices.len() > 1;
        let mut configurations = Vec::new();
        for choice in choices {
            let set = choice
                .swept
                .iter()
                .map(|point| (point.path.clone(), point.value.to_json()))
                .collect();
            let changes: Vec<_> = choice
                .overrides
                .iter()
                .chain(&choice.swept)
                .chain(&fixed)
                .collect();
            let (blueprint, steps) = configure(loader, &root, &params, &base, &changes, &mut reads)
                .map_err(|error| match several {
                    true => error.within(&format!("in `{}`", label(&choice.variant, &set))),
                    false => error,
                })?;
            configurations.push(Configuration {
                variant: choice.variant,
                set,
                blueprint,
                steps,
                goals: Vec::new(),
                id: Default::default(),
            });
        }
        // A param counts as used even if an override takes its only use away.
        let variants = root.get("variants").into_iter().chain(root.get("sweep"));
        let texts = written.values().chain(variants).chain(root.get("split"));
        let mut used = HashSet::<_>::from_iter(texts.flat_map(|yaml| params.used_by(yaml)));
        used.extend(
            fixed
                .iter()
                .flat_map(|change| params.used_by(&change.value)),
        );
        used.extend(configurations[0].blueprint.settings_params.iter().cloned());
        params.ensure_used(|name| used.contains(name))?;
        configurations
            .iter_mut()
            .for_each(|configuration| configuration.choose_goals(&reads));
        configuration::identify(&mut configurations);
        Ok(Self {
            name,
            configurations,
        })
    }
}

fn configure(
    loader: &Loader,
    root: &Yaml,
    params: &Params,
    base: &IndexMap<String, Arc<Declared>>,
    changes: &[&Override],
    reads: &mut HashSet<(String, String)>,
) -> Result<(Arc<Blueprint>, super::blueprint::Steps), SpecError> {
    let (mut root, mut params) = (root.clone(), params.clone());
    for change in changes {
        match params.named_by(&change.path) {
            Some(_) => params.set(change)?,
            None => change.apply(&mut root)?,
        }
    }
    let (mut nodes, written) = (IndexMap::new(), nodes_of(&root)?);
    for (name, yaml) in &written {
        let defaulted = super::weights::traded_as_weights(yaml, &written, &params)
            .or_else(|| super::factor_returns::with_any_delay(name, &written, &params));
        let is_unchanged = |node: &&Arc<Declared>| {
            let concerns = |change: &&Override| node.is_concerned(&change.path, &params);
            // The base may have been given a default that no longer applies.
            let had_default = node.yaml.get("delay").is_some() != yaml.get("delay").is_some();
            defaulted.is_none() && !had_default && !changes.iter().any(concerns)
        };
        let declared = match base.get(name).filter(is_unchanged) {
            Some(unchanged) => unchanged.clone(),
            None => {
                let declared =
                    Declared::read(loader, &params, name, defaulted.as_ref().unwrap_or(yaml))?;
                reads.extend(edges(&declared));
                Arc::new(declared)
            }
        };
        nodes.insert(name.clone(), declared);
    }
    if nodes.is_empty() {
        let error = root.place.error("the pipeline has no `nodes`");
        return Err(error.help("`quantdag init` writes a pipeline to start from".to_owned()));
    }
    let settings = Settings::written(&root);
    let blueprint = Arc::new(Blueprint {
        loader: loader.clone(),
        settings: Settings::read(&settings, &params)?,
        settings_params: params.used_by(&settings),
        written_settings: settings,
        params,
        nodes,
    });
    let steps = blueprint.build_all()?;
    let trials = steps.values().flat_map(|step| &step.tuning.trials);
    let altered = Step::ancestry(trials, |step| step.altered).into_iter();
    reads.extend(altered.flat_map(|step| edges(&step.declared)));
    Ok((blueprint, steps))
}

fn nodes_of(root: &Yaml) -> Result<IndexMap<String, Yaml>, SpecError> {
    let Some(nodes) = root.get("nodes") else {
        return Ok(IndexMap::new());
    };
    let entries = nodes.entries("`nodes`")?;
    if entries.len() > MOST_NODES {
        return Err(nodes.place.error(format!(
            "there are more nodes than the limit of {MOST_NODES}"
        )));
    }
    for (name, entry) in entries.iter() {
        if name.is_empty()
            || name.contains(['.', '='])
            || name == "sweep"
            || Settings::KEYS.contains(&name.as_str())
        {
            let error = entry.key.error(format!("a node cannot be called `{name}`"));
            return Err(error
                .help("overrides use `.`, `=`, `seed`, `scope`, `split` and `sweep`".to_owned()));
        }
    }
    Ok(entries
        .iter()
        .map(|(name, entry)| (name.clone(), entry.value.clone()))
        .collect())
}

/// Pairs of a node and one whose output it reads.
fn edges(declared: &Declared) -> impl Iterator<Item = (String, String)> {
    declared
        .input_names()
        .map(|read| (declared.name.clone(), read.clone()))
}
