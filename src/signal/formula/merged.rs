//! Window statistics that are merged from those of the window's two parts.
//!
//! A window of n rows is an older part of a rows and a newer one of b. With d the newer mean less
//! the older (Chan, Golub and LeVeque):
//!
//! ```text
//! mean = mean_a + d·b/n        products = products_a + products_b + d_x·d_y·a·b/n
//! ```
//!
//! where `products` is Σ (x - mean x)(y - mean y). Each part is a shorter window, lagged, so a
//! statistic is about log₂ n row terms, which run on vectors and are shared between windows. No sum
//! runs along the series: a result depends on its window's values alone, whatever came before, and
//! a constant window has its value as mean and exactly 0 as spread.
//!
//! The inputs hold no missing value. The older part is missing whenever the newer one is.

use super::builtin::{each, larger, smaller};
use super::functions::{Body, operator};
use super::graph::{Compute, Expand, Graph, Kind, Named, Operand, Window};
use crate::signal::series::finite;

pub const SUM: Body = window("sum", |graph, x, n| fold(graph, ADD, x[0], n[0] as usize));
pub const MAX: Body = window("max", |graph, x, n| {
    fold(graph, LARGER, x[0], n[0] as usize)
});
pub const MIN: Body = window("min", |graph, x, n| {
    fold(graph, SMALLER, x[0], n[0] as usize)
});
pub const PRODUCT: Body = window("product", |graph, x, n| {
    fold(graph, MULTIPLY, x[0], n[0] as usize)
});
pub const MEAN: Body = window("mean", |graph, x, n| mean(graph, x[0], n[0] as usize));

pub const STD: Body = window("std", |graph, x, n| {
    let squares = products(graph, x[0], x[0], n[0] as usize);
    let root: Compute = |out, x, share| {
        let share = share[0];
        each(out, x, |[squares]| (squares * share).sqrt());
    };
    row(graph, Named("std", root), &[squares], &[1.0 / (n[0] - 1.0)])
});

pub const COV: Body = window("cov", |graph, x, n| {
    let products = products(graph, x[0], x[1], n[0] as usize);
    divide(graph, products, n[0] - 1.0)
});

pub const CORR: Body = window("corr", |graph, x, n| {
    let pairs = [(x[0], x[1]), (x[0], x[0]), (x[1], x[1])];
    let sums = pairs.map(|(x, y)| products(graph, x, y, n[0] as usize));
    let ratio: Compute = |out, x, _| {
        each(out, x, |[xy, xx, yy]| {
            finite(xy / finite((xx * yy).sqrt())).clamp(-1.0, 1.0)
        });
    };
    row(graph, Named("corr", ratio), &sums, &[])
});

pub const SLOPE: Body = window("slope", |graph, x, n| slope(graph, x[0], n[0]));

pub const RSQUARE: Body = window("rsquare", |graph, x, n| {
    let sums = [
        trend(graph, x[0], n[0] as usize),
        products(graph, x[0], x[0], n[0] as usize),
    ];
    let share: Compute = |out, x, tt| {
        let tt = tt[0];
        each(out, x, |[xt, xx]| {
            smaller(finite(xt * xt / finite(xx * tt)), 1.0)
        });
    };
    row(graph, Named("rsquare", share), &sums, &[time_squares(n[0])])
});

pub const RESIDUAL: Body = window("residual", |graph, x, n| {
    let line = [mean(graph, x[0], n[0] as usize), slope(graph, x[0], n[0])];
    let above: Compute = |out, x, rows| {
        let rows = rows[0];
        each(out, x, |[x, mean, slope]| x - mean - slope * rows);
    };
    let (operands, from_middle) = ([x[0], line[0], line[1]], (n[0] - 1.0) / 2.0);
    row(graph, Named("residual", above), &operands, &[from_middle])
});

pub const ARGMAX: Body = window("argmax", |graph, x, n| {
    position(graph, LARGER, x[0], n[0] as usize)
});
pub const ARGMIN: Body = window("argmin", |graph, x, n| {
    position(graph, SMALLER, x[0], n[0] as usize)
});

pub const ADD: Named<Compute> = Named("add", |out, x, _| each(out, x, |[a, b]| a + b));
const MULTIPLY: Named<Compute> = Named("multiply", |out, x, _| each(out, x, |[a, b]| a * b));
pub const LARGER: Named<Compute> = Named("larger", |out, x, _| each(out, x, |[a, b]| larger(a, b)));
pub const SMALLER: Named<Compute> =
    Named("smaller", |out, x, _| each(out, x, |[a, b]| smaller(a, b)));

pub const fn window(name: &'static str, expand: Expand) -> Body {
    Body::Window(Window::Merged(Named(name, expand)))
}

pub fn row(
    graph: &mut Graph,
    f: Named<Compute>,
    operands: &[Operand],
    parameters: &[f64],
) -> Operand {
    graph.add(Kind::Row(f), operands, parameters)
}

