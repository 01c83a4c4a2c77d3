//! The pipeline within a model: its nodes, the files that they read, and the overrides that it takes.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use indexmap::IndexMap;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::engine::{Engine, Result};
use crate::spec::{Configuration, Declared, SpecError, Step};
use crate::store::Hash;
use crate::store::model::{Data, DataWriter, Manifest, PackedFile};

/// The parameters of a source that only say where its rows are and how they are written.
const READING: [&str; 13] = [
    "path",
    "source",
    "symbols",
    "exclude",
    "symbol",
    "columns",
    "date_format",
    "timezone",
    "encoding",
    "decimal",
    "missing",
    "separator",
    "sheet",
];
/// It is only what a backtest is compared with, so a model needs no recent bars of it.
const BENCHMARK: &str = "benchmark";

/// The pipeline's own steps that the predictors need, or that a tuner among them names.
pub fn needed<'a>(
    configuration: &'a Configuration,
    predictors: &[&'a Arc<Step>],
) -> Vec<&'a Arc<Step>> {
    let (mut pending, mut seen) = (predictors.to_vec(), HashSet::new());
    while let Some(step) = pending.pop() {
        if seen.insert((step.name(), step.key, step.altered)) {
            let inputs = step.inputs.iter().filter(|input| input.port != BENCHMARK);
            pending.extend(
                inputs
                    .flat_map(|input| &input.steps)
                    .chain(&step.tuning.trials),
            );
            let named = step.tuning.backtest.iter().map(|own| own.name.as_str());
            pending.extend(
                named
                    .chain([step.name()])
                    .flat_map(|name| configuration.step(name)),
            );
        }
    }
    let names = HashSet::<_>::from_iter(seen.into_iter().map(|(name, ..)| name));
    let nodes = configuration
        .blueprint
        .nodes
        .keys()
        .filter(|name| names.contains(name.as_str()));
    nodes.flat_map(|name| configuration.step(name)).collect()
}

/// A model's data, and the files that are among it, as they are written.
#[derive(Default)]
pub struct Packer {
    pub data: DataWriter,
    pub files: IndexMap<String, PackedFile>,
}

impl Packer {
    pub fn pipeline(&mut self, steps: &[&Arc<Step>]) -> anyhow::Result<Value> {
        let mut pipeline = json!(steps[0].settings());
        for step in steps {
            pipeline["nodes"][step.name()] = step.standalone(|node| self.node(node))?;
        }
        Ok(pipeline)
    }

    /// Writes a node out, and adds its code and the files that it lists.
    pub fn node(&mut self, declared: &Declared) -> anyhow::Result<Value> {
        let pickled = declared.node.code().map(|code| code.loaded()?.pickled());
        let pickled = pickled.transpose().with_context(|| declared.name.clone())?;
        let code = pickled.map(|own| self.add(&own_place(&own, "code.pickle"), &own, false));
        let mut node = declared.written_out(code);
        if let ("backtest", Some(parameters)) = (declared.kind, node.as_object_mut()) {
            parameters.shift_remove(BENCHMARK);
        }
        for file in declared.node.files()? {
            let content =
                fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let inside = file
                .strip_prefix(declared.folder())
                .ok()
                .filter(|own| is_inside(own));
            let moved = own_place(&content, file.file_name().unwrap_or_default());
            ensure!(
                inside.is_some() || rename(&mut node, &file, &moved),
                "`{}` reads {}, which cannot be put in a model; move it into the pipeline's folder",
                declared.name,
                file.display()
            );
            self.add(inside.unwrap_or(&moved), &content, is_executable(&file));
        }
        Ok(node)
    }

    /// Gives the name that it has in the model.
    fn add(&mut self, path: &Path, content: &[u8], is_executable: bool) -> String {
        let name = path.to_string_lossy().replace('\\', "/");
        let packed = PackedFile {
            name: name.clone(),
            is_executable,
            content: self.data.bytes(content),
        };
        self.files.insert(name.clone(), packed);
        name
    }
}

/// For a file that is not in the pipeline's folder.
fn own_place(content: &[u8], name: impl AsRef<Path>) -> PathBuf {
    Path::new(&Hash::of_bytes(content).to_string()).join(name)
}

