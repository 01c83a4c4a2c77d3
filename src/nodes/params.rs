//! Types of parameter that several kinds share.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::PathBuf;

use anyhow::{Result, bail};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::table::{Length, Span};

/// One value, or a list of at least one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Many<T>(pub Vec<T>);

impl<T> Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written<T> {
            List(Vec<T>),
            One(T),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::List(values) => Many(values),
            Written::One(value) => Many(vec![value]),
        })
    }
}

impl<T: JsonSchema> JsonSchema for Many<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Many_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]})
    }
}

/// Text as the user wrote it, with the folder that a path in it is relative to.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Relative {
    pub text: String,
    pub folder: PathBuf,
}

impl Relative {
    pub fn path(&self) -> PathBuf {
        self.folder.join(&self.text)
    }
}

/// Without the folder, so that moving a project changes no key.
impl Serialize for Relative {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}

/// Gives a type that is written as a string a schema, whose `format` the spec loader knows.
macro_rules! string_schema {
    ($type:ty, $format:literal) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                $format.into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "format": $format})
            }
        }
    };
}
string_schema!(Relative, "path");
string_schema!(Span, "span");

impl JsonSchema for Length {
    fn schema_name() -> Cow<'static, str> {
        "length".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let bars = json_schema!({"type": "integer", "minimum": 0, "maximum": 1_000_000_000});
        json_schema!({"anyOf": [bars, generator.subschema_for::<Span>()]})
    }
}

/// The positions in `names` that the names and globs in `patterns` pick; all of them if there are
/// no patterns. A pattern that picks nothing is an error.
pub fn pick_columns(patterns: Option<&Many<String>>, names: &[&str]) -> Result<Vec<usize>> {
    let mut picked = vec![patterns.is_none(); names.len()];
    for pattern in patterns.into_iter().flat_map(|patterns| patterns.iter()) {
        let glob = glob::Pattern::new(pattern).ok();
        let fits = |name: &str| name == pattern || glob.as_ref().is_some_and(|g| g.matches(name));
        if !names.iter().any(|name| fits(name)) {
            bail!(
                "no column matches `{pattern}`; there are {}",
                names.join(", ")
            );
        }
        for (picked, name) in picked.iter_mut().zip(names) {
            *picked |= fits(name);
        }
    }
    Ok((0..names.len()).filter(|&column| picked[column]).collect())
}

/// `10%` as 0.1.
pub fn percent(text: &str) -> Option<f64> {
    let number: f64 = text.trim().strip_suffix('%')?.trim_end().parse().ok()?;
    Some(number / 100.0)
}

/// A value as an override would spell it.
pub fn spelled(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// What other libraries call things.
const SYNONYMS: [(&str, &str); 12] = [
    ("n_estimators", "trees"),
    ("n_neighbors", "neighbors"),
    ("n_components", "components"),
    ("eta", "learning_rate"),
    ("min_samples_leaf", "min_leaf"),
    ("reg_lambda", "lambda"),
    ("reg_alpha", "alpha"),
    ("hidden_layer_sizes", "layers"),
    ("xgboost", "boosted_trees"),
    ("lightgbm", "boosted_trees"),
    ("ridge", "linear"),
    ("type", "kind"),
];

/// "did you mean `x`?", if one of `known` is close to `word`.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let word = word.to_lowercase();
    let word = SYNONYMS
        .iter()
        .find(|(theirs, _)| *theirs == word)
        .map_or(&*word, |(_, ours)| ours);
    let likeness = |name: &'a str| (strsim::jaro_winkler(word, &name.to_lowercase()), name);
    let (likeness, name) = known
        .into_iter()
        .map(likeness)
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness > 0.8).then(|| format!("did you mean `{name}`?"))
}
