//! Reads a pipeline file, and merges it over the file that it extends.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::document::Document;
use super::overrides::clear_rivals;
use super::yaml::{Data, LARGEST_FILE, Yaml};
use super::{Params, SpecError};

const KEYS: [&str; 9] = [
    "name", "extends", "seed", "scope", "split", "params", "nodes", "variants", "sweep",
];
const LONGEST_CHAIN: usize = 16;

pub fn read(path: &Path) -> Result<Yaml, SpecError> {
    let unreadable = |cause| {
        let meant =
            Some(path.with_extension("yaml")).filter(|meant| !path.is_file() && meant.is_file());
        SpecError::new(cause).help(meant.map(|meant| format!("did you mean {}?", meant.display())))
    };
    extend(parse(path, text_of(path).map_err(unreadable)?)?, 0)
}

/// `path` names the text in errors, and its folder is what paths are relative to.
pub fn from_text(path: &Path, text: &str) -> Result<Yaml, SpecError> {
    extend(parse(path, text.to_owned())?, 0)
}

/// A pipeline file and those that it extends, as far as they can be read.
pub fn documents(path: &Path) -> Vec<PathBuf> {
    let extended = |path: &PathBuf| {
        let root = parse(path, text_of(path).ok()?).ok()?;
        Some(
            root.place
                .document
                .folder
                .join(root.get("extends")?.text()?),
        )
    };
    let chain = std::iter::successors(Some(path.to_owned()), extended);
    chain.take(LONGEST_CHAIN + 1).collect()
}

fn text_of(path: &Path) -> Result<String, String> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| format!("cannot read {name}: {cause}"))?;
    if bytes.len() > LARGEST_FILE {
        return Err(format!(
            "{name} is over the limit of {} MB for a pipeline file",
            LARGEST_FILE >> 20
        ));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(format!(
            "{name} is not UTF-8 text; save it with the UTF-8 encoding"
        )),
    }
}

fn parse(path: &Path, text: String) -> Result<Yaml, SpecError> {
    let folder = path.parent().map(PathBuf::from).unwrap_or_default();
    let root = Yaml::parse(Document {
        name: path.display().to_string(),
        text,
        folder,
    })?;
    for (key, entry) in root.entries("a pipeline")?.iter() {
        // Keys that start with `x-` hold anchors for the rest of the file.
        if !KEYS.contains(&key.as_str()) && !key.starts_with("x-") {
            return Err(entry
                .key
                .error(format!("a pipeline has no key `{key}`"))
                .among(key, KEYS));
        }
    }
    Ok(root)
}

fn extend(root: Yaml, depth: usize) -> Result<Yaml, SpecError> {
    let Some(extends) = root.get("extends") else {
        return Ok(root);
    };
    let place = &extends.place;
    let path = place.document.folder.join(
        extends
            .text()
            .ok_or_else(|| place.error("`extends` must be a path"))?,
    );
    if depth == LONGEST_CHAIN {
        return Err(place.error(format!(
            "files extend each other in a cycle, or more than {LONGEST_CHAIN} deep"
        )));
    }
    let text = text_of(&path).map_err(|cause| place.error(cause))?;
    let mut merged = extend(parse(&path, text)?, depth + 1)?;
    merged.entries_mut().shift_remove("name");
    for (key, entry) in root.entries("a pipeline")?.iter() {
        // A param may be null, and one called `kind` or `model` is no node's.
        if let (Params::KEY, Data::Map(own)) = (key.as_str(), &entry.value.data) {
            let slot = merged.entries_mut().entry(key.clone());
            let params = slot.or_insert_with(|| entry.clone()).value.entries_mut();
            params.extend((**own).clone());
            continue;
        }
        let levels = match key.as_str() {
            "nodes" => 2,
            "split" | "variants" | "sweep" => 1,
            _ => 0,
        };
        let slot = merged
            .entries_mut()
            .entry(key.clone())
            .or_insert_with(|| entry.clone());
        merge(&mut slot.value, &entry.value, levels);
    }
    Ok(merged)
}

/// Merges maps key by key for `levels` levels. A map of another kind or scheme starts anew,
/// and another model drops the old one's parameters.
fn merge(base: &mut Yaml, over: &Yaml, levels: usize) {
    let (Data::Map(_), Data::Map(entries), 1..) = (&base.data, &over.data, levels) else {
        *base = over.clone();
        return;
    };
    let changes = |key, default: Option<&str>| {
        let [old, new] = [&*base, over].map(|map| map.get(key).and_then(Yaml::text));
        old.or(default)
            .zip(new)
            .is_some_and(|(old, new)| old != new)
    };
    let is_model = matches!(
        base.get("kind").and_then(Yaml::text),
        Some("classifier" | "regressor")
    );
    if changes("kind", None) || changes("scheme", Some("walk_forward")) {
        base.entries_mut().clear();
    } else if is_model && changes("model", Some("boosted_trees")) {
        let shared = ["kind", "input", "labels", "class_weight", "sample"];
        base.entries_mut()
            .retain(|key, _| shared.contains(&key.as_str()));
    }
    for (key, _) in entries
        .iter()
        .filter(|(key, entry)| {
            !entry.value.is_null() && base.get("kind").is_some() && base.get(key).is_none()
        })
        .collect::<Vec<_>>()
    {
        clear_rivals(base.entries_mut(), key);
    }
    for (key, entry) in entries.iter() {
        if entry.value.is_null() && base.entries_mut().shift_remove(key).is_some() {
            continue;
        }
        let slot = base
            .entries_mut()
            .entry(key.clone())
            .or_insert_with(|| entry.clone());
        merge(&mut slot.value, &entry.value, levels - 1);
    }
}
