//! Least squares with an intercept, and Newey–West errors.
//!
//! A coefficient's error is a sum of one term for each period: its row of (XᵀX)⁻¹Xᵀ times the
//! residuals. No correction is made for the number of coefficients, as in statsmodels.

use anyhow::{Result, ensure};

use crate::learn::algebra::Cholesky;
use crate::numeric::inference::{newey_west_variance, student_tails};
use crate::numeric::stats::{mean, moments};
use crate::trading::performance::ratio;

/// A column that the others explain to within one part in this many adds nothing of its own.
const MOST_INFLATION: f64 = 1e8;

pub struct Regression {
    /// The intercept first.
    pub estimates: Vec<Estimate>,
    pub r2: f64,
    pub residuals: Vec<f64>,
}

pub struct Estimate {
    pub value: f64,
    pub error: f64,
    pub t: f64,
    /// Two-sided, from Student's t.
    pub p: f64,
}

impl Regression {
    /// There must be more values than coefficients.
    pub fn new(y: &[f64], factors: &[(&str, &[f64])], lags: usize) -> Result<Self> {
        let ones = vec![1.0; y.len()];
        let x = Vec::from_iter([&ones[..]].into_iter().chain(factors.iter().map(|f| f.1)));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let gram = Cholesky::new(x.len(), &|i, j| dot(x[i], x[j]))?;
        let combined = |weights: &[f64]| {
            let row = |row: usize| x.iter().zip(weights).map(|(x, w)| x[row] * w).sum::<f64>();
            Vec::from_iter((0..y.len()).map(row))
        };
        let mut coefficients = Vec::from_iter(x.iter().map(|column| dot(column, y)));
        gram.solve(&mut coefficients);
        let fitted = combined(&coefficients);
        let residuals = Vec::from_iter(y.iter().zip(fitted).map(|(y, fitted)| y - fitted));

        let mut estimates = Vec::new();
        for (term, &value) in coefficients.iter().enumerate() {
            let mut inverse = Vec::from_iter((0..x.len()).map(|at| f64::from(at == term)));
            gram.solve(&mut inverse);
            if let Some((name, own)) = term.checked_sub(1).map(|factor| factors[factor]) {
                ensure!(
                    moments(own).1 > 0.0 && inverse[term] * dot(own, own) < MOST_INFLATION,
                    "`{name}` is constant, or a combination of the other factors; choose among them with `columns`"
                );
            }
            let influences = combined(&inverse).into_iter().zip(&residuals);
            let terms = Vec::from_iter(influences.map(|(weight, residual)| weight * residual));
            let error = newey_west_variance(&terms, lags).sqrt();
            let t = ratio(value, error);
            let p = student_tails(t, (y.len() - x.len()) as f64);
            estimates.push(Estimate { value, error, t, p });
        }
        let unexplained = mean(&Vec::from_iter(residuals.iter().map(|r| r * r)));
        Ok(Self {
            estimates,
            r2: 1.0 - ratio(unexplained, moments(y).1),
            residuals,
        })
    }
}
