//! The parameters of `label` that take formulas: `events`, and the barriers.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::label::Label;
use crate::nodes::features::formulas::{self, NamedFormula};
use crate::nodes::{Context, Invalid};
use crate::numeric::stats::{mean, present};
use crate::table::{Column, Frame, Panel};

/// A formula's barrier is taken for a mistake of units if it is over so many of a bar's usual moves
/// away, and also over this share of the price.
const TOO_FAR: (f64, f64) = (40.0, 0.2);

/// A share of the entry price.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Distance {
    Fixed(f64),
    Formula(String),
}

impl JsonSchema for Distance {
    fn schema_name() -> Cow<'static, str> {
        "distance".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "number"}, {"type": "string"}]})
    }
}

impl Distance {
    fn formula(&self) -> Option<&str> {
        match self {
            Distance::Fixed(_) => None,
            Distance::Formula(text) => Some(text),
        }
    }
}

/// The values of a label's formulas on one symbol's bars.
#[derive(Default)]
pub(super) struct Computed(Vec<Column>);

impl Computed {
    fn get(&self, parameter: &str) -> Option<&[f64]> {
        let column = self.0.iter().find(|column| column.name == parameter)?;
        Some(&column.values)
    }

    pub fn is_event(&self) -> impl Fn(usize) -> bool {
        let events = self.get("events");
        move |row| events.is_none_or(|events| events[row] != 0.0 && !events[row].is_nan())
    }

    /// A barrier on each row, unless it is missing or not above zero.
    pub fn distance(
        &self,
        parameter: &str,
        written: &Option<Distance>,
    ) -> impl Fn(usize) -> Option<f64> + use<'_> {
        let values = self.get(parameter);
        let fixed = match written {
            Some(Distance::Fixed(share)) => Some(*share),
            _ => None,
        };
        move |row| fixed.or(values.map(|own| own[row])).filter(|&d| d > 0.0)
    }
}

impl Label {
    fn barriers(&self) -> impl Iterator<Item = (&'static str, &Distance)> {
        let written = [
            ("take_profit", &self.take_profit),
            ("stop_loss", &self.stop_loss),
        ];
        (written.into_iter()).filter_map(|(name, distance)| Some((name, distance.as_ref()?)))
    }

    pub(super) fn formulas(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let barriers = self.barriers().map(|(name, own)| (name, own.formula()));
        let all = barriers.chain([("events", self.events.as_deref())]);
        all.filter_map(|(name, text)| Some((name, text?)))
    }

    pub(super) fn check_formulas(&self) -> Result<(), Invalid> {
        for (name, distance) in self.barriers() {
            let (most, words) = match name {
                "stop_loss" => (1f64.next_down(), "below 1"),
                _ => (100.0, "up to 100"),
            };
            if matches!(distance, &Distance::Fixed(share) if share <= 0.0 || share > most) {
                let message = format!("`{name}` must be a number above 0 {words}, or a formula");
                return Err(Invalid::new(name, message).help("0.02 is 2% of the entry price"));
            }
        }
        if self.input.len() > 1 && self.formulas().next().is_none() {
            let invalid = Invalid::new("input", "no formula reads the inputs after the first");
            return Err(invalid.help("they serve `events`, `take_profit` and `stop_loss`"));
        }
        self.formulas()
            .try_for_each(|(name, text)| formulas::parse(name, text).map(drop))
    }

    /// `joined` has the symbols and rows of the bars.
    pub(super) fn compute(&self, joined: &Panel, context: &mut Context) -> Result<Vec<Computed>> {
        if self.formulas().next().is_none() {
            return Ok(joined.frames.iter().map(|_| Computed::default()).collect());
        }
        let named = |(name, text)| {
            let mut named = NamedFormula::new(name, text)?;
            named.is_readable = false;
            Ok(named)
        };
        let formulas = self.compiled.get(|| self.formulas().map(named).collect())?;
        for frame in &joined.frames {
            formulas.require_bar_columns(frame, &mut context.findings)?;
        }
        let checked = |(frame, columns): (&Frame, _)| {
            let computed = Computed(columns);
            for (name, _) in self.barriers() {
                ensure_within_reach(name, computed.get(name).unwrap_or_default(), frame)?;
            }
            Ok(computed)
        };
        let columns = formulas.evaluate_all(&joined.frames)?;
        joined.frames.iter().zip(columns).map(checked).collect()
    }
}

fn ensure_within_reach(name: &str, distances: &[f64], bars: &Frame) -> Result<()> {
    let closes = bars.values("close")?;
    let moves = closes
        .windows(2)
        .map(|pair| (pair[1] / pair[0] - 1.0).abs());
    let [distance, usual] = [present(distances.iter().copied()), present(moves)].map(|v| mean(&v));
    let is_too_far = usual > 0.0 && distance > TOO_FAR.1.max(TOO_FAR.0 * usual);
    ensure!(
        !is_too_far,
        "`{name}` is a share of the price, but its formula averages {distance:.2}, or {:.0}%; `natr` \
         is in percent, so write `2 * natr / 100`, and divide an amount of money by `close`",
        100.0 * distance
    );
    Ok(())
}
