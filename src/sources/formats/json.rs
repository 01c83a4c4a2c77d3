//! JSON and JSON Lines as rows: lists of objects or of lists, maps by date or symbol, and maps of columns,
//! at the top or wrapped in other objects.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess};
use serde_json::{Map, Value as Json};

use super::blocks::{Record, Records};
use super::yahoo_chart;
use crate::sources::cells::{Cell, Value, looks_like_stamp};

const MOST_KEYS: usize = 2000;

pub fn read(text: &mut [u8]) -> Result<Records> {
    quote_nans(text);
    let mut rows = Rows::default();
    let mut parser = serde_json::Deserializer::from_slice(text);
    // A lone object holds the table; one of several is a row.
    let mut lone = None;
    while parser.end().is_err() {
        let top = Top(&mut rows).deserialize(&mut parser);
        if let Some(object) = top.context("it is not valid JSON")? {
            if rows.records.is_empty() && lone.is_none() {
                lone = Some(object);
                continue;
            }
            for row in lone.take().iter().chain([&object]) {
                rows.add(None, row)?;
            }
        }
    }
    if let Some(document) = lone {
        rows.unwrap(&yahoo_chart::saved_reply(&document)?.unwrap_or(document))?;
    }
    if !rows.names.is_empty() {
        let names = rows.names.iter().map(String::as_str);
        rows.records.insert(0, Record::header(names));
    }
    Ok(Records::new(rows.records, "record"))
}

/// Python writes a missing number as a bare `NaN`, which is not JSON. `"-"` is, and is as long.
fn quote_nans(text: &mut [u8]) {
    let (mut at, mut in_string) = (0, false);
    while let Some(skipped) = text
        .get(at..)
        .and_then(|t| memchr::memchr3(b'"', b'\\', b'N', t))
    {
        at += skipped;
        match &mut text[at..] {
            [b'"', ..] => in_string = !in_string,
            [b'\\', ..] => at += 1,
            nan @ [b'N', b'a', b'N', ..] if !in_string => {
                nan[..3].copy_from_slice(b"\"-\"");
                at += 2;
            }
            _ => {}
        }
        at += 1;
    }
}

#[derive(Default)]
struct Rows {
    names: IndexSet<String>,
    records: Vec<Record>,
}

impl Rows {
    /// `key` is a cell that the row was filed under, and the name of its column.
    fn add(&mut self, key: Option<(&str, &Json)>, row: &Json) -> Result<()> {
        let line = self.records.len() + 1;
        match row {
            Json::Object(cells) => {
                let cells = cells.iter().map(|(name, cell)| (name.as_str(), cell));
                return self.add_named(key.into_iter().chain(cells));
            }
            Json::Array(cells) => {
                let cells = key.map(|key| key.1).into_iter().chain(cells);
                let values = cells.map(value).collect();
                self.records.push(Record { line, values });
            }
            _ => bail!("record {line} is neither an object nor a list"),
        }
        Ok(())
    }

