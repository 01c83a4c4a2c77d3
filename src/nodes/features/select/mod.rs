//! The `select` node.

mod filters;
mod permutation;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::columns::{named, with_warmup_at_most};
use super::streaming;
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Fit, Inputs, Invalid, Node, Port, Traits, Transform, Work};
use crate::signal::correlations::Correlation;
use crate::table::Panel;
use filters::Filters;

/// Selects features by name or by filters, and keeps their order. The filters see only the training
/// window, and apply in the order below, each to the columns that are left. They never remove a
/// category. The table `selection` says why each column was dropped.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Select {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// Names or globs of the columns to keep; all unless given.
    keep: Option<Many<String>>,
    /// Names or globs of columns to leave out.
    drop: Option<Many<String>>,
    /// A column's variance must be above this; 0 removes constant columns.
    #[schemars(range(min = 0))]
    min_variance: Option<f64>,
    /// Drops a column whose absolute correlation with the labels is below this. Long classes count
    /// as 1, and short ones as -1.
    #[schemars(range(min = 0, max = 1))]
    min_correlation: Option<f64>,
    /// Drops a column whose absolute correlation with an earlier kept column is above this. It
    /// compares up to 3,000 columns.
    #[schemars(range(min = 0, max = 1))]
    max_correlation: Option<f64>,
    /// Keeps this many, by permutation importance: boosted trees learn the first three quarters of
    /// the training window, and each column is shuffled in the last quarter.
    #[schemars(range(min = 1, max = 100_000))]
    top: Option<usize>,
    /// The `label` node for `min_correlation` and `top`.
    labels: Option<String>,
    /// The kind of correlation for `min_correlation` and `max_correlation`.
    #[serde(default)]
    correlation: Correlation,
}

impl Select {
    fn learns(&self) -> bool {
        self.min_variance.is_some() || self.max_correlation.is_some() || self.labels.is_some()
    }

    /// The positions of the columns that `keep` and `drop` leave.
    fn named(&self, input: &Panel) -> Result<Vec<usize>> {
        let mut kept = named(input, self.keep.as_ref())?;
        if self.drop.is_some() {
            let dropped = named(input, self.drop.as_ref())?;
            kept.retain(|column| dropped.binary_search(column).is_err());
        }
        ensure!(
            !kept.is_empty() || input.frames.is_empty(),
            "`drop` leaves no column"
        );
        Ok(kept)
    }
}

fn narrowed(panel: &Panel, kept: Vec<usize>) -> Result<Panel> {
    streaming::derive(panel, &("select", kept.clone()), move |frame| {
        let columns = kept.iter().map(|&column| frame.columns[column].clone());
        with_warmup_at_most(frame.warmup, &frame.with_columns(columns.collect()))
    })
}

impl Node for Select {
    fn ports(&self) -> Vec<Port> {
        let labels = Port::labels(self.labels.as_deref());
        [Port::features(&self.input)]
            .into_iter()
            .chain(labels)
            .collect()
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        if self.learns() {
            Work::Fitted(self)
        } else {
            Work::Transform(self)
        }
    }

    fn candidates(&self) -> Option<&dyn Transform> {
        Some(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        let (parameter, message) = match (&self.labels, self.min_correlation, self.top) {
            (None, Some(_), _) => ("min_correlation", "`min_correlation` needs `labels`"),
            (None, _, Some(_)) => ("top", "`top` needs `labels`"),
            (Some(_), None, None) => ("labels", "`labels` needs `min_correlation` or `top`"),
            _ => return Ok(()),
        };
        Err(Invalid::new(parameter, message))
    }

    fn traits(&self) -> Traits {
        Traits {
            cheap: true,
            streams: true,
            stays_deferred: true,
            seeded: self.top.is_some(),
            ..Traits::default()
        }
    }
}

impl Transform for Select {
    fn apply(&self, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        narrowed(inputs.input(), self.named(inputs.input())?)
    }
}

impl Fit for Select {
    /// Positions among the columns that `keep` and `drop` leave.
    type State = Vec<usize>;

    fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Vec<usize>> {
        let features = Transform::apply(self, training, context)?;
        // Trees read one symbol at a time, and the other filters one column at a time.
        let filters = [
            self.min_variance,
            self.min_correlation,
            self.max_correlation,
        ];
        let features = match filters.iter().any(Option::is_some) {
            true => features.loaded(),
            false => features,
        };
        let mut filters = Filters::new(&features)?;
        if let Some(least) = self.min_variance {
            filters.require_variance(least, &mut context.findings)?;
        }
        if let Some(least) = self.min_correlation {
            let (labels, findings) = (training.port("labels"), &mut context.findings);
            filters.require_correlation(least, labels, self.correlation, findings)?;
        }
        if let Some(most) = self.max_correlation {
            filters.limit_correlation(most, self.correlation)?;
        }
        if let Some(count) = self.top {
            filters.keep_top(count, training.port("labels"), context)?;
        }
        filters.report(&mut context.findings);
        Ok(filters.finish())
    }

    fn apply(&self, kept: &Vec<usize>, rows: &Inputs, _: &mut Context) -> Result<Panel> {
        let named = self.named(rows.input())?;
        let kept = kept.iter().filter_map(|&place| named.get(place).copied());
        narrowed(rows.input(), kept.collect())
    }
}
