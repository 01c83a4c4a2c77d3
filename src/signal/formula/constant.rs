//! Exact results on a window whose values are all the same.
//!
//! TA-Lib keeps running sums, so the mean of a constant window is off in its last digits, and
//! `close > sma(close)` would hold or fail by chance while a price stands still. Only the rows of
//! such windows are rewritten.

use std::ops::Range;

use ta_lib::abstract_api::FuncInfo;

use super::talib::input_names;
use crate::numeric::simd::count;

/// A result this near the exact one, as a share of the level, differs by rounding alone.
const ROUNDING: f64 = 1e-12;
/// The `matype`s that forget all rows before their window: SMA, WMA and TRIMA.
const WINDOWED_AVERAGES: [f64; 3] = [0.0, 2.0, 5.0];

/// What a function gives on a constant series.
#[derive(Clone, Copy)]
enum Exact {
    Level,
    Sum,
    Zero,
}

/// The exact result, and whether the function forgets all rows before its window. One that does
/// not, such as an EMA, only comes near that result.
fn exact(name: &str) -> Option<(Exact, bool)> {
    Some(match name {
        "SMA"
        | "WMA"
        | "TRIMA"
        | "HMA"
        | "ALMA"
        | "VWMA"
        | "MA"
        | "BBANDS"
        | "ACCBANDS"
        | "LINEARREG"
        | "LINEARREG_INTERCEPT"
        | "TSF"
        | "TYPPRICE"
        | "AVGPRICE"
        | "WCLPRICE" => (Exact::Level, true),
        "EMA" | "DEMA" | "TEMA" | "T3" | "RMA" | "ZLEMA" | "KAMA" | "MAMA" | "FRAMA" | "VIDYA"
        | "MCGD" | "MAVP" | "KC" | "HT_TRENDLINE" | "SWAK_BUTTER" | "SWAK_GAUSS" | "VWAP" => {
            (Exact::Level, false)
        }
        "SUM" => (Exact::Sum, true),
        "STDDEV" | "VAR" | "AVGDEV" | "BBW" | "LINEARREG_SLOPE" | "LINEARREG_ANGLE" | "FOSC"
        | "DPO" | "APO" | "PPO" | "PVO" | "MACDEXT" | "AO" | "AC" | "KST" | "KSTEXT"
        | "COPPOCK" | "STOCH" | "STOCHF" | "CMF" | "EMV" | "QSTICK" | "ADR" => (Exact::Zero, true),
        "MACD" | "MACDFIX" | "ERI" | "TRIX" => (Exact::Zero, false),
        _ => return None,
    })
}

/// Corrects a function's `outputs` on the rows where its last `window` prices are all equal.
pub fn settle(
    function: &FuncInfo,
    inputs: &[&[f64]],
    parameters: &[f64],
    window: usize,
    outputs: &mut [&mut [f64]],
) {
    let Some((exact, forgets)) = exact(function.name) else {
        return;
    };
    let mut named = function.opt_inputs.iter().zip(parameters);
    let forgets = forgets
        && named.all(|(info, value)| {
            !info.param_name.ends_with("MAType") || WINDOWED_AVERAGES.contains(value)
        });
    let names = function.inputs.iter().flat_map(input_names);
    let is_weight = |name| inputs.len() > 1 && matches!(name, "volume" | "periods");
    let prices = names.zip(inputs).filter(|(name, _)| !is_weight(name));
    for (rows, level) in runs(&Vec::from_iter(prices.map(|price| *price.1)), window) {
        let (value, scale) = match exact {
            Exact::Level => (level, level.abs()),
            Exact::Sum => (level * window as f64, 0.0),
            Exact::Zero => (0.0, level.abs()),
        };
        for result in outputs
            .iter_mut()
            .flat_map(|output| &mut output[rows.clone()])
        {
            if forgets && !result.is_nan() || (*result - value).abs() <= ROUNDING * scale {
                *result = value;
            }
        }
    }
}

/// The rows on which every series has had one and the same value for `window` rows, with that value.
/// Where values move, it reads about two rows in each `window`.
pub fn runs(series: &[&[f64]], window: usize) -> Vec<(Range<usize>, f64)> {
    let (rows, mut found) = (series[0].len(), Vec::new());
    let neighbours = series[0].iter().zip(&series[0][rows.min(1)..]);
    // In a short window, skipping is slower than comparing all rows in vectors.
    if (2..16).contains(&window) && count(neighbours, |(a, b)| a == b) < window - 1 {
        return found;
    }
    let mut last = window - 1;
    while last < rows {
        let level = series[0][last];
        let differs = |row: &usize| series.iter().any(|values| values[*row] != level);
        match (last + 1 - window..=last).rev().find(differs) {
            Some(row) => last = row + window,
            None => {
                let end = (last..rows).find(differs).unwrap_or(rows);
                found.push((last..end, level));
                last = end + window - 1;
            }
        }
    }
    found
}
