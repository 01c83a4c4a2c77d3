//! Statistics of the last n values, as pandas defines them. The inputs hold no missing value.

use ta_lib::abstract_api::FuncId;

use super::functions::{Body, Compute, Function};
use super::{constant, talib};
use crate::numeric::stats::{deviation, mean, sum_by};

pub fn functions() -> Vec<Function> {
    let rolling = |name, inputs: &[&'static str], least, about, compute: Compute| {
        Function::new(name, inputs, about, Body::Window(compute)).with_rows(least, None)
    };
    vec![
        rolling(
            "mean",
            &["x"],
            1,
            "The mean of the last n values",
            |x, n| single(FuncId::SMA, x, n),
        ),
        rolling(
            "std",
            &["x"],
            2,
            "Their sample deviation, which divides by n - 1",
            sample_deviation,
        ),
        rolling(
            "zscore",
            &["x"],
            2,
            "(x - mean(x, n)) / std(x, n)",
            |x, n| {
                let spreads = single(FuncId::SMA, x, n)
                    .into_iter()
                    .zip(sample_deviation(x, n));
                let score = |(value, (mean, spread)): (&f64, (f64, f64))| (value - mean) / spread;
                x[0].iter().zip(spreads).map(score).collect()
            },
        ),
        rolling(
            "skew",
            &["x"],
            3,
            "The sample skewness of the last n values",
            |x, n| each_window(x[0], n[0] as usize, skewness),
        ),
        rolling(
            "rank",
            &["x"],
            1,
            "The rank of x among the last n values, over n; ties share their mean rank",
            |x, n| each_window(x[0], n[0] as usize, rank_of_last),
        ),
        rolling(
            "corr",
            &["x", "y"],
            2,
            "Pearson's correlation of the last n pairs; missing if either is constant",
            correlation,
        ),
    ]
}

/// The only output of a TA-Lib function.
fn single(id: FuncId, inputs: &[&[f64]], parameters: &[f64]) -> Vec<f64> {
    let outputs = talib::run(id, inputs, parameters);
    outputs.expect("the window is in TA-Lib's range").remove(0)
}

fn sample_deviation(x: &[&[f64]], n: &[f64]) -> Vec<f64> {
    single(FuncId::STDDEV, x, &[n[0], (n[0] / (n[0] - 1.0)).sqrt()])
}

/// TA-Lib calls the correlation with a constant 0.
fn correlation(x: &[&[f64]], n: &[f64]) -> Vec<f64> {
    let mut correlations = single(FuncId::CORREL, x, n);
    for series in x {
        for (rows, _) in constant::runs(&[series], n[0] as usize) {
            correlations[rows].fill(f64::NAN);
        }
    }
    correlations
}

fn each_window(values: &[f64], length: usize, statistic: fn(&[f64]) -> f64) -> Vec<f64> {
    let mut result = vec![f64::NAN; values.len().min(length - 1)];
    result.extend(values.windows(length).map(statistic));
    result
}

fn skewness(window: &[f64]) -> f64 {
    let (count, centre) = (window.len() as f64, mean(window));
    let cubes = sum_by(window, |value| (value - centre).powi(3));
    count / ((count - 1.0) * (count - 2.0)) * cubes / deviation(window, 1).powi(3)
}

fn rank_of_last(window: &[f64]) -> f64 {
    let last = window[window.len() - 1];
    let halves = |&value: &f64| usize::from(value < last) + usize::from(value <= last);
    (window.iter().map(halves).sum::<usize>() + 1) as f64 / (2 * window.len()) as f64
}
