//! Operators, and the functions of one row or of one earlier row. True is 1 and false is 0.

use super::functions::{Body, Function, operator};
use super::graph::{Compute, Expand, Named};
use crate::numeric::simd::vectorized;
use crate::signal::series::finite;

const MISSING: f64 = f64::NAN;

pub const COPY: Named<Compute> = Named("copy", |out, x, _| out.copy_from_slice(x[0]));

/// `out[row] = value(x[..][row])`, on vectors.
#[inline(always)]
pub fn each<const N: usize>(out: &mut [f64], x: &[&[f64]], value: impl Fn([f64; N]) -> f64) {
    #[inline(always)]
    fn rows<const N: usize>(out: &mut [f64], x: &[&[f64]], value: impl Fn([f64; N]) -> f64) {
        // Of one known length, so that the loop checks no bounds.
        let rows = out.len();
        let x: [&[f64]; N] = std::array::from_fn(|input| &x[input][..rows]);
        for row in 0..rows {
            out[row] = value(std::array::from_fn(|input| x[input][row]));
        }
    }
    vectorized(
        #[inline(always)]
        || rows(out, x, value),
    );
}

#[inline(always)]
pub fn unary(out: &mut [f64], x: &[&[f64]], value: impl Fn(f64) -> f64) {
    each(out, x, |[a]| finite(value(a)));
}

#[inline(always)]
fn arithmetic(out: &mut [f64], x: &[&[f64]], value: impl Fn(f64, f64) -> f64) {
    each(out, x, |[a, b]| finite(value(a, b)));
}

/// Missing where either input is, even if `value` could do without it.
#[inline(always)]
fn of_both(a: f64, b: f64, value: f64) -> f64 {
    if a.is_nan() | b.is_nan() {
        MISSING
    } else {
        value
    }
}

#[inline(always)]
fn test(out: &mut [f64], x: &[&[f64]], holds: impl Fn(f64, f64) -> bool) {
    each(out, x, |[a, b]| of_both(a, b, f64::from(holds(a, b))));
}

/// Of 0 and -0 it gives the first, where `f64::max` may differ between a vector and a loop's tail.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

fn row(name: &'static str, inputs: &[&'static str], about: &'static str, f: Compute) -> Function {
    Function::new(name, inputs, about, Body::Row(Named(name, f)))
}

pub fn operators() -> Vec<Function> {
    let prefix = |sign, compute: Compute| row(sign, &["a"], "", compute);
    let infix = |sign, compute: Compute| row(sign, &["a", "b"], "", compute);
    vec![
        prefix("negate", |out, x, _| unary(out, x, |a| 0.0 - a)),
        prefix("not", |out, x, _| test(out, &[x[0]; 2], |a, _| a == 0.0)),
        infix("+", |out, x, _| arithmetic(out, x, |a, b| a + b)),
        infix("-", |out, x, _| arithmetic(out, x, |a, b| a - b)),
        infix("*", |out, x, _| arithmetic(out, x, |a, b| a * b)),
        infix("/", |out, x, _| arithmetic(out, x, |a, b| a / b)),
        infix("^", |out, x, _| {
            arithmetic(out, x, |a, b| of_both(a, b, a.powf(b)));
        }),
        infix("<", |out, x, _| test(out, x, |a, b| a < b)),
        infix("<=", |out, x, _| test(out, x, |a, b| a <= b)),
        infix(">", |out, x, _| test(out, x, |a, b| a > b)),
        infix(">=", |out, x, _| test(out, x, |a, b| a >= b)),
        infix("==", |out, x, _| test(out, x, |a, b| a == b)),
        infix("!=", |out, x, _| test(out, x, |a, b| a != b)),
        infix("and", |out, x, _| {
            test(out, x, |a, b| (a != 0.0) & (b != 0.0));
        }),
        infix("or", |out, x, _| {
            test(out, x, |a, b| (a != 0.0) | (b != 0.0));
        }),
    ]
}

pub fn functions() -> Vec<Function> {
    let lagged = |name, about, expand: Expand| {
        Function::new(name, &["x"], about, Body::Expanded(expand)).with_rows(0, Some(1.0))
    };
    let choice = |name, inputs: &[&'static str], about, compute: Compute| {
        Function::new(name, inputs, about, Body::Choice(Named(name, compute)))
    };
    vec![
        lagged("lag", "The value of x n rows ago", |_, x, n| {
            x[0].lagged(n[0] as usize)
        }),
        lagged("diff", "x - lag(x, n)", |graph, x, n| {
            graph.call(operator("-"), &[x[0], x[0].lagged(n[0] as usize)], &[])
        }),
        lagged(
            "pct_change",
            "The return over n rows, as a fraction: x / lag(x, n) - 1",
            |graph, x, n| {
                let ratio = graph.call(operator("/"), &[x[0], x[0].lagged(n[0] as usize)], &[]);
                let one = graph.number(1.0);
                graph.call(operator("-"), &[ratio, one], &[])
            },
        ),
        row("log", &["x"], "The natural logarithm", |out, x, _| {
            unary(out, x, f64::ln);
        }),
        row("log1p", &["x"], "log(1 + x)", |out, x, _| {
            unary(out, x, f64::ln_1p);
        }),
        row("abs", &["x"], "The absolute value", |out, x, _| {
            unary(out, x, f64::abs);
        }),
        row(
            "sign",
            &["x"],
            "-1, 0 or 1, by the sign of x",
            |out, x, _| {
                unary(out, x, |a| if a == 0.0 { 0.0 } else { a.signum() });
            },
        ),
        row(
            "greatest",
            &["a", "b"],
            "The larger of a and b on each row",
            |out, x, _| each(out, x, |[a, b]| of_both(a, b, larger(a, b))),
        ),
        row(
            "least",
            &["a", "b"],
            "The smaller of a and b on each row",
            |out, x, _| each(out, x, |[a, b]| of_both(a, b, smaller(a, b))),
        ),
        row(
            "clip",
            &["x", "low", "high"],
            "x, limited to the range from low to high",
            |out, x, _| {
                each(out, x, |[x, low, high]| {
                    of_both(low, high, smaller(larger(x, low), high))
                });
            },
        ),
        choice(
            "if",
            &["condition", "a", "b"],
            "a where the condition is true (not 0), else b",
            |out, x, _| {
                each(out, x, |[condition, a, b]| {
                    of_both(condition, condition, if condition != 0.0 { a } else { b })
                });
            },
        ),
        choice(
            "is_missing",
            &["x"],
            "1 where x is missing, else 0",
            |out, x, _| each(out, x, |[a]| f64::from(a.is_nan())),
        ),
        choice(
            "fill",
            &["x", "other"],
            "x, or other where x is missing",
            |out, x, _| each(out, x, |[a, b]| if a.is_nan() { b } else { a }),
        ),
    ]
}
