//! Wilder's RSI and ADX, with TA-Lib's conventions and its values to rounding.
//!
//! Only the smoothing goes from row to row, as one multiply-add for each series. The moves before
//! it and the ratios after it run on vectors.

use super::builtin::{each, larger};
use super::functions::Body;
use super::graph::{Named, Window};
use crate::numeric::simd::vectorized;

pub const RSI: Body = Body::Window(Window::Alone(Named("rsi", |out, x, n| {
    let (x, n) = (x[0], n[0] as usize);
    if x.len() <= n {
        return;
    }
    let prices = [x, &x[1..]];
    let mut gains = computed(x.len() - 1, &prices, |[before, now]| {
        larger(now - before, 0.0)
    });
    let mut losses = computed(x.len() - 1, &prices, |[before, now]| {
        larger(before - now, 0.0)
    });
    smooth([&mut gains, &mut losses], n, n);
    each(
        &mut out[n..],
        &[&gains[n - 1..], &losses[n - 1..]],
        |[gain, loss]| {
            let share = 100.0 * (gain / (gain + loss));
            if gain + loss > 0.0 { share } else { 50.0 }
        },
    );
})));

pub const ADX: Body = Body::Window(Window::Alone(Named("adx", |out, x, n| {
    let (moves, n) = (out.len().saturating_sub(1), n[0] as usize);
    if out.len() < 2 * n {
        return;
    }
    let extremes = [x[0], &x[0][1..], x[1], &x[1][1..]];
    let if_larger = |own: f64, other: f64| if own > other { larger(own, 0.0) } else { 0.0 };
    let mut ups = computed(moves, &extremes, |[h0, h, l0, l]| if_larger(h - h0, l0 - l));
    let mut downs = computed(moves, &extremes, |[h0, h, l0, l]| if_larger(l0 - l, h - h0));
    let mut ranges = computed(
        moves,
        &[&x[0][1..], &x[1][1..], x[2]],
        |[high, low, close]| {
            larger(
                high - low,
                larger((high - close).abs(), (low - close).abs()),
            )
        },
    );
    smooth([&mut ups, &mut downs, &mut ranges], n - 1, n);
    // DX is missing where nothing has moved.
    let dx = &mut out[n..];
    each(
        dx,
        &[&ups, &downs, &ranges].map(|own| &own[n - 1..]),
        |[up, down, range]| {
            let has_moved = (range > 0.0) & (100.0 * (up + down) >= 1e-14 * range);
            let share = 100.0 * ((up - down).abs() / (up + down));
            if has_moved { share } else { f64::NAN }
        },
    );
    let (first, rest) = dx.split_at_mut(n);
    let start = first
        .iter()
        .filter(|dx| !dx.is_nan())
        .fold(0.0, |sum, dx| sum + dx)
        / n as f64;
    first.fill(f64::NAN);
    first[n - 1] = start;
    let (share, kept) = shares(n);
    vectorized(
        #[inline(always)]
        move || {
            let mut mean = start;
            for dx in rest {
                if dx.is_nan() {
                    std::hint::cold_path();
                } else {
                    mean = mean.mul_add(kept, *dx * share);
                }
                *dx = mean;
            }
        },
    );
})));

fn computed<const N: usize>(
    rows: usize,
    x: &[&[f64]],
    value: impl Fn([f64; N]) -> f64,
) -> Vec<f64> {
    let mut out = vec![0.0; rows];
    each(&mut out, x, value);
    out
}

/// Starts from the sum of the `first` values over `n`, in the place of the last of them.
fn smooth<const N: usize>(mut series: [&mut [f64]; N], first: usize, n: usize) {
    let (share, kept) = shares(n);
    let starts = series.each_mut().map(|own| {
        own[first - 1] = own[..first].iter().sum::<f64>() * share;
        own[first - 1]
    });
    vectorized(
        #[inline(always)]
        move || {
            let (mut means, mut series) = (starts, series);
            for row in first..series[0].len() {
                for (mean, own) in means.iter_mut().zip(&mut series) {
                    *mean = mean.mul_add(kept, own[row] * share);
                    own[row] = *mean;
                }
            }
        },
    );
}

/// The weights of a new value and of the mean so far.
fn shares(n: usize) -> (f64, f64) {
    (1.0 / n as f64, (n - 1) as f64 / n as f64)
}
