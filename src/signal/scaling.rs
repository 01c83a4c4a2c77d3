//! Rules that rescale one column, learned from training values that hold no NaN.

use serde::{Deserialize, Serialize};

use super::series::finite;
use crate::numeric::simd::vectorized;
use crate::numeric::stats::{moments, quantile};

/// A spread this small beside the values themselves is rounding error: the column is constant.
const ROUNDING: f64 = 1e-12;

#[derive(Debug, Serialize, Deserialize)]
pub enum Scaler {
    /// (x − centre) · factor. The factor of a constant column is 0.
    Linear { centre: f64, factor: f64 },
    /// The number of x's bucket between rising edges, counted from 0.
    Buckets(Vec<f64>),
}

impl Scaler {
    pub fn standard(values: &[f64]) -> Self {
        let (mean, variance) = moments(values);
        Self::linear(mean, variance.sqrt())
    }

    pub fn min_max(values: &[f64]) -> Self {
        let (low, high) = extremes(values);
        Self::linear(low, high - low)
    }

    /// A column that varies only outside its quartiles, such as a rare flag, keeps its scale.
    pub fn robust(values: &mut [f64]) -> Self {
        let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| quantile(values, share));
        if is_negligible(upper - lower, median) && !is_constant(values) {
            return Self::Linear {
                centre: median,
                factor: 1.0,
            };
        }
        Self::linear(median, upper - lower)
    }

    pub fn buckets(values: &mut [f64], count: usize) -> Self {
        if values.is_empty() || is_constant(values) {
            return Self::min_max(values);
        }
        values.sort_unstable_by(f64::total_cmp);
        let edge = |bucket: usize| {
            // Whole numbers, so that an edge that falls on a value is exactly that value.
            let position = bucket * (values.len() - 1);
            let (low, high) = (values[position / count], values[position.div_ceil(count)]);
            low + (high - low) * ((position % count) as f64 / count as f64)
        };
        Self::Buckets((1..count).map(edge).collect())
    }

    fn linear(centre: f64, spread: f64) -> Self {
        let factor = if is_negligible(spread, centre) {
            0.0
        } else {
            1.0 / spread
        };
        Self::Linear { centre, factor }
    }

    pub fn apply(&self, values: &[f64]) -> Vec<f64> {
        match *self {
            Self::Linear { centre, factor } => {
                // Adding zero turns -0 into 0.
                let scale = move |value: &f64| finite((value - centre) * factor + 0.0);
                vectorized(
                    #[inline(always)]
                    || values.iter().map(scale).collect(),
                )
            }
            Self::Buckets(ref edges) => values.iter().map(|&value| bucket(edges, value)).collect(),
        }
    }
}

/// A value on an edge takes the bucket below. On several equal edges it takes the middle one, which
/// keeps a very common value apart from both its neighbours.
fn bucket(edges: &[f64], value: f64) -> f64 {
    let below = edges.partition_point(|&edge| edge < value);
    match edges.get(below) {
        _ if value.is_nan() => f64::NAN,
        Some(&edge) if edge == value => {
            below.midpoint(edges.partition_point(|&e| e <= value)) as f64
        }
        _ => below as f64,
    }
}

fn extremes(values: &[f64]) -> (f64, f64) {
    let first = values.first().copied().unwrap_or(f64::NAN);
    values.iter().fold((first, first), |(low, high), &value| {
        (low.min(value), high.max(value))
    })
}

fn is_constant(values: &[f64]) -> bool {
    let (low, high) = extremes(values);
    is_negligible(high - low, low)
}

fn is_negligible(spread: f64, centre: f64) -> bool {
    spread <= ROUNDING * centre.abs()
}
