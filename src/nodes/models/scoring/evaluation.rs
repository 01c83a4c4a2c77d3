//! One target's predictions beside the truth, pooled over frames, and their metrics.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::coefficients::Pairs;
use super::intervals::Timing;
use super::scored::{Piece, Scored};
use crate::learn::metrics::{Confusion, Roc, log_loss, r2, rmse};
use crate::numeric::stats::mean;
use crate::table::{Buffer, Class, Forecast, Frame, Metrics, Role, Target};

/// Some rows of a frame that holds both predictions and labels.
pub type RowRange<'a> = (&'a Frame, Range<usize>);

pub struct Evaluation {
    pub suffix: String,
    pub classes: Option<Arc<[Class]>>,
    /// These five cover the rows that have a prediction and a label.
    truth: Buffer<f64>,
    predicted: Buffer<f64>,
    baseline: Buffer<f64>,
    probabilities: Vec<Buffer<f64>>,
    timing: Arc<Timing>,
    pairs: Pairs,
    curves: OnceLock<Vec<(usize, Roc)>>,
}

/// How some rows are scored.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    /// Information coefficients compare the symbols of each date.
    pub by_date: bool,
    pub with_intervals: bool,
}

/// One target's metrics, as they are worked out.
pub struct Measured<'a> {
    metrics: Metrics,
    suffix: &'a str,
    pub with_intervals: bool,
}

impl Measured<'_> {
    pub fn add(&mut self, name: &str, value: f64) {
        self.metrics.insert(format!("{name}{}", self.suffix), value);
    }

    /// Adds a metric and, if they are wanted, its bounds, kept within the values that it can take.
    pub fn bounded(
        &mut self,
        name: &str,
        value: f64,
        [least, most]: [f64; 2],
        bounds: impl FnOnce() -> [f64; 2],
    ) {
        self.add(name, value);
        if self.with_intervals {
            for (end, bound) in ["low", "high"].into_iter().zip(bounds()) {
                self.add(&format!("{name}_{end}"), bound.clamp(least, most));
            }
        }
    }
}

impl Evaluation {
    /// One for each target that is predicted.
    pub fn all(ranges: &[RowRange]) -> Vec<Evaluation> {
        let mut by_target: IndexMap<String, Vec<Piece>> = IndexMap::new();
        for (frame, rows) in ranges {
            let targets = Target::all(frame);
            for forecast in Forecast::all(frame) {
                if let Some(target) = targets.iter().find(|t| t.suffix == forecast.suffix) {
                    let pieces = by_target.entry(forecast.suffix.clone()).or_default();
                    pieces.push(Piece {
                        index: &frame.index,
                        rows: rows.clone(),
                        forecast,
                        target: target.clone(),
                    });
                }
            }
        }
        by_target.values().map(|pieces| Self::of(pieces)).collect()
    }

    fn of(pieces: &[Piece]) -> Self {
        let (paired, labelled) = (Scored::with_returns(pieces), Scored::with_labels(pieces));
        let first = &pieces[0].forecast;
        let probability = |class| labelled.column(|own| own.forecast.probabilities.get(class));
        let timing = Arc::new(labelled.timing());
        Self {
            suffix: first.suffix.clone(),
            classes: match &first.role {
                Role::Class(classes) => Some(classes.clone()),
                _ => None,
            },
            truth: labelled.column(|own| Some(&own.target.label)),
            predicted: labelled.column(|own| Some(&own.forecast.prediction)),
            baseline: labelled.column(|own| own.forecast.baseline.as_ref()),
            probabilities: (0..first.probabilities.len()).map(probability).collect(),
            pairs: Pairs {
                scores: paired.column(|own| Some(&own.forecast.score)),
                returns: paired.column(|own| Some(&own.target.forward_return)),
                tradable: paired.column(|own| Some(&own.target.tradable.as_ref()?.change)),
                timing: match paired.has_rows_of(&labelled) {
                    true => timing.clone(),
                    false => Arc::new(paired.timing()),
                },
            },
            timing,
            curves: OnceLock::new(),
        }
    }

