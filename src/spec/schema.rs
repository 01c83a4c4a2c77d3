//! Reads the schemas of parameter structs, and joins them into the schema of a whole file.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::Settings;
use crate::nodes::{Registered, Registry};

pub(super) fn of_settings() -> &'static Value {
    static SCHEMA: LazyLock<Value> =
        LazyLock::new(|| crate::nodes::schema_of::<Settings>().to_value());
    &SCHEMA
}

/// The JSON Schema of a pipeline file, for editors.
pub fn of_file(registry: &Registry) -> Value {
    let node = |known: &Registered| {
        let mut schema = for_editors(known.schema());
        schema["properties"]["kind"] = json!({"const": known.kind.name});
        // Only Python knows the parameters of an estimator.
        let imports = |key: &str| json!({"properties": {key: {"type": "string", "pattern": "[.:]"}}, "required": [key]});
        let not = json!({"anyOf": [imports("model"), imports("transformer")]});
        json!({"if": {"properties": {"kind": {"const": known.kind.name}}, "required": ["kind"], "not": not}, "then": schema})
    };
    let mut file = for_editors(of_settings());
    let sweep = json!({
        "description": "Values for `node.parameter` or `params.name`; every combination is run.",
        "type": "object",
        "additionalProperties": {"type": "array", "minItems": 1},
    });
    let more = json!({
        "name": {"description": "Names the report and the runs. Default: the file's stem.", "type": "string"},
        "extends": {"description": "A file that this one is merged over.", "type": "string"},
        "params": {"description": "Values that formulas and parameters name as `$name`.", "type": "object"},
        "nodes": {
            "type": "object",
            "additionalProperties": {
                "type": ["object", "null"],
                "properties": {"kind": {"enum": registry.names().collect::<Vec<_>>()}},
                "allOf": registry.iter().map(node).collect::<Vec<_>>(),
            },
        },
        "variants": {
            "description": "Named sets of overrides.",
            "type": "object",
            "additionalProperties": {"type": ["object", "null"], "properties": {"sweep": sweep}},
        },
        "sweep": sweep,
    });
    for (key, schema) in more.as_object().into_iter().flatten() {
        file["properties"][key] = schema.clone();
    }
    file["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    file["title"] = json!("quantdag pipeline");
    file
}

/// Says in plain JSON Schema what the loader does: objects are closed, a default variant needs no
/// tag, a number may stand for text, and a param for a number or a list.
fn for_editors(schema: &Value) -> Value {
    let Value::Object(keywords) = schema else {
        return schema.as_array().map_or(schema.clone(), |items| {
            items.iter().map(for_editors).collect()
        });
    };
    let convert = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "$schema" | "title" | "default-variant" | "format" => None,
        "default" => Some((keyword.clone(), value.clone())),
        "properties" => Some((
            keyword.clone(),
            properties(schema)
                .map(|(name, inner)| (name, for_editors(inner)))
                .collect(),
        )),
        _ => Some((keyword.clone(), for_editors(value))),
    };
    let mut converted: Value = keywords.iter().filter_map(convert).collect();
    if let Some((tag, variants)) = tagged_variants(schema) {
        let default = schema["default-variant"].as_str().unwrap_or(variants[0].0);
        for (position, (name, _)) in variants.iter().enumerate() {
            let variant = &mut converted["oneOf"][position];
            variant
                .as_object_mut()
                .map(|keywords| keywords.shift_remove("unevaluatedProperties"));
            if let Some(required) = variant["required"]
                .as_array_mut()
                .filter(|_| *name == default)
            {
                required.retain(|key| key != tag);
            }
        }
        converted["unevaluatedProperties"] = json!(false);
    } else if keywords.contains_key("properties") {
        converted["unevaluatedProperties"] = json!(false);
    } else if types(schema).contains(&"string") && words(schema).is_empty() {
        converted["type"] = json!([types(schema), vec!["number"]].concat());
    } else if !types(schema).is_empty() && words(schema).is_empty() {
        converted["type"] = json!([types(schema), vec!["string"]].concat());
        converted["pattern"] = json!(r"\$");
    }
    converted
}

