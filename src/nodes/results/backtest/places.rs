//! The parameters `top` and `bottom`: a count of symbols, or a share of them.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::nodes::Invalid;
use crate::nodes::params::percent;
use crate::trading::strategy;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Places {
    Count(usize),
    Share(f64),
    Percent(String),
}

impl Places {
    pub(super) fn wanted(written: Option<&Self>) -> strategy::Places {
        let share = match written {
            Some(Places::Count(count)) => return strategy::Places::Count(*count),
            Some(Places::Share(share)) => Some(*share),
            Some(Places::Percent(text)) => percent(text),
            None => None,
        };
        let share = share.filter(|&share| share > 0.0);
        share.map_or(strategy::Places::NONE, strategy::Places::Share)
    }

    pub(super) fn check(&self, parameter: &str) -> Result<(), Invalid> {
        let is_share = |share: f64| (0.0..=1.0).contains(&share);
        match self {
            Places::Percent(text) if !percent(text).is_some_and(is_share) => {
                let message = format!(
                    "`{parameter}` must be a whole number from 0 up to 100000, or a share up to `100%`, not `{text}`"
                );
                Err(Invalid::new(parameter, message))
            }
            _ => Ok(()),
        }
    }
}

impl JsonSchema for Places {
    fn schema_name() -> Cow<'static, str> {
        "places".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": "integer", "minimum": 0, "maximum": 100_000},
            {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
            {"type": "string"},
        ]})
    }
}
