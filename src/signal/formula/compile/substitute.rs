//! Chooses quicker kernels for a formula that is kept in single precision.
//!
//! They are as accurate as those that they stand for, but differ in the last bits of a double. A
//! formula in double precision keeps TA-Lib's and the standard library's values bit for bit.

use super::Precision;
use crate::numeric::simd::ln;
use crate::signal::formula::builtin::each;
use crate::signal::formula::functions::{Body, Function};
use crate::signal::formula::graph::Named;
use crate::signal::formula::merged;
use crate::signal::series::finite;

pub fn body(function: &Function, precision: Precision) -> Body {
    match (precision, function.name.as_str()) {
        (Precision::Single, "sum") => merged::SUM,
        (Precision::Single, "max") => merged::MAX,
        (Precision::Single, "min") => merged::MIN,
        (Precision::Single, "mean") => merged::MEAN,
        (Precision::Single, "std") => merged::STD,
        (Precision::Single, "corr") => merged::CORR,
        (Precision::Single, "log") => Body::Row(Named("vector log", |out, x, _| {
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
