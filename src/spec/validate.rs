//! Checks YAML against the schema of a parameter struct, and turns it into the JSON that the
//! struct is read from. Every object is closed, and null stands for the default.

use serde_json::{Map, Value, json};

use super::SpecError;
use super::schema::{alternatives, describe, properties, tagged_variants, types, words};
use super::yaml::{Data, Entries, Yaml};
use crate::table::Span;

type Checked = Result<Value, SpecError>;

/// `name` is what errors call the value.
pub fn validate(yaml: &Yaml, schema: &Value, name: &str) -> Checked {
    let allowed = words(schema);
    let options = alternatives(schema);
    if options.len() > 1 && allowed.is_empty() {
        return any_of(yaml, schema, options, name);
    }
    let schema = if allowed.is_empty() {
        options[0]
    } else {
        schema
    };
    let mismatch = || mismatch(yaml, schema, name);
    let accepts = |kind| types(schema).contains(&kind);
    match &yaml.data {
        Data::Scalar { text, .. } if allowed.contains(&&**text) => Ok(json!(**text)),
        Data::Scalar { text, .. } if !allowed.is_empty() => {
            let error = yaml.place.error(format!("`{name}` cannot be `{text}`"));
            Err(error.among(text, allowed))
        }
        _ if !allowed.is_empty() => Err(mismatch()),
        _ if types(schema).is_empty() => Ok(yaml.to_json()),
        Data::Map(entries) if accepts("object") => object(yaml, entries, schema, name),
        Data::List(items) if accepts("array") => {
            let count = items.len() as f64;
            if outside(count, schema, "minItems", "maxItems") {
                return Err(mismatch());
            }
            let item = |(position, item)| {
                let fixed = schema["prefixItems"].get(position);
                validate(item, fixed.unwrap_or(&schema["items"]), name)
            };
            items.iter().enumerate().map(item).collect()
        }
        Data::Scalar { text, .. } if accepts("string") => string(yaml, text, schema, name),
        Data::Scalar { text, .. } if accepts("boolean") => match text.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(json!(true)),
            "false" | "no" | "off" => Ok(json!(false)),
            _ => Err(mismatch()),
        },
        Data::Scalar { typed, .. } => number(typed, schema).ok_or_else(mismatch),
        _ => Err(mismatch()),
    }
}

fn mismatch(yaml: &Yaml, schema: &Value, name: &str) -> SpecError {
    let found = match &yaml.data {
        Data::Null => "empty".to_owned(),
        Data::Scalar { text, .. } => format!("`{text}`"),
        Data::List(items) => format!("a list of {}", items.len()),
        Data::Map(_) => "a map".to_owned(),
    };
    let error = yaml.place.error(format!(
        "`{name}` must be {}, not {found}",
        describe(schema)
    ));
    let split_at_comma = yaml.is_null() && name.contains(')');
    error.help(split_at_comma.then(|| "inside { }, quote a formula that has a comma".to_owned()))
}

