//! A formula's mistakes, in the user's terms.

use std::fmt;

use crate::nodes::Invalid;
use crate::nodes::params::suggest;
use crate::signal::formula::{Formula, Mistake, Unknown, functions};

/// The characters quoted on each side of a mistake.
const QUOTED: usize = 60;
/// The columns listed beside an unknown one.
const LISTED: usize = 40;

pub fn parse(parameter: &str, text: &str) -> Result<Formula, Invalid> {
    Formula::parse(text).map_err(|mistake| {
        let similar = match &mistake.unknown {
            Some(Unknown::Function(name)) => suggest(name, functions().map(|f| f.name.as_str())),
            _ => None,
        };
        let invalid = Invalid::new(parameter, located(&mistake, text));
        Invalid {
            help: mistake.help.or(similar),
            ..invalid
        }
    })
}

fn located(mistake: &Mistake, text: &str) -> String {
    let near = text.chars().take(mistake.position + QUOTED);
    let near = near.skip(mistake.position.saturating_sub(QUOTED));
    let near: String = near.map(|c| if c.is_control() { ' ' } else { c }).collect();
    let (message, place) = (&mistake.message, mistake.position + 1);
    format!("{message}, at character {place} of `{}`", near.trim())
}

/// A formula that does not go with the columns of its input.
#[derive(Debug, thiserror::Error)]
pub struct ColumnMistake {
    /// The parameter, or the key of `columns`.
    pub formula: String,
    pub message: String,
    pub help: Option<String>,
}

/// The names around a formula.
pub(super) struct Names<'a> {
    pub inputs: Vec<&'a str>,
    pub earlier: Vec<&'a str>,
    pub later: Vec<&'a str>,
}

impl ColumnMistake {
    pub(super) fn new(formula: &str, text: &str, mistake: Mistake, names: &Names) -> Self {
        let (message, help) = match &mistake.unknown {
            Some(Unknown::Column(column)) => {
                let mut has = names.inputs[..names.inputs.len().min(LISTED)].join(", ");
                if let more @ 1.. = names.inputs.len().saturating_sub(LISTED) {
                    has += &format!(" and {more} more");
                }
                let help = match names.later.contains(&&**column) {
                    true => Some("put that formula first".to_owned()),
                    false => suggest(column, names.inputs.iter().chain(&names.earlier).copied()),
                };
                (
                    format!(
                        "`{formula}` reads the column `{column}`, but the input has only {has}"
                    ),
                    mistake.help.or(help),
                )
            }
            _ => (
                format!("`{formula}`: {}", located(&mistake, text)),
                mistake.help,
            ),
        };
        Self {
            formula: formula.to_owned(),
            message,
            help,
        }
    }
}

impl fmt::Display for ColumnMistake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}
