//! The parameter `bounds`, and the ranges that it and `net` are written in.

use anyhow::{Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::Invalid;
use crate::nodes::params::suggest;
use crate::table::{Categories, Frame, Panel};
use crate::trading::portfolio::{Bound, Interval};

const ANY_OTHER: &str = "*";
/// No message lists more names than this.
const MOST_NAMES: usize = 12;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Range {
    One(#[schemars(range(min = -1e9, max = 1e9))] f64),
    Between(#[schemars(inner(range(min = -1e9, max = 1e9)))] [f64; 2]),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Bounds {
    Each(Range),
    ByCategory(IndexMap<String, Range>),
}

impl Range {
    /// With one number meaning just that.
    pub fn exactly(self) -> Interval {
        match self {
            Range::One(value) => Interval::new(value, value),
            Range::Between([low, high]) => Interval::new(low, high),
        }
    }

    /// With one number meaning at most that, long or short.
    fn within(self) -> Interval {
        match self {
            Range::One(size) => Interval::new(-size, size),
            between => between.exactly(),
        }
    }

    pub fn check(self, path: &[&str]) -> Result<(), Invalid> {
        let interval = if path.len() == 1 {
            self.exactly()
        } else {
            self.within()
        };
        if interval.low <= interval.high {
            return Ok(());
        }
        let message = match self {
            Range::One(_) => "one number is the most that may be held, so it cannot be negative",
            Range::Between(_) => "the first number is above the second",
        };
        let invalid = Invalid::new(path[0], message).help("a range is `[lowest, highest]`");
        Err(path[1..].iter().fold(invalid, Invalid::inside))
    }
}

impl Bounds {
    pub fn check(&self, column: &str) -> Result<(), Invalid> {
        match self {
            Bounds::Each(range) => range.check(&["bounds", column]),
            Bounds::ByCategory(ranges) => {
                (ranges.iter()).try_for_each(|(name, range)| range.check(&["bounds", column, name]))
            }
        }
    }

    /// As it applies to a column of `attributes`, in a portfolio of the symbols of `prices`.
    pub fn resolve(&self, column: &str, attributes: &Panel, prices: &Panel) -> Result<Bound> {
        let columns = Vec::from_iter(attributes.frames.iter().filter_map(|own| own.get(column)));
        if columns.is_empty() {
            let choice = choice(column, &attributes.names());
            bail!("`bounds` names the column `{column}`, which `categories` lacks; {choice}");
        }
        let name = format!("bounds.{column}");
        let has_value = |bars: &Frame| {
            let own = attributes.serving(&bars.symbol)?.get(column)?;
            own.values.first_present()
        };
        ensure!(
            prices.frames.iter().find_map(has_value).is_some(),
            "`categories` has no `{column}` for any of the symbols, so `{name}` would limit nothing"
        );
        let mut codes = IndexMap::new();
        for own in &columns {
            let categories = own.categories().into_iter().flat_map(|own| own.names());
            codes.extend(categories.map(|name| (name, Categories::code(name))));
            let classes = own.classes().into_iter().flat_map(|own| own.iter());
            codes.extend(
                classes
                    .zip(0..)
                    .map(|(class, at)| (&*class.name, f64::from(at))),
            );
        }
        let ranges = match self {
            Bounds::Each(range) if codes.is_empty() && columns[0].categories().is_none() => {
                let interval = range.within();
                return Ok(Bound::Exposure { name, interval });
            }
            Bounds::Each(range) => &IndexMap::from([(ANY_OTHER.to_owned(), *range)]),
            Bounds::ByCategory(ranges) => ranges,
        };
        let mut own = Vec::new();
        for (category, range) in ranges.iter().filter(|(name, _)| *name != ANY_OTHER) {
            ensure!(
                !codes.is_empty(),
                "`{column}` has no categories, so `{name}` takes one range"
            );
            let Some(&code) = codes.get(category.as_str()) else {
                let choice = choice(category, &Vec::from_iter(codes.keys().copied()));
                bail!("`{name}` names `{category}`, which no symbol has; {choice}");
            };
            own.push((code, format!("{name}.{category}"), range.within()));
        }
        let others = ranges.get(ANY_OTHER).map(|range| range.within());
        Ok(Bound::Categories { name, own, others })
    }
}

fn choice(wrong: &str, names: &[&str]) -> String {
    suggest(wrong, names.iter().copied()).unwrap_or_else(|| {
        let names = IndexSet::<&str>::from_iter(names.iter().copied().take(MOST_NAMES));
        format!("there are {}", Vec::from_iter(names).join(", "))
    })
}
