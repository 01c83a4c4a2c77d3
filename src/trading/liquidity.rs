//! How much of an order a market takes, and how far the order moves its price.
//!
//! ```text
//! room   = participation × the latest volume that is known
//! impact = coefficient × σ × √(shares ÷ usual volume)
//! ```
//!
//! σ is the root mean square of the last 20 returns, and the usual volume is the mean over the same
//! bars. Both end at the bar before the fill.

use std::ops::Range;

use crate::numeric::stats::{mean, sum_by};

const WINDOW: usize = 20;
/// Slippage and impact together make a price at most this share worse.
const WORST: f64 = 0.5;

/// What one bar and those before it show. What they do not show yet is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Depth {
    /// The latest volume when the bar opens, and when it closes.
    volumes: [f64; 2],
    /// σ ÷ √usual volume.
    sensitivity: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Liquidity<'a> {
    /// One for each bar.
    pub depths: &'a [Depth],
    /// The money that an equity of 1 stands for.
    pub capital: f64,
    /// The largest share of a bar's volume.
    pub participation: Option<f64>,
    pub impact: Option<f64>,
}

impl Liquidity<'_> {
    /// The shares that a bar takes. It takes none while its depth is unknown.
    pub(super) fn room(&self, row: usize, at_close: bool) -> f64 {
        let depth = self.depths[row];
        let volume = depth.volumes[usize::from(at_close)];
        match self.participation {
            _ if volume.is_nan() || (self.impact.is_some() && depth.sensitivity.is_nan()) => 0.0,
            Some(share) => share * volume / self.capital,
            None => f64::INFINITY,
        }
    }

    /// What a fill of `shares` adds to its `slippage`, as a share of the price.
    pub(super) fn impact(&self, row: usize, shares: f64, slippage: f64) -> f64 {
        let Some(coefficient) = self.impact.filter(|_| shares > 0.0) else {
            return 0.0;
        };
        let impact = coefficient * self.depths[row].sensitivity * (shares * self.capital).sqrt();
        impact.min(WORST - slippage).max(0.0)
    }
}

/// One for each of `rows`. Only bars with a close and a volume above zero count.
pub fn depths(close: &[f64], volume: &[f64], rows: Range<usize>) -> Vec<Depth> {
    let counts =
        |&row: &usize| !close[row].is_nan() && volume[row] > 0.0 && volume[row].is_finite();
    let earlier = (0..rows.start).rev().filter(counts);
    let first = earlier.take(WINDOW + 1).last().unwrap_or(rows.start);
    let (mut volumes, mut returns) = (Vec::new(), Vec::new());
    let (mut last_close, mut sensitivity) = (None, f64::NAN);
    let mut depths = Vec::with_capacity(rows.len());
    for row in first..rows.end {
        let before = volumes.last().copied().unwrap_or(f64::NAN);
        let mut depth = Depth {
            volumes: [before; 2],
            sensitivity,
        };
        if counts(&row) {
            depth.volumes[1] = volume[row];
            volumes.push(volume[row]);
            returns.extend(
                last_close
                    .replace(close[row])
                    .map(|last| close[row] / last - 1.0),
            );
            let [volumes, returns] =
                [&volumes, &returns].map(|all| &all[all.len().saturating_sub(WINDOW)..]);
            let variance = sum_by(returns, |change| change * change) / returns.len() as f64;
            sensitivity = (variance / mean(volumes)).sqrt();
        }
        if row >= rows.start {
            depths.push(depth);
        }
    }
    depths
}
