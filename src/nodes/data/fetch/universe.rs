//! The `universe` of a `fetch`: its parameters, and what its formulas say of each bar.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fetch;
use super::screen::{self, SCORE};
use crate::nodes::formulas::{self, Compiled, Formulas, NamedFormula};
use crate::nodes::params::{Relative, suggest};
use crate::nodes::{Invalid, Screen, Spells};
use crate::sources::bars;
use crate::table::{Clock, Column, Findings, Frame, Index, Length, Panel, Role};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Universe {
    File(Relative),
    Rules(Box<Rules>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    /// A formula that must hold on a symbol's latest earlier bar, such as `quoted_close > 5`.
    #[serde(rename = "where")]
    condition: Option<String>,
    /// Keeps this many of those symbols, with the highest `by`.
    #[schemars(range(min = 1, max = 1_000_000))]
    top: Option<usize>,
    /// The formula that `top` ranks by, such as `mean(close * volume, 63)`.
    by: Option<String>,
    /// How often the members are chosen: a span such as `1mo`, or a number of bars. By default on
    /// every bar.
    rebalance: Option<Length>,
    /// A file with the columns `symbol`, `from` and `to`. Members are chosen among those in their spells.
    file: Option<Relative>,
    #[serde(skip)]
    compiled: Compiled,
}

impl Rules {
    fn texts(&self) -> [(&'static str, &str); 2] {
        [("where", &self.condition), ("by", &self.by)]
            .map(|(name, text)| (name, text.as_deref().unwrap_or("1")))
    }

    /// Then the formulas wait until the columns that they read are at hand for all symbols.
    fn crosses_symbols(&self) -> bool {
        (self.texts().iter()).any(|(_, text)| formulas::crosses_symbols(text))
    }

    fn formulas(&self) -> Result<&Formulas> {
        let named = |(name, text)| {
            let mut named = NamedFormula::new(&format!("universe.{name}"), text)?;
            named.is_readable = false;
            Ok(named)
        };
        (self.compiled).get(|| self.texts().into_iter().map(named).collect())
    }

    /// `columns` are those that the bars can have.
    fn check(&self, columns: &[&str]) -> Result<(), Invalid> {
        let wrong = |key, message: &str| Err(Invalid::new("universe", message).inside(key));
        let chooses = self.condition.is_some() || self.top.is_some();
        match (self.top, &self.by, self.rebalance) {
            (Some(_), None, _) => return wrong("top", "`top` needs `by`, a formula to rank by"),
            (None, Some(_), _) => {
                return wrong("by", "`by` needs `top`, the number of symbols to keep");
            }
            (.., Some(_)) if !chooses => {
                return wrong("rebalance", "`rebalance` needs `where` or `top`");
            }
            (.., Some(every)) if every.is_zero() => {
                return wrong("rebalance", "a period cannot have no length");
            }
            _ if !chooses && self.file.is_none() => {
                return Err(Invalid::new(
                    "universe",
                    "a universe needs `where`, `top` or `file`",
                ));
            }
            _ => {}
        }
        for (key, text) in self.texts() {
            let formula =
                formulas::parse("universe", text).map_err(|invalid| invalid.inside(key))?;
            if let Some(unknown) = formula
                .certain_columns()
                .find(|read| !columns.contains(read))
            {
                let message = format!(
                    "`{key}` reads the column `{unknown}`, but the bars have only {}",
                    columns.join(", ")
                );
                let help = suggest(unknown, columns.iter().copied());
                let help = help.unwrap_or("`extra` keeps further columns of the files".to_owned());
                return Err(Invalid::new("universe", message).inside(key).help(help));
            }
        }
        Ok(())
    }

    /// The rows that a decision may read, each with its rank's value if it passes `where`.
    fn scored(&self, bars: &Frame, results: &[Column]) -> Frame {
        let score =
            |(&holds, &by): (&f64, &f64)| match holds != 0.0 && !holds.is_nan() && by.is_finite() {
                true => by,
                false => f64::NAN,
            };
        let scores = results[0].values.iter().zip(results[1].values.iter());
        let column = Column::internal(SCORE, Vec::from_iter(scores.map(score)));
        screen::thinned(bars.with_columns(vec![column]), self.rebalance)
    }
}

impl Fetch {
    pub(super) fn universe_file(&self) -> Option<PathBuf> {
        match self.universe.as_ref()? {
            Universe::File(file) => Some(file.path()),
            Universe::Rules(rules) => rules.file.as_ref().map(Relative::path),
        }
    }

    /// The universe, if it has formulas.
    pub(super) fn rules(&self) -> Option<&Rules> {
        match self.universe.as_ref()? {
            Universe::Rules(rules) if rules.condition.is_some() || rules.top.is_some() => {
                Some(rules)
            }
            _ => None,
        }
    }

    pub(super) fn check_universe(&self) -> Result<(), Invalid> {
        let Some(Universe::Rules(rules)) = &self.universe else {
            return Ok(());
        };
        let extra = self
            .extra
            .iter()
            .flat_map(|extra| extra.iter().map(String::as_str));
        let columns = bars::COLUMNS.into_iter().chain([Frame::QUOTED_CLOSE]);
        rules.check(&Vec::from_iter(columns.chain(extra)))
    }
}

impl Screen for Fetch {
    fn rate(&self, bars: &Frame, findings: &mut Findings) -> Result<Frame> {
        let rules = self.rules().expect("a screen has rules");
        if let Some(every) = rules.rebalance.filter(|_| bars.index.clock == Clock::Date) {
            // Against days, since a listing that seldom traded would seem to have longer bars.
            every.ensure_covers_a_bar("universe.rebalance", &Index::days(3))?;
        }
        let formulas = rules.formulas()?;
        formulas.require_bar_columns(bars, findings)?;
        let read = |column: &&Column| formulas.reads(&column.name);
        let shown = |column: &Column| match column.role {
            Role::Internal => column.clone().with_role(Role::Value),
            _ => column.clone(),
        };
        let bars = bars.with_columns(bars.columns.iter().filter(read).map(shown).collect());
        match rules.crosses_symbols() {
            true => Ok(bars),
            false => Ok(rules.scored(&bars, &formulas.evaluate(&bars)?)),
        }
    }

    fn decide(&self, rated: &Panel, findings: &mut Findings) -> Result<Spells> {
        let rules = self.rules().expect("a screen has rules");
        let mut frames = rated.frames.clone();
        if rules.crosses_symbols() {
            let results = rules.formulas()?.evaluate_all(&frames)?;
            let score = |(bars, results): (&Frame, Vec<Column>)| rules.scored(bars, &results);
            frames = frames.iter().zip(results).map(score).collect();
        }
        let listed = self.universe_file().map(|file| self.spells.get(&file));
        let listed = listed.transpose()?;
        let is_listed =
            |symbol: &str, wall| listed.as_ref().is_none_or(|all| all.holds(symbol, wall));
        let spells = screen::members(&frames, rules.top, rules.rebalance, is_listed);
        if spells.values().all(Vec::is_empty) {
            findings
                .warn("no symbol is ever in the `universe`; check its formulas and their warm-up");
        }
        Ok(spells)
    }
}
