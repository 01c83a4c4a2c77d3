//! Chooses quicker kernels for some functions.
//!
//! They are as accurate as those that they stand for, but differ in the last bits of a double. A
//! window's result depends on its values alone, so symbols with equal windows tie in a rank.

use crate::numeric::simd::ln;
use crate::signal::formula::builtin::each;
use crate::signal::formula::functions::{Body, Function};
use crate::signal::formula::graph::Named;
use crate::signal::formula::{merged, oscillators, wilder};
use crate::signal::series::finite;

/// `is_quick` holds for a formula that is kept in single precision, or that compares symbols. Any
/// other keeps TA-Lib's averages bit for bit, since a rule may compare one with a price.
pub fn body(function: &Function, parameters: &[f64], is_quick: bool) -> Body {
    let averages_are_simple = matches!(parameters, [_, _, 0.0, _, 0.0]);
    match function.name.as_str() {
        "adx" => wilder::ADX,
        "rsi" => wilder::RSI,
        "roc" => oscillators::ROC,
        "ppo" if parameters[2] == 0.0 => oscillators::PPO,
        "cci" => oscillators::CCI,
        "mfi" => oscillators::MFI,
        "willr" => oscillators::WILLR,
        "stoch_k" if averages_are_simple => oscillators::STOCH_K,
        "stoch_d" if averages_are_simple => oscillators::STOCH_D,
        _ if !is_quick => function.body,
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
