//! 95% intervals for scores whose rows are not independent.
//!
//! A score's error is close to a sum of one term for each row. The terms of a date are added up,
//! since symbols move together. The variance of the sum of these `z` is then read from their slowest
//! waves, so that it holds whatever neighbouring dates share (the equal-weighted cosine estimator):
//!
//! variance = mean over j = 1..ν of 2 (Σ z cos(π j u))², with Student's t on ν degrees of freedom,
//!
//! where `u` is the share of the rows that lie before the middle of a date.

use std::f64::consts::PI;
use std::sync::OnceLock;

use rayon::prelude::*;

use crate::numeric::simd::vectorized;
use crate::numeric::stats::{moments, sum_by};
use crate::table::{Buffer, Time, clock};

/// The 97.5% points of Student's t for 1 to 40 degrees of freedom, from `scipy.stats.t.ppf`.
/// More waves would narrow an interval by 3% at most, and see less of a slow change.
#[rustfmt::skip]
const STUDENT: [f64; 40] = [
    12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060, 2.2622, 2.2281,
    2.2010, 2.1788, 2.1604, 2.1448, 2.1314, 2.1199, 2.1098, 2.1009, 2.0930, 2.0860,
    2.0796, 2.0739, 2.0687, 2.0639, 2.0595, 2.0555, 2.0518, 2.0484, 2.0452, 2.0423,
    2.0395, 2.0369, 2.0345, 2.0322, 2.0301, 2.0281, 2.0262, 2.0244, 2.0227, 2.0211,
];
/// With this many label lengths for each wave, overlap hides at most 3% of the variance.
const LABELS_PER_WAVE: f64 = 3.0;
/// Each of a date's cosines waits for the one before, so several dates go side by side.
const ABREAST: usize = 32;
/// The dates that are worth a task of their own.
const TASK: usize = 256 * ABREAST;

/// When each row is stamped, and how long its label takes to settle.
#[derive(Default)]
pub struct Timing {
    pub times: Buffer<Time>,
    pub spans: Buffer<f64>,
    dates: OnceLock<Dates>,
}

impl FromIterator<(Time, f64)> for Timing {
    fn from_iter<I: IntoIterator<Item = (Time, f64)>>(rows: I) -> Self {
        let rows = rows.into_iter();
        let most = rows.size_hint().1.unwrap_or_default();
        let mut both = (Vec::with_capacity(most), Vec::with_capacity(most));
        both.extend(rows);
        Self::new(both.0.into(), both.1.into())
    }
}

impl Timing {
    pub fn new(times: Buffer<Time>, spans: Buffer<f64>) -> Self {
        Self {
            times,
            spans,
            dates: OnceLock::new(),
        }
    }

    pub fn dates(&self) -> &Dates {
        self.dates.get_or_init(|| Dates::new(self))
    }

    /// Of the rows on which `values` is not missing.
    pub fn of_present(&self, values: &[f64]) -> Self {
        let rows = (0..values.len()).filter(|&row| !values[row].is_nan());
        rows.map(|row| (self.times[row], self.spans[row])).collect()
    }
}

/// Rows grouped by their stamps.
pub struct Dates {
    /// Each row's date.
    of_rows: Vec<u32>,
    /// For each date, the rows up to and including its own.
    ends: Vec<f64>,
    waves: usize,
}

impl Dates {
    fn new(timing: &Timing) -> Self {
        let runs = || timing.times.chunk_by(|a, b| a < b);
        let times = clock::union(runs());
        let mut dates = Self {
            of_rows: Vec::with_capacity(timing.times.len()),
            ends: vec![0.0; times.len()],
            waves: 0,
        };
        for date in runs().flat_map(|run| clock::steps(run, &times)) {
            dates.of_rows.push(date as u32);
            dates.ends[date] += 1.0;
        }
        dates.ends = running(dates.ends);
        let spans = dates.sums(timing.spans.iter().copied());
        // The pairs of rows in which the second starts while the first's label is unsettled.
        let pairs = |date: usize| {
            let count = dates.ends[date] - dates.rows_before(date);
            let settled = times[date].saturating_add((spans[date] / count) as Time);
            // Most labels settle within a few dates, so the search starts near.
            let (later, mut reach) = (&times[date + 1..], 2);
            while later.get(reach).is_some_and(|&time| time < settled) {
                reach *= 4;
            }
            let last =
                later[..reach.min(later.len())].partition_point(|&time| time < settled) + date;
            count * (dates.ends[last] - dates.rows_before(date))
        };
        let labels = dates.rows().powi(2) / (0..times.len()).map(pairs).sum::<f64>();
        let most = 0.4 * libm::cbrt(times.len() as f64).powi(2);
        dates.waves = ((labels / LABELS_PER_WAVE).min(most) as usize).min(STUDENT.len());
        dates
    }

