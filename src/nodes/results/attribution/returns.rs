//! Reads a table of factor returns: which columns are factors, which is cash, and in what units.

use anyhow::{Context as _, Result, bail, ensure};

use super::{Attribution, Units};
use crate::nodes::params::{pick_columns, suggest};
use crate::numeric::stats::{correlation, deviation, present, quantile};
use crate::table::{Frame, Index, Panel, Role};
use crate::trading::periods_per_year;

/// Read as fractions, no factor is this volatile in a year. Read as percentages, all are.
const PERCENT_FROM: f64 = 2.0;
const MOST_FACTORS: usize = 200;
/// Returns do not follow their last value so closely, nor stay positive for so many rows.
const LEVEL_PERSISTENCE: f64 = 0.8;
const LEVEL_ROWS: usize = 24;

/// As fractions.
pub struct FactorReturns<'a> {
    pub index: &'a Index,
    pub factors: Vec<(&'a str, Vec<f64>)>,
    pub risk_free: Option<Vec<f64>>,
    pub were_percent: bool,
}

impl Attribution {
    /// The columns of the factors, and that of cash.
    pub(super) fn names<'a>(&self, frame: &'a Frame) -> Result<(Vec<&'a str>, Option<&'a str>)> {
        let numbers = frame.shown().filter(|column| column.role == Role::Value);
        let mut names = Vec::from_iter(numbers.map(|column| &*column.name));
        let cash = match &self.risk_free {
            None => names.iter().position(|name| is_called_risk_free(name)),
            Some(wanted) => Some(names.iter().position(|name| name == wanted).with_context(
                || {
                    let hint = suggest(wanted, names.iter().copied());
                    let hint = hint.unwrap_or_else(|| format!("there are {}", names.join(", ")));
                    format!("`risk_free`: `factors` has no column `{wanted}`; {hint}")
                },
            )?),
        };
        let cash = cash.map(|position| names.remove(position));
        let picked = pick_columns(self.columns.as_ref(), &names)?;
        ensure!(
            (1..=MOST_FACTORS).contains(&picked.len()),
            "`factors` must have from 1 to {MOST_FACTORS} columns of returns, but it has {}",
            picked.len()
        );
        Ok((
            picked.into_iter().map(|column| names[column]).collect(),
            cash,
        ))
    }

    pub(super) fn factor_returns<'a>(&self, table: &'a Panel) -> Result<FactorReturns<'a>> {
        let [frame] = &table.frames[..] else {
            let symbols = table.frames.len();
            bail!(
                "`factors` must be one series with a column for each factor, but it has {symbols} symbols"
            );
        };
        ensure!(
            frame.len() > 1,
            "`factors` needs a row for each day, week or month"
        );
        let (names, cash) = self.names(frame)?;
        let mut volatilities = Vec::new();
        for name in &names {
            let values = present(frame.values(name)?.iter().copied());
            ensure!(
                !is_level(&values),
                "`{name}` holds levels, not returns; take its `pct_change` in an `indicators` node, name it as `risk_free`, or choose others with `columns`"
            );
            volatilities.push(deviation(&values, 1) * periods_per_year(&frame.index.time).sqrt());
        }
        let were_percent = match self.units {
            Units::Auto => quantile(&mut present(volatilities), 0.5) > PERCENT_FROM,
            units => units == Units::Percent,
        };
        let read = |name: &str| {
            let (values, whole) = (frame.values(name)?, if were_percent { 100.0 } else { 1.0 });
            if let Some(row) = values.iter().position(|&value| value < -whole) {
                let (value, time) = (values[row], frame.index.format(row));
                bail!(
                    "`{name}` is {value} on {time}, a loss of over 100%; check `units`, and the table's `missing`"
                );
            }
            Ok(Vec::from_iter(values.iter().map(|value| value / whole)))
        };
        let factor = |name: &'a str| Ok((name, read(name)?));
        Ok(FactorReturns {
            index: &frame.index,
            factors: names.into_iter().map(factor).collect::<Result<_>>()?,
            risk_free: cash.map(read).transpose()?,
            were_percent,
        })
    }
}

fn is_called_risk_free(name: &str) -> bool {
    let letters = name
        .replace(|c: char| !c.is_alphanumeric(), "")
        .to_lowercase();
    matches!(&*letters, "rf" | "riskfree" | "riskfreerate")
}

fn is_level(values: &[f64]) -> bool {
    values.len() >= LEVEL_ROWS
        && values.iter().all(|&value| value >= 0.0)
        && correlation(&values[1..], &values[..values.len() - 1]) > LEVEL_PERSISTENCE
}
