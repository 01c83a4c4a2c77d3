//! Rules that rescale one column, learned from training values that hold no NaN.

use serde::{Deserialize, Serialize};

use super::series::finite;
use crate::numeric::simd::vectorized;
use crate::numeric::stats::{extremes, moments, quantile};

/// A spread this small beside the values themselves is rounding error: the column is constant.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Scaler {
    /// (x − centre) · factor. The factor of a constant column is 0.
    Linear { centre: f64, factor: f64 },
    /// The number of x's bucket between rising edges, counted from 0.
    Buckets(Vec<f64>),
}

/// What some values have in common, in a form that merges with that of others.
#[derive(Clone, Copy)]
pub struct Spread {
    count: f64,
    pub mean: f64,
    pub variance: f64,
    low: f64,
    high: f64,
}

impl Spread {
    pub fn of(values: &[f64]) -> Self {
        let ((mean, variance), [low, high]) = (moments(values), extremes(values));
        let count = values.len() as f64;
        Self {
            count,
            mean,
            variance,
            low,
            high,
        }
    }

    pub fn merge(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let (count, gap) = (self.count + other.count, other.mean - self.mean);
        let (own, others) = (self.count / count, other.count / count);
        Self {
            count,
            mean: self.mean + others * gap,
            variance: own * self.variance + others * other.variance + own * others * gap * gap,
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    pub fn standard(self) -> Scaler {
        Scaler::linear(self.mean, self.variance.sqrt())
    }

    pub fn min_max(self) -> Scaler {
        Scaler::linear(self.low, self.high - self.low)
    }
}

impl Scaler {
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
            return Spread::of(values).min_max();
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

fn is_constant(values: &[f64]) -> bool {
    let [low, high] = extremes(values);
    is_negligible(high - low, low)
}

fn is_negligible(spread: f64, centre: f64) -> bool {
    spread <= ROUNDING * centre.abs()
}
