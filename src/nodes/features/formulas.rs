//! Formulas as parameters: their mistakes in the user's terms, and their values on a frame.

use std::collections::HashSet;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use indexmap::IndexMap;

use crate::learn::TooFewRows;
use crate::nodes::Invalid;
use crate::nodes::params::suggest;
use crate::signal::formula::{Definition, Formula, Precision, Program, functions};
use crate::sources::bars;
use crate::table::{Column, Findings, Frame};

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

/// A formula and the column that it gives.
pub struct NamedFormula {
    name: String,
    formula: Formula,
    pub precision: Precision,
    /// Warm-up does not wait for its first value.
    pub is_optional: bool,
    /// Later formulas may read it, in place of an input of its name.
    pub is_readable: bool,
}

impl NamedFormula {
    pub fn new(name: &str, text: &str) -> Result<Self> {
        let formula = parse(name, text).map_err(|bad| anyhow!("`{name}`: {}", bad.message))?;
        Ok(Self {
            name: name.to_owned(),
            formula,
            precision: Precision::Double,
            is_optional: false,
            is_readable: true,
        })
    }
}

/// Where a node keeps its formulas, so that it compiles them once and not for each symbol.
#[derive(Default)]
pub struct Compiled(OnceLock<Formulas>);

impl Compiled {
    pub fn get(&self, formulas: impl FnOnce() -> Result<Vec<NamedFormula>>) -> Result<&Formulas> {
        if let Some(compiled) = self.0.get() {
            return Ok(compiled);
        }
        let formulas = formulas()?;
        Ok(self.0.get_or_init(|| Formulas::compile(formulas)))
    }
}

/// A node's formulas, each of which may read the input's columns and the formulas before it.
pub struct Formulas {
    all: Vec<NamedFormula>,
    program: Program,
    /// For each column, the position of its formula among all, and among the program's results.
    columns: Vec<(usize, usize)>,
}

impl Formulas {
    fn compile(all: Vec<NamedFormula>) -> Self {
        // A name keeps its first place and takes its last formula.
        let latest: IndexMap<&str, usize> = all.iter().map(|f| &*f.name).zip(0..).collect();
        let mut results: Vec<usize> = latest.values().copied().collect();
        results.sort_unstable();
        let definitions = all.iter().enumerate().map(|(position, named)| Definition {
            name: named.is_readable.then_some(&named.name),
            formula: &named.formula,
            precision: named.precision,
            is_result: latest[&*named.name] == position,
        });
        let place = |&position: &usize| (position, results.partition_point(|&r| r < position));
        Self {
            program: Program::compile(definitions),
            columns: latest.values().map(place).collect(),
            all,
        }
    }

    /// Skips bars that lack a price or the volume, so that a file of closes among files of whole
    /// bars stops no other.
    pub fn require_bar_columns(&self, frame: &Frame, findings: &mut Findings) -> Result<()> {
        let is_lacking = |name: &&str| bars::COLUMNS.contains(name) && frame.get(name).is_none();
        let holds_bars = frame.get("close").is_some()
            && frame
                .shown()
                .take(1)
                .all(|c| bars::COLUMNS.contains(&&*c.name));
        match self.program.columns().find(is_lacking) {
            Some(column) if holds_bars => {
                findings.warn(format!(
                    "skipped, since a formula reads `{column}`, which the bars lack"
                ));
                Err(TooFewRows.into())
            }
            _ => Ok(()),
        }
    }

    /// One column for each name.
    pub fn evaluate(&self, frame: &Frame) -> Result<Vec<Column>> {
        let input = |name| match frame.get(name) {
            Some(column) => Ok(column.values.double()),
            None => Err(self.unknown_column(name, frame)),
        };
        let inputs: Vec<_> = self.program.columns().map(input).collect::<Result<_>>()?;
        let results = self.program.run(frame.len(), &inputs)?;
        let optional = self.optional(frame);
        let column = |&(formula, result): &(usize, usize)| Column {
            is_optional: optional[formula],
            ..Column::new(&self.all[formula].name, results[result].clone())
        };
        Ok(self.columns.iter().map(column).collect())
    }

    /// For each formula, whether it is optional or reads a column that is.
    fn optional(&self, frame: &Frame) -> Vec<bool> {
        let inputs = frame.shown().filter(|column| column.is_optional);
        let mut names: HashSet<&str> = inputs.map(|column| &*column.name).collect();
        let mut optional = Vec::with_capacity(self.all.len());
        for named in &self.all {
            let is_optional =
                named.is_optional || named.formula.columns().any(|read| names.contains(read));
            if named.is_readable && is_optional {
                names.insert(&named.name);
            } else if named.is_readable {
                names.remove(&*named.name);
            }
            optional.push(is_optional);
        }
        optional
    }

    fn unknown_column(&self, column: &str, frame: &Frame) -> anyhow::Error {
        let reads_it = |named: &NamedFormula| named.formula.columns().any(|read| read == column);
        let (earlier, rest) = self
            .all
            .split_at(self.all.iter().position(reads_it).unwrap_or(0));
        let help = if readable(&rest[1..]).any(|later| later == column) {
            Some("put that formula first".to_owned())
        } else {
            suggest(column, frame.names().into_iter().chain(readable(earlier)))
        };
        let help = help.map(|help| format!("; {help}")).unwrap_or_default();
        let (name, has) = (&rest[0].name, frame.names().join(", "));
        anyhow!("`{name}` reads the column `{column}`, but the input has only {has}{help}")
    }
}

fn readable(formulas: &[NamedFormula]) -> impl Iterator<Item = &str> {
    let readable = formulas.iter().filter(|named| named.is_readable);
    readable.map(|named| &*named.name)
}
