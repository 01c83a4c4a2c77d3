//! Writes several configurations as one pipeline file: the first as its nodes, and the others as
//! variants and sweeps.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::configuration::label;
use super::params::named_in;
use super::spelling::{self, of_text};
use super::{Params, Settings};
use crate::store::records::Spelled;

/// A wider node is written with a line for each parameter.
const WIDTH: usize = 100;

pub struct Point<'a> {
    pub variant: &'a str,
    /// The sweep's values.
    pub set: &'a IndexMap<String, Value>,
    pub values: Spelled,
}

/// With `as_sweeps`, the points of a variant become its sweep, which is shorter but not always the
/// same: an override may have changed what the sweep set. Otherwise each point is a variant.
pub fn file(name: &str, points: &[Point], as_sweeps: bool) -> String {
    let mut groups = IndexMap::<String, Vec<&Point>>::new();
    for point in points {
        let name = match as_sweeps {
            true => point.variant.to_owned(),
            false => label(point.variant, point.set),
        };
        groups.entry(name).or_default().push(point);
    }
    let base = base(
        groups
            .values()
            .next()
            .map(|own| with_all_nodes(own))
            .unwrap_or_default(),
        points,
    );
    let mut text = format!("name: {}\n", of_text(name));
    let (settings, nodes): (Vec<_>, Vec<_>) = heads(&base)
        .into_iter()
        .partition(|head| Settings::KEYS.contains(head) || is_params(head, &base));
    text.extend(settings.into_iter().map(|head| entry("", head, &base)));
    text += "nodes:\n";
    text.extend(nodes.into_iter().map(|head| entry("  ", head, &base)));

    let sweep_of = |points: &Vec<&Point>| {
        Some(points)
            .filter(|_| as_sweeps)
            .and_then(|own| sweep(own))
    };
    let sweeps = Vec::from_iter(groups.values().map(sweep_of));
    let is_shared = sweeps.iter().all(|own| *own == sweeps[0]);
    if !groups.keys().eq(["default"]) {
        text += "variants:\n";
        for ((name, points), sweep) in groups.iter().zip(&sweeps) {
            let mut overrides = overrides(&base, &with_all_nodes(points));
            // A variant's own value would take the place of the sweep.
            overrides.retain(|path, _| !(as_sweeps && points[0].set.contains_key(path)));
            overrides.extend(
                sweep
                    .clone()
                    .filter(|_| !is_shared)
                    .map(|own| ("sweep".to_owned(), own)),
            );
            let overrides = overrides
                .iter()
                .map(|(path, value)| (&**path, value.clone()));
            text += &format!("  {}: {}\n", of_text(name), spelling::map(overrides));
        }
    }
    let shared = sweeps.into_iter().next().flatten().filter(|_| is_shared);
    text + &shared
        .map(|sweep| format!("sweep: {sweep}\n"))
        .unwrap_or_default()
}

/// The first point of a sweep, and the nodes that only its other points read.
fn with_all_nodes(points: &[&Point]) -> Spelled {
    let mut values = Spelled::new();
    for point in points {
        let known = heads(&values);
        let mut more = point.values.clone();
        more.retain(|path, _| !known.contains(head(path)));
        values.extend(more);
    }
    values
}

/// `base`, with just the params that any point uses.
fn base(mut base: Spelled, points: &[Point]) -> Spelled {
    let all = || points.iter().flat_map(|point| &point.values);
    let used = IndexSet::<&str>::from_iter(all().flat_map(|(_, text)| named_in(text)));
    if is_params(Params::KEY, &base) {
        base.retain(|path, _| {
            path.strip_prefix("params.")
                .is_none_or(|name| used.contains(name))
        });
    }
    base
}

/// In a pipeline without params, a node may have that name.
fn is_params(head: &str, values: &Spelled) -> bool {
    let uses_kind = || {
        values
            .values()
            .flat_map(|text| named_in(text))
            .any(|name| name == "kind")
    };
    head == Params::KEY && (!values.contains_key("params.kind") || uses_kind())
}

fn head(path: &str) -> &str {
    path.split('.').next().unwrap_or_default()
}

fn heads(values: &Spelled) -> IndexSet<&str> {
    values.keys().map(|path| head(path)).collect()
}

fn within<'a>(head: &'a str, values: &'a Spelled) -> impl Iterator<Item = (&'a str, String)> {
    let inside = move |(path, value): (&'a String, &'a String)| {
        Some((path.strip_prefix(head)?.strip_prefix('.')?, value.clone()))
    };
    values.iter().filter_map(inside)
}

fn whole(head: &str, values: &Spelled) -> String {
    let own = values.get(head).cloned();
    own.unwrap_or_else(|| spelling::map(within(head, values)))
}

/// A map that is too wide gets a line for each entry, down to single formulas.
fn entry(indent: &str, head: &str, values: &Spelled) -> String {
    let line =
        |indent: &str, key: &str, value: &str| format!("{indent}{}: {value}\n", of_text(key));
    let own = line(indent, head, &whole(head, values));
    if own.len() <= WIDTH || values.contains_key(head) {
        return own;
    }
    let (inner, mut text) = (
        format!("{indent}  "),
        format!("{indent}{}:\n", of_text(head)),
    );
    for (key, value) in within(head, values) {
        let own = line(&inner, key, &value);
        match spelling::entries(&value).filter(|_| own.len() > WIDTH && value != "{}") {
            Some(entries) => {
                text += &format!(
                    "{inner}{}:\n{inner}  {}\n",
                    of_text(key),
                    entries.join(&format!("\n{inner}  "))
                )
            }
            None => text += &own,
        }
    }
    text
}

/// What turns `base` into `own`.
fn overrides(base: &Spelled, own: &Spelled) -> Spelled {
    let (in_base, in_own) = (heads(base), heads(own));
    let mut overrides = Spelled::new();
    for path in base
        .keys()
        .chain(own.keys())
        .filter(|path| base.get(*path) != own.get(*path))
    {
        let (node, value) = (head(path), own.get(path).map_or("null", String::as_str));
        let kind = format!("{node}.kind");
        let (path, value) = match node {
            _ if is_params(node, own) && !base.contains_key(path) => continue,
            _ if is_params(node, own) => (&**path, value.to_owned()),
            _ if !in_own.contains(node) => (node, "null".to_owned()),
            _ if !in_base.contains(node) || base.get(&kind) != own.get(&kind) => {
                (node, whole(node, own))
            }
            _ => (&**path, value.to_owned()),
        };
        overrides.insert(path.to_owned(), value);
    }
    overrides
}

fn sweep(points: &[&Point]) -> Option<String> {
    let mut axes = IndexMap::<&str, IndexSet<String>>::new();
    for (path, value) in points.iter().flat_map(|point| point.set) {
        axes.entry(path)
            .or_default()
            .insert(spelling::of_json(value));
    }
    let lists = axes
        .iter()
        .map(|(path, values)| (*path, spelling::list(values.iter().cloned())));
    (!axes.is_empty()).then(|| spelling::map(lists))
}
