//! YAML as a tree that remembers where each part stands, and each scalar as it was typed.
//!
//! serde_yaml gives neither. It does give a scalar's text to whoever asks for a string, and a
//! position to any error, so the text is walked twice, and once more to locate a fault.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::SpecError;
use super::document::{Document, Place};

pub const LARGEST_FILE: usize = 1 << 20;
const DEEPEST: usize = 32;
/// With aliases expanded.
const MOST_VALUES: usize = 200_000;
const MOST_TEXT: usize = 8 << 20;

#[derive(Clone, Debug)]
pub struct Yaml {
    pub data: Data,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Data {
    Null,
    Scalar { text: Arc<str>, typed: Value },
    List(Arc<Vec<Yaml>>),
    Map(Arc<Entries>),
}

pub type Entries = IndexMap<String, MapEntry>;

#[derive(Clone, Debug)]
pub struct MapEntry {
    pub key: Place,
    pub value: Yaml,
}

impl Yaml {
    pub fn parse(document: Document) -> Result<Yaml, SpecError> {
        let walk = Walk::new(Arc::new(document), None);
        if let Some(byte) = far_too_deep(&walk.document.text) {
            return Err(SpecError::at_byte(&walk.document, byte, &too_deep()));
        }
        let tree = walk.run().and_then(|_| walk.run());
        tree.map_err(|error| {
            let byte = error.location().map_or(0, |location| location.index());
            let help = error
                .to_string()
                .contains("character that cannot start any token");
            SpecError::at_byte(&walk.document, byte, &error.to_string()).help(
                help.then(|| {
                    "indent with spaces, and quote a value that starts with @ or %".into()
                }),
            )
        })
    }

    pub fn from_json(value: &Value, place: &Place) -> Yaml {
        let entry = |(key, value): (&String, &Value)| {
            let value = Yaml::from_json(value, place);
            (
                key.clone(),
                MapEntry {
                    key: place.clone(),
                    value,
                },
            )
        };
        let data = match value {
            Value::Null => Data::Null,
            Value::Array(items) => Data::List(Arc::new(
                items
                    .iter()
                    .map(|item| Yaml::from_json(item, place))
                    .collect(),
            )),
            Value::Object(entries) => Data::Map(Arc::new(entries.iter().map(entry).collect())),
            Value::String(text) => Data::Scalar {
                text: text.as_str().into(),
                typed: value.clone(),
            },
            _ => Data::Scalar {
                text: value.to_string().into(),
                typed: value.clone(),
            },
        };
        Yaml {
            data,
            place: place.clone(),
        }
    }

    pub fn to_json(&self) -> Value {
        match &self.data {
            Data::Null => Value::Null,
            Data::Scalar { typed, .. } => typed.clone(),
            Data::List(items) => items.iter().map(Yaml::to_json).collect(),
            Data::Map(entries) => entries
                .iter()
                .map(|(key, entry)| (key.clone(), entry.value.to_json()))
                .collect(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The value of a key, or at a position of a list, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Yaml> {
        let found = match &self.data {
            Data::Map(entries) => &entries.get(key)?.value,
            Data::List(items) => items.get(key.parse::<usize>().ok()?)?,
            _ => return None,
        };
        (!found.is_null()).then_some(found)
    }

    /// The place of the deepest part of `path` that was written.
    pub fn place_of(&self, path: &[impl AsRef<str>]) -> &Place {
        match path
            .split_first()
            .and_then(|(key, rest)| Some((self.get(key.as_ref())?, rest)))
        {
            Some((inner, rest)) => inner.place_of(rest),
            None => &self.place,
        }
    }

    /// The entries of a map, of which null has none. `what` names it in the error.
    pub fn entries(&self, what: &str) -> Result<Arc<Entries>, SpecError> {
        match &self.data {
            Data::Map(entries) => Ok(entries.clone()),
            Data::Null => Ok(Arc::default()),
            _ => Err(self
                .place
                .error(format!("{what} must be a map of `key: value`"))),
        }
    }

    /// Anything but a map becomes an empty one.
    pub fn entries_mut(&mut self) -> &mut Entries {
        if !matches!(self.data, Data::Map(_)) {
            self.data = Data::Map(Arc::default());
        }
        match &mut self.data {
            Data::Map(entries) => Arc::make_mut(entries),
            _ => unreachable!("it was just made a map"),
        }
    }
}

fn too_deep() -> String {
    format!("nested deeper than the limit of {DEEPEST}")
}

/// The parser's time grows with the square of the depth of brackets, so a rough count comes first.
fn far_too_deep(text: &str) -> Option<usize> {
    let mut depth = 0usize;
    text.bytes().position(|byte| {
        depth = (depth + usize::from(b"[{".contains(&byte)))
            .saturating_sub(b"]}".contains(&byte).into());
        depth > 8 * DEEPEST
    })
}

/// The byte at which a place starts.
pub fn locate(place: &Place) -> usize {
    let stopped = Walk::new(place.document.clone(), Some(place.number))
        .run()
        .err();
    stopped
        .and_then(|error| error.location())
        .map_or(0, |location| location.index())
}

struct Walk {
    document: Arc<Document>,
    stop_at: Option<usize>,
    visited: Cell<usize>,
    text_seen: Cell<usize>,
    /// The numbers and booleans that the first walk met, whose text the second asks for.
    typed: RefCell<IndexMap<usize, Value>>,
}

impl Walk {
    fn new(document: Arc<Document>, stop_at: Option<usize>) -> Self {
        Self {
            document,
            stop_at,
            visited: Cell::new(0),
            text_seen: Cell::new(0),
            typed: RefCell::default(),
        }
    }

    fn run(&self) -> Result<Yaml, serde_yaml::Error> {
        self.visited.set(0);
        self.text_seen.set(0);
        let root = Visit {
            walk: self,
            depth: 0,
            number: 0,
            siblings: None,
        };
        root.deserialize(serde_yaml::Deserializer::from_str(&self.document.text))
    }
}

#[derive(Clone, Copy)]
struct Visit<'a> {
    walk: &'a Walk,
    depth: usize,
    number: usize,
    /// For a key: those before it.
    siblings: Option<&'a Entries>,
}

impl Visit<'_> {
    fn enter<E: de::Error>(&self) -> Result<(), E> {
        if self.walk.stop_at == Some(self.number) {
            Err(E::custom("found"))
        } else if self.depth > DEEPEST {
            Err(E::custom(too_deep()))
        } else if self.number > MOST_VALUES || self.walk.text_seen.get() > MOST_TEXT {
            let megabytes = MOST_TEXT >> 20;
            Err(E::custom(format!(
                "with its aliases expanded, the file is over the limit of {MOST_VALUES} values or {megabytes} MB"
            )))
        } else {
            Ok(())
        }
    }

    fn typed<E: de::Error>(self, typed: impl Into<Value>) -> Result<Data, E> {
        self.enter()?;
        self.walk
            .typed
            .borrow_mut()
            .insert(self.number, typed.into());
        Ok(Data::Null)
    }

    fn inner(&self) -> Self {
        Self {
            depth: self.depth + 1,
            ..*self
        }
    }
}

impl<'de> DeserializeSeed<'de> for Visit<'_> {
    type Value = Yaml;

