//! The `attribution` node: how much of a backtest's return known factors and its categories explain.

mod exposures;
mod loadings;
mod periods;
mod regression;
mod returns;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::backtest::Book;
use super::category::CategoryColumn;
use crate::learn::TooFewRows;
use crate::nodes::params::Many;
use crate::nodes::{
    Context, Edge, Evaluator, Inputs, Invalid, Node, Port, Reads, Traits, Width, Work,
};
use crate::table::Panel;

/// Each metric's name and its convention.
#[rustfmt::skip]
pub const METRICS: &[(&str, bool, &str)] = &[
    ("factor_alpha", true, "The yearly return above cash that the factors do not explain: the regression's intercept, times the periods in a year."),
    ("factor_alpha_t", true, "That alpha over its Newey–West error. It does not allow for the number of configurations tried."),
    ("factor_r2", true, "The share of the variance of the return that the factors explain."),
];

/// Attributes a backtest's return to known factors, or to categories such as sectors. With
/// `factors`, it regresses the excess return on a table of factor returns, and gives the tables
/// `regression` and `returns`. With `by`, it divides return and exposure among categories, and
/// gives the tables `categories` and `exposure` (by date).
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attribution {
    /// The backtest.
    input: String,
    /// A table with a column of returns for each factor, such as Ken French's. A row describes the
    /// day, week or month of its date, whenever it became known.
    factors: Option<String>,
    /// The factors to use, as names or globs. By default, all but `risk_free`.
    columns: Option<Many<String>>,
    /// The column of `factors` with the return of cash in each period. By default the one called
    /// `RF` or `risk_free`; if there is none, the backtest's own rate is used.
    risk_free: Option<String>,
    /// How `factors` writes a return of 1%.
    #[serde(default)]
    units: Units,
    /// The lags of the Newey–West errors. By default 4 (periods ÷ 100)^(2/9), rounded down.
    lags: Option<usize>,
    /// A category, such as a sector. It is a column of any `table` upstream of the backtest, or of
    /// `categories`.
    by: Option<String>,
    /// The node that holds `by`, if it is not upstream of the backtest.
    categories: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Units {
    /// As `percent` if the factors would otherwise have a yearly volatility above 200%.
    #[default]
    Auto,
    /// As 1.
    Percent,
    /// As 0.01.
    Fraction,
}

impl Node for Attribution {
    fn ports(&self) -> Vec<Port> {
        let mut ports = vec![Port::new("input", Reads::Backtest, &self.input)];
        ports.extend((self.factors.iter()).map(|node| Port::new("factors", Reads::Features, node)));
        ports.extend(self.by.as_ref().map(|_| match &self.categories {
            Some(node) => Port::new("categories", Reads::Joined, node),
            None => Port {
                name: "categories",
                ..Port::upstream()
            },
        }));
        ports
    }

    fn output(&self) -> Edge {
        Edge::Findings
    }

    fn work(&self) -> Work<'_> {
        Work::Evaluator(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.factors.is_none() && self.by.is_none() {
            let invalid = Invalid::new("factors", "an attribution needs `factors`, `by` or both");
            return Err(invalid.help("name a `table` of factor returns, or a category"));
        }
        let has_factors = ("factors", self.factors.is_some());
        let needs = [
            ("columns", self.columns.is_some(), has_factors),
            ("risk_free", self.risk_free.is_some(), has_factors),
            ("units", self.units != Units::Auto, has_factors),
            ("lags", self.lags.is_some(), has_factors),
            (
                "categories",
                self.categories.is_some(),
                ("by", self.by.is_some()),
            ),
        ];
        match needs
            .into_iter()
            .find(|(_, is_set, (_, has))| *is_set && !has)
        {
            Some((name, _, (needed, _))) => {
                Err(Invalid::new(name, format!("`{name}` needs `{needed}`")))
            }
            None => Ok(()),
        }
    }

    fn traits(&self) -> Traits {
        Traits {
            across_symbols: true,
            streams: true,
            concludes_on_request: true,
            ..Traits::default()
        }
    }

    /// Its output has a row for each date, not for each bar.
    fn width(&self, _: Width) -> Width {
        Width::default()
    }
}

impl Evaluator for Attribution {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let (book, findings) = (Book::from_panel(inputs.input()), &mut context.findings);
        ensure!(book.timeline.len() > 1, TooFewRows);
        if let Some(table) = inputs.optional("factors") {
            self.regress(&book, &self.factor_returns(&table.loaded())?, findings)?;
        }
        let Some(by) = &self.by else {
            return Ok(Panel::default());
        };
        let column = CategoryColumn::find(by, &[inputs.port("categories")])?;
        Ok(exposures::divide(&book, by, &column, findings))
    }

    fn check_columns(&self, sample: &Inputs) -> Result<(), Invalid> {
        let invalid =
            |parameter| move |error: anyhow::Error| Invalid::new(parameter, error.to_string());
        for frame in sample
            .optional("factors")
            .iter()
            .flat_map(|table| &table.frames)
        {
            self.names(frame).map_err(invalid("factors"))?;
        }
        if let Some(by) = &self.by {
            CategoryColumn::find(by, &[sample.port("categories")]).map_err(invalid("by"))?;
        }
        Ok(())
    }

    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()> {
        if self.by.is_some() {
            exposures::by_date(evaluated, context);
        }
        Ok(())
    }
}
