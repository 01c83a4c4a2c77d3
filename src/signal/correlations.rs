//! Correlations between columns that may have gaps. Each pair uses the rows on which both have a
//! value, as pandas does; a constant column's correlations are NaN.

use ndarray::Array2;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::series::all_finite;
use super::stats::{correlation, moments, ranks};
use crate::learn::metrics::rank_correlation;
use crate::learn::simd::{Start, product};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Correlation {
    /// Of the values.
    #[default]
    Pearson,
    /// Of their ranks.
    Spearman,
}

impl Correlation {
    pub fn between(self, x: &[f64], y: &[f64]) -> f64 {
        let pairs = x
            .iter()
            .zip(y)
            .filter(|(x, y)| x.is_finite() && y.is_finite());
        let (x, y): (Vec<f64>, Vec<f64>) = pairs.unzip();
        match self {
            Self::Pearson => correlation(&x, &y),
            Self::Spearman => rank_correlation(&x, &y),
        }
    }

    /// Every column against every other. Those without gaps are `Z·Zᵀ`, where a row of `Z` is a
    /// column less its mean, scaled to length 1.
    pub fn matrix(self, columns: &[&[f64]]) -> Array2<f64> {
        let (count, rows) = (
            columns.len(),
            columns.first().map_or(0, |column| column.len()),
        );
        let whole: Vec<bool> = columns
            .iter()
            .map(|column| rows > 0 && all_finite(column))
            .collect();
        let mut units = Array2::zeros((count, rows));
        let each_unit = units.outer_iter_mut().into_par_iter().enumerate();
        each_unit
            .filter(|(column, _)| whole[*column])
            .for_each(|(column, mut unit)| {
                let ranked = (self == Self::Spearman).then(|| ranks(columns[column]));
                let values = ranked.as_deref().unwrap_or(columns[column]);
                let (mean, variance) = moments(values);
                let factor = (variance * rows as f64).sqrt().recip();
                for (unit, value) in unit.iter_mut().zip(values) {
                    *unit = (value - mean) * factor;
                }
            });
        let mut matrix = Array2::zeros((count, count));
        product(matrix.view_mut(), Start::Zero, units.view(), units.t());

        let pairs = (0..count).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let ragged: Vec<_> = pairs.filter(|&(i, j)| !whole[i] || !whole[j]).collect();
        let values: Vec<f64> = ragged
            .par_iter()
            .map(|&(i, j)| self.between(columns[i], columns[j]))
            .collect();
        for ((i, j), value) in ragged.into_iter().zip(values) {
            (matrix[[i, j]], matrix[[j, i]]) = (value, value);
        }
        matrix.mapv_into(|value| value.clamp(-1.0, 1.0))
    }
}
