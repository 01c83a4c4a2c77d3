//! The rolling statistics that are not TA-Lib's, as pandas and Qlib define them.

use ta_lib::abstract_api::FuncId;

use super::functions::{Body, Function, operator};
use super::graph::{Graph, Named, Operand, Window};
use super::{constant, merged, order, talib};
use crate::numeric::simd::vectorized;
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
            "The sample standard deviation of the last n values, which divides by n - 1",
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
            "The rank of x among its own last n values, divided by n; ties share their mean rank. \
             To rank symbols, use `cs_rank`.",
        ),
        rolling(
            "quantile",
            1,
            Body::Window(Window::Quantile),
            "The q quantile of the last n values, interpolated as in pandas; q is from 0 to 1",
        )
        .with_number("q", 0.0..=1.0),
        rolling(
            "argmax",
            1,
            merged::ARGMAX,
            "The position of the highest of the last n values, from 1 for the oldest to n for the \
             current row, as in Qlib. Ties go to the oldest, and n - argmax(x, n) is the number \
             of rows since the high.",
        ),
        rolling(
            "argmin",
            1,
            merged::ARGMIN,
            "The position of the lowest of the last n values, counted as in `argmax`",
        ),
        rolling(
            "slope",
            2,
            merged::SLOPE,
            "The slope, per row, of a least-squares trend line through the last n values",
        ),
        rolling(
            "rsquare",
            2,
            merged::RSQUARE,
            "The R² of that trend line; missing if the values are constant",
        ),
        rolling(
            "residual",
            2,
            merged::RESIDUAL,
            "x minus the value of that trend line on the current row",
        ),
        rolling(
            "product",
            1,
            merged::PRODUCT,
            "The product of the last n values",
        ),
        Function::new(
            "fracdiff",
            &["x"],
            "The fractional difference of order d, from 0 to 2, cut off after n values",
            alone(Named("fracdiff", fractional_difference)),
        )
        .with_number("d", 0.0..=2.0)
        .with_rows(1, Some(100.0)),
        paired(
            "corr",
            alone(Named("corr", correlation)),
            "Pearson's correlation of x and y over the last n rows; missing if either is \
             constant. Unlike `beta`, it does not take returns for you.",
        ),
        paired(
            "cov",
            merged::COV,
            "The sample covariance of x and y over the last n rows, which divides by n - 1",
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

/// Σ w(k)·lag(x, k), where w(0) = 1 and w(k) = -w(k - 1)·(d - k + 1) / k. For a whole d the weights
/// soon become 0, and the window ends there.
fn fractional_difference(out: &mut [f64], x: &[&[f64]], parameters: &[f64]) {
    const TILE: usize = 1024;
    let (x, d, n) = (x[0], parameters[0], parameters[1] as usize);
    let next = |&(k, weight): &(f64, f64)| Some((k + 1.0, -weight * (d - k) / (k + 1.0)));
    let weights = std::iter::successors(Some((0.0, 1.0)), next).map(|(_, weight)| weight);
    let weights = Vec::from_iter(weights.take(n).take_while(|&weight| weight != 0.0));
    let first = weights.len() - 1;
    let tiles = out.get_mut(first..).unwrap_or_default().chunks_mut(TILE);
    vectorized(
        #[inline(always)]
        || {
            for (start, out) in (first..).step_by(TILE).zip(tiles) {
                out.fill(0.0);
                for (lag, weight) in weights.iter().enumerate() {
                    for (out, x) in out.iter_mut().zip(&x[start - lag..]) {
                        *out += weight * x;
                    }
                }
            }
        },
    );
}
