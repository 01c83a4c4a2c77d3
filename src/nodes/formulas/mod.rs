//! Formulas as parameters of a node, and their values on its input.

mod distance;
mod mistakes;
mod plan;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow, ensure};
use indexmap::IndexSet;
use rayon::prelude::*;

use crate::learn::TooFewRows;
use crate::signal::formula::{Formula, Precision, Type};
use crate::sources::bars;
use crate::table::{Column, Findings, Frame};
pub use distance::Distance;
pub use mistakes::{ColumnMistake, parse};
use plan::Plan;

/// How many functions across symbols a formula calls.
pub fn comparisons(text: &str) -> usize {
    let formula = text.contains("cs_").then(|| Formula::parse(text).ok());
    formula.flatten().map_or(0, |formula| formula.comparisons())
}

/// Whether a node with this formula needs all symbols in one call.
pub fn crosses_symbols(text: &str) -> bool {
    comparisons(text) > 0
}

/// A formula and the column that it gives.
pub struct NamedFormula {
    name: String,
    text: Arc<str>,
    formula: Formula,
    pub precision: Precision,
    /// Warm-up does not wait for its first value.
    pub is_optional: bool,
    /// Later formulas may read it, in place of an input of its name.
    pub is_readable: bool,
    /// Otherwise it must give a number.
    pub may_be_category: bool,
    /// The parameter that holds it, if it is one formula for many columns.
    rewriting: Option<&'static str>,
}

impl NamedFormula {
    pub fn new(name: &str, text: &str) -> Result<Self> {
        let formula = parse(name, text).map_err(|bad| anyhow!("`{name}`: {}", bad.message))?;
        Ok(Self {
            name: name.to_owned(),
            text: text.into(),
            formula,
            precision: Precision::Double,
            is_optional: false,
            is_readable: true,
            may_be_category: false,
            rewriting: None,
        })
    }

    /// Formulas to follow `all`, which replace each of its numeric columns by `text` of it. The text
    /// calls the column `x`, and sees the other columns as they were.
    pub fn for_each(all: &[Self], parameter: &'static str, text: &str) -> Result<Vec<Self>> {
        let each = Self::new(parameter, text)?;
        let mut seen = HashSet::new();
        let latest = all.iter().rev().filter(|named| seen.insert(&named.name));
        let rewritten = |named: &Self| Self {
            name: named.name.clone(),
            text: each.text.clone(),
            formula: each.formula.renamed("x", &named.name),
            is_readable: false,
            rewriting: Some(parameter),
            ..*named
        };
        Ok(Vec::from_iter(latest)
            .into_iter()
            .rev()
            .map(rewritten)
            .collect())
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
        Ok(self.0.get_or_init(|| Formulas::new(formulas)))
    }
}

/// A node's formulas, each of which may read the input's columns and the formulas before it.
pub struct Formulas {
    all: Vec<NamedFormula>,
    /// The names in them that no earlier formula has.
    inputs: IndexSet<String>,
    /// A plan for each way in which the input has held those names.
    plans: Mutex<Vec<(InputTypes, Arc<Plan>)>>,
}

type InputTypes = Vec<Option<Type>>;

impl Formulas {
    fn new(all: Vec<NamedFormula>) -> Self {
        let (mut inputs, mut earlier) = (IndexSet::new(), HashSet::new());
        for named in &all {
            let names = named
                .formula
                .columns()
                .filter(|name| !earlier.contains(name));
            inputs.extend(names.map(str::to_owned));
            earlier.extend(named.is_readable.then_some(&*named.name));
        }
        let plans = Mutex::default();
        Self { all, inputs, plans }
    }

    pub fn reads(&self, column: &str) -> bool {
        self.inputs.contains(column)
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
        match self.inputs.iter().map(String::as_str).find(is_lacking) {
            Some(column) if holds_bars => {
                findings.warn(format!(
                    "skipped, since a formula reads `{column}`, which the bars lack"
                ));
                Err(TooFewRows.into())
            }
            _ => Ok(()),
        }
    }

    /// [`Self::require_bar_columns`] of each frame, and a warning of texts that match nothing.
    pub fn review(&self, frames: &[Frame], findings: &mut Findings) -> Result<()> {
        for frame in frames {
            self.require_bar_columns(frame, findings)?;
        }
        if let Some(first) = frames.first() {
            self.plan(first)?.note_unknown_texts(frames, findings);
        }
        Ok(())
    }

    /// One column for each name, from one symbol alone.
    pub fn evaluate(&self, frame: &Frame) -> Result<Vec<Column>> {
        let across = self
            .all
            .iter()
            .find(|named| named.formula.comparisons() > 0);
        ensure!(
            across.is_none(),
            "`{}` is computed for each symbol alone, so it cannot compare symbols; name that part in an `indicators` node",
            across.map_or("", |named| &named.name)
        );
        Ok(self.evaluate_all(std::slice::from_ref(frame))?.remove(0))
    }

    /// For each frame, one column for each name. The frames have the same columns, which may be
    /// deferred, and are all the symbols to compare.
    pub fn evaluate_all(&self, frames: &[Frame]) -> Result<Vec<Vec<Column>>> {
        let Some(first) = frames.first() else {
            return Ok(Vec::new());
        };
        let plan = self.plan(first)?;
        let results = frames.par_iter().zip(plan.run(&self.all, frames)?);
        let columns = results.map(|(frame, results)| plan.columns(&self.all, frame, &results));
        Ok(columns.collect())
    }

    /// The frames with internal columns from which [`Self::evaluate_all`] can finish each one alone.
    pub fn compare(&self, frames: &[Frame]) -> Result<Vec<Frame>> {
        match frames.first() {
            Some(first) => self.plan(first)?.compare(&self.all, frames),
            None => Ok(Vec::new()),
        }
    }

    /// For each frame, how many earlier rows its results from the `wanted` row on depend on.
    pub fn history_needed(&self, frames: &[Frame], wanted: &[usize]) -> Result<Vec<usize>> {
        match frames.first() {
            Some(first) => (self.plan(first)?.whole(&self.all)).history_needed(frames, wanted),
            None => Ok(Vec::new()),
        }
    }

    fn plan(&self, frame: &Frame) -> Result<Arc<Plan>> {
        let type_of = |name: &String| frame.get(name).map(|column| Type::from(&column.role));
        let types: InputTypes = self.inputs.iter().map(type_of).collect();
        let mut plans = self.plans.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, plan)) = plans.iter().find(|(known, _)| *known == types) {
            return Ok(plan.clone());
        }
        let plan = Arc::new(Plan::new(&self.all, frame)?);
        plans.push((types, plan.clone()));
        Ok(plan)
    }
}
