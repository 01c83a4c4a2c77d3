//! The reference of node kinds in Markdown, written from their schemas.

use serde_json::Value;

use super::schema::{self, describe, properties, tagged_variants};
use crate::nodes::{Registered, Registry};

/// One line for each kind.
pub fn list(registry: &Registry) -> String {
    let line = |known: &Registered| format!("{:<12} {}\n", known.kind.name, summary(known));
    registry.iter().map(line).collect()
}

/// The whole of `docs/nodes.md`.
pub fn manual(registry: &Registry) -> String {
    let mut text = "# Nodes\n\nThis page lists every kind of node that a [pipeline file](pipeline-file.md) can hold, with its parameters.\n`quantdag nodes KIND` prints a section of this page, and `quantdag nodes --markdown` all of it.\n\n| Kind | Does |\n|---|---|\n".to_owned();
    for known in registry.iter() {
        text += &format!("| [`{0}`](#{0}) | {1} |\n", known.kind.name, summary(known));
    }
    text + &registry
        .iter()
        .map(|known| format!("\n{}", of_kind(known)))
        .collect::<String>()
}

pub fn of_kind(known: &Registered) -> String {
    let schema = known.schema();
    let mut text = format!("## {}\n\n{}\n", known.kind.name, description(schema));
    if let Some(example) = known.kind.examples.first() {
        text += &format!(
            "\n```yaml\n{{kind: {}, {}\n```\n",
            known.kind.name,
            example.trim_start_matches('{')
        );
    }
    text += &table(schema, "");
    if let Some((tag, variants)) = tagged_variants(schema) {
        for (name, variant) in variants {
            let default = if schema["default-variant"] == name {
                " (the default)"
            } else {
                ""
            };
            text += &format!(
                "\n### {} with `{tag}: {name}`{default}\n\n{}\n",
                known.kind.name,
                description(variant)
            );
            text += &table(variant, tag);
        }
    }
    text
}

fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

fn summary(known: &Registered) -> String {
    let text = description(known.schema()).replace('\n', " ");
    text.split_inclusive(". ")
        .next()
        .unwrap_or_default()
        .trim_end()
        .to_owned()
}

fn table(schema: &Value, tag: &str) -> String {
    let row = |(name, property): (&str, &Value)| {
        let required = schema["required"]
            .as_array()
            .is_some_and(|keys| keys.iter().any(|key| key == name));
        let default = match &property["default"] {
            _ if required => "required".to_owned(),
            Value::Null | Value::Object(_) => String::new(),
            Value::String(word) => format!("`{word}`"),
            other => format!("`{other}`"),
        };
        let mut meaning = description(property).to_owned();
        for option in schema::alternatives(property) {
            if let (Some(word), Some(text)) =
                (option["const"].as_str(), option["description"].as_str())
            {
                meaning += &format!(" `{word}`: {text}");
            }
        }
        let meaning = meaning.replace('\n', " ").replace('|', "\\|");
        format!(
            "| `{name}` | {} | {default} | {} |\n",
            describe(property),
            meaning.trim()
        )
    };
    let rows: String = properties(schema)
        .filter(|(name, _)| *name != tag)
        .map(row)
        .collect();
    if rows.is_empty() {
        return rows;
    }
    format!("\n| Parameter | Value | Default | Meaning |\n|---|---|---|---|\n{rows}")
}
