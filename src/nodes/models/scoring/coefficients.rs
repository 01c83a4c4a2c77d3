//! Information coefficients: how scores correlate with the returns that follow them.

use std::cell::LazyCell;
use std::sync::Arc;

use rayon::prelude::*;

use super::evaluation::Measured;
use super::intervals::Timing;
use crate::numeric::stats::{
    correlation, deviation, mean, moments, present, rank_correlation, ranks,
};
use crate::table::{Buffer, Time};

const NAMES: [&str; 3] = ["ic", "rank_ic", "tradable_ic"];
/// The dates that are worth a task of their own.
const TASK_DATES: usize = 64;
const RANGE: [f64; 2] = [-1.0, 1.0];

/// The rows that have a score and a return. Leaving out the rows without a label, such as the
/// middle ranks, would choose rows by their outcome.
pub struct Pairs {
    pub scores: Buffer<f64>,
    pub returns: Buffer<f64>,
    /// From the next fill; missing where there was none.
    pub tradable: Buffer<f64>,
    pub timing: Arc<Timing>,
}

impl Pairs {
    /// One correlation over all rows.
    pub fn over_rows(&self, measured: &mut Measured) {
        let with_intervals = measured.with_intervals;
        let measure = |x: &[f64], y: &[f64], timing: &Timing| {
            let value = correlation(x, y);
            let bounds = with_intervals.then(|| timing.dates().around_correlation(value, x, y));
            (value, bounds)
        };
        let of_ranks = || {
            let (x, y) = rayon::join(|| ranks(&self.scores), || ranks(&self.returns));
            measure(&x, &y, &self.timing)
        };
        let of_values = || {
            let (scores, returns) = self.traded(0..self.scores.len());
            let timing = match with_intervals {
                true => self.timing.of_present(&self.tradable),
                false => Timing::default(),
            };
            [
                measure(&self.scores, &self.returns, &self.timing),
                measure(&scores, &returns, &timing),
            ]
        };
        let ([plain, tradable], ranked) = rayon::join(of_values, of_ranks);
        for (name, (value, bounds)) in NAMES.into_iter().zip([plain, ranked, tradable]) {
            measured.bounded(name, value, RANGE, || bounds.unwrap_or_default());
        }
    }

    /// The mean of each date's correlation across symbols, without the dates that have none.
    pub fn over_dates(&self, measured: &mut Measured) {
        let times = self.timing.times.iter().copied();
        let mut order: Vec<(Time, usize)> = times.zip(0..).collect();
        // Each symbol's rows are a rising run, which the stable sort merges.
        order.sort_by_key(|&(time, _)| time);
        let dates = || order.chunk_by(|a, b| a.0 == b.0);
        let is_stopped = self.end_by_outcome(dates());
        // For the three coefficients, the date's correlation and its variance of the returns.
        let measure = |date: &[(Time, usize)]| {
            let pair = |&(_, row): &(Time, usize)| (self.scores[row], self.returns[row]);
            let (x, y): (Vec<f64>, Vec<f64>) = date.iter().map(pair).unzip();
            let (traded_x, traded_y) = self.traded(date.iter().map(|&(_, row)| row));
            let ranked = match is_stopped {
                true => correlation(&ranks(&x), &y),
                false => rank_correlation(&x, &y),
            };
            let variances = is_stopped.then(|| [&y, &y, &traded_y].map(|own| moments(own).1));
            let correlations = [
                correlation(&x, &y),
                ranked,
                correlation(&traded_x, &traded_y),
            ];
            (correlations, variances)
        };
        let each = Vec::from_iter(dates())
            .into_par_iter()
            .with_min_len(TASK_DATES);
        let each: Vec<_> = each.map(measure).collect();
        let daily = [0, 1, 2].map(|kind| {
            let mut daily = Vec::from_iter(each.iter().map(|own| own.0[kind]));
            let variances = || each.iter().filter_map(|own| Some(own.1?[kind]));
            let usual = mean(&present(variances()));
            for (correlation, variance) in daily.iter_mut().zip(variances()) {
                *correlation *= (variance / usual).sqrt();
            }
            daily
        });
        let timing = LazyCell::new(|| {
            let timed = |date: &[(Time, usize)]| {
                let spans = date.iter().map(|&(_, row)| self.timing.spans[row]);
                (date[0].0, spans.sum::<f64>() / date.len() as f64)
            };
            Timing::from_iter(dates().map(timed))
        });
        for (name, daily) in NAMES.into_iter().zip(&daily) {
            let values = present(daily.iter().copied());
            measured.bounded(name, mean(&values), RANGE, || {
                timing
                    .of_present(daily)
                    .dates()
                    .around(mean(&values), values.iter().copied())
            });
        }
        let [plain, ..] = daily.map(present);
        let ratio = Some(mean(&plain) / deviation(&plain, 1)).filter(|ratio| ratio.is_finite());
        measured.add("icir", ratio.unwrap_or(f64::NAN));
    }

    /// Whether the labels of one date often end at different times, as at barriers.
    ///
    /// Such returns are skewed: many small gains and a few large losses, say. Their ranks, or each
    /// date's own spread, would shrink the large ones and show an edge in noise. So they are not
    /// ranked, and are divided by one spread for all dates.
    fn end_by_outcome<'a>(&self, dates: impl Iterator<Item = &'a [(Time, usize)]>) -> bool {
        let (mut pairs, mut unlike) = (0, 0);
        for pair in dates.flat_map(|date| date.windows(2)) {
            pairs += 1;
            unlike += usize::from(self.timing.spans[pair[0].1] != self.timing.spans[pair[1].1]);
        }
        4 * unlike > pairs
    }

    /// The scores and tradable returns of those of `rows` that have one.
    fn traded(&self, rows: impl ExactSizeIterator<Item = usize>) -> (Vec<f64>, Vec<f64>) {
        let mut both = (
            Vec::with_capacity(rows.len()),
            Vec::with_capacity(rows.len()),
        );
        let pairs = rows.map(|row| (self.scores[row], self.tradable[row]));
        both.extend(pairs.filter(|(_, change)| !change.is_nan()));
        both
    }
}
