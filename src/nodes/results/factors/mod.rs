//! The `factors` node: how well each column ranks the symbols by what they go on to earn.

mod categories;
mod columns;
mod daily;
mod order;
mod sections;
mod sheets;
mod study;
mod summary;
mod tables;

use anyhow::{Result, ensure};
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::category::CategoryColumn;
use crate::nodes::params::{Many, pick_columns};
use crate::nodes::{
    Context, Edge, Evaluator, Inputs, Invalid, Node, Port, Reads, Traits, Width, Work,
};
use crate::table::{Findings, Frame, Length, Panel, Plot, Role};
use columns::{Batch, LEAST_BATCH};
use sections::{FEWEST_SYMBOLS, Market};
use study::Study;
use tables::Division;

const MOST_HORIZONS: usize = 30;

/// Studies factors: the IC, quantile returns and turnover of each input column, or of a model's
/// score. Gives the tables `summary`, `ic` (by date), `groups`, `by_year`, `groups_by_year` and
/// `correlation`; with `by`, also `by_category` and `groups_by_category`. An input that is fitted
/// in folds is studied on its test rows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Factors {
    /// Features or predictions. A list is joined on the first one's rows.
    input: Many<String>,
    /// The columns to study, as names or globs. By default every column of numbers, and of
    /// predictions the `score`.
    columns: Option<Many<String>>,
    /// The horizons of the forward returns, in bars or as spans such as `1mo`; at most 30 of them.
    #[serde(default = "usual_horizons")]
    horizons: Many<Length>,
    /// How many quantile groups each date's symbols are divided into: 10 gives deciles. Group 1 is
    /// the lowest.
    #[serde(default = "usual_groups")]
    #[schemars(range(min = 2, max = 100))]
    groups: usize,
    /// The price at which returns start and end.
    #[serde(default)]
    from: Start,
    /// A category, such as a sector, within each of which the study is repeated. It is a column of
    /// `input`, of what `input` reads, or of a `table` further up.
    by: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Start {
    /// The open of the next bar that traded, or its close if it has no open.
    #[default]
    NextOpen,
    /// The close of the factor's own bar. A factor that needs that close cannot be traded at it.
    Close,
}

fn usual_horizons() -> Many<Length> {
    Many([1, 5, 21].map(Length::Bars).into())
}

fn usual_groups() -> usize {
    5
}

impl Node for Factors {
    fn ports(&self) -> Vec<Port> {
        let input = Port::list("input", Reads::Columns, &self.input);
        let by = self.by.as_ref().map(|_| Port::upstream());
        [input, Port::own_bars()].into_iter().chain(by).collect()
    }

    fn output(&self) -> Edge {
        Edge::Findings
    }

    fn work(&self) -> Work<'_> {
        Work::Evaluator(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        for (position, horizon) in self.horizons.iter().enumerate() {
            let message = match horizon {
                _ if position == MOST_HORIZONS => {
                    format!("there may be {MOST_HORIZONS} horizons at most")
                }
                _ if horizon.is_zero() => "a horizon must be at least one bar".to_owned(),
                _ if self.horizons[..position].contains(horizon) => {
                    format!("the horizon {horizon} is listed twice")
                }
                _ => continue,
            };
            return Err(Invalid::new("horizons", message).inside(position));
        }
        Ok(())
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

    fn working_bytes(&self, input: Width) -> usize {
        let batch = input.bytes / input.columns.max(1) * input.columns.min(LEAST_BATCH);
        let sections = (16 + 12 * self.horizons.len()) * (1 + usize::from(self.by.is_some()));
        batch + sections + 8 * self.horizons.len()
    }
}

impl Evaluator for Factors {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let (input, prices) = (inputs.input(), inputs.port("prices"));
        let names = self.names(input)?;
        for bars in &prices.frames {
            for horizon in self.horizons.iter() {
                horizon.ensure_covers_a_bar("horizons", &bars.index)?;
            }
        }
        let market = Market::new(input, prices, &self.horizons, self.from);
        let categories = (self.by.as_ref()).map(|by| categories::divide(by, inputs, &market));
        let categories = categories.transpose()?.unwrap_or_default();
        let at_once = Batch::size(input, &market);
        let mut study = Study::new(market, self.horizon_names(), categories, self.groups);
        for names in names.chunks(at_once) {
            let batch = Batch::read(input, &study.market, names);
            for (column, name) in names.iter().enumerate() {
                context.cancel.check()?;
                study.add(name, &batch.reader(column));
            }
        }
        study.allow_for_many_tests();