    fn add_named<'a>(&mut self, cells: impl Iterator<Item = (&'a str, &'a Json)>) -> Result<()> {
        let mut values = Vec::with_capacity(self.names.len());
        for (name, cell) in cells {
            let known = self.names.get_index_of(name);
            let column = known.unwrap_or_else(|| self.names.insert_full(name.to_owned()).0);
            ensure!(
                column < MOST_KEYS,
                "the records have over {MOST_KEYS} different keys"
            );
            values.resize(values.len().max(column + 1), Value::Empty);
            values[column] = value(cell);
        }
        let line = self.records.len() + 1;
        self.records.push(Record { line, values });
        Ok(())
    }

    /// Finds the table in a document, and says whether there was one.
    fn unwrap(&mut self, document: &Json) -> Result<bool> {
        match document {
            Json::Array(rows) if is_rows(document) => {
                rows.iter().try_for_each(|row| self.add(None, row))?
            }
            Json::Object(map) if !map.is_empty() => return self.unwrap_object(map),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn unwrap_object(&mut self, map: &Map<String, Json>) -> Result<bool> {
        let list = |key: &str| map.get(key).and_then(Json::as_array);
        let lists = || map.iter().filter_map(|(k, v)| Some((k, v.as_array()?)));
        if let (Some(names), Some(rows)) = (list("columns").or(list("column_names")), list("data"))
        {
            let index = list("index");
            self.names.extend(index.map(|_| String::new()));
            let names = names.iter().map(|name| match name {
                Json::String(name) => name.clone(),
                other => other.to_string(),
            });
            self.names.extend(names);
            for (position, row) in rows.iter().enumerate() {
                self.add(
                    index.map(|i| ("", i.get(position).unwrap_or(&Json::Null))),
                    row,
                )?;
            }
        } else if map.values().all(is_by_row) || map.values().all(is_by_symbol) {
            let mut rows = IndexMap::<&str, Vec<(&str, &Json)>>::new();
            for (name, column) in map {
                for (key, cell) in column.as_object().into_iter().flatten() {
                    rows.entry(key).or_default().push((name, cell));
                }
            }
            for (key, cells) in rows {
                let key = Json::from(key);
                self.add_named([("", &key)].into_iter().chain(cells))?;
            }
        } else if map.iter().all(|(k, row)| is_row_key(k) && row.is_object())
            || map.iter().all(|(k, row)| is_ticker(k) && is_flat(row))
        {
            for (key, row) in map {
                self.add(Some(("", &key.as_str().into())), row)?;
            }
        } else if map.keys().all(|key| is_ticker(key)) && map.values().all(is_rows) {
            for (symbol, rows) in lists() {
                let symbol = symbol.as_str().into();
                let key = Some(("symbol", &symbol));
                rows.iter().try_for_each(|row| self.add(key, row))?;
            }
        } else if lists().count() > 1 && !map.values().any(is_rows) {
            let rows = lists().next().map_or(0, |(_, cells)| cells.len());
            if let Some((name, cells)) = lists().find(|(_, cells)| cells.len() != rows) {
                bail!("the list `{name}` has {} values, not {rows}", cells.len());
            }
            for row in 0..rows {
                self.add_named(lists().map(|(name, cells)| (name.as_str(), &cells[row])))?;
            }
        } else {
            return self.unwrap_wrapper(map);
        }
        Ok(true)
    }

    /// The longest of the tables inside an object, which may describe them in shorter ones.
    fn unwrap_wrapper(&mut self, map: &Map<String, Json>) -> Result<bool> {
        for (_, inner) in map.iter().filter(|(key, _)| *key != "schema") {
            let mut rows = Rows::default();
            if rows.unwrap(inner)? && rows.records.len() > self.records.len() {
                *self = rows;
            }
        }
        if self.records.is_empty() && map.values().all(is_cell) {
            self.add_named(map.iter().map(|(name, cell)| (name.as_str(), cell)))?;
        }
        Ok(!self.records.is_empty())
    }
}

fn is_cell(json: &Json) -> bool {
    !json.is_array() && !json.is_object()
}

fn is_rows(json: &Json) -> bool {
    json.get(0).is_some_and(|first| !is_cell(first))
}

/// One column, as a map from each row's date or number to its cell.
fn is_by_row(json: &Json) -> bool {
    let first = json.as_object().and_then(|map| map.iter().next());
    first.is_some_and(|(key, cell)| is_row_key(key) && is_cell(cell))
}

/// One column of attributes, as a map from each symbol to its cell.
fn is_by_symbol(json: &Json) -> bool {
    is_flat(json) && (json.as_object()).is_some_and(|map| map.keys().all(|key| is_ticker(key)))
}

fn is_flat(json: &Json) -> bool {
    (json.as_object()).is_some_and(|map| !map.is_empty() && map.values().all(is_cell))
}

fn is_row_key(key: &str) -> bool {
    key.parse::<i64>().is_ok() || looks_like_stamp(Cell::from_text(key.as_bytes()))
}

fn is_ticker(key: &str) -> bool {
    !key.contains(char::is_lowercase)
}

fn value(json: &Json) -> Value {
    match json {
        Json::Null => Value::Empty,
        Json::String(text) => text.as_str().into(),
        Json::Number(number) => match number.as_i64() {
            Some(integer) => Value::Integer(integer),
            None => number.as_f64().map_or(Value::Empty, Value::Number),
        },
        other => other.to_string().as_str().into(),
    }
}

/// One value at the top of the text. A list is taken a row at a time, so that a large file is
/// never held as a tree; an object is handed back.
struct Top<'a>(&'a mut Rows);

impl<'de> DeserializeSeed<'de> for Top<'_> {
    type Value = Option<Json>;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Top<'_> {
    type Value = Option<Json>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Json::deserialize(de::value::MapAccessDeserializer::new(map)).map(Some)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let (mut cells, mut has_rows) = (Vec::new(), false);
        while let Some(item) = items.next_element::<Json>()? {
            if !has_rows && (is_cell(&item) || !cells.is_empty()) {
                cells.push(item);
            } else {
                has_rows = true;
                self.0.add(None, &item).map_err(de::Error::custom)?;
            }
        }
        Ok((!cells.is_empty()).then_some(Json::Array(cells)))
    }
}
