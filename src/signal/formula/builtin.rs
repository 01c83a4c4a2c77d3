//! Operators, and the functions of one row or of one earlier row. True is 1 and false is 0.

use super::functions::{Body, Compute, Function};
use crate::signal::series::{against_earlier, finite};

const MISSING: f64 = f64::NAN;

#[inline]
fn unary(x: &[&[f64]], each: impl Fn(f64) -> f64) -> Vec<f64> {
    x[0].iter().map(|&a| finite(each(a))).collect()
}

/// Missing where either input is, even if `each` could do without it.
#[inline]
fn binary(x: &[&[f64]], each: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let value = |(&a, &b): (&f64, &f64)| {
        let value = finite(each(a, b));
        if a.is_nan() | b.is_nan() {
            MISSING
        } else {
            value
        }
    };
    x[0].iter().zip(x[1]).map(value).collect()
}

#[inline]
fn test(x: &[&[f64]], holds: impl Fn(f64, f64) -> bool) -> Vec<f64> {
    binary(x, |a, b| f64::from(holds(a, b)))
}

#[inline]
fn ternary(x: &[&[f64]], each: impl Fn(f64, f64, f64) -> f64) -> Vec<f64> {
    let rows = x[0].iter().zip(x[1]).zip(x[2]);
    let value = |((&a, &b), &c): ((&f64, &f64), &f64)| if a.is_nan() { a } else { each(a, b, c) };
    rows.map(value).collect()
}

pub fn operators() -> Vec<Function> {
    let prefix = |sign, compute: Compute| Function::new(sign, &["a"], "", Body::Rows(compute));
    let infix = |sign, compute: Compute| Function::new(sign, &["a", "b"], "", Body::Rows(compute));
    vec![
        prefix("negate", |x, _| unary(x, |a| 0.0 - a)),
        prefix("not", |x, _| test(&[x[0], x[0]], |a, _| a == 0.0)),
        infix("+", |x, _| binary(x, |a, b| a + b)),
        infix("-", |x, _| binary(x, |a, b| a - b)),
        infix("*", |x, _| binary(x, |a, b| a * b)),
        infix("/", |x, _| binary(x, |a, b| a / b)),
        infix("^", |x, _| binary(x, f64::powf)),
        infix("<", |x, _| test(x, |a, b| a < b)),
        infix("<=", |x, _| test(x, |a, b| a <= b)),
        infix(">", |x, _| test(x, |a, b| a > b)),
        infix(">=", |x, _| test(x, |a, b| a >= b)),
        infix("==", |x, _| test(x, |a, b| a == b)),
        infix("!=", |x, _| test(x, |a, b| a != b)),
        infix("and", |x, _| test(x, |a, b| (a != 0.0) & (b != 0.0))),
        infix("or", |x, _| test(x, |a, b| (a != 0.0) | (b != 0.0))),
    ]
}

pub fn functions() -> Vec<Function> {
    let row = |name, inputs: &[&'static str], about, compute: Compute| {
        Function::new(name, inputs, about, Body::Rows(compute))
    };
    let lagged = |name, about, compute| row(name, &["x"], about, compute).with_rows(0, Some(1.0));
    vec![
        lagged("lag", "The value n rows ago", |x, n| {
            against_earlier(x[0], n[0] as usize, |_, then| then)
        }),
        lagged("diff", "x - lag(x, n)", |x, n| {
            against_earlier(x[0], n[0] as usize, |now, then| now - then)
        }),
        lagged("pct_change", "x / lag(x, n) - 1", |x, n| {
            against_earlier(x[0], n[0] as usize, |now, then| now / then - 1.0)
        }),
        row("log", &["x"], "The natural logarithm", |x, _| {
            unary(x, f64::ln)
        }),
        row("log1p", &["x"], "log(1 + x)", |x, _| unary(x, f64::ln_1p)),
        row("abs", &["x"], "The absolute value", |x, _| {
            unary(x, f64::abs)
        }),
        row("sign", &["x"], "-1, 0 or 1", |x, _| {
            unary(x, |a| if a == 0.0 { 0.0 } else { a.signum() })
        }),
        row("greatest", &["a", "b"], "The larger of the two", |x, _| {
            binary(x, f64::max)
        }),
        row("least", &["a", "b"], "The smaller of the two", |x, _| {
            binary(x, f64::min)
        }),
        row(
            "clip",
            &["x", "low", "high"],
            "x, held between the bounds",
            |x, _| binary(&[&binary(x, f64::max), x[2]], f64::min),
        ),
        row(
            "if",
            &["condition", "a", "b"],
            "a where the condition is not 0, else b",
            |x, _| ternary(x, |condition, a, b| if condition != 0.0 { a } else { b }),
        ),
        row(
            "is_missing",
            &["x"],
            "1 where x is missing, else 0",
            |x, _| unary(x, |a| f64::from(a.is_nan())),
        ),
        row(
            "fill",
            &["x", "other"],
            "x, or the other where x is missing",
            |x, _| {
                let either = |(&a, &b): (&f64, &f64)| if a.is_nan() { b } else { a };
                x[0].iter().zip(x[1]).map(either).collect()
            },
        ),
    ]
}
