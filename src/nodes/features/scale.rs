//! The `scale` node.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::columns::{Training, each_column, picked, rewrite};
use super::streaming;
use crate::nodes::params::Many;
use crate::nodes::{
    Context, Edge, Fit, Inputs, Invalid, Node, Port, Traits, Transform, Width, Work,
};
use crate::numeric::stats::ranks;
use crate::signal::scaling::{Scaler, Spread};
use crate::table::{Frame, Panel, Role, Time};

/// Puts columns on a common scale, learned from the training rows. Test values are not clipped,
/// and a column that is constant in training gives 0.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Scale {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// How to scale.
    #[serde(default)]
    method: Method,
    /// For `quantile`: the number of buckets; 10 unless given.
    #[schemars(range(min = 2, max = 10_000))]
    buckets: Option<usize>,
    /// Names or globs of the columns to scale; all unless given. The others pass through.
    columns: Option<Many<String>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// Subtracts the mean and divides by the population standard deviation.
    #[default]
    Standard,
    /// Subtracts the median and divides by the interquartile range.
    Robust,
    /// The lowest training value becomes 0 and the highest 1.
    Minmax,
    /// Replaces each value by the number of its quantile bucket, counted from 0.
    Quantile,
    /// The rank among the universe's symbols at that time, divided by their count, so the highest
    /// is 1. Needs `scope: pooled`.
    Rank,
}

impl Node for Scale {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        match self.method {
            Method::Rank => Work::Transform(self),
            _ => Work::Fitted(self),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.buckets.is_some() && self.method != Method::Quantile {
            return Err(Invalid::new(
                "buckets",
                "`buckets` needs `method: quantile`",
            ));
        }
        Ok(())
    }

    fn working_bytes(&self, input: Width) -> usize {
        match self.method {
            Method::Standard | Method::Minmax => 0,
            _ => input.bytes,
        }
    }

    fn traits(&self) -> Traits {
        Traits {
            across_symbols: self.method == Method::Rank,
            cheap: self.method != Method::Rank,
            streams: self.method != Method::Rank,
            stays_deferred: self.method != Method::Rank,
            ..Traits::default()
        }
    }
}

impl Fit for Scale {
    type State = Vec<Scaler>;

    fn fit(&self, training: &Inputs, _: &mut Context) -> Result<Vec<Scaler>> {
        let picked = picked(training.input(), self.columns.as_ref())?;
        let spreads = || streaming::spreads(training.input(), &picked).map(Vec::into_iter);
        Ok(match self.method {
            Method::Standard | Method::Rank => spreads()?.map(Spread::standard).collect(),
            Method::Minmax => spreads()?.map(Spread::min_max).collect(),
            Method::Robust | Method::Quantile => {
                let rows = streaming::training_rows(training.input());
                Training::new(&rows)?.summarise(&picked, |mut values| match self.method {
                    Method::Robust => Scaler::robust(values.to_mut()),
                    _ => Scaler::buckets(values.to_mut(), self.buckets.unwrap_or(10)),
                })
            }
        })
    }

    fn apply(&self, scalers: &Vec<Scaler>, rows: &Inputs, _: &mut Context) -> Result<Panel> {
        let (picked, own) = (
            picked(rows.input(), self.columns.as_ref())?,
            scalers.clone(),
        );
        streaming::derive(
            rows.input(),
            &("scale", picked.clone(), scalers),
            move |frame| rewrite(frame, &picked, &|place, values| own[place].apply(values)),
        )
    }
}

impl Transform for Scale {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let panel = inputs.input();
        let picked = picked(panel, self.columns.as_ref())?;
        let sections = members_by_arrival(panel);
        let staggered = sections
            .iter()
            .filter(|section| section.iter().any(|member| member.0 != section[0].0));
        context.findings.count(
            staggered.count(),
            "the symbols' rows of one time became known one after another, so the early ones are ranked among few; join them to bars first, as in `input: [prices, table]`",
        );
        let ranked = each_column(picked.len(), panel.rows(), |place| {
            rank_column(panel, picked[place], &sections)
        });
        let mut output = panel.clone();
        for (&column, ranked) in picked.iter().zip(ranked) {
            for (frame, values) in output.frames.iter_mut().zip(ranked) {
                let column = &mut frame.columns[column];
                *column = column.with_values(values).with_role(Role::Value);
            }
        }
        Ok(output)
    }
}

/// When a row became known, its frame, and the row.
type Member = (Time, usize, usize);

/// The universe at each time, in the order in which its rows became known.
fn members_by_arrival(panel: &Panel) -> Vec<Vec<Member>> {
    let member = |(frame, row): (usize, usize)| {
        let index = &panel.frames[frame].index;
        index.is_member(row).then(|| (index.known[row], frame, row))
    };
    let ordered = |section: Vec<(usize, usize)>| {
        let mut members: Vec<Member> = section.into_iter().filter_map(member).collect();
        members.sort_unstable();
        members
    };
    panel.cross_sections().into_iter().map(ordered).collect()
}

/// Each frame's ranks. A row is ranked only against those that became known no later than it did.
fn rank_column(panel: &Panel, column: usize, sections: &[Vec<Member>]) -> Vec<Vec<f64>> {
    let slice = |frame: &Frame| frame.columns[column].values.short_lived();
    let slices = Vec::from_iter(panel.frames.iter().map(slice));
    let values = Vec::from_iter(slices.iter().map(|own| &own[..]));
    let mut ranked: Vec<Vec<f64>> = values.iter().map(|v| vec![f64::NAN; v.len()]).collect();
    let mut seen = Vec::new();
    for section in sections {
        seen.clear();
        for arrivals in section.chunk_by(|a, b| a.0 == b.0) {
            let arrivals = arrivals
                .iter()
                .filter(|&&(_, frame, row)| !values[frame][row].is_nan());
            let earlier = seen.len();
            seen.extend(arrivals.clone().map(|&(_, frame, row)| values[frame][row]));
            for (&(_, frame, row), rank) in arrivals.zip(&ranks(&seen)[earlier..]) {
                ranked[frame][row] = rank / seen.len() as f64;
            }
        }
    }
    ranked
}