/// Tries first the alternatives of the type that the value was written in: `1.0` is a share where
/// `1` is a count.
fn any_of(yaml: &Yaml, schema: &Value, options: Vec<&Value>, name: &str) -> Checked {
    let written = match &yaml.data {
        Data::Map(_) => "object",
        Data::List(_) => "array",
        Data::Scalar {
            typed: Value::Bool(_),
            ..
        } => "boolean",
        Data::Scalar {
            typed: Value::Number(number),
            ..
        } if number.is_f64() => "number",
        Data::Scalar {
            typed: Value::Number(_),
            ..
        } => "integer",
        _ => "string",
    };
    let (natural, others): (Vec<_>, Vec<_>) = options
        .into_iter()
        .partition(|o| types(o).contains(&written));
    let mut first_error = None;
    for option in natural.iter().chain(&others) {
        match validate(yaml, option, name) {
            Ok(value) => return Ok(value),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    let inner = first_error.filter(|_| yaml.text().is_none() && !natural.is_empty());
    Err(inner.unwrap_or_else(|| mismatch(yaml, schema, name)))
}

fn outside(value: f64, schema: &Value, least: &str, most: &str) -> bool {
    schema[least].as_f64().is_some_and(|least| value < least)
        || schema[most].as_f64().is_some_and(|most| value > most)
}

fn number(typed: &Value, schema: &Value) -> Option<Value> {
    let value = typed.as_f64()?;
    let excluded = schema["exclusiveMinimum"]
        .as_f64()
        .is_some_and(|bound| value <= bound)
        || schema["exclusiveMaximum"]
            .as_f64()
            .is_some_and(|bound| value >= bound);
    if excluded || outside(value, schema, "minimum", "maximum") {
        return None;
    }
    let types = types(schema);
    if types.contains(&"number") {
        // Adding zero turns -0 into 0.
        Some(json!(value + 0.0))
    } else if !types.contains(&"integer") {
        None
    } else if typed.is_f64() {
        (value == value as i64 as f64).then(|| json!(value as i64))
    } else {
        Some(typed.clone())
    }
}

fn string(yaml: &Yaml, text: &str, schema: &Value, name: &str) -> Checked {
    if outside(
        text.chars().count() as f64,
        schema,
        "minLength",
        "maxLength",
    ) {
        return Err(yaml.place.error(format!(
            "`{name}` cannot be {} characters long",
            text.chars().count()
        )));
    }
    match schema["format"].as_str() {
        Some("path") => {
            Ok(json!({"text": text, "folder": yaml.place.document.folder.to_string_lossy()}))
        }
        Some("span") => match text.parse::<Span>() {
            Ok(_) => Ok(json!(text)),
            Err(cause) => Err(yaml.place.error(format!("`{name}`: {cause}"))),
        },
        Some("moment") if text.parse::<jiff::civil::DateTime>().is_err() => {
            Err(mismatch(yaml, schema, name))
        }
        _ => Ok(json!(text)),
    }
}

fn object(yaml: &Yaml, entries: &Entries, schema: &Value, name: &str) -> Checked {
    let mut object = Map::new();
    let mut parts = vec![schema];
    let mut owner = format!("`{name}`");
    let tagged = tagged_variants(schema);
    if let Some((tag, variants)) = &tagged {
        let names = || variants.iter().map(|(name, _)| *name);
        let chosen = match yaml.get(tag) {
            Some(written) => written.text().unwrap_or_default(),
            None => schema["default-variant"].as_str().unwrap_or(variants[0].0),
        };
        let Some((_, variant)) = variants.iter().find(|(name, _)| *name == chosen) else {
            let error = yaml
                .place_of(&[tag])
                .error(format!("`{tag}` cannot be `{chosen}`"));
            return Err(error.among(chosen, names()));
        };
        object.insert((*tag).to_owned(), json!(chosen));
        parts.push(variant);
        owner = format!("`{name}` with `{tag}: {chosen}`");
    }
    let known: Vec<_> = parts.iter().flat_map(|part| properties(part)).collect();
    let free = schema
        .get("additionalProperties")
        .filter(|any| **any != json!(false));
    if outside(
        entries.len() as f64,
        schema,
        "minProperties",
        "maxProperties",
    ) {
        return Err(yaml
            .place
            .error(format!("`{name}` cannot have {} entries", entries.len())));
    }
    for (key, entry) in entries {
        let property = known
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, schema)| *schema);
        let others = tagged.iter().flat_map(|(_, variants)| variants);
        let mut owners = others
            .filter(|(_, variant)| variant["properties"].get(key).is_some())
            .map(|(name, _)| *name)
            .peekable();
        if entry.value.is_null() && (property.is_some() || owners.peek().is_some()) {
            continue;
        }
        let Some(property) = property.or(free) else {
            let error = entry.key.error(format!("{owner} has no parameter `{key}`"));
            let owners = Vec::from_iter(owners).join(", ");
            return Err(match owners.is_empty() {
                true if entry.value.is_null() && key.contains(')') => error.help(
                    "inside { }, a comma ends a value; put the whole formula in quotes".to_owned(),
                ),
                true => error.among(key, known.iter().map(|(name, _)| *name)),
                false => error.help(format!(
                    "it belongs to {owners}; remove it, or set it to null"
                )),
            });
        };
        object.insert(key.clone(), validate(&entry.value, property, key)?);
    }
    let required = parts
        .iter()
        .filter_map(|part| part["required"].as_array())
        .flatten();
    match required
        .filter_map(Value::as_str)
        .find(|key| !object.contains_key(*key))
    {
        Some(key) => Err(yaml.place.error(format!("{owner} needs `{key}`"))),
        None => Ok(Value::Object(object)),
    }
}
