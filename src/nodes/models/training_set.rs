//! From features and purged labels to the problem that a learner solves.

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::samples::{self, Picked};
use super::weights::Weighting;
use crate::learn::{Dataset, Needs, Problem, Task, TooFewRows};
use crate::table::{Findings, Frame, Length, Panel, Role, Target, clock};

const UNWEIGHTED: &str = "{n} training rows were skipped because their `sample_weight` is missing";

/// Which rows are learnt from, and how much each counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    pub needs: Needs,
    /// Give every class the same weight in all.
    pub balanced: bool,
    /// Only the first usable row of each span, or of each so many usable rows. Not zero.
    pub every: Option<Length>,
    pub seed: u64,
}

/// One target's training data.
pub struct TrainingSet {
    /// Its task counts the classes in `present`. If that is one, there is nothing to learn.
    pub problem: Problem,
    /// The classes that occur in training, as positions among the target's classes. The problem's
    /// labels are positions in this list.
    pub present: Vec<usize>,
    /// The most common class, as a position among the target's classes, or the mean.
    pub baseline: f64,
    /// The rows behind the problem's `train`, and behind its `holdout`.
    pub train: Picked,
    pub holdout: Picked,
}

impl TrainingSet {
    /// `labels` has the frames and rows of `features`; `target` counts among [`Target::all`].
    pub fn new(
        features: &Panel,
        labels: &Panel,
        target: usize,
        sampling: Sampling,
        findings: &mut Findings,
    ) -> Result<Self> {
        Self::weighted(
            features,
            labels,
            target,
            sampling,
            &Weighting::default(),
            findings,
        )
    }

    pub(super) fn weighted(
        features: &Panel,
        labels: &Panel,
        target: usize,
        sampling: Sampling,
        weighting: &Weighting,
        findings: &mut Findings,
    ) -> Result<Self> {
        samples::require_columns(features)?;
        let own = |frame| Target::all(frame).into_iter().nth(target);
        let targets: Option<Vec<Target>> = labels.frames.iter().map(own).collect();
        let targets = targets.context("the labels have no `label` column")?;
        let frames = features.frames.par_iter().zip(&targets).enumerate();
        let usable = |(at, (frame, target))| {
            usable(frame, target, sampling, |row| weighting.of_row(at, row))
        };
        let (train, (skipped, unweighted)): (_, (_, Vec<_>)) = frames.map(usable).unzip();
        samples::note_skipped(features, skipped, findings);
        for (frame, rows) in features.frames.iter().zip(unweighted) {
            findings.rows(frame, rows, UNWEIGHTED);
        }

        let mut train = Picked(train);
        let labels: Vec<&[f64]> = targets.iter().map(|target| &*target.label).collect();
        let labels_of = |picked: &Picked| {
            let mut y = Vec::with_capacity(picked.len());
            picked.iter().for_each(|(f, row)| y.push(labels[f][row]));
            y
        };
        if train.len() < 2 {
            return Err(TooFewRows.into());
        }
        let classes = match &targets[0].role {
            Role::Class(classes) => Some(classes.len()),
            _ => None,
        };
        let mut y = labels_of(&train);
        let baseline = match classes {
            Some(classes) => majority(&count_classes(&y, classes)) as f64,
            None => crate::numeric::stats::mean(&y),
        };
        let mut holdout = Picked::default();
        if let Some(share) = sampling.needs.holdout {
            let cut;
            (holdout, cut) = train.split_off_last(share, features)?;
            train.retain(|frame, row| clock::is_settled(&targets[frame], row, cut - 1));
            y = labels_of(&train);
        }

        let counts = count_classes(&y, classes.unwrap_or(0));
        let present: Vec<usize> = (0..counts.len()).filter(|&c| counts[c] > 0).collect();
        if classes.is_some() {
            holdout.retain(|frame, row| counts[labels[frame][row] as usize] > 0);
        }
        if y.len() < 2 || sampling.needs.holdout.is_some() && holdout.is_empty() {
            return Err(TooFewRows.into());
        }
        let weights = weighting.of(&train, features, &targets);
        let balance = classes
            .filter(|_| sampling.balanced)
            .map(|classes| balance(&y, weights.as_deref(), classes));
        let dataset = |picked: &Picked, mut y: Vec<f64>, mut weights: Option<Vec<f64>>| {
            if let Some(balance) = &balance {
                let weights = weights.get_or_insert_with(|| vec![1.0; y.len()]);
                (weights.iter_mut().zip(&y)).for_each(|(w, &class)| *w *= balance[class as usize]);
            }
            if present.len() < counts.len() {
                let compact = |class: f64| present.partition_point(|&p| p < class as usize);
                y.iter_mut().for_each(|y| *y = compact(*y) as f64);
            }
            Dataset {
                samples: picked.samples_for(features, sampling.needs),
                y,
                weights,
            }
        };
        let problem = Problem {
            task: classes.map_or(Task::Regression, |_| Task::Classes(present.len())),
            train: dataset(&train, y, weights),
            holdout: (!holdout.is_empty()).then(|| {
                let weights = weighting.of(&holdout, features, &targets);
                dataset(&holdout, labels_of(&holdout), weights)
            }),
            seed: sampling.seed,
            cancel: Default::default(),
        };
        Ok(Self {
            problem,
            present,
            baseline,
            train,
            holdout,
        })
    }
}

/// The rows to learn from; then the labelled rows that a gap cost, in the features and in the weights.
fn usable(
    frame: &Frame,
    target: &Target,
    sampling: Sampling,
    weight: impl Fn(usize) -> f64,
) -> (Vec<usize>, (Vec<usize>, Vec<usize>)) {
    let first = samples::first_row(frame, sampling.needs.window.unwrap_or(1));
    let (label, readable) = (&*target.label, samples::readable(frame, sampling.needs));
    let mut rows = frame.trainable_rows();
    rows.retain(|&row| row >= first && label[row].is_finite());
    let skipped = rows.extract_if(.., |row| !readable[*row]).collect();
    let unweighted = rows
        .extract_if(.., |row| !weight(*row).is_finite())
        .collect();
    rows.retain(|&row| weight(row) > 0.0);
    match sampling.every {
        Some(Length::Span(span)) => rows.dedup_by_key(|row| span.period(frame.index.local(*row))),
        Some(Length::Bars(bars)) => rows = rows.into_iter().step_by(bars).collect(),
        None => {}
    }
    (rows, (skipped, unweighted))
}

/// For each class, the factor that gives all classes that occur the same weight in all.
fn balance(y: &[f64], weights: Option<&[f64]>, classes: usize) -> Vec<f64> {
    let mut totals = vec![0.0; classes];
    for (row, &class) in y.iter().enumerate() {
        totals[class as usize] += weights.map_or(1.0, |weights| weights[row]);
    }
    let even_share = y.len() as f64 / totals.iter().filter(|&&total| total > 0.0).count() as f64;
    totals.iter().map(|total| even_share / total).collect()
}

fn count_classes(y: &[f64], classes: usize) -> Vec<usize> {
    let mut counts = vec![0; classes];
    if classes > 0 {
        y.iter().for_each(|&class| counts[class as usize] += 1);
    }
    counts
}

/// Ties go to the first class.
fn majority(counts: &[usize]) -> usize {
    let most = (0..counts.len()).rev().max_by_key(|&class| counts[class]);
    most.unwrap_or(0)
}
