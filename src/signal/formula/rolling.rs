//! The rolling statistics that are not TA-Lib's, as pandas and Qlib define them.

use ta_lib::abstract_api::FuncId;

use super::functions::{Body, Function, operator};
use super::graph::{Graph, Named, Operand, Window};
use super::{constant, merged, order, talib};
use crate::numeric::stats::{self, deviation, sum_by};

pub fn functions() -> Vec<Function> {
    let rolling =
        |name, least, body, about| Function::new(name, &["x"], about, body).with_rows(least, None);
    let paired =
        |name, body, about| Function::new(name, &["x", "y"], about, body).with_rows(2, None);
    let alone = |compute| Body::Window(Window::Alone(compute));
    vec![
        rolling(
            "mean",
            1,
            Body::Expanded(mean),
            "The mean of the last n values",
        ),
        rolling(
            "std",
            2,
            Body::Expanded(sample_deviation),
            "The sample deviation of the last n values, which divides by n - 1",
        ),
        rolling(
            "zscore",
            2,
            Body::Expanded(zscore),
            "(x - mean(x, n)) / std(x, n)",
        ),
        rolling(
            "skew",
            3,
            alone(Named("skew", skewness)),
            "The sample skewness of the last n values",
        ),
        rolling(
            "rank",
            1,
            alone(Named("rank", order::rank)),
            "The rank of x among the last n values, over n; ties share their mean rank",
        ),
        rolling(
            "quantile",
            1,
            Body::Window(Window::Quantile),
            "The value a share q of the way from the least of the last n to the greatest, in order; \
             interpolated between two",
        )
        .with_share(),
        rolling(
            "argmax",
            1,
            merged::ARGMAX,
            "Where the greatest of the last n values stands: 1 is the oldest and n the current row; \
             of ties, the oldest",
        ),
        rolling(
            "argmin",
            1,
            merged::ARGMIN,
            "Where the least of the last n values stands, counted as in `argmax`",
        ),
        rolling(
            "slope",
            2,
            merged::SLOPE,
            "The change per row of the least-squares line through the last n values",
        ),
        rolling(
            "rsquare",
            2,
            merged::RSQUARE,
            "The share of the last n values' variance that the line of `slope` explains; missing if \
             they are constant",
        ),
        rolling(
            "residual",
            2,
            merged::RESIDUAL,
            "x less the value that the line of `slope` has on the current row",
        ),
        paired(
            "corr",
            alone(Named("corr", correlation)),
            "Pearson's correlation of the last n pairs; missing if either is constant",
        ),
        paired(
            "cov",
            merged::COV,
            "The sample covariance of the last n pairs, which divides by n - 1",
        ),
    ]
}

fn mean(graph: &mut Graph, x: &[Operand], n: &[f64]) -> Operand {
    graph.apply(Body::Window(Window::TaLib(FuncId::SMA, 0)), x, n)
}

fn sample_deviation(graph: &mut Graph, x: &[Operand], n: &[f64]) -> Operand {
    let body = Body::Window(Window::TaLib(FuncId::STDDEV, 0));
    graph.apply(body, x, &[n[0], (n[0] / (n[0] - 1.0)).sqrt()])
}

fn zscore(graph: &mut Graph, x: &[Operand], n: &[f64]) -> Operand {
    let (mean, spread) = (mean(graph, x, n), sample_deviation(graph, x, n));
    let distance = graph.call(operator("-"), &[x[0], mean], &[]);
    graph.call(operator("/"), &[distance, spread], &[])
}

/// TA-Lib calls the correlation with a constant 0.
fn correlation(out: &mut [f64], x: &[&[f64]], n: &[f64]) {
    talib::run(FuncId::CORREL, &mut [out], x, n).expect("the window is in TA-Lib's range");
    for series in x {
        for (rows, _) in constant::runs(&[series], n[0] as usize) {
            out[rows].fill(f64::NAN);
        }
    }
}

fn skewness(out: &mut [f64], x: &[&[f64]], n: &[f64]) {
    let (count, length) = (n[0], n[0] as usize);
    for (out, window) in out.iter_mut().skip(length - 1).zip(x[0].windows(length)) {
        let centre = stats::mean(window);
        let cubes = sum_by(window, |value| (value - centre).powi(3));
        *out = count / ((count - 1.0) * (count - 2.0)) * cubes / deviation(window, 1).powi(3);
    }
}
