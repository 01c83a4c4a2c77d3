//! Judges predictions against the labels of their test rows.

mod catalogue;
mod exam;
mod pictures;

pub use catalogue::METRICS;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use self::exam::{Exam, Paper};
use crate::nodes::{Context, Edge, Inputs, Node, Port, Reads, Review, Work};
use crate::table::{FOLD, Frame, Metrics, Panel};

/// The review that the engine attaches to every node that predicts labels.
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
        Work::Review(self)
    }
}

impl Review for Scoring {
    fn review(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let joined = inputs.input().map(|frame| {
            let labels = inputs.port("labels").serving(&frame.symbol);
            let labels = labels.with_context(|| format!("{} has no labels", frame.symbol))?;
            Ok(join(frame, labels))
        })?;
        let judge = |frame: &Frame| {
            let exams = Exam::all(&[(frame, 0..frame.len())]);
            let tables = exams.iter().map(|e| pictures::table(e, &frame.symbol));
            (measure(&exams, false), tables.flatten().collect())
        };
        let judged: Vec<(Metrics, Vec<_>)> = joined.frames.par_iter().map(judge).collect();
        let findings = &mut context.findings;
        for (frame, (metrics, tables)) in joined.frames.iter().zip(judged) {
            let symbol = frame.symbol.clone();
            findings.scores.symbols.insert(symbol, metrics);
            for table in tables {
                let sheets = &mut findings.details.sheets;
                match sheets.iter_mut().find(|sheet| sheet.name == table.name) {
                    Some(sheet) => sheet.rows.extend(table.rows),
                    None => sheets.push(table),
                }
            }
        }
        Ok(joined)
    }

    fn conclude(&self, reviewed: &Panel, context: &mut Context) -> Result<()> {
        let by_date = context.pooled && reviewed.frames.len() > 1;
        let overall = || {
            let exams = Exam::all(&whole(reviewed));
            let figures: Vec<_> = exams.iter().flat_map(pictures::figures).collect();
            (measure(&exams, by_date), figures)
        };
        let each_fold = || {
            let folds = folds(reviewed).into_par_iter();
            let judge = |(fold, papers): (_, Vec<_>)| (fold, measure(&Exam::all(&papers), by_date));
            folds.map(judge).collect::<Vec<_>>()
        };
        let ((overall, figures), each_fold) = rayon::join(overall, each_fold);
        let findings = &mut context.findings;
        findings.scores.overall.extend(overall);
        findings.scores.folds.extend(each_fold);
        findings.details.figures.extend(figures);
        Ok(())
    }
}

/// The overall metrics of some predictions. Rows are matched with `labels` by symbol and time.
pub fn metrics(predictions: &Panel, labels: &Panel, pooled: bool) -> Metrics {
    let labelled = |frame| Some(join(frame, labels.serving(&frame.symbol)?));
    let joined: Panel = predictions.frames.iter().filter_map(labelled).collect();
    measure(
        &Exam::all(&whole(&joined)),
        pooled && joined.frames.len() > 1,
    )
}

/// The predictions with the labels' columns beside them.
fn join(predictions: &Frame, labels: &Frame) -> Frame {
    let mut joined = predictions.clone();
    if predictions.index.time == labels.index.time {
        joined.columns.extend(labels.columns.iter().cloned());
    } else {
        let rows = predictions.index.matches(&labels.index);
        let columns = labels.columns.iter().map(|column| column.gather(&rows));
        joined.columns.extend(columns);
    }
    joined
}

fn whole<'a>(joined: &'a Panel) -> Vec<Paper<'a>> {
    let paper = |frame: &'a Frame| (frame, 0..frame.len());
    joined.frames.iter().map(paper).collect()
}

fn folds(joined: &Panel) -> Vec<(usize, Vec<Paper<'_>>)> {
    let mut papers: BTreeMap<usize, Vec<Paper>> = BTreeMap::new();
    for frame in &joined.frames {
        let folds = frame.internal(FOLD).map_or(&[][..], |fold| &fold.values);
        let mut end = 0;
        for run in folds.chunk_by(|a, b| a == b) {
            end += run.len();
            let paper = (frame, end - run.len()..end);
            papers.entry(run[0] as usize).or_default().push(paper);
        }
    }
    papers.into_iter().collect()
}

fn measure(exams: &[Exam], by_date: bool) -> Metrics {
    let named = |exam: &Exam| {
        let (metrics, suffix) = (exam.metrics(by_date).into_iter(), exam.suffix.clone());
        metrics.map(move |(name, value)| (format!("{name}{suffix}"), value))
    };
    exams.iter().flat_map(named).collect()
}
