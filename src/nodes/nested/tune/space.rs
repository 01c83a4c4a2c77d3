//! A tuner's space, between the user's overrides and the search's numbers.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::learn::search::Dimension;
use crate::nodes::inner::InnerEvaluator;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Values {
    Choices(#[schemars(length(min = 1, max = 1000))] Vec<Value>),
    Range {
        min: f64,
        max: f64,
        #[serde(default)]
        log: bool,
    },
}

impl Values {
    /// How many values a grid would try.
    pub fn check(&self, is_grid: bool) -> Result<f64, &'static str> {
        match *self {
            Values::Choices(ref choices) => Ok(choices.len() as f64),
            Values::Range { min, max, .. } if min > max => Err("`min` is above `max`"),
            Values::Range { min, log: true, .. } if min <= 0.0 => {
                Err("with `log`, `min` must be above 0")
            }
            Values::Range { min, max, .. }
                if is_grid && (min.fract() != 0.0 || max.fract() != 0.0) =>
            {
                Err("a grid takes lists, and ranges of whole numbers")
            }
            Values::Range { min, max, .. } => Ok(max - min + 1.0),
        }
    }

    /// Every choice, or both ends.
    pub fn probes(&self) -> Vec<Value> {
        match *self {
            Values::Choices(ref choices) => choices.clone(),
            Values::Range { min, max, .. } => [min, max]
                .map(|end| number(end, min.fract() == 0.0 && max.fract() == 0.0))
                .to_vec(),
        }
    }
}

fn number(value: f64, whole: bool) -> Value {
    if whole {
        json!(value as i64)
    } else {
        json!(value)
    }
}

pub struct Space<'a> {
    entries: Vec<(&'a String, &'a Values)>,
    pub dimensions: Vec<Dimension>,
}

impl<'a> Space<'a> {
    /// Dimensions are ordered by the graph, so that the order of keys and the names of nodes do not
    /// change which trials are drawn.
    pub fn new(
        space: &'a IndexMap<String, Values>,
        is_grid: bool,
        inner: &dyn InnerEvaluator,
    ) -> Self {
        let mut entries: Vec<_> = space.iter().collect();
        entries.sort_by_cached_key(|&(path, _)| {
            let (node, parameter) = path.split_once('.').unwrap_or((path, ""));
            (inner.position(node), parameter, node)
        });
        let dimension = |&(path, values): &(&String, &Values)| match *values {
            Values::Choices(ref choices) => Dimension::Choice(choices.len()),
            Values::Range { min, max, log } => {
                let whole_ends = min.fract() == 0.0 && max.fract() == 0.0;
                Dimension::Range {
                    min,
                    max,
                    log,
                    integer: whole_ends && (is_grid || !inner.accepts(path, json!(min + 0.5))),
                }
            }
        };
        Self {
            dimensions: entries.iter().map(dimension).collect(),
            entries,
        }
    }

    pub fn overrides(&self, point: &[f64]) -> Vec<(String, Value)> {
        let value =
            |(((path, values), dimension), &at): ((&(&String, &Values), &Dimension), &f64)| {
                let value = match values {
                    Values::Choices(choices) => choices[at as usize].clone(),
                    Values::Range { .. } => number(
                        at,
                        matches!(dimension, Dimension::Range { integer: true, .. }),
                    ),
                };
                ((*path).clone(), value)
            };
        self.entries
            .iter()
            .zip(&self.dimensions)
            .zip(point)
            .map(value)
            .collect()
    }
}
