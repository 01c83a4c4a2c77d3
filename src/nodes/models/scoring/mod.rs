//! Judges predictions against the labels of their test rows.

mod catalogue;
mod coefficients;
mod evaluation;
mod figures;
mod intervals;
mod scored;
mod seeds;

pub use catalogue::{INTERVALS, METRICS};
pub(super) use seeds::seed_columns;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use self::evaluation::{Evaluation, Manner, RowRange};
use crate::nodes::{Context, Edge, Evaluator, Inputs, Node, Port, Reads, Work};
use crate::table::{FOLD, FoldDates, Frame, Metrics, Panel, time};

/// The evaluator that the engine attaches to every node that predicts labels.
pub struct Scoring;

impl Node for Scoring {
    fn ports(&self) -> Vec<Port> {
        let input = Port {
            name: "input",
            reads: Reads::Predictions,
            nodes: Vec::new(),
        };
        vec![input, Port::own_labels()]
    }

    fn output(&self) -> Edge {
        Edge::Findings
    }

    fn work(&self) -> Work<'_> {
        Work::Evaluator(self)
    }
}

impl Evaluator for Scoring {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let joined = inputs.input().map(|frame| {
            let labels = inputs.port("labels").serving(&frame.symbol);
            let labels = labels.with_context(|| format!("{} has no labels", frame.symbol))?;
            Ok(join(frame, labels))
        })?;
        let judge = |frame: &Frame| {
            let evaluations = Evaluation::all(&[(frame, 0..frame.len())]);
            let tables = evaluations.iter().map(|e| figures::table(e, &frame.symbol));
            (
                measure(&evaluations, Manner::default()),
                tables.flatten().collect(),
            )
        };
        let judged: Vec<(Metrics, Vec<_>)> = joined.frames.par_iter().map(judge).collect();
        let findings = &mut context.findings;
        for (frame, (metrics, tables)) in joined.frames.iter().zip(judged) {
            let symbol = frame.symbol.clone();
            findings.scores.symbols.insert(symbol, metrics);
            for table in tables {
                let all = &mut findings.details.tables;
                match all.iter_mut().find(|known| known.name == table.name) {
                    Some(known) => known.rows.extend(table.rows),
                    None => all.push(table),
                }
            }
        }
        Ok(joined)
    }

    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()> {
        let plainly = plainly(evaluated, context.pooled);
        let overall = || {
            let evaluations = Evaluation::all(&whole(evaluated));
            let figures: Vec<_> = evaluations.iter().flat_map(figures::figures).collect();
            let manner = Manner {
                with_intervals: true,
                ..plainly
            };
            (measure(&evaluations, manner), figures)
        };
        let folds = folds(evaluated);
        let is_uneven = |(_, ranges): &(usize, Vec<RowRange>)| {
            let start = |(frame, rows): &RowRange| frame.index.time[rows.start];
            FoldDates::lie_apart(ranges.iter().map(start))
        };
        // A pool's folds are the same for all symbols, however late one joins.
        let years = match !context.pooled && folds.iter().any(is_uneven) {
            true => years(evaluated),
            false => Vec::new(),
        };
        let periods = || rayon::join(|| each(folds, plainly), || each(years, plainly));
        let ((overall, figures), (each_fold, each_year)) = rayon::join(overall, periods);
        let findings = &mut context.findings;
        findings.scores.overall.extend(overall);
        findings.scores.folds.extend(each_fold);
        findings.details.figures.extend(figures);
        findings.details.years = each_year;
        seeds::report(evaluated, plainly, findings);
        Ok(())
    }
}

/// The overall metrics of some predictions, without intervals. Rows are matched with `labels` by
/// symbol and time.
pub fn metrics(predictions: &Panel, labels: &Panel, pooled: bool) -> Metrics {
    let labelled = |frame| Some(join(frame, labels.serving(&frame.symbol)?));
    let joined: Panel = predictions.frames.iter().filter_map(labelled).collect();
    measure(&Evaluation::all(&whole(&joined)), plainly(&joined, pooled))
}

fn plainly(joined: &Panel, pooled: bool) -> Manner {
    Manner {
        by_date: pooled && joined.frames.len() > 1,
        with_intervals: false,
    }
}

/// The predictions with the labels' columns beside them.
fn join(predictions: &Frame, labels: &Frame) -> Frame {
    let mut joined = predictions.clone();
    joined
        .columns
        .extend(labels.on_rows(&predictions.index).columns);
    joined
}

fn whole<'a>(joined: &'a Panel) -> Vec<RowRange<'a>> {
    let range = |frame: &'a Frame| (frame, 0..frame.len());
    joined.frames.iter().map(range).collect()
}

fn folds(joined: &Panel) -> Vec<(usize, Vec<RowRange<'_>>)> {
    let mut ranges: BTreeMap<usize, Vec<RowRange>> = BTreeMap::new();
    for frame in &joined.frames {
        let folds = frame.internal(FOLD).map_or(&[][..], |fold| &fold.values);
        let mut end = 0;
        for run in folds.chunk_by(|a, b| a == b) {
            end += run.len();
            let range = (frame, end - run.len()..end);
            ranges.entry(run[0] as usize).or_default().push(range);
        }
    }
    ranges.into_iter().collect()
}

fn years(joined: &Panel) -> Vec<(i16, Vec<RowRange<'_>>)> {
    let mut ranges: BTreeMap<i16, Vec<RowRange>> = BTreeMap::new();
    for frame in &joined.frames {
        for (year, rows) in time::years(&frame.index.time) {
            ranges.entry(year).or_default().push((frame, rows));
        }
    }
    ranges.into_iter().collect()
}

fn each<K: Send>(periods: Vec<(K, Vec<RowRange>)>, manner: Manner) -> Vec<(K, Metrics)> {
    let judge = |(key, ranges): (K, Vec<_>)| (key, measure(&Evaluation::all(&ranges), manner));
    periods.into_par_iter().map(judge).collect()
}

fn measure(evaluations: &[Evaluation], manner: Manner) -> Metrics {
    let metrics = |evaluation: &Evaluation| evaluation.metrics(manner);
    evaluations.iter().flat_map(metrics).collect()
}
