//! The one override syntax of variants, sweeps, `--set` and a tuner's space.

use std::sync::Arc;

use super::document::{Document, Place};
use super::yaml::{Data, Entries, MapEntry, Yaml};
use super::{Params, Settings, SpecError};

/// Parameters of which a node has one or the other, so that setting one clears the other.
const RIVALS: [[&str; 2]; 2] = [["path", "source"], ["variance", "components"]];

pub fn clear_rivals(parameters: &mut Entries, set: &str) {
    for rivals in RIVALS.iter().filter(|rivals| rivals.contains(&set)) {
        parameters.retain(|key, _| !rivals.contains(&key.as_str()));
    }
}

#[derive(Clone, Debug)]
pub struct Override {
    pub path: String,
    pub key: Place,
    pub value: Yaml,
}

impl Override {
    pub fn new(path: &str, entry: &MapEntry) -> Self {
        Self {
            path: path.to_owned(),
            key: entry.key.clone(),
            value: entry.value.clone(),
        }
    }

    /// Reads `PATH=VALUE`. Paths in the value are relative to the working folder.
    pub fn parse(setting: &str) -> Result<Self, SpecError> {
        let Some((path, text)) = setting.split_once('=') else {
            let error = SpecError::new(format!("`--set {setting}` has no `=`"));
            return Err(error.help("write `--set node.parameter=value`".to_owned()));
        };
        let document = || Document {
            name: format!("--set {path}"),
            text: text.to_owned(),
            folder: Default::default(),
        };
        let whole = Place {
            document: Arc::new(document()),
            number: 0,
        };
        let key = Document {
            name: "--set".to_owned(),
            text: path.to_owned(),
            ..document()
        };
        let structured = text.trim_start().starts_with(['[', '{', '"', '\'']);
        let value = match Yaml::parse(document()) {
            parsed if structured => parsed?,
            Ok(parsed) if parsed.is_null() || parsed.text() == Some(text.trim()) => parsed,
            // A glob or a path need not be YAML: `*.csv`, `runs #2/a.csv`.
            _ => Yaml::from_json(&text.into(), &whole),
        };
        Ok(Self {
            path: path.trim().to_owned(),
            key: Place {
                document: Arc::new(key),
                number: 0,
            },
            value,
        })
    }

    pub fn head(&self) -> &str {
        self.path.split('.').next().unwrap_or_default()
    }

    /// Replaces the whole value at the path in a pipeline. Null restores the default.
    pub fn apply(&self, root: &mut Yaml) -> Result<(), SpecError> {
        let mut keys: Vec<&str> = self.path.split('.').collect();
        if self.path == Params::KEY && root.get(Params::KEY).is_some() {
            let error = self.key.error("`params` cannot be replaced as a whole");
            return Err(error.help("set each, as in `params.fast`".to_owned()));
        }
        if !Settings::KEYS.contains(&self.head()) {
            let nodes = root
                .get("nodes")
                .map(|nodes| nodes.entries("`nodes`"))
                .transpose()?
                .unwrap_or_default();
            let adds_node = keys.len() == 1 && matches!(self.value.data, Data::Map(_));
            if !adds_node && !nodes.contains_key(self.head()) {
                let error = self
                    .key
                    .error(format!("there is no node `{}` to override", self.head()));
                if let [Params::KEY, name, ..] = keys[..] {
                    Params::default().ensure_declared(name, |message| self.key.error(message))?;
                }
                if (root.get(Params::KEY)).is_some_and(|params| params.get(self.head()).is_some()) {
                    return Err(error.help(format!("for the param, write `params.{}`", self.path)));
                }
                return Err(error.among(
                    self.head(),
                    nodes.keys().map(String::as_str).chain(Settings::KEYS),
                ));
            }
            keys.insert(0, "nodes");
        }
        self.put(root, &keys);
        Ok(())
    }

    pub fn put(&self, map: &mut Yaml, keys: &[&str]) {
        let entry = || MapEntry {
            key: self.key.clone(),
            value: self.value.clone(),
        };
        let entries = map.entries_mut();
        match keys {
            [] => {}
            [last] => {
                if self.path.matches('.').count() == 1 && !self.value.is_null() {
                    clear_rivals(entries, last);
                }
                // Null stays only where there was nothing, so that a misspelt name is still caught.
                if !(self.value.is_null() && entries.shift_remove(*last).is_some()) {
                    entries.insert((*last).to_owned(), entry());
                }
            }
            [first, rest @ ..] => {
                let empty = || MapEntry {
                    value: Yaml {
                        data: Data::Null,
                        place: self.key.clone(),
                    },
                    ..entry()
                };
                self.put(
                    &mut entries
                        .entry((*first).to_owned())
                        .or_insert_with(empty)
                        .value,
                    rest,
                );
            }
        }
    }
}
