//! Values as YAML on one line, which reads back as the same values.

use serde_json::Value;

use super::yaml::{Data, Yaml};

const KEYWORDS: [&str; 7] = ["true", "false", "null", "yes", "no", "on", "off"];

/// A number stays as it was typed, since `0700` may be a symbol.
pub fn of_yaml(yaml: &Yaml) -> String {
    match &yaml.data {
        Data::Null => "null".to_owned(),
        Data::Scalar { text, typed } if typed.is_string() => of_text(text),
        Data::Scalar { text, .. } => text.to_string(),
        Data::List(items) => list(items.iter().map(of_yaml)),
        Data::Map(entries) => map(entries
            .iter()
            .map(|(key, own)| (&**key, of_yaml(&own.value)))),
    }
}

pub fn of_json(value: &Value) -> String {
    match value {
        Value::String(text) => of_text(text),
        Value::Array(items) => list(items.iter().map(of_json)),
        Value::Object(entries) => map(entries.iter().map(|(key, own)| (&**key, of_json(own)))),
        other => other.to_string(),
    }
}

pub fn of_text(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_alphabetic() || "_$/".contains(c))
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_$/.*+-<>=() ".contains(c))
        && !text.ends_with(' ')
        && !KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        return text.to_owned();
    }
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c) => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escaped)))
}

pub fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

pub fn map<'a>(entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let pairs = entries.map(|(key, value)| format!("{}: {value}", of_text(key)));
    format!("{{{}}}", Vec::from_iter(pairs).join(", "))
}

/// The `key: value` of each entry, if the text is a [`map`].
pub fn entries(text: &str) -> Option<Vec<&str>> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let is_outer_comma = |c: char| {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            '[' | '{' if !is_quoted => depth += 1,
            ']' | '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0 && !is_quoted
    };
    let inside = text.strip_prefix('{')?.strip_suffix('}')?;
    Some(
        inside
            .split(is_outer_comma)
            .map(|entry| entry.trim_start_matches(' '))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use serde_json::json;

    use super::*;

    #[test]
    fn any_text_reads_back_as_it_was() {
        let pieces =
            Vec::from_iter("a|1|e|.|-| |:|#|,|'|\"|\\|\n|\u{85}|{|]|*|$|no|null|inf|語".split('|'));
        let mut random = crate::numeric::rng(1, 0);
        for length in (0..3000).map(|round| round % 5) {
            let text = String::from_iter(
                (0..length).map(|_| pieces[random.random_range(0..pieces.len())]),
            );
            let value = json!({&text: [&text, 1.5, true, null]});
            assert_eq!(
                serde_yaml::from_str::<Value>(&of_json(&value)).unwrap(),
                value
            );
            let value = json!({"a": text, "b": value});
            let lines = entries(&of_json(&value)).unwrap().join("\n");
            assert_eq!(serde_yaml::from_str::<Value>(&lines).unwrap(), value);
        }
    }
}
