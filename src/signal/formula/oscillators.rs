//! Vector forms of the oscillators that TA-Lib computes most slowly, with its conventions.
//!
//! Each result depends on its window's values alone, and agrees with TA-Lib's to rounding.

use super::builtin::each;
use super::functions::Body;
use super::graph::{Compute, Graph, Named, Operand, Window};
use super::merged::{ADD, LARGER, SMALLER, fold, mean, row, window};
use crate::numeric::simd::vectorized;

/// TA-Lib takes a difference for 0 if it is at most this share of the values.
const NEGLIGIBLE: f64 = 1e-14;

pub const WILLR: Body = window("willr", |graph, x, n| {
    let place: Compute = |out, x, _| {
        each(out, x, |[high, low, close]| {
            in_range(high - close, high, low, -100.0).clamp(-100.0, 0.0)
        });
    };
    let operands = range(graph, x, n[0]);
    row(graph, Named("willr", place), &operands, &[])
});

/// For simple averages only.
pub const STOCH_K: Body = window("stoch_k", |graph, x, n| {
    let once_both_start: Compute =
        |out, x, _| each(out, x, |[k, d]| if d.is_nan() { d } else { k });
    let lines = stochastic(graph, x, n);
    row(graph, Named("stoch_k", once_both_start), &lines, &[])
});

pub const STOCH_D: Body = window("stoch_d", |graph, x, n| stochastic(graph, x, n)[1]);

pub const ROC: Body = window("roc", |graph, x, n| {
    let change: Compute = |out, x, _| {
        each(out, x, |[now, before]| {
            let change = (now / before - 1.0) * 100.0;
            if before == 0.0 { 0.0 } else { change }
        });
    };
    row(
        graph,
        Named("roc", change),
        &[x[0], x[0].lagged(n[0] as usize)],
        &[],
    )
});

/// For simple averages only.
pub const PPO: Body = window("ppo", |graph, x, n| {
    let excess: Compute = |out, x, n| {
        let ratio = n[1] / n[0];
        let least = NEGLIGIBLE * n[1];
        each(out, x, |[fast, slow]| {
            let share = (fast * ratio - slow) / slow;
            let is_zero = (slow.abs() < least) | (share.abs() <= NEGLIGIBLE);
            if is_zero { 0.0 } else { share * 100.0 }
        });
    };
    let periods = [n[0].min(n[1]), n[0].max(n[1])];
    let sums = periods.map(|n| fold(graph, ADD, x[0], n as usize));
    row(graph, Named("ppo", excess), &sums, &periods)
});

pub const MFI: Body = window("mfi", |graph, x, n| {
    let flow: Compute = |out, x, sign| {
        let sign = sign[0];
        each(out, x, |[price, before, volume]| {
            let counts = sign * (price - before) > NEGLIGIBLE * (price.abs() + before.abs());
            if counts { price * volume } else { 0.0 }
        });
    };
    let share: Compute = |out, x, _| {
        each(out, x, |[up, down]| match up + down {
            all if all <= 0.0 => 0.0,
            all => 100.0 * (up / all).clamp(0.0, 1.0),
        });
    };
    let price = row(graph, Named("typical price", typical_price), &x[..3], &[]);
    let sums = [1.0, -1.0].map(|sign| {
        let operands = [price, price.lagged(1), x[3]];
        let flow = row(graph, Named("money flow", flow), &operands, &[sign]);
        fold(graph, ADD, flow, n[0] as usize)
    });
    row(graph, Named("mfi", share), &sums, &[])
});

/// A mean deviation cannot be merged from the window's parts, so neighbouring rows share the vectors.
pub const CCI: Body = Body::Window(Window::Alone(Named("cci", |out, x, n| {
    const ROWS: usize = 32;
    let (n, rows) = (n[0] as usize, out.len());
    let mut prices = vec![0.0; rows + ROWS];
    typical_price(&mut prices[..rows], x, &[]);
    let tiles = out[rows.min(n - 1)..].chunks_mut(ROWS).enumerate();
    vectorized(
        #[inline(always)]
        || {
            for (tile, out) in tiles {
                let prices = &prices[tile * ROWS..][..n - 1 + ROWS];
                out.copy_from_slice(&channel_index::<ROWS>(prices, n)[..out.len()]);
            }
        },
    );
})));

#[inline(always)]
fn channel_index<const ROWS: usize>(prices: &[f64], n: usize) -> [f64; ROWS] {
    let (last, share) = (&prices[n - 1..][..ROWS], 1.0 / n as f64);
    let (mut means, mut sums) = ([0.0; ROWS], [0.0; ROWS]);
    // Measured from the last price, a constant window has exactly that as its mean.
    for prices in prices.windows(ROWS) {
        for at in 0..ROWS {
            means[at] += prices[at] - last[at];
        }
    }
    // Without this, the compiler splits the sums above into vectors of odd sizes.
    let mut means = *std::hint::black_box(&means);
    for at in 0..ROWS {
        means[at] = last[at] + means[at] * share;
    }
    for prices in prices.windows(ROWS) {
        for at in 0..ROWS {
            sums[at] += (prices[at] - means[at]).abs();
        }
    }
    for at in 0..ROWS {
        let (above, deviation) = (last[at] - means[at], sums[at] * share);
        let least = NEGLIGIBLE * means[at].abs();
        let index = above / (0.015 * deviation);
        let is_flat = (above.abs() <= least) | (deviation <= least);
        sums[at] = if is_flat { 0.0 } else { index };
    }
    sums
}

fn typical_price(out: &mut [f64], x: &[&[f64]], _: &[f64]) {
    each(out, x, |[high, low, close]| (high + low + close) / 3.0);
}

/// The highest high and the lowest low of `n` rows, and the close.
fn range(graph: &mut Graph, x: &[Operand], n: f64) -> [Operand; 3] {
    let high = fold(graph, LARGER, x[0], n as usize);
    [high, fold(graph, SMALLER, x[1], n as usize), x[2]]
}

#[inline(always)]
fn in_range(part: f64, high: f64, low: f64, whole: f64) -> f64 {
    let is_flat = (high - low).abs() <= NEGLIGIBLE * (high.abs() + low.abs());
    let share = part / (high - low) * whole;
    if is_flat { 0.0 } else { share }
}

/// The slow K and D lines. Their periods are the second and fourth parameters.
fn stochastic(graph: &mut Graph, x: &[Operand], n: &[f64]) -> [Operand; 2] {
    let place: Compute = |out, x, _| {
        each(out, x, |[high, low, close]| {
            in_range(close - low, high, low, 100.0)
        });
    };
    let operands = range(graph, x, n[0]);
    let fast = row(graph, Named("fast k", place), &operands, &[]);
    let slow = mean(graph, fast, n[1] as usize);
    [slow, mean(graph, slow, n[3] as usize)]
}
