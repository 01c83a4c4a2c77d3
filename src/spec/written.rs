//! What a record keeps of its pipeline: each configuration's nodes as they were written, after
//! `extends` and all overrides.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::Value;

use super::schema::tagged_variants;
use super::yaml::{Data, Yaml};
use super::{Configuration, Declared, Params, Pipeline, spelling};
use crate::nodes::Registry;
use crate::nodes::params::Relative;
use crate::store::records::{Written, WrittenConfiguration};

impl Pipeline {
    pub(crate) fn written(&self) -> Written {
        let mut written = Written::default();
        for configuration in self.distinct() {
            let (blueprint, mut own) = (&configuration.blueprint, WrittenConfiguration::default());
            let mut add = |head: &str, yaml: &Yaml| match &yaml.data {
                Data::Map(entries) => {
                    for (key, entry) in entries
                        .iter()
                        .filter(|own| head == Params::KEY || !own.1.value.is_null())
                    {
                        own.values
                            .insert(format!("{head}.{key}"), spelling::of_yaml(&entry.value));
                    }
                }
                _ => drop(own.values.insert(head.to_owned(), spelling::of_yaml(yaml))),
            };
            let settings = &blueprint.written_settings;
            for key in ["seed", "scope", "split"] {
                settings
                    .get(key)
                    .into_iter()
                    .for_each(|yaml| add(key, yaml));
            }
            add(Params::KEY, &blueprint.params.as_yaml(&settings.place));
            for node in named_nodes(configuration) {
                add(&node.name, &node.yaml);
                let paths = node.relative_paths();
                let mut folders = paths.iter().map(|path| folder_name(&path.folder));
                if node.node.traits().runs_command {
                    written.program_folders.extend(folders.next());
                    continue;
                }
                written.program_folders.extend(
                    node.program
                        .map(|_| folder_name(&node.yaml.place.document.folder)),
                );
                written.data_folders.extend(folders);
                for (key, value) in &node.with_paths {
                    let absolute = spelling::of_json(&with_absolute_paths(value));
                    own.absolute
                        .insert(format!("{}.{key}", node.name), absolute);
                }
            }
            written.configurations.push(own);
        }
        written
    }
}

impl Declared {
    /// Its paths, globs and a program's arguments.
    pub fn relative_paths(&self) -> Vec<Relative> {
        self.with_paths
            .iter()
            .flat_map(|(_, value)| relatives(value))
            .collect()
    }
}

/// For a record that is too old to hold its pipeline. Today's defaults are left out, because a tuner
/// that changes a `model` could not do with another model's parameters.
pub fn from_resolved(
    resolved: &IndexMap<String, Value>,
    registry: &Registry,
) -> WrittenConfiguration {
    let is_default = |path: &str, value: &Value| {
        let (node, key) = path.split_once('.')?;
        let schema = registry
            .get(resolved.get(&format!("{node}.kind"))?.as_str()?)?
            .schema();
        let chosen = tagged_variants(schema).and_then(|(tag, variants)| {
            let chosen = resolved.get(&format!("{node}.{tag}"))?;
            variants.into_iter().find(|(name, _)| chosen == *name)
        });
        let mut parts = chosen
            .map(|(_, variant)| variant)
            .into_iter()
            .chain([schema]);
        Some(parts.any(|part| part["properties"][key]["default"] == *value))
    };
    let stated = resolved
        .iter()
        .filter(|(path, value)| is_default(path, value) != Some(true));
    WrittenConfiguration {
        values: stated
            .map(|(path, value)| (path.clone(), spelling::of_json(value)))
            .collect(),
        ..Default::default()
    }
}

/// The paths within a validated value.
pub(super) fn relatives(value: &Value) -> Vec<Relative> {
    match value {
        Value::Array(items) => items.iter().flat_map(relatives).collect(),
        Value::Object(entries) => match Relative::deserialize(value) {
            Ok(path) => vec![path],
            Err(_) => entries.values().flat_map(relatives).collect(),
        },
        _ => Vec::new(),
    }
}

/// Those that run, and any backtest whose settings a tuner borrows, in the order of the file.
fn named_nodes(configuration: &Configuration) -> impl Iterator<Item = &Declared> {
    let nodes = &configuration.blueprint.nodes;
    let mut named =
        IndexSet::<_>::from_iter(configuration.needed().into_iter().map(|step| step.name()));
    let mut next = 0;
    while let Some(&name) = named.get_index(next) {
        let ports = nodes.get(name).into_iter().flat_map(|node| &node.ports);
        named.extend(ports.flat_map(|port| &port.nodes).map(String::as_str));
        next += 1;
    }
    nodes
        .values()
        .map(|node| &**node)
        .filter(move |node| named.contains(&*node.name))
}

fn folder_name(folder: &Path) -> String {
    let absolute = std::path::absolute(Path::new(".").join(folder)).unwrap_or_default();
    PathBuf::from_iter(absolute.components())
        .display()
        .to_string()
}

fn with_absolute_paths(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(with_absolute_paths).collect(),
        Value::Object(entries) => match Relative::deserialize(value) {
            Ok(Relative { text, folder }) => {
                let folder = match text.contains(['*', '?', '[']) {
                    true => glob::Pattern::escape(&folder_name(&folder)),
                    false => folder_name(&folder),
                };
                Path::new(&folder).join(text).display().to_string().into()
            }
            Err(_) => entries
                .iter()
                .map(|(key, own)| (key, with_absolute_paths(own)))
                .collect(),
        },
        other => other.clone(),
    }
}
