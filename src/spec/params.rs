//! The pipeline's `params`, and how `$name` is replaced by them before a node sees its parameters.
//!
//! Only a declared name is replaced. Any other `$` is left for a program, a path or a symbol.

use std::ops::Range;

use serde_json::Value;

use super::SpecError;
use super::document::Place;
use super::overrides::Override;
use super::schema::{alternatives, tagged_variants};
use super::yaml::{Data, Entries, LARGEST_FILE, Yaml};

const MOST_PARAMS: usize = 1000;

#[derive(Clone, Default)]
pub struct Params(Entries);

impl Params {
    pub const KEY: &str = "params";

    pub(super) fn read(root: &Yaml) -> Result<Self, SpecError> {
        let Some(written) = root.get(Self::KEY) else {
            return Ok(Self::default());
        };
        let entries = written.entries("`params`")?;
        if entries.len() > MOST_PARAMS {
            let message = format!("there are more params than the limit of {MOST_PARAMS}");
            return Err(written.place.error(message));
        }
        if let Some((name, entry)) = entries.iter().find(|(name, _)| !is_name(name)) {
            let error = entry
                .key
                .error(format!("a param cannot be called `{name}`"));
            return Err(error.help("use letters, digits and `_`, with no `$`".to_owned()));
        }
        if root
            .get("nodes")
            .is_some_and(|n| n.get(Self::KEY).is_some())
        {
            let place = root.place_of(&["nodes", Self::KEY]);
            return Err(place.error("a pipeline with `params` cannot have a node of that name"));
        }
        Ok(Self((*entries).clone()))
    }

    /// The param that an override's path names.
    pub(super) fn named_by<'a>(&self, path: &'a str) -> Option<&'a str> {
        let rest = path
            .strip_prefix("params.")
            .filter(|_| !self.0.is_empty())?;
        rest.split('.').next()
    }

    /// Applies an override of `params.name`, or of an entry within it.
    pub(super) fn set(&mut self, change: &Override) -> Result<(), SpecError> {
        let keys = Vec::from_iter(change.path.split('.').skip(1));
        self.ensure_declared(keys[0], |message| change.key.error(message))?;
        match (&mut self.0[keys[0]].value, &keys[1..]) {
            (value, []) => *value = change.value.clone(),
            (value, inside) => change.put(value, inside),
        }
        Ok(())
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, Value)> {
        (self.0.iter()).map(|(name, entry)| (name.as_str(), entry.value.to_json()))
    }

    pub(super) fn as_yaml(&self, place: &Place) -> Yaml {
        let (data, place) = (Data::Map(self.0.clone().into()), place.clone());
        Yaml { data, place }
    }

    /// The params that `yaml` names.
    pub(super) fn used_by(&self, yaml: &Yaml) -> Vec<String> {
        let mut used = Vec::new();
        if !self.0.is_empty() {
            each_text(yaml, &mut |_, text| {
                let declared = references(text).filter(|r| !r.is_escaped && self.has(r));
                used.extend(declared.map(|reference| reference.name.to_owned()));
            });
        }
        used.sort();
        used.dedup();
        used
    }

    /// Refuses the first param that `is_used` denies.
    pub(super) fn ensure_used(&self, is_used: impl Fn(&str) -> bool) -> Result<(), SpecError> {
        match self.0.iter().find(|(name, _)| !is_used(name)) {
            Some((name, entry)) => Err((entry
                .key
                .error(format!("nothing uses the param `{name}`")))
            .help(format!(
                "write `${name}` in a formula or a parameter, or remove it"
            ))),
            None => Ok(()),
        }
    }

    /// `yaml` with the params in place. `schema` tells paths and spans from formulas.
    pub(super) fn fill(&self, yaml: &Yaml, schema: &Value) -> Result<Yaml, SpecError> {
        if self.0.is_empty() {
            return Ok(yaml.clone());
        }
        self.fill_within(yaml, &[schema], &mut { LARGEST_FILE })
    }

    fn fill_within(
        &self,
        yaml: &Yaml,
        schemas: &[&Value],
        room: &mut usize,
    ) -> Result<Yaml, SpecError> {
        let mut filled = yaml.clone();
        match &yaml.data {
            Data::Scalar { text, .. } if references(text).any(|r| self.has(&r)) => {
                return self.fill_text(yaml, text, schemas, room);
            }
            Data::List(items) => {
                let schemas = inside(schemas, None);
                let fill = |item| self.fill_within(item, &schemas, room);
                let items = items.iter().map(fill).collect::<Result<Vec<_>, _>>()?;
                filled.data = Data::List(items.into());
            }
            Data::Map(_) => {
                for (key, entry) in filled.entries_mut() {
                    if !matches!(entry.value.text(), Some(text) if !text.contains('$')) {
                        let schemas = inside(schemas, Some(key));
                        entry.value = self.fill_within(&entry.value, &schemas, room)?;
                    }
                }
            }
            _ => {}
        }
        Ok(filled)
    }

    /// A value that is just `$name` becomes the param, whatever its type. Within a formula, a param
    /// that is more than a word or a number is put in brackets, so that `$gap * 2` doubles all of it.
    fn fill_text(
        &self,
        yaml: &Yaml,
        text: &str,
        schemas: &[&Value],
        room: &mut usize,
    ) -> Result<Yaml, SpecError> {
        let mut forms = schemas.iter().flat_map(|schema| alternatives(schema));
        let is_verbatim =
            forms.any(|form| matches!(form["format"].as_str(), Some("path" | "span" | "moment")));
        let (mut filled, mut end) = (String::new(), 0);
        for reference in references(text).filter(|reference| self.has(reference)) {
            let Reference { name, ref span, .. } = reference;
            filled += &text[end..span.start];
            end = span.end;
            if reference.is_escaped {
                filled += &text[span.start + 1..span.end];
                continue;
            }
            let value = &self.0[name].value;
            self.take_room(yaml, value, room)?;
            if span.len() == text.len() {
                return Ok(value.clone());
            }
            let Some(written) = value.text() else {
                let message = format!(
                    "`${name}` is empty, a list or a map, so it cannot be a part of `{text}`"
                );
                return Err(yaml.place.error(message));
            };
            let is_word = written.chars().all(|c| is_name_part(c) || c == '.');
            filled += &match is_word || is_verbatim || is_quoted(&text[..span.start]) {
                true => written.to_owned(),
                false => format!("({written})"),
            };
        }
        filled += &text[end..];
        let number = filled
            .parse::<f64>()
            .ok()
            .and_then(serde_json::Number::from_f64);
        let data = Data::Scalar {
            typed: number.map_or_else(|| filled.as_str().into(), Value::Number),
            text: filled.into(),
        };
        let place = yaml.place.clone();
        Ok(Yaml { data, place })
    }

    /// Checks a param's value where it is put in.
    fn take_room(&self, at: &Yaml, value: &Yaml, room: &mut usize) -> Result<(), SpecError> {
        if let Some(other) = self.used_by(value).first() {
            return Err(value
                .place
                .error(format!("a param cannot use another, such as `${other}`")));
        }
        let mut size = 0;
        each_text(value, &mut |_, text| size += text.len() + 1);
        let too_large = || {
            at.place.error(format!(
                "the params make this node over {} MB",
                LARGEST_FILE >> 20
            ))
        };
        *room = room.checked_sub(size).ok_or_else(too_large)?;
        Ok(())
    }

    /// If `error` is about a value of `yaml` that names an unknown param, that is the cause.
    pub(super) fn blame(&self, yaml: &Yaml, error: SpecError) -> SpecError {
        let mut unknown = None;
        each_text(yaml, &mut |value, text| {
            let is_unknown = |r: &Reference| !self.has(r) && !is_quoted(&text[..r.span.start]);
            if error.is_at(&value.place) && unknown.is_none() {
                let check = |r: Reference| self.ensure_declared(r.name, |m| value.place.error(m));
                unknown = references(text)
                    .find(is_unknown)
                    .and_then(|r| check(r).err());
            }
        });
        unknown.unwrap_or(error)
    }

    /// `error` puts the message in its place.
    pub(super) fn ensure_declared(
        &self,
        name: &str,
        error: impl FnOnce(String) -> SpecError,
    ) -> Result<(), SpecError> {
        if self.0.contains_key(name) {
            return Ok(());
        }
        let error = error(format!("there is no param `{name}`"));
        Err(match self.0.is_empty() {
            true => error.help(format!(
                "declare it at the top of the file, as in `params: {{{name}: 10}}`"
            )),
            false => error.among(name, self.0.keys().map(String::as_str)),
        })
    }

    fn has(&self, reference: &Reference) -> bool {
        self.0.contains_key(reference.name)
    }
}

