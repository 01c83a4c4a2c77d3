//! Averages each feature's rises in loss, or the sizes of its SHAP values, over folds and symbols.

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::Method;
use super::rises::Metric;
use crate::nodes::models::BASE;
use crate::nodes::{Context, Edge, Evaluator, Inputs, Node, Port, Reads, Traits, Width, Work};
use crate::numeric::stats;
use crate::table::{Frame, Panel, Plot, ResultTable, split_horizon};

const MOST_BARS: usize = 40;

pub(super) struct Summary {
    pub method: Method,
    pub metric: Metric,
}

impl Node for Summary {
    fn ports(&self) -> Vec<Port> {
        vec![Port::new("input", Reads::Features, "rises")]
    }

    fn output(&self) -> Edge {
        Edge::Findings
    }

    fn work(&self) -> Work<'_> {
        Work::Evaluator(self)
    }

    /// The folds are put together in double precision.
    fn width(&self, input: Width) -> Width {
        Width::doubles(input.columns)
    }

    fn traits(&self) -> Traits {
        Traits {
            shows_rows: self.method == Method::Shap,
            ..Traits::default()
        }
    }
}

impl Evaluator for Summary {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        for frame in &inputs.input().frames {
            let means = self
                .ranked(std::slice::from_ref(frame))
                .into_iter()
                .map(|(name, mean, _)| (name, mean));
            context
                .findings
                .scores
                .symbols
                .insert(frame.symbol.clone(), means.collect());
        }
        Ok(inputs.input().clone())
    }

    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()> {
        let ranked = self.ranked(&evaluated.frames);
        let mut table = ResultTable::new("importance", ["feature", "importance", "standard_error"]);
        for (name, mean, error) in &ranked {
            context.findings.metric(name, *mean);
            table
                .rows
                .push(vec![name.clone().into(), (*mean).into(), (*error).into()]);
        }
        context.findings.table(table);
        let (categories, means) = ranked
            .into_iter()
            .take(MOST_BARS)
            .map(|(name, mean, _)| (name, mean))
            .unzip();
        let series = vec![("importance".to_owned(), means)];
        let (title, y) = match (self.method, self.metric) {
            (Method::Shap, _) => ("SHAP importance", "mean size of SHAP value"),
            (_, Metric::Loss) => ("Permutation importance", "rise in loss"),
            (_, Metric::Accuracy) => ("Permutation importance", "fall in accuracy"),
            (_, Metric::RankIc) => ("Permutation importance", "fall in rank IC"),
        };
        context.findings.figure(
            title,
            Plot::Bars {
                categories,
                y: y.to_owned(),
                series,
            },
        );
        Ok(())
    }
}

impl Summary {
    /// Each feature's mean, and its standard error if rows were independent; the largest first.
    /// A feature has no part in the rows of a symbol or a fold whose model did not read it.
    fn ranked(&self, frames: &[Frame]) -> Vec<(String, f64, f64)> {
        let is_shap = self.method == Method::Shap;
        let names = IndexSet::<&str>::from_iter(frames.iter().flat_map(Frame::names));
        let is_feature = |name: &&str| !(is_shap && split_horizon(name).0 == BASE);
        let names = Vec::from_iter(names.into_iter().filter(is_feature));
        let rows: Vec<_> = frames.par_iter().map(measured_rows).collect();
        let measure = |name: &str| {
            let mut values = Vec::new();
            for (frame, rows) in frames.iter().zip(&rows) {
                let own = frame.get(name).map(|own| own.values.take(rows));
                let size = |value: f64| if is_shap { value.abs() } else { value };
                let value = |at: usize| own.as_ref().map(|own| own[at]).filter(|own| !own.is_nan());
                values.extend((0..rows.len()).map(|at| value(at).map_or(0.0, size)));
            }
            let error = stats::deviation(&values, 1) / (values.len() as f64).sqrt();
            (name.to_owned(), stats::mean(&values), error)
        };
        let mut ranked: Vec<_> = names.into_par_iter().map(measure).collect();
        ranked.sort_by(|a, b| b.1.max(f64::MIN).total_cmp(&a.1.max(f64::MIN)));
        ranked
    }
}

/// The rows in the universe that have a value for any feature.
fn measured_rows(frame: &Frame) -> Vec<usize> {
    let mut is_measured = vec![false; frame.len()];
    for column in frame.shown() {
        let values = column.values.short_lived();
        (is_measured.iter_mut().zip(values.iter()))
            .for_each(|(own, value)| *own |= !value.is_nan());
    }
    let counts = |&row: &usize| is_measured[row] && frame.index.is_member(row);
    (0..frame.len()).filter(counts).collect()
}
