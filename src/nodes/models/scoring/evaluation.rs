//! One target's predictions beside the truth, pooled over frames, and their metrics.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::learn::metrics::{Confusion, Roc, log_loss, r2, rmse};
use crate::numeric::stats::{correlation, deviation, mean, present, rank_correlation};
use crate::table::{Class, Forecast, Frame, Role, Target, Time};

/// Some rows of a frame that holds both predictions and labels.
pub type RowRange<'a> = (&'a Frame, Range<usize>);

#[derive(Default)]
pub struct Evaluation {
    pub suffix: String,
    pub classes: Option<Arc<[Class]>>,
    /// These four cover the rows that have a prediction and a label.
    truth: Vec<f64>,
    predicted: Vec<f64>,
    baseline: Vec<f64>,
    probabilities: Vec<Vec<f64>>,
    /// These three cover the rows that have a score and a return. Leaving out the rows without a
    /// label, such as the middle ranks, would choose rows by their outcome.
    scores: Vec<f64>,
    returns: Vec<f64>,
    times: Vec<Time>,
    curves: OnceLock<Vec<(usize, Roc)>>,
}

impl Evaluation {
    /// One for each target that is predicted.
    pub fn all(ranges: &[RowRange]) -> Vec<Evaluation> {
        let mut evaluations: Vec<Evaluation> = Vec::new();
        for range in ranges {
            let targets = Target::all(range.0);
            for forecast in Forecast::all(range.0) {
                let Some(target) = targets.iter().find(|t| t.suffix == forecast.suffix) else {
                    continue;
                };
                let known = evaluations
                    .iter()
                    .position(|evaluation| evaluation.suffix == forecast.suffix);
                let position = known.unwrap_or_else(|| {
                    evaluations.push(Evaluation::blank(&forecast));
                    evaluations.len() - 1
                });
                evaluations[position].add(range, &forecast, target);
            }
        }
        evaluations
    }

    fn blank(forecast: &Forecast) -> Self {
        Self {
            suffix: forecast.suffix.clone(),
            classes: match &forecast.role {
                Role::Class(classes) => Some(classes.clone()),
                _ => None,
            },
            probabilities: vec![Vec::new(); forecast.probabilities.len()],
            ..Self::default()
        }
    }

    fn add(&mut self, (frame, rows): &RowRange, forecast: &Forecast, target: &Target) {
        let rows_with = |columns: &[&[f64]]| -> Vec<usize> {
            let has_all = |row: usize| columns.iter().all(|column| column[row].is_finite());
            let counts = |&row: &usize| frame.index.is_member(row) && has_all(row);
            rows.clone().filter(counts).collect()
        };
        let copy = |to: &mut Vec<f64>, from: &[f64], rows: &[usize]| {
            to.extend(rows.iter().map(|&row| from[row]));
        };
        let rows = rows_with(&[&forecast.score, &target.forward_return]);
        copy(&mut self.scores, &forecast.score, &rows);
        copy(&mut self.returns, &target.forward_return, &rows);
        self.times.extend_from_slice(&frame.index.time.take(&rows));
        if forecast.role != target.role {
            return;
        }
        let mut needed: Vec<&[f64]> = vec![&forecast.prediction, &target.label];
        needed.extend(forecast.probabilities.iter().map(|column| &**column));
        let rows = rows_with(&needed);
        copy(&mut self.truth, &target.label, &rows);
        copy(&mut self.predicted, &forecast.prediction, &rows);
        if let Some(baseline) = &forecast.baseline {
            copy(&mut self.baseline, baseline, &rows);
        }
        for (to, from) in self.probabilities.iter_mut().zip(&forecast.probabilities) {
            copy(to, from, &rows);
        }
    }

    /// In the order of [`METRICS`](super::METRICS).
    pub fn metrics(&self, by_date: bool) -> Vec<(&'static str, f64)> {
        let mut metrics = match self.confusion() {
            Some(confusion) => self.of_classes(&confusion),
            None => self.of_values(),
        };
        if by_date {
            metrics.extend(self.daily_coefficients());
        } else {
            metrics.push(("ic", correlation(&self.scores, &self.returns)));
            metrics.push(("rank_ic", rank_correlation(&self.scores, &self.returns)));
        }
        metrics.push(("scored_rows", self.truth.len() as f64));
        metrics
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
            let curve = |(class, p): (_, &Vec<_>)| Some((class, Roc::new(class, &self.truth, p)?));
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
        let whole = !self.baseline.is_empty() && self.baseline.len() == self.truth.len();
        (whole && self.baseline.iter().all(|value| value.is_finite())).then_some(&self.baseline)
    }

    fn of_classes(&self, confusion: &Confusion) -> Vec<(&'static str, f64)> {
        let mut metrics = vec![("accuracy", confusion.accuracy())];
        if let Some(baseline) = self.baseline() {
            let confusion = Confusion::new(confusion.counts.len(), &self.truth, baseline);
            metrics.push(("baseline_accuracy", confusion.accuracy()));
        }
        metrics.push(("balanced_accuracy", confusion.balanced_accuracy()));
        let shares = confusion.precision_recall_f1(self.positive());
        metrics.extend(["precision", "recall", "f1"].into_iter().zip(shares));
        if !self.probabilities.is_empty() {
            let areas: Vec<f64> = self.curves().iter().map(|(_, roc)| roc.area()).collect();
            let given = |(row, &class): (usize, &f64)| self.probabilities[class as usize][row];
            let loss = log_loss(self.truth.iter().enumerate().map(given));
            metrics.extend([("auc", mean(&areas)), ("log_loss", loss)]);
        }
        metrics
    }

    fn of_values(&self) -> Vec<(&'static str, f64)> {
        let mut metrics = vec![("rmse", rmse(&self.truth, &self.predicted))];
        if let Some(baseline) = self.baseline() {
            metrics.push(("baseline_rmse", rmse(&self.truth, baseline)));
        }
        metrics.push(("r2", r2(&self.truth, &self.predicted)));
        metrics
    }

    /// Dates on which a correlation is undefined are left out of its mean.
    fn daily_coefficients(&self) -> [(&'static str, f64); 3] {
        let mut order: Vec<(Time, usize)> = self.times.iter().copied().zip(0..).collect();
        // Each symbol's rows are a rising run, which the stable sort merges.
        order.sort_by_key(|&(time, _)| time);
        let correlations = |date: &[(Time, usize)]| {
            let pair = |&(_, row): &(Time, usize)| (self.scores[row], self.returns[row]);
            let (x, y): (Vec<f64>, Vec<f64>) = date.iter().map(pair).unzip();
            (correlation(&x, &y), rank_correlation(&x, &y))
        };
        let dates = order.chunk_by(|a, b| a.0 == b.0);
        let (plain, ranked): (Vec<f64>, Vec<f64>) = dates.map(correlations).unzip();
        let plain = present(plain);
        let ratio = Some(mean(&plain) / deviation(&plain, 1)).filter(|ratio| ratio.is_finite());
        [
            ("ic", mean(&plain)),
            ("rank_ic", mean(&present(ranked))),
            ("icir", ratio.unwrap_or(f64::NAN)),
        ]
    }
}
