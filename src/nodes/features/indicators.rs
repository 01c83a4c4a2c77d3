//! The `indicators` node.

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sets::Set;
use crate::nodes::formulas::{self, Compiled, Formulas, NamedFormula};
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Inputs, Invalid, Node, Port, Traits, Transform, Width, Work};
use crate::signal::formula::{MOST_COMPARISONS, Precision};
use crate::table::{Column, Frame, Panel};

const MOST_FORMULAS: usize = 5000;
/// Common windows are up to a year of daily rows.
const SHORT_LISTING: usize = 253;

/// Computes features from formulas, such as `rsi(close, 14)` or `close / sma(close, 50) - 1`. No
/// formula can read a later row. The output holds only the formulas' columns, and not the input's.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Indicators {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// A ready-made set of formulas.
    set: Option<Set>,
    /// Up to 5,000 formulas by name, after those of `set`. Each may use the names before it. One
    /// with the name of a column of `set` replaces that column.
    #[serde(default)]
    columns: IndexMap<String, String>,
    /// A formula that is then applied to every numeric column, which it calls `x`. For example,
    /// `cs_zscore(x, sector)` makes all of them sector-neutral.
    each: Option<String>,
    /// For an input without a `vwap` column, and for one with it.
    #[serde(skip)]
    compiled: [Compiled; 2],
}

impl Indicators {
    fn compiled_for(&self, frame: &Frame) -> Result<&Formulas> {
        let has_vwap = frame.get("vwap").is_some();
        self.compiled[usize::from(has_vwap)].get(|| self.formulas(has_vwap))
    }

    fn formulas(&self, has_vwap: bool) -> Result<Vec<NamedFormula>> {
        let mut formulas = Vec::new();
        if let Some(set) = self.set {
            for (name, text) in set.formulas(has_vwap) {
                let mut named = NamedFormula::new(&name, &text)?;
                (named.precision, named.is_optional) = (set.precision(), set.is_optional(&name));
                formulas.push(named);
            }
        }
        for (name, text) in &self.columns {
            let mut named = NamedFormula::new(name, text)?;
            named.may_be_category = true;
            formulas.push(named);
        }
        if let Some(each) = &self.each {
            formulas.extend(NamedFormula::for_each(&formulas, "each", each)?);
        }
        Ok(formulas)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.columns.values().chain(&self.each).map(String::as_str)
    }
}

impl Node for Indicators {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.set.is_none() && self.columns.is_empty() {
            let help = "add `set: classic31`, or `columns` such as `rsi: rsi(close, 14)`";
            return Err(Invalid::new("columns", "there is nothing to compute").help(help));
        }
        if self.columns.len() > MOST_FORMULAS {
            let message = format!("a node may have at most {MOST_FORMULAS} formulas");
            return Err(Invalid::new("columns", message));
        }
        for (name, text) in &self.columns {
            if matches!(name.trim(), "" | "time" | "symbol") {
                let message = format!("`{name}` cannot be the name of a column");
                return Err(Invalid::new("columns", message).inside(name));
            }
            formulas::parse("columns", text).map_err(|invalid| invalid.inside(name))?;
        }
        if let Some(each) = &self.each
            && !formulas::parse("each", each)?
                .columns()
                .any(|name| name == "x")
        {
            let invalid = Invalid::new("each", "`each` must read the column, which it calls `x`");
            return Err(invalid.help("write a formula such as `cs_rank(x)`"));
        }
        Ok(())
    }

    fn traits(&self) -> Traits {
        let across_symbols = self.texts().any(formulas::crosses_symbols);
        Traits {
            lookback: Traits::ALL_HISTORY,
            across_symbols,
            any_scope: true,
            cheap: true,
            // What compares symbols is held either way, so only a set beside it is worth deferring.
            deferrable: !across_symbols
                || self.set.is_some()
                    && !self.each.as_deref().is_some_and(formulas::crosses_symbols),
            streams: across_symbols,
            shortens: true,
            ..Traits::default()
        }
    }

    /// One phase's operands and results, the terms that phases share, and the order of the rows.
    fn working_bytes(&self, input: Width) -> usize {
        let count = |text| match self.each.as_deref() == Some(text) {
            true => formulas::comparisons(text) * self.width(input).columns,
            false => formulas::comparisons(text),
        };
        let comparisons: usize = self.texts().map(count).sum();
        3 * size_of::<f64>() * comparisons.min(MOST_COMPARISONS)
    }

    fn width(&self, _: Width) -> Width {
        let mut width = Width::doubles(self.columns.len());
        if let Some(set) = self.set {
            let columns = set.formulas(false).len();
            width.columns += columns;
            width.bytes += columns
                * if set.precision() == Precision::Single {
                    4
                } else {
                    8
                };
        }
        width
    }
}

impl Transform for Indicators {
    fn compare(&self, input: &Panel) -> Result<Panel> {
        let frames = match input.frames.first() {
            Some(first) => self.compiled_for(first)?.compare(&input.frames)?,
            None => Vec::new(),
        };
        Ok(Panel { frames })
    }

    fn history_needed(&self, input: &Panel, wanted: &[usize]) -> Result<Vec<usize>> {
        match input.frames.first() {
            Some(first) => (self.compiled_for(first)?).history_needed(&input.frames, wanted),
            None => Ok(Vec::new()),
        }
    }

    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let frames = &inputs.input().frames;
        let Some(first) = frames.first() else {
            return Ok(Panel::default());
        };
        let formulas = self.compiled_for(first)?;
        formulas.review(frames, &mut context.findings)?;
        let columns = frames.par_iter().zip(formulas.evaluate_all(frames)?);
        let panel = Panel {
            frames: columns
                .map(|(frame, own)| frame.with_columns(own))
                .collect(),
        };
        let is_ever_member = |frame: &Frame| (0..frame.len()).any(|row| frame.index.is_member(row));
        for frame in (panel.frames.iter()).filter(|f| f.warmup == f.len() && is_ever_member(f)) {
            let is_blank = |c: &&Column| !c.is_optional && c.values.first_present().is_none();
            if let Some(Column { name, .. }) = frame.shown().find(is_blank) {
                // Which formula is the first to outlast a short listing is no cause of its own.
                let warning = match frame.len() < SHORT_LISTING {
                    true => {
                        "a formula never has a value on so few rows, so all are warm-up: {n}".into()
                    }
                    false => format!("`{name}` never has a value, so all rows are warm-up: {{n}}"),
                };
                context.findings.rows(frame, 0..frame.len(), warning);
            }
        }
        Ok(panel)
    }
}