/// `$name` or `${name}`.
struct Reference<'a> {
    name: &'a str,
    span: Range<usize>,
    /// It has a second `$` before it, and stands for itself.
    is_escaped: bool,
}

/// The names that follow a `$`, declared or not.
pub(super) fn named_in(text: &str) -> impl Iterator<Item = &str> {
    references(text)
        .filter(|own| !own.is_escaped)
        .map(|own| own.name)
}

fn references(text: &str) -> impl Iterator<Item = Reference<'_>> {
    text.match_indices('$').filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let braced = rest.strip_prefix('{');
        let inner = braced.unwrap_or(rest);
        let name = &inner[..inner.find(|c| !is_name_part(c)).unwrap_or(inner.len())];
        let is_closed = braced.is_none() || inner[name.len()..].starts_with('}');
        let is_escaped = text[..start].ends_with('$');
        let end = start + 1 + name.len() + 2 * usize::from(braced.is_some());
        (is_closed && is_name(name)).then(|| Reference {
            name,
            span: start - usize::from(is_escaped)..end,
            is_escaped,
        })
    })
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(is_name_part)
}

/// Whether a quote is open at the end of `text`.
fn is_quoted(text: &str) -> bool {
    let toggle = |open: Option<char>, c: char| match open {
        None => matches!(c, '"' | '\'' | '`').then_some(c),
        Some(quote) => (quote != c).then_some(quote),
    };
    text.chars().fold(None, toggle).is_some()
}

fn each_text(yaml: &Yaml, visit: &mut impl FnMut(&Yaml, &str)) {
    match &yaml.data {
        Data::Null => {}
        Data::Scalar { text, .. } => visit(yaml, text),
        Data::List(items) => items.iter().for_each(|item| each_text(item, visit)),
        Data::Map(entries) => (entries.values()).for_each(|entry| each_text(&entry.value, visit)),
    }
}

/// The schemas that a map's `key`, or else a list's items, may have.
fn inside<'a>(schemas: &[&'a Value], key: Option<&str>) -> Vec<&'a Value> {
    let with_variants = |form: &'a Value| {
        let variants = tagged_variants(form)
            .into_iter()
            .flat_map(|tagged| tagged.1);
        variants.map(|(_, variant)| variant).chain([form])
    };
    let forms = schemas.iter().flat_map(|schema| alternatives(schema));
    let inner = |form: &'a Value| match key {
        Some(key) => form["properties"]
            .get(key)
            .or(form.get("additionalProperties")),
        None => form.get("items"),
    };
    forms.flat_map(with_variants).filter_map(inner).collect()
}