    /// In the order of [`METRICS`](super::METRICS).
    pub fn metrics(&self, manner: Manner) -> Metrics {
        let empty = || Measured {
            metrics: Metrics::new(),
            suffix: &self.suffix,
            with_intervals: manner.with_intervals,
        };
        let (mut measured, mut of_pairs) = (empty(), empty());
        rayon::join(
            || match self.confusion() {
                Some(confusion) => self.of_classes(&confusion, &mut measured),
                None => self.of_values(&mut measured),
            },
            || match manner.by_date {
                true => self.pairs.over_dates(&mut of_pairs),
                false => self.pairs.over_rows(&mut of_pairs),
            },
        );
        measured.metrics.extend(of_pairs.metrics);
        measured.add("scored_rows", self.truth.len() as f64);
        measured.metrics
    }

    pub fn confusion(&self) -> Option<Confusion> {
        let classes = self.classes.as_ref()?.len();
        Some(Confusion::new(classes, &self.truth, &self.predicted))
    }

    /// Of the positive class, or else of each class that occurs.
    pub fn curves(&self) -> &[(usize, Roc)] {
        self.curves.get_or_init(|| {
            let classes = self.probabilities.iter().enumerate();
            let wanted = classes.filter(|(class, _)| self.positive().is_none_or(|p| p == *class));
            let curve =
                |(class, p): (_, &Buffer<_>)| Some((class, Roc::new(class, &self.truth, p)?));
            wanted.filter_map(curve).collect()
        })
    }

    /// Of two classes, the one that a trader would rather buy.
    fn positive(&self) -> Option<usize> {
        match self.classes.as_deref()? {
            [first, second] => Some(usize::from(second.side > first.side)),
            _ => None,
        }
    }

    fn baseline(&self) -> Option<&[f64]> {
        let is_whole = self.baseline.iter().all(|value| value.is_finite());
        (is_whole && !self.baseline.is_empty()).then_some(&self.baseline)
    }

    /// The bounds of a score whose error is that of the mean of `term` over the labelled rows.
    fn around(&self, score: f64, term: impl Fn(usize) -> f64) -> [f64; 2] {
        let terms = (0..self.truth.len()).map(term);
        self.timing.dates().around(score, terms)
    }

    fn of_classes(&self, confusion: &Confusion, measured: &mut Measured) {
        let accuracy = confusion.accuracy();
        let hit = |predicted: &[f64], row: usize| f64::from(predicted[row] == self.truth[row]);
        measured.bounded("accuracy", accuracy, [0.0, 1.0], || {
            self.around(accuracy, |row| hit(&self.predicted, row))
        });
        if let Some(baseline) = self.baseline() {
            let to_beat = Confusion::new(confusion.counts.len(), &self.truth, baseline).accuracy();
            measured.add("baseline_accuracy", to_beat);
            let lead = accuracy - to_beat;
            measured.bounded("accuracy_lead", lead, [-1.0, 1.0], || {
                self.around(lead, |row| hit(&self.predicted, row) - hit(baseline, row))
            });
        }
        measured.add("balanced_accuracy", confusion.balanced_accuracy());
        let shares = confusion.precision_recall_f1(self.positive());
        for (name, share) in ["precision", "recall", "f1"].into_iter().zip(shares) {
            measured.add(name, share);
        }
        if !self.probabilities.is_empty() {
            let areas: Vec<f64> = self.curves().iter().map(|(_, roc)| roc.area()).collect();
            let given = |(row, &class): (usize, &f64)| self.probabilities[class as usize][row];
            measured.add("auc", mean(&areas));
            measured.add(
                "log_loss",
                log_loss(self.truth.iter().enumerate().map(given)),
            );
        }
    }

    fn of_values(&self, measured: &mut Measured) {
        let error = rmse(&self.truth, &self.predicted);
        measured.add("rmse", error);
        if let Some(baseline) = self.baseline() {
            let to_beat = rmse(&self.truth, baseline);
            measured.add("baseline_rmse", to_beat);
            // A root moves by half the change in its square, over itself.
            let part = |predicted: &[f64], root: f64, row: usize| {
                (predicted[row] - self.truth[row]).powi(2) / (2.0 * root).max(f64::MIN_POSITIVE)
            };
            let term = |row| part(baseline, to_beat, row) - part(&self.predicted, error, row);
            let lead = to_beat - error;
            let any = [f64::NEG_INFINITY, f64::INFINITY];
            measured.bounded("rmse_lead", lead, any, || self.around(lead, term));
        }
        measured.add("r2", r2(&self.truth, &self.predicted));
    }
}
