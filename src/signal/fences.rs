//! The bounds beyond which a value is an outlier.

use serde::{Deserialize, Serialize};

use super::scaling::Spread;
use crate::numeric::stats::quantile;

/// Fences learned from no values are NaN, and nothing lies outside them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Fences {
    pub low: f64,
    pub high: f64,
}

impl Fences {
    /// `factor` interquartile ranges beyond the quartiles. Reorders `values`, which hold no NaN.
    pub fn quartiles(values: &mut [f64], factor: f64) -> Self {
        let (lower, upper) = (quantile(values, 0.25), quantile(values, 0.75));
        let reach = factor * (upper - lower);
        Self {
            low: lower - reach,
            high: upper + reach,
        }
    }

    /// `factor` population deviations from the mean.
    pub fn deviations(Spread { mean, variance, .. }: Spread, factor: f64) -> Self {
        let reach = factor * variance.sqrt();
        Self {
            low: mean - reach,
            high: mean + reach,
        }
    }

    /// A value on a fence is inside, and a missing one is no outlier.
    #[inline]
    pub fn excludes(self, value: f64) -> bool {
        (value < self.low) | (value > self.high)
    }

    #[inline]
    pub fn clip(self, value: f64) -> f64 {
        let raised = if value < self.low { self.low } else { value };
        if raised > self.high {
            self.high
        } else {
            raised
        }
    }
}

/// Each row's Euclidean distance to `centre`, which has one coordinate for each column.
pub fn distances(columns: &[&[f64]], centre: &[f64]) -> Vec<f64> {
    let mut squares = vec![0.0; columns.first().map_or(0, |column| column.len())];
    for (column, centre) in columns.iter().zip(centre) {
        for (square, value) in squares.iter_mut().zip(*column) {
            *square += (value - centre) * (value - centre);
        }
    }
    squares.into_iter().map(f64::sqrt).collect()
}