        let findings = &mut context.findings;
        self.warn(&study, findings);
        let divisions = [Division::Whole, Division::Years].into_iter();
        for division in divisions.chain(self.by.as_ref().map(|_| Division::Categories)) {
            tables::add(&study, division, findings);
        }
        let described = sheets::describe(self, &study, findings);
        findings.metric("factors", described.factors.len() as f64);
        findings.metric(
            "significant_factors",
            described
                .significant()
                .map_or(f64::NAN, |count| count as f64),
        );
        findings.figure("Factors", Plot::Factors(Box::new(described)));
        Ok(study.frames().collect())
    }

    fn check_columns(&self, sample: &Inputs) -> Result<(), Invalid> {
        let invalid =
            |parameter| move |error: anyhow::Error| Invalid::new(parameter, error.to_string());
        let parameter = if self.columns.is_some() {
            "columns"
        } else {
            "input"
        };
        self.names(sample.input()).map_err(invalid(parameter))?;
        if let Some(by) = &self.by {
            CategoryColumn::find(by, &[sample.input(), sample.port("upstream")])
                .map_err(invalid("by"))?;
        }
        Ok(())
    }

    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()> {
        tables::by_date(evaluated, &self.horizon_names(), context);
        Ok(())
    }
}

impl Factors {
    fn horizon_names(&self) -> Vec<String> {
        self.horizons.iter().map(Length::to_string).collect()
    }

    /// The columns to study. Symbols can differ, as in their number of principal components.
    fn names<'a>(&self, input: &'a Panel) -> Result<Vec<&'a str>> {
        let columns = input.frames.iter().flat_map(Frame::shown);
        let numbers = columns.filter(|column| column.role == Role::Value);
        let mut names = Vec::from_iter(IndexSet::<&str>::from_iter(numbers.map(|c| &*c.name)));
        for name in self.columns.iter().flat_map(|columns| columns.iter()) {
            let is_text = !names.contains(&&**name) && input.names().contains(&&**name);
            ensure!(
                !is_text,
                "`{name}` is a category, which has no order; to study each apart, name it in `by`"
            );
        }
        if self.columns.is_none() {
            let all = input.names();
            names.retain(|name| !repeats_a_score(name, &all));
            names.retain(|&name| Some(name) != self.by.as_deref());
        }
        ensure!(
            !names.is_empty(),
            "`input` has no column of numbers to study{}",
            if self.by.is_some() {
                " but that of `by`"
            } else {
                ""
            }
        );
        let picked = pick_columns(self.columns.as_ref(), &names)?;
        Ok(picked.into_iter().map(|column| names[column]).collect())
    }

    fn warn(&self, study: &Study, findings: &mut Findings) {
        if study.dates.is_empty() {
            return findings.warn(format!(
                "there is no IC, since no date has {FEWEST_SYMBOLS} symbols that traded on it"
            ));
        }
        if study.market.settled == 0 {
            return findings.warn("there is no IC, since every horizon reaches past the last bar");
        }
        let has_dates =
            |factor: &study::Factor, horizon: usize| factor.whole[horizon].summary.dates > 0.0;
        let horizons = 0..study.horizons.len();
        let (blank, valued): (Vec<_>, Vec<_>) = (study.factors.iter())
            .partition(|factor| !horizons.clone().any(|horizon| has_dates(factor, horizon)));
        if let Some(first) = blank.first() {
            let others = match blank.len() - 1 {
                0 => String::new(),
                more => format!(" or {more} more"),
            };
            findings.warn(format!(
                "there is no IC for `{}`{others}: on no date does it differ among {FEWEST_SYMBOLS} \
                 or more symbols that have a return",
                first.name
            ));
        }
        for horizon in horizons.filter(|_| !valued.is_empty()) {
            if valued.iter().all(|f| f.whole[horizon].summary.t.is_nan()) {
                let horizon = &study.horizons[horizon];
                findings.warn(format!(
                    "there are too few dates to test the horizon {horizon}"
                ));
            }
        }
        if let Some(by) = self.by.as_ref().filter(|_| study.categories.is_empty()) {
            findings.warn(format!(
                "no category of `{by}` has {FEWEST_SYMBOLS} symbols on one date"
            ));
        }
    }
}

/// Whether a column is the prediction or a probability beside a `score`, or beside `NODE.score`.
fn repeats_a_score(name: &str, all: &[&str]) -> bool {
    let (node, own) = name.split_at(name.find('.').map_or(0, |dot| dot + 1));
    let has = |stem: &str| {
        all.iter().any(|other| {
            other
                .strip_prefix(node)
                .is_some_and(|rest| rest.starts_with(stem))
        })
    };
    (own.starts_with("prediction") || own.starts_with("p_")) && has("score") && has("prediction")
}
