//! Where each wavelet coefficient of a window lives, and how it is made.
//!
//! With a filter `h` of `F` taps, one level turns `N` values into `⌊(N + F − 1) / 2⌋` pairs
//!
//! ```text
//! approximation[k] = Σᵢ low[i] · x[2k + 2 − F + i]      detail[k] = Σᵢ high[i] · x[2k + 2 − F + i]
//! ```
//!
//! where `x` is mirrored at both ends. A coefficient that reads no mirrored value is *interior*:
//! number `k` of level `j` in one window is number `k − 1` in the window `2ʲ` rows later. So the
//! interior is computed once for the whole series (the undecimated transform), and only the few
//! *edge* coefficients once for each window.
//!
//! All of them live in one array: the series, then an approximation row and a detail row for each
//! level, then the edges. A *slot* is a place in it for the first window; for the window `s` rows
//! later, everything is `s` places further on.

use std::ops::Range;

pub struct Layout {
    pub window: usize,
    /// The low-pass and the high-pass weight of each tap.
    pub taps: Vec<[f64; 2]>,
    /// The finest first.
    pub levels: Vec<Level>,
    /// The coarsest approximation's share of the window's last value.
    pub trend: Vec<Term>,
    /// The length of the array.
    pub slots: usize,
}

pub struct Level {
    /// The first interior coefficient. The others follow at intervals of `stride`.
    pub first_interior: Option<Recipe>,
    pub interior_count: usize,
    pub stride: usize,
    pub edges: Vec<Recipe>,
    /// The slot of every detail coefficient.
    pub details: Vec<usize>,
    /// The details' share of the window's last value.
    pub terms: Vec<Term>,
}

/// The slots that one pair of coefficients reads, one for each tap, and the two that it writes.
pub struct Recipe {
    pub sources: Vec<usize>,
    pub approximation: usize,
    pub detail: usize,
}

/// A slot and its weight.
pub type Term = (usize, f64);

impl Layout {
    /// The layout for up to `windows` successive windows.
    pub fn new(low: &[f64], levels: usize, window: usize, windows: usize) -> Self {
        let tap = |i: usize| {
            [
                low[i],
                low[low.len() - 1 - i] * if i.is_multiple_of(2) { 1.0 } else { -1.0 },
            ]
        };
        let taps: Vec<[f64; 2]> = (0..low.len()).map(tap).collect();
        let row = window + windows - 1;
        let mut next_edge = (2 * levels + 1) * row;

        // The level below: its slots, which of them are interior, and their weights in the last value.
        let mut below: Vec<usize> = (0..window).collect();
        let mut interior = 0..window;
        let mut weights = vec![0.0; window];
        weights[window - 1] = 1.0;

        let level = |depth: usize| {
            let (count, stride) = ((below.len() + taps.len() - 1) / 2, 2 << depth);
            interior = interior_above(&interior, taps.len());
            let mut place = |k: usize| {
                if interior.contains(&k) {
                    let slot = (2 * depth + 1) * row + stride * (k - interior.start);
                    return (slot, slot + row);
                }
                next_edge += 2;
                (next_edge - 2, next_edge - 1)
            };
            let (approximations, details): (Vec<_>, Vec<_>) = (0..count).map(&mut place).unzip();
            let recipe = |k: usize| Recipe {
                sources: (0..taps.len())
                    .map(|i| mirrored(&below, position(k, i, &taps)))
                    .collect(),
                approximation: approximations[k],
                detail: details[k],
            };
            let level = Level {
                first_interior: interior.clone().next().map(recipe),
                interior_count: interior.len(),
                stride,
                edges: (0..count)
                    .filter(|k| !interior.contains(k))
                    .map(recipe)
                    .collect(),
                terms: terms(&details, &weights_above(&weights, &taps, 1, count)),
                details,
            };
            weights = weights_above(&weights, &taps, 0, count);
            below = approximations;
            level
        };
        let levels = (0..levels).map(level).collect();
        Self {
            window,
            levels,
            trend: terms(&below, &weights),
            slots: next_edge + windows,
            taps,
        }
    }
}

/// Where tap `i` of coefficient `k` falls in the level below, perhaps beyond an end.
fn position(k: usize, i: usize, taps: &[[f64; 2]]) -> isize {
    (2 * k + 2 + i) as isize - taps.len() as isize
}

/// `… x₁ x₀ | x₀ x₁ … xₙ | xₙ xₙ₋₁ …`
fn mirrored(slots: &[usize], position: isize) -> usize {
    let place = position.rem_euclid(2 * slots.len() as isize) as usize;
    slots[place.min(2 * slots.len() - 1 - place)]
}

/// The coefficients whose taps all fall in `below`.
fn interior_above(below: &Range<usize>, taps: usize) -> Range<usize> {
    let start = (below.start + taps - 2).div_ceil(2);
    start..(below.end / 2).max(start)
}

/// The weight in the last value of each coefficient of one filter. The inverse transform is the
/// transpose of the forward one, without mirroring.
fn weights_above(below: &[f64], taps: &[[f64; 2]], filter: usize, count: usize) -> Vec<f64> {
    let weight = |k: usize, i: usize| {
        let position = usize::try_from(position(k, i, taps)).ok()?;
        Some(taps[i][filter] * below.get(position)?)
    };
    (0..count)
        .map(|k| (0..taps.len()).filter_map(|i| weight(k, i)).sum())
        .collect()
}

fn terms(slots: &[usize], weights: &[f64]) -> Vec<Term> {
    let all = slots.iter().copied().zip(weights.iter().copied());
    all.filter(|&(_, weight)| weight != 0.0).collect()
}
