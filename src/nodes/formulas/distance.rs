//! A distance from a price, as a share of it: a number, or a formula that gives one on each bar.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Compiled, NamedFormula, parse};
use crate::nodes::Invalid;
use crate::nodes::params::percent;
use crate::numeric::stats::{mean, present};
use crate::sources::bars;
use crate::table::{Findings, Frame};

/// A formula is taken for a mistake of units if it averages over so many of a bar's mean moves, and
/// also over this share of the price.
const TOO_FAR: (f64, f64) = (40.0, 0.2);
const IN_SHARES: &str = "it is a share of the price, so 0.02 is 2%; `natr` is in percent, so write `2 * natr / 100`, and divide `atr` by `close`";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Distance {
    Share(f64),
    /// A formula, or a share in percent.
    Text(String),
}

impl Distance {
    fn fixed(&self) -> Result<f64, &str> {
        match self {
            Distance::Share(share) => Ok(*share),
            Distance::Text(text) => percent(text).or(text.trim().parse().ok()).ok_or(text),
        }
    }

    pub fn formula(&self) -> Option<&str> {
        self.fixed().err()
    }

    /// Its formula, if that compares symbols.
    pub fn across(&self) -> Option<&str> {
        self.formula().filter(|text| super::crosses_symbols(text))
    }

    pub fn reads_features(&self) -> bool {
        let formula = self.formula().and_then(|text| parse("", text).ok());
        formula.is_some_and(|own| own.columns().any(|name| !bars::COLUMNS.contains(&name)))
    }

    pub fn check(&self, parameter: &str) -> Result<(), Invalid> {
        let most = if parameter == "take_profit" {
            100.0
        } else {
            1.0
        };
        match self.fixed() {
            Ok(share) if share > 0.0 && share <= most => Ok(()),
            Ok(share) => {
                let message = format!(
                    "`{parameter}` must be a number above 0 up to {most}, or a formula, not `{share}`"
                );
                Err(Invalid::new(parameter, message)
                    .help("it is a share of the price, so 0.02 is 2%"))
            }
            Err(formula) => parse(parameter, formula).map(drop),
        }
    }

    /// Its value at each close of `bars`. It is missing where a formula gives none above zero.
    /// A formula that compares symbols is among the columns already, under its text.
    pub fn values(
        &self,
        parameter: &str,
        bars: &Frame,
        findings: &mut Findings,
    ) -> Result<Vec<f64>> {
        let text = match self.fixed() {
            Ok(share) => return Ok(vec![share; bars.len()]),
            Err(formula) => formula,
        };
        let compiled = Compiled::default();
        let formula = compiled.get(|| Ok(vec![NamedFormula::new(parameter, text)?]))?;
        formula.require_bar_columns(bars, findings)?;
        let is_sound = |value: &f64| value.is_finite() && *value > 0.0;
        let column = match self.across().and_then(|text| bars.get(text)) {
            Some(column) => column.clone(),
            None => formula.evaluate(bars)?.remove(0),
        };
        let values = || column.values.iter();
        let sound = values().filter(|value| is_sound(value)).count();
        let whole = values().filter(|&&value| value >= 1.0).count();
        ensure!(
            10 * whole <= 9 * sound,
            "`{parameter}` is 100% or more on nearly every bar of {}: {IN_SHARES}",
            bars.symbol
        );
        let closes = bars.get("close").map_or(&[][..], |close| &close.values);
        let moves = closes
            .windows(2)
            .map(|pair| (pair[1] / pair[0] - 1.0).abs());
        let [distance, usual] = [present(values().copied()), present(moves)].map(|own| mean(&own));
        let is_too_far = usual > 0.0 && distance > TOO_FAR.1.max(TOO_FAR.0 * usual);
        ensure!(
            !is_too_far,
            "`{parameter}` averages {:.0}% on {}: {IN_SHARES}",
            100.0 * distance,
            bars.symbol
        );
        findings.count(
            whole,
            format!("`{parameter}` is 100% or more on {{n}} bars: {IN_SHARES}"),
        );
        let or_missing = |value: &f64| if is_sound(value) { *value } else { f64::NAN };
        Ok(values().map(or_missing).collect())
    }
}

impl JsonSchema for Distance {
    fn schema_name() -> Cow<'static, str> {
        "distance".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "number", "exclusiveMinimum": 0}, {"type": "string"}]})
    }
}
