//! Formulas as parameters: their mistakes in the user's terms, and their values on a frame.

use anyhow::{Result, anyhow, bail};

use crate::learn::TooFewRows;
use crate::nodes::Invalid;
use crate::nodes::params::suggest;
use crate::signal::formula::{Evaluator, Formula, functions};
use crate::signal::series::finite;
use crate::sources::bars;
use crate::table::{Column, Findings, Frame, Panel};

/// The characters quoted on each side of a mistake.
const QUOTED: usize = 60;

pub fn parse(parameter: &str, text: &str) -> Result<Formula, Invalid> {
    Formula::parse(text).map_err(|mistake| {
        let near = text.chars().take(mistake.position + QUOTED);
        let near = near.skip(mistake.position.saturating_sub(QUOTED));
        let near: String = near.map(|c| if c.is_control() { ' ' } else { c }).collect();
        let (message, place) = (mistake.message, mistake.position + 1);
        let message = format!("{message}, at character {place} of `{}`", near.trim());
        let names = functions().map(|function| function.name.as_str());
        let similar = mistake
            .unknown_function
            .and_then(|name| suggest(&name, names));
        Invalid {
            help: mistake.help.or(similar),
            ..Invalid::new(parameter, message)
        }
    })
}

/// Named formulas, each of which may read the input's columns and the formulas before it.
pub struct Formulas<'a>(Vec<(&'a str, Formula)>);

impl<'a> Formulas<'a> {
    pub fn new(texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let parsed = texts
            .into_iter()
            .map(|(name, text)| match parse(name, text) {
                Ok(formula) => Ok((name, formula)),
                Err(invalid) => Err(anyhow!("`{name}`: {}", invalid.message)),
            });
        parsed.collect::<Result<_>>().map(Self)
    }

    /// Skips bars that lack a price or the volume, so that a file of closes among files of whole
    /// bars stops no other.
    pub fn require_bar_columns(&self, input: &Panel, findings: &mut Findings) -> Result<()> {
        let mut reads = self.0.iter().flat_map(|(_, formula)| formula.columns());
        let is_lacking = |column: &&str| {
            let lacks = |frame: &Frame| {
                frame.internal(Frame::QUOTED_CLOSE).is_some() && frame.get(column).is_none()
            };
            let is_defined = self.0.iter().any(|(name, formula)| {
                name == column && formula.columns().all(|read| read != *column)
            });
            bars::COLUMNS.contains(column) && !is_defined && input.frames.iter().any(lacks)
        };
        match reads.find(is_lacking) {
            Some(column) => {
                findings.warn(format!(
                    "skipped, since a formula reads `{column}`, which the bars lack"
                ));
                Err(TooFewRows.into())
            }
            None => Ok(()),
        }
    }

    /// One column for each formula.
    pub fn evaluate(&self, frame: &Frame) -> Result<Vec<Column>> {
        self.check_names(frame)?;
        let mut evaluator = Evaluator::new(frame.len());
        for Column { name, values, .. } in frame.shown() {
            if values
                .iter()
                .fold(false, |any, value| any | value.is_infinite())
            {
                evaluator.define(name, values.iter().copied().map(finite).collect());
            } else {
                evaluator.define(name, values.double().clone());
            }
        }
        let optional = frame.shown().filter(|column| column.is_optional);
        let mut optional: Vec<&str> = optional.map(|column| &*column.name).collect();
        let column = |(name, formula): &(&'a str, Formula)| {
            let values = evaluator.evaluate(formula)?;
            evaluator.define(name, values.clone());
            let is_optional = formula.columns().any(|read| optional.contains(&read));
            optional.extend(is_optional.then_some(*name));
            Ok(Column {
                is_optional,
                ..Column::new(*name, values)
            })
        };
        self.0.iter().map(column).collect()
    }

    fn check_names(&self, frame: &Frame) -> Result<()> {
        let mut known = frame.names();
        for (name, formula) in &self.0 {
            if let Some(column) = formula.columns().find(|column| !known.contains(column)) {
                let help = if column != *name && self.0.iter().any(|later| later.0 == column) {
                    Some("put that formula first".to_owned())
                } else {
                    suggest(column, known.iter().copied())
                };
                let help = help.map(|help| format!("; {help}")).unwrap_or_default();
                let has = frame.names().join(", ");
                bail!("`{name}` reads the column `{column}`, but the input has only {has}{help}");
            }
            known.push(name);
        }
        Ok(())
    }
}
