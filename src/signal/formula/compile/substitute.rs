//! Chooses quicker kernels for a formula that is kept in single precision, or that compares symbols.
//!
//! They are as accurate as those that they stand for, but differ in the last bits of a double. A
//! window's result depends on its values alone, so symbols with equal windows tie in a rank. Any other
//! formula keeps TA-Lib's and the standard library's values bit for bit.

use crate::numeric::simd::ln;
use crate::signal::formula::builtin::each;
use crate::signal::formula::functions::{Body, Function};
use crate::signal::formula::graph::Named;
use crate::signal::formula::merged;
use crate::signal::series::finite;

pub fn body(function: &Function) -> Body {
    match function.name.as_str() {
        "sum" => merged::SUM,
        "max" => merged::MAX,
        "min" => merged::MIN,
        "mean" => merged::MEAN,
        "std" => merged::STD,
        "corr" => merged::CORR,
        "log" => Body::Row(Named("vector log", |out, x, _| {
            each(
                out,
                x,
                #[inline(always)]
                |[a]| finite(ln(a)),
            );
        })),
        _ => function.body,
    }
}