    fn rows(&self) -> f64 {
        self.of_rows.len() as f64
    }

    fn rows_before(&self, date: usize) -> f64 {
        date.checked_sub(1).map_or(0.0, |date| self.ends[date])
    }

    fn sums(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.ends.len()];
        for (&date, value) in self.of_rows.iter().zip(values) {
            sums[date as usize] += value;
        }
        sums
    }

    /// Half the width of the interval of the mean of `terms`, one for each row. NaN with too few.
    fn margin(&self, terms: impl Iterator<Item = f64>) -> f64 {
        let Some(student) = STUDENT[..self.waves].last() else {
            return f64::NAN;
        };
        let mut sums = self.sums(terms);
        let centre = sum_by(&sums, |sum| sum) / self.rows();
        for (date, sum) in sums.iter_mut().enumerate() {
            *sum -= centre * (self.ends[date] - self.rows_before(date));
        }
        let tasks = sums.par_chunks(TASK).enumerate();
        let parts: Vec<_> = tasks
            .map(|(task, sums)| self.waves(task * TASK, sums))
            .collect();
        let wave = |wave: usize| parts.iter().map(|part| part[wave]).sum::<f64>();
        let squares: f64 = (0..self.waves).map(|own| wave(own).powi(2)).sum();
        student * (2.0 * squares / self.waves as f64).sqrt() / self.rows()
    }

    /// What the `sums` of some dates, from `first_date` on, add to each wave.
    fn waves(&self, first_date: usize, sums: &[f64]) -> Vec<f64> {
        let mut waves = vec![[0.0; ABREAST]; self.waves];
        let mut start = self.rows_before(first_date);
        for (some, ends) in sums
            .chunks(ABREAST)
            .zip(self.ends[first_date..].chunks(ABREAST))
        {
            let (mut sums, mut first) = ([0.0; ABREAST], [0.0; ABREAST]);
            for (at, (&sum, &end)) in some.iter().zip(ends).enumerate() {
                let middle = PI * (start + end) / (2.0 * self.rows());
                (sums[at], first[at], start) = (sum, libm::cos(middle), end);
            }
            vectorized(
                #[inline(always)]
                || {
                    let (mut previous, mut cosines) = ([1.0; ABREAST], first);
                    for wave in &mut waves {
                        for at in 0..ABREAST {
                            wave[at] += sums[at] * cosines[at];
                            let next = 2.0 * first[at] * cosines[at] - previous[at];
                            (previous[at], cosines[at]) = (cosines[at], next);
                        }
                    }
                },
            );
        }
        waves.iter().map(|lanes| lanes.iter().sum()).collect()
    }

    /// The bounds of a score whose error is that of the mean of `terms`.
    pub fn around(&self, score: f64, terms: impl Iterator<Item = f64>) -> [f64; 2] {
        let margin = self.margin(terms);
        [score - margin, score + margin]
    }

    /// The bounds of the `correlation` of scores with later returns, over all rows.
    ///
    /// A slow score that follows the price, such as its level, correlates with the returns of a
    /// random walk, because the mean that is taken from it holds later prices. So the bounds also
    /// cover the correlation without that bias: of each score less the mean so far with each return
    /// less the mean from then on.
    pub fn around_correlation(
        &self,
        correlation: f64,
        scores: &[f64],
        returns: &[f64],
    ) -> [f64; 2] {
        let (x, y) = (standardised(scores), standardised(returns));
        let pairs = || x.clone().zip(y.clone());
        let term = |(x, y): (f64, f64)| x * y - correlation * (x * x + y * y) / 2.0;
        let margin = self.margin(pairs().map(term));

        let [past_x, past_y] = [&x, &y].map(|values| running(self.sums(values.clone())));
        let product = |((x, y), &date): ((f64, f64), &u32)| {
            let date = date as usize;
            let sum = date.checked_sub(1).map_or(0.0, |date| past_y[date]);
            // Standardised returns sum to 0, so the later ones sum to minus the earlier.
            let later = -sum / (self.rows() - self.rows_before(date));
            (x - past_x[date] / self.ends[date]) * (y - later)
        };
        let unbiased = pairs().zip(&self.of_rows).map(product).sum::<f64>() / self.rows();
        [
            correlation.min(unbiased) - margin,
            correlation.max(unbiased) + margin,
        ]
    }
}

fn running(mut values: Vec<f64>) -> Vec<f64> {
    let mut sum = 0.0;
    for value in &mut values {
        sum += *value;
        *value = sum;
    }
    values
}

fn standardised(values: &[f64]) -> impl Iterator<Item = f64> + Clone {
    let (mean, variance) = moments(values);
    let unit = variance.sqrt().recip();
    values.iter().map(move |value| (value - mean) * unit)
}
