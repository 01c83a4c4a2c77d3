//! Moves a window along eight stretches of a series at once, one in each lane.
//!
//! A detail `d` of level `j` is shrunk at the threshold `σ² / √max(mean(dⱼ²) − σ², ε)` (BayesShrink)
//! or `σ √(2 ln window)` (universal). Only the window's last value is rebuilt, as a weighted sum of
//! the few coefficients that reach it. Every sum runs in an order that the window fixes, so a
//! window's bits do not depend on its lane or on its neighbours.

use super::lanes::{LANES, Lanes};
use super::layout::{Layout, Recipe, Term};
use super::noise::Noise;
use super::{Mode, Output, Threshold, is_usable};
use crate::numeric::simd::vectorized;

/// Fills each of `outputs` with one value for each full window of `series`.
pub fn slide(layout: &Layout, output: Output, series: &[f64], outputs: &mut [&mut [f64]]) {
    let stretch = outputs[0].len().div_ceil(LANES);
    let mut array = vec![Lanes::ZERO; layout.slots];
    for lane in 0..LANES {
        let values = series
            .iter()
            .skip(lane * stretch)
            .take(stretch + layout.window - 1);
        for (slot, &value) in array.iter_mut().zip(values) {
            slot.0[lane] = if is_usable(value) { value } else { 0.0 };
        }
    }
    let mut results = vec![Lanes::ZERO; stretch * outputs.len()];
    vectorized(
        #[inline(always)]
        || {
            fill_interior(layout, &mut array, stretch);
            match output {
                Output::Bands => bands(layout, &mut array, &mut results),
                Output::Denoised(threshold, mode) => {
                    denoise(layout, threshold, mode, &mut array, &mut results)
                }
            }
        },
    );
    let width = outputs.len();
    for (band, output) in outputs.iter_mut().enumerate() {
        for (lane, values) in output.chunks_mut(stretch).enumerate() {
            for (value, result) in values.iter_mut().zip(results.chunks_exact(width)) {
                *value = result[band].0[lane];
            }
        }
    }
}

#[inline(always)]
fn fill_interior(layout: &Layout, array: &mut [Lanes], windows: usize) {
    for level in &layout.levels {
        if let Some(recipe) = &level.first_interior {
            for shift in 0..windows + level.stride * (level.interior_count - 1) {
                filter(&layout.taps, recipe, &mut array[shift..]);
            }
        }
    }
}

#[inline(always)]
fn fill_edges(layout: &Layout, slots: &mut [Lanes]) {
    for level in &layout.levels {
        for recipe in &level.edges {
            filter(&layout.taps, recipe, slots);
        }
    }
}

#[inline(always)]
fn filter(taps: &[[f64; 2]], recipe: &Recipe, slots: &mut [Lanes]) {
    let (mut approximation, mut detail) = (Lanes::ZERO, Lanes::ZERO);
    for (&source, &[low, high]) in recipe.sources.iter().zip(taps) {
        approximation = approximation.add_product(Lanes::all(low), slots[source]);
        detail = detail.add_product(Lanes::all(high), slots[source]);
    }
    (slots[recipe.approximation], slots[recipe.detail]) = (approximation, detail);
}

#[inline(always)]
fn rebuild(terms: &[Term], slots: &[Lanes], shrink: impl Fn(Lanes) -> Lanes) -> Lanes {
    let mut sum = Lanes::ZERO;
    for &(slot, weight) in terms {
        sum = sum.add_product(Lanes::all(weight), shrink(slots[slot]));
    }
    sum
}

#[inline(always)]
fn bands(layout: &Layout, array: &mut [Lanes], results: &mut [Lanes]) {
    for (window, bands) in results
        .chunks_exact_mut(layout.levels.len() + 1)
        .enumerate()
    {
        let slots = &mut array[window..];
        fill_edges(layout, slots);
        bands[0] = rebuild(&layout.trend, slots, |coefficient| coefficient);
        for (band, level) in bands[1..].iter_mut().zip(layout.levels.iter().rev()) {
            *band = rebuild(&level.terms, slots, |coefficient| coefficient);
        }
    }
}

#[inline(always)]
fn denoise(
    layout: &Layout,
    threshold: Threshold,
    mode: Mode,
    array: &mut [Lanes],
    results: &mut [Lanes],
) {
    let universal = (2.0 * (layout.window as f64).ln()).sqrt();
    let mut noise = Noise::new(&layout.levels[0], array);
    for (window, result) in results.iter_mut().enumerate() {
        fill_edges(layout, &mut array[window..]);
        let (deviation, slots) = (noise.deviation(array, window), &array[window..]);
        let mut sum = rebuild(&layout.trend, slots, |coefficient| coefficient);
        for level in &layout.levels {
            let limit = match threshold {
                Threshold::Universal => deviation.map(|deviation| deviation * universal),
                Threshold::Bayes => deviation.with(mean_square(&level.details, slots), bayes_limit),
            };
            let details = match mode {
                Mode::Soft => rebuild(
                    &level.terms,
                    slots,
                    #[inline(always)]
                    |detail| detail.with(limit, soft),
                ),
                Mode::Hard => rebuild(
                    &level.terms,
                    slots,
                    #[inline(always)]
                    |detail| detail.with(limit, hard),
                ),
            };
            sum = sum.with(details, |sum, details| sum + details);
        }
        *result = sum;
    }
}

/// Four running sums, so that no addition waits for the one before.
#[inline(always)]
fn mean_square(details: &[usize], slots: &[Lanes]) -> Lanes {
    let (mut sums, (fours, rest)) = ([Lanes::ZERO; 4], details.as_chunks::<4>());
    for four in fours {
        for (sum, &slot) in sums.iter_mut().zip(four) {
            *sum = sum.add_product(slots[slot], slots[slot]);
        }
    }
    let [mut a, b, c, d] = sums;
    for &slot in rest {
        a = a.add_product(slots[slot], slots[slot]);
    }
    let share = 1.0 / details.len() as f64;
    a.with(b, |a, b| a + b)
        .with_two(c, d, |ab, c, d| (ab + (c + d)) * share)
}

#[inline(always)]
fn bayes_limit(deviation: f64, mean_square: f64) -> f64 {
    let noise = deviation * deviation;
    noise / (mean_square - noise).max(f64::EPSILON).sqrt()
}

#[inline(always)]
fn soft(detail: f64, limit: f64) -> f64 {
    (detail.abs() - limit).max(0.0).copysign(detail)
}

#[inline(always)]
fn hard(detail: f64, limit: f64) -> f64 {
    if detail.abs() < limit { 0.0 } else { detail }
}
