//! Small operations on a series in which NaN is the missing value.

use crate::numeric::simd::any;

/// The value, or missing if it is infinite. Every missing result has the same bits.
#[inline]
pub fn finite(value: f64) -> f64 {
    if value.abs() < f64::INFINITY {
        value
    } else {
        f64::NAN
    }
}

pub fn all_finite(values: &[f64]) -> bool {
    !any(values, |value| !value.is_finite())
}

/// `each(now, then)`, where `then` is the value `lag` rows before.
#[inline]
pub fn against_earlier(values: &[f64], lag: usize, each: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut result = Vec::with_capacity(values.len());
    result.resize(lag.min(values.len()), f64::NAN);
    let pairs = values[result.len()..].iter().zip(values);
    result.extend(pairs.map(|(&now, &then)| finite(each(now, then))));
    result
}

/// Each missing value replaced by the last one before it that is not.
pub fn fill_forward(values: &[f64]) -> Vec<f64> {
    let mut last = f64::NAN;
    let latest = |&value: &f64| {
        last = if value.is_nan() { last } else { value };
        last
    };
    values.iter().map(latest).collect()
}
