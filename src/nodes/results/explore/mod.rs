//! The `explore` node: tables and pictures that describe features and labels.

mod categories;
mod colors;
mod correlation;
mod figures;
mod summary;

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::params::{Many, pick_columns};
use crate::nodes::{Context, Edge, Evaluator, Inputs, Node, Port, Reads, Work};
use crate::table::{Column, Frame, Panel, Role, Target};
use colors::Colors;
use summary::Summary;

/// Labels travel to `conclude` under this prefix, which keeps them apart from features.
const LABEL: &str = "labels.";

/// Describes features in the report: summary statistics, missing counts, class counts, series,
/// histograms, box plots, a correlation heat map and pair plots. Gives the tables `summary`,
/// `symbols` (the summary of each symbol), `correlation`, `classes` and `categories`. An input that is fitted in
/// folds is described on its test rows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Explore {
    /// The bars or features to describe.
    pub input: Many<String>,
    /// Labels, which are counted, correlated with the features, and colour the plots.
    pub labels: Option<String>,
    /// The columns to describe, as names or globs. Series and histograms show the first 12 of
    /// them, and pair plots the first 6.
    pub columns: Option<Many<String>>,
    /// A column of `input` that colours the plots instead, such as `cluster`. One with more than
    /// 20 values is cut into quartiles; of a category, the 20 commonest are shown.
    pub color: Option<String>,
}

impl Node for Explore {
    fn ports(&self) -> Vec<Port> {
        let labels = self.labels.iter();
        let labels = labels.map(|node| Port::new("labels", Reads::Labels, node));
        [Port::features(&self.input)]
            .into_iter()
            .chain(labels)
            .collect()
    }

    fn output(&self) -> Edge {
        Edge::Findings
    }

    fn work(&self) -> Work<'_> {
        Work::Evaluator(self)
    }
}

impl Evaluator for Explore {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let panel = inputs.input().map(|frame| {
            let labels = inputs.optional("labels");
            self.gather(frame, labels.and_then(|labels| labels.get(&frame.symbol)))
        })?;
        let summarise = |frame: &Frame| {
            let alone = std::slice::from_ref(frame);
            let summary = |name: &str| Summary::of(name, alone);
            let summaries = self.described(alone).1.into_iter().map(summary).collect();
            (frame.symbol.clone(), summaries)
        };
        let symbols = panel.frames.par_iter().map(summarise).collect();
        context.findings.table(summary::by_symbol(symbols));
        Ok(panel)
    }

    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()> {
        let (frames, findings) = (&evaluated.frames[..], &mut context.findings);
        let (texts, features) = self.described(frames);
        let labels = names(frames).filter(|name| name.starts_with(LABEL));
        let labels: Vec<&str> = labels.collect();
        let summaries = features.par_iter().map(|name| Summary::of(name, frames));
        let summaries: Vec<Summary> = summaries.collect();
        let colors = Colors::new(frames, self.color.as_deref().or(labels.first().copied()));

        summary::report(&summaries, findings);
        figures::class_counts(frames, &labels, findings);
        categories::report(frames, &texts, findings);
        figures::boxes(&summaries, findings);
        correlation::report(frames, &features, &labels, findings);
        figures::pairs(frames, &summaries, &colors, findings);
        figures::histograms(frames, &summaries, &colors, findings);
        figures::series(frames, &summaries, findings);
        Ok(())
    }
}

impl Explore {
    /// The chosen columns, the colour and the labels, side by side.
    fn gather(&self, frame: &Frame, labels: Option<&Frame>) -> Result<Frame> {
        let picked = pick_columns(self.columns.as_ref(), &frame.names())?;
        if let Some(color) = &self.color {
            frame.values(color)?;
        }
        let wanted = |(position, column): &(usize, &Column)| {
            picked.binary_search(position).is_ok() || Some(&column.name) == self.color.as_ref()
        };
        let columns = frame.shown().enumerate().filter(wanted);
        let mut columns: Vec<Column> = columns.map(|(_, column)| column.clone()).collect();
        if let Some(labels) = labels {
            for target in Target::all(&labels.on_rows(&frame.index)) {
                let label = Column::new(format!("{LABEL}label{}", target.suffix), target.label);
                columns.push(label.with_role(target.role));
            }
        }
        Ok(frame.with_columns(columns))
    }

    /// The categories and the other features, less one that is there only to colour the others.
    fn described<'a>(&self, frames: &'a [Frame]) -> (Vec<&'a str>, Vec<&'a str>) {
        let names = names(frames).filter(|name| !name.starts_with(LABEL));
        let names: Vec<&str> = names.collect();
        let picked = pick_columns(self.columns.as_ref(), &names).unwrap_or_default();
        let is_text = |name: &&str| matches!(role(frames, name), Some(Role::Category(_)));
        picked
            .into_iter()
            .map(|column| names[column])
            .partition(is_text)
    }
}

/// The columns of any frame. Symbols can differ, as in their number of principal components.
fn names(frames: &[Frame]) -> impl Iterator<Item = &str> {
    let names: IndexSet<&str> = frames.iter().flat_map(Frame::names).collect();
    names.into_iter()
}

/// The values of a column over all frames that have it, less those missing or infinite.
fn finite_values(frames: &[Frame], name: &str) -> Vec<f64> {
    let mut values = Vec::with_capacity(frames.iter().map(Frame::len).sum());
    for column in frames.iter().filter_map(|frame| frame.get(name)) {
        values.extend(column.values.iter().filter(|value| value.is_finite()));
    }
    values
}

fn role<'a>(frames: &'a [Frame], name: &str) -> Option<&'a Role> {
    frames.iter().find_map(|f| f.get(name)).map(|c| &c.role)
}

/// A column's name as users know it.
fn title(name: &str) -> &str {
    name.strip_prefix(LABEL).unwrap_or(name)
}