    fn deserialize<D: Deserializer<'de>>(mut self, deserializer: D) -> Result<Yaml, D::Error> {
        self.number = self.walk.visited.replace(self.walk.visited.get() + 1);
        let as_text =
            self.siblings.is_some() || self.walk.typed.borrow().contains_key(&self.number);
        let data = if as_text {
            deserializer.deserialize_str(self)?
        } else {
            deserializer.deserialize_any(self)?
        };
        let place = Place {
            document: self.walk.document.clone(),
            number: self.number,
        };
        Ok(Yaml { data, place })
    }
}

impl<'de> Visitor<'de> for Visit<'_> {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("plain YAML without a tag")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Data, E> {
        self.enter().map(|()| Data::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Data, E> {
        self.visit_unit()
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Data, E> {
        self.typed(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Data, E> {
        self.typed(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Data, E> {
        self.typed(value)
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Data, E> {
        self.typed(value as f64)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Data, E> {
        self.typed(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Data, E> {
        if value.is_finite() {
            self.typed(value)
        } else {
            self.typed(value.to_string())
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Data, E> {
        self.walk
            .text_seen
            .set(self.walk.text_seen.get() + text.len());
        self.enter()?;
        if self.siblings.is_some_and(|keys| keys.contains_key(text)) {
            return Err(E::custom(format!("the key `{text}` is given twice")));
        }
        let typed = self.walk.typed.borrow().get(&self.number).cloned();
        Ok(Data::Scalar {
            text: text.into(),
            typed: typed.unwrap_or_else(|| text.into()),
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Data, A::Error> {
        self.enter()?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self.inner())? {
            items.push(item);
        }
        Ok(Data::List(Arc::new(items)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        self.enter()?;
        let mut entries = Entries::new();
        while let Some(key) = map.next_key_seed(Visit {
            siblings: Some(&entries),
            ..self.inner()
        })? {
            let value = map.next_value_seed(self.inner())?;
            let name = key.text().unwrap_or_default().to_owned();
            entries.insert(
                name,
                MapEntry {
                    key: key.place,
                    value,
                },
            );
        }
        if let Some(merged) = entries.shift_remove("<<") {
            let maps = match &merged.value.data {
                Data::List(maps) => &maps[..],
                _ => std::slice::from_ref(&merged.value),
            };
            for map in maps {
                let inherited = map
                    .entries("`<<`")
                    .map_err(|e| de::Error::custom(e.message()))?;
                for (key, entry) in inherited.iter() {
                    entries.entry(key.clone()).or_insert_with(|| entry.clone());
                }
            }
        }
        Ok(Data::Map(Arc::new(entries)))
    }
}