fn divide(graph: &mut Graph, x: Operand, by: f64) -> Operand {
    let by = graph.number(by);
    graph.call(operator("/"), &[x, by], &[])
}

/// The rows of a window's older and newer part. They depend on `n` alone, and so do the result's
/// bits. Multiples of five split into such, so that the usual windows are parts of one another.
fn split(n: usize) -> (usize, usize) {
    let newer = match n {
        _ if n.is_multiple_of(2) => n / 2,
        _ if n.is_multiple_of(5) && n > 5 => 5,
        _ => 1,
    };
    (n - newer, newer)
}

/// A statistic of the older and of the newer part.
fn parts(n: usize, mut statistic: impl FnMut(usize) -> Operand) -> [Operand; 2] {
    let (a, b) = split(n);
    let older = statistic(a);
    [older.lagged(b), if a == b { older } else { statistic(b) }]
}

/// `a·b / n`.
fn weight(n: usize) -> f64 {
    let (a, b) = split(n);
    a as f64 * b as f64 / n as f64
}

pub fn fold(graph: &mut Graph, merge: Named<Compute>, x: Operand, n: usize) -> Operand {
    if n == 1 {
        return x;
    }
    let parts = parts(n, |n| fold(graph, merge, x, n));
    row(graph, merge, &parts, &[])
}

pub fn mean(graph: &mut Graph, x: Operand, n: usize) -> Operand {
    if n == 1 {
        return x;
    }
    let merge: Compute = |out, x, share| {
        let share = share[0];
        each(out, x, |[a, b]| a + (b - a) * share);
    };
    let (means, share) = (means(graph, x, n), split(n).1 as f64 / n as f64);
    row(graph, Named("mean", merge), &means, &[share])
}

fn means(graph: &mut Graph, x: Operand, n: usize) -> [Operand; 2] {
    parts(n, |n| mean(graph, x, n))
}

/// Σ (x - mean x)(y - mean y).
fn products(graph: &mut Graph, x: Operand, y: Operand, n: usize) -> Operand {
    if n == 1 {
        return graph.number(0.0);
    }
    let sums = parts(n, |n| products(graph, x, y, n));
    let operands = [sums, means(graph, x, n), means(graph, y, n)];
    let operands = operands.as_flattened();
    if x == y {
        // The same sum with fewer loads.
        let merge: Compute = |out, x, weight| {
            let weight = weight[0];
            each(out, x, |[a, b, xa, xb]| {
                a + b + (xb - xa) * (xb - xa) * weight
            });
        };
        return row(graph, Named("squares", merge), &operands[..4], &[weight(n)]);
    }
    let merge: Compute = |out, x, weight| {
        let weight = weight[0];
        each(out, x, |[a, b, xa, xb, ya, yb]| {
            a + b + (xb - xa) * (yb - ya) * weight
        });
    };
    row(graph, Named("products", merge), operands, &[weight(n)])
}

/// [`products`] of x and the row's number, whose two means lie n / 2 apart.
fn trend(graph: &mut Graph, x: Operand, n: usize) -> Operand {
    if n == 1 {
        return graph.number(0.0);
    }
    let operands = [parts(n, |n| trend(graph, x, n)), means(graph, x, n)];
    let merge: Compute = |out, x, weight| {
        let weight = weight[0];
        each(out, x, |[a, b, xa, xb]| a + b + (xb - xa) * weight);
    };
    let (a, b) = split(n);
    let weight = a as f64 * b as f64 / 2.0;
    let operands = operands.as_flattened();
    row(graph, Named("trend", merge), operands, &[weight])
}

/// [`products`] of the row's number with itself.
fn time_squares(n: f64) -> f64 {
    n * (n * n - 1.0) / 12.0
}

fn slope(graph: &mut Graph, x: Operand, n: f64) -> Operand {
    let trend = trend(graph, x, n as usize);
    divide(graph, trend, time_squares(n))
}

/// Where the extreme stands, from 1 for the oldest row. The older of equal ones counts.
fn position(graph: &mut Graph, extreme: Named<Compute>, x: Operand, n: usize) -> Operand {
    if n == 1 {
        return graph.number(1.0);
    }
    let [a, b] = parts(n, |n| position(graph, extreme, x, n));
    let older = fold(graph, extreme, x, split(n).0).lagged(split(n).1);
    let operands = [a, b, older, fold(graph, extreme, x, n)];
    let merge: Compute = |out, x, skipped| {
        let skipped = skipped[0];
        each(out, x, |[a, b, older, both]| {
            if (older == both) | a.is_nan() {
                a
            } else {
                b + skipped
            }
        });
    };
    let skipped = split(n).0 as f64;
    row(graph, Named("position", merge), &operands, &[skipped])
}