/// Makes the parameters that name `file` name its new place, and tells whether there were any.
fn rename(value: &mut Value, file: &Path, moved: &Path) -> bool {
    let each = |found, value: &mut Value| rename(value, file, moved) || found;
    match value {
        Value::String(text)
            if !text.is_empty() && file.ends_with(text.trim_start_matches("./")) =>
        {
            *text = moved.to_string_lossy().into_owned();
            true
        }
        Value::Array(items) => items.iter_mut().fold(false, each),
        Value::Object(entries) => entries.values_mut().fold(false, each),
        _ => false,
    }
}

fn is_inside(path: &Path) -> bool {
    (path.components()).all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

#[cfg(unix)]
fn is_executable(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata()
        .is_ok_and(|own| own.permissions().mode() & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    false
}

pub fn unpack(files: &[PackedFile], data: &Data) -> anyhow::Result<Option<TempDir>> {
    if files.is_empty() {
        return Ok(None);
    }
    let folder = tempfile::Builder::new().prefix("quantdag-").tempdir()?;
    for file in files {
        ensure!(
            is_inside(Path::new(&file.name)),
            "it names a file outside its own folder"
        );
        let path = folder.path().join(&file.name);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(&path, &*data.array::<u8>(file.content)?)?;
        #[cfg(unix)]
        if file.is_executable {
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
    }
    Ok(Some(folder))
}

/// Where the recent rows are.
pub struct Reading {
    pub overrides: Vec<String>,
    pub given: HashSet<String>,
    pub replaced_members: HashMap<String, String>,
}

impl Reading {
    pub fn of(manifest: &Manifest, overrides: &[&str], engine: &Engine) -> Result<Self> {
        let sources = || manifest.sources.keys().map(String::as_str);
        let first = sources().next().unwrap_or_default();
        let refuse = |message: String, node: &str| {
            let help =
                format!("a model takes its recent rows, as in `--set {node}.path=recent.csv`");
            Err(SpecError::new(message).help(help).into())
        };
        let mut reading = Self {
            overrides: Vec::new(),
            given: sources()
                .filter(|name| engine.has_table(name))
                .map(String::from)
                .collect(),
            replaced_members: HashMap::new(),
        };
        let mut described = Vec::new();
        for setting in overrides {
            let path = setting.split('=').next().unwrap_or_default().trim();
            let (node, parameter) = path.split_once('.').unwrap_or((path, ""));
            let universe = &manifest.pipeline["nodes"][node]["universe"];
            let members = match parameter {
                "universe" => universe.as_str(),
                "universe.file" => universe["file"].as_str(),
                _ => None,
            };
            if let Some(stored) = members {
                reading
                    .replaced_members
                    .insert(node.to_owned(), stored.to_owned());
                continue;
            }
            match parameter.split('.').next().unwrap_or_default() {
                _ if !manifest.sources.contains_key(node) => {
                    let sources = Vec::from_iter(sources()).join("`, `");
                    return refuse(
                        format!("`{path}` is fixed in a model, whose sources are `{sources}`"),
                        first,
                    );
                }
                "path" => reading.given.extend([node.to_owned()]),
                "source" => reading.download(node),
                key if READING.contains(&key) => described.push((node, path)),
                _ => return refuse(format!("`{path}` is fixed in a model"), node),
            }
        }
        for (node, history) in manifest.sources.iter().filter(|_| engine.options().refresh) {
            if let Some(provider) = history
                .provider
                .as_ref()
                .filter(|_| !reading.given.contains(node))
            {
                reading.download(node);
                reading.overrides.push(format!("{node}.source={provider}"));
            }
        }
        if let Some((node, path)) = described
            .iter()
            .find(|(node, _)| !reading.given.contains(*node))
        {
            return refuse(
                format!("`{path}` describes recent rows, and `{node}` has none"),
                node,
            );
        }
        reading
            .overrides
            .extend(overrides.iter().map(|&own| own.to_owned()));
        Ok(reading)
    }

    /// A `source` says by itself how its bars are stamped.
    fn download(&mut self, node: &str) {
        self.given.insert(node.to_owned());
        self.overrides.push(format!("{node}.stamped=null"));
    }
}
