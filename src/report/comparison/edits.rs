//! The edits that turn one configuration's parameters into another's, formula by formula.

use std::borrow::Cow;
use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use super::parameters::SELECTORS;
use crate::report::text;

type Resolved = IndexMap<String, Value>;

/// One value that differs. Null stands for one that is absent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Edit {
    /// As in an override, such as `ta.columns.rsi`. A node that came or went has only its name, and
    /// its kind as the value. A renamed one has its two names as the values.
    pub path: String,
    pub before: Value,
    pub after: Value,
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [before, after] = [&self.before, &self.after].map(|value| match value {
            Value::Null => "unset".to_owned(),
            value => text::parameter(value),
        });
        match (&self.before, &self.after) {
            (Value::Null, _) if !self.path.contains('.') => {
                write!(f, "new node {} ({after})", self.path)
            }
            (_, Value::Null) if !self.path.contains('.') => {
                write!(f, "dropped node {} ({before})", self.path)
            }
            _ if after == self.path => write!(f, "node {before} renamed to {after}"),
            _ => write!(f, "{} {before} → {after}", self.path),
        }
    }
}

/// What only went away with another model, method or kind is left out.
pub fn edits(before: &Resolved, after: &Resolved) -> Vec<Edit> {
    let mut edits = Vec::new();
    let renamed = with_new_names(before, after, &mut edits);
    let before: &Resolved = &renamed;
    let value = |own: &Resolved, path: &str| own.get(path).cloned().unwrap_or_default();
    let paths = IndexSet::<&String>::from_iter(after.keys().chain(before.keys()));
    for path in paths
        .into_iter()
        .filter(|path| !is_same(before.get(*path), after.get(*path)))
    {
        let (node, key) = path.split_once('.').unwrap_or((path, ""));
        let both = |key: &str| [before, after].map(|own| own.get(&format!("{node}.{key}")));
        let is_replaced = |key: &&str| matches!(both(key), [Some(old), Some(new)] if old != new);
        let shown = match both("kind") {
            [None, Some(_)] | [Some(_), None] if key == "kind" => node,
            [None, Some(_)] | [Some(_), None] => continue,
            _ if !after.contains_key(path) && SELECTORS.iter().any(is_replaced) => continue,
            _ => path,
        };
        add(
            shown.to_owned(),
            value(before, path),
            value(after, path),
            &mut edits,
        );
    }
    edits
}

/// A node that went is taken for one of its kind that came, so that its edits are not hidden.
fn with_new_names<'a>(
    before: &'a Resolved,
    after: &Resolved,
    edits: &mut Vec<Edit>,
) -> Cow<'a, Resolved> {
    fn only_in<'a>(these: &'a Resolved, others: &Resolved) -> Vec<(&'a str, &'a Value)> {
        let own = these.iter().filter(|(path, _)| !others.contains_key(*path));
        own.filter_map(|(path, kind)| Some((path.strip_suffix(".kind")?, kind)))
            .collect()
    }
    let (mut dropped, mut renamed) = (only_in(before, after), Cow::Borrowed(before));
    for (new, kind) in only_in(after, before) {
        let Some(position) = dropped.iter().position(|(_, own)| *own == kind) else {
            continue;
        };
        let old = dropped.remove(position).0;
        let rename = |(path, value): (&String, &Value)| match path.split_once('.') {
            Some((node, key)) if node == old => (format!("{new}.{key}"), value.clone()),
            _ => (path.clone(), value.clone()),
        };
        renamed = Cow::Owned(renamed.iter().map(rename).collect());
        edits.push(Edit {
            path: new.to_owned(),
            before: old.into(),
            after: new.into(),
        });
    }
    renamed
}

/// The order of formulas is the order of the columns, so it counts.
fn is_same(before: Option<&Value>, after: Option<&Value>) -> bool {
    before == after && before.map(keys).unwrap_or_default() == after.map(keys).unwrap_or_default()
}

fn keys(value: &Value) -> Vec<&str> {
    let entries = value.as_object().into_iter().flatten();
    entries.map(|(key, _)| key.as_str()).collect()
}

fn add(path: String, before: Value, after: Value, edits: &mut Vec<Edit>) {
    if is_same(Some(&before), Some(&after)) {
        return;
    }
    let (before, after) = match (before, after) {
        (before, after) if before == after => (keys(&before).into(), keys(&after).into()),
        (before @ (Value::Object(_) | Value::Null), after @ (Value::Object(_) | Value::Null)) => {
            for key in IndexSet::<&str>::from_iter([keys(&after), keys(&before)].concat()) {
                add(
                    format!("{path}.{key}"),
                    before[key].clone(),
                    after[key].clone(),
                    edits,
                );
            }
            return;
        }
        plain => plain,
    };
    edits.push(Edit {
        path,
        before,
        after,
    });
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn told(both: [Value; 2]) -> Vec<String> {
        let [before, after] = both.map(|own| serde_json::from_value(own).unwrap());
        edits(&before, &after).iter().map(Edit::to_string).collect()
    }

    #[test]
    fn formulas_are_compared_one_by_one_and_in_order() {
        let before = json!({"t.columns": {"a": "x", "b": "y", "c": "z"}});
        let after = json!({"t.columns": {"a": "x", "b": "2 * y", "d": "z"}});
        let expected = [
            "t.columns.b y → 2 * y",
            "t.columns.d unset → z",
            "t.columns.c z → unset",
        ];
        assert_eq!(told([before.clone(), after]), expected);
        let reordered = json!({"t.columns": {"b": "y", "a": "x", "c": "z"}});
        assert_eq!(
            told([before, reordered]),
            ["t.columns [a, b, c] → [b, a, c]"]
        );
    }

    #[test]
    fn what_follows_from_another_edit_is_left_out() {
        let before = json!({"seed": 0, "m.kind": "c", "m.model": "forest", "m.trees": 9, "p.kind": "pca", "p.variance": 0.9});
        let after = json!({"seed": 1, "m.kind": "c", "m.model": "logistic", "m.c": 5, "s.kind": "scale", "s.input": "x"});
        let expected = [
            "seed 0 → 1",
            "m.model forest → logistic",
            "m.c unset → 5",
            "new node s (scale)",
            "dropped node p (pca)",
        ];
        assert_eq!(told([before, after]), expected);
    }
}