pub(super) fn types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(one) => vec![one],
        Value::Array(several) => several.iter().filter_map(Value::as_str).collect(),
        _ if tagged_variants(schema).is_some() => vec!["object"],
        _ => Vec::new(),
    }
}

pub(super) fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, schema)| (name.as_str(), schema))
}

/// The forms that a value may take, null apart.
pub(super) fn alternatives(schema: &Value) -> Vec<&Value> {
    match schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        Some(options) if tagged_variants(schema).is_none() => {
            let real = options.iter().filter(|option| option["type"] != "null");
            real.flat_map(alternatives).collect()
        }
        _ => vec![schema],
    }
}

/// The words that a value may be, if it may be nothing else.
pub(super) fn words(schema: &Value) -> Vec<&str> {
    fn listed(option: &Value) -> Option<Vec<&str>> {
        match option["const"].as_str() {
            Some(word) => Some(vec![word]),
            None => Some(
                option["enum"]
                    .as_array()?
                    .iter()
                    .filter_map(Value::as_str)
                    .collect(),
            ),
        }
    }
    let lists: Option<Vec<_>> = alternatives(schema).into_iter().map(listed).collect();
    lists.unwrap_or_default().concat()
}

/// For an object whose other keys depend on one, such as `model`: that key, and its variants.
pub(super) fn tagged_variants(schema: &Value) -> Option<(&str, Vec<(&str, &Value)>)> {
    let variants = schema["oneOf"].as_array()?;
    let (tag, _) =
        properties(variants.first()?).find(|(_, schema)| schema.get("const").is_some())?;
    let named = variants
        .iter()
        .map(|variant| Some((variant["properties"][tag]["const"].as_str()?, variant)));
    Some((tag, named.collect::<Option<_>>()?))
}

/// What a value must be, in words.
pub(super) fn describe(schema: &Value) -> String {
    let words = words(schema);
    if !words.is_empty() {
        return either(words.iter().map(|word| format!("`{word}`")).collect());
    }
    let options = alternatives(schema);
    if let [one, list] = options[..]
        && list["items"] == *one
    {
        return format!("{}, or a list of them", describe(one));
    }
    let [schema] = options[..] else {
        return either(options.into_iter().map(describe).collect());
    };
    match (types(schema).first().copied(), schema["format"].as_str()) {
        (Some("integer"), _) => format!("a whole number{}", bounds(schema, "minimum", "maximum")),
        (Some("number"), _) => format!("a number{}", bounds(schema, "minimum", "maximum")),
        (Some("boolean"), _) => "true or false".to_owned(),
        (Some("array"), _) => match bounds(schema, "minItems", "maxItems") {
            length if length.is_empty() => format!("a list, each {}", describe(&schema["items"])),
            length => format!(
                "a list (length{length}), each {}",
                describe(&schema["items"])
            ),
        },
        (Some("object"), _) if schema.get("properties").is_some() => {
            let keys: Vec<_> = properties(schema).map(|(name, _)| name).collect();
            format!("`{{{}}}`", keys.join(", "))
        }
        (Some("object"), _) => "a map".to_owned(),
        (_, Some("path")) => "a path".to_owned(),
        (_, Some("span")) => "a span such as `1mo`".to_owned(),
        (_, Some("moment")) => "a date such as `2024-03-08`".to_owned(),
        (Some(_), _) => "text".to_owned(),
        (None, _) => "any value".to_owned(),
    }
}

fn bounds(schema: &Value, least: &str, most: &str) -> String {
    let bound =
        |keyword: &str, words: &str| Some(format!(" {words} {}", schema[keyword].as_f64()?));
    let low = bound("exclusiveMinimum", "above").or(bound(least, "from"));
    let high = bound("exclusiveMaximum", "below").or(bound(most, "up to"));
    low.into_iter().chain(high).collect()
}

fn either(mut options: Vec<String>) -> String {
    match options.pop() {
        Some(last) if !options.is_empty() => format!("{} or {last}", options.join(", ")),
        last => last.unwrap_or_default(),
    }
}
