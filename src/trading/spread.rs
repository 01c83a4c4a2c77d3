//! The half-spread that a symbol's earlier bars show, after Abdi and Ranaldo (2017).
//!
//! A trade prints half a spread from the true price. So for a log price p between two independent
//! guesses a and b of the true one, the mean of (p − a)(p − b) is the half-spread squared. The
//! guesses are the middles of the ranges of the bars on either side of a close or an open. A bar
//! with no range has only its close to offer, which gives Roll's (1984) estimate.

use std::ops::Range;

/// The traded bars that an estimate reads, and the fewest that it needs. A narrow spread hides in
/// the noise of one year, and yet pays a reversal rule well over ten.
const WINDOW: usize = 252;
const LONG_WINDOW: usize = 10 * WINDOW;
const FEWEST: usize = 20;
/// Taken off the mean, so that a spread is charged only where it shows through the noise.
const STANDARD_ERRORS: f64 = 2.0;
const WIDEST: f64 = 0.5;
/// The moment of a suspect bar is cut to this many times the usual size. One split would otherwise
/// raise the standard error so far that nothing is charged for a year.
const LARGEST_SUSPECT: f64 = 3.0;

/// The logarithms of a traded bar.
#[derive(Clone, Copy)]
struct Bar {
    open: f64,
    close: f64,
    /// Of its range, if it has one.
    middle: Option<f64>,
    is_suspect: bool,
}

/// For each of `rows`, the half-spread as a share of the price, from the bars before that row.
/// `prices` are the open, high, low and close; a bar counts if its close is above zero.
pub fn half_spreads(prices: [&[f64]; 4], suspect: &[bool], rows: Range<usize>) -> Vec<f64> {
    over(WINDOW, prices, suspect, rows)
}

/// The same, or what ten years of earlier bars show where that is more.
pub fn harsher_half_spreads(prices: [&[f64]; 4], suspect: &[bool], rows: Range<usize>) -> Vec<f64> {
    let [recent, lasting] = [WINDOW, LONG_WINDOW].map(|n| over(n, prices, suspect, rows.clone()));
    recent.iter().zip(lasting).map(|(a, b)| a.max(b)).collect()
}

fn over(length: usize, prices: [&[f64]; 4], suspect: &[bool], rows: Range<usize>) -> Vec<f64> {
    let [open, high, low, close] = prices;
    // The oldest moment of a window reads two more bars.
    let earlier = (0..rows.start).rev().filter(|&row| close[row] > 0.0);
    let first = earlier.take(length + 2).last().unwrap_or(rows.start);
    let mut window = Window {
        length,
        ..Window::default()
    };
    let mut estimate = 0.0;
    let (mut last, mut close_before): (Option<Bar>, f64) = (None, f64::NAN);
    let mut estimates = Vec::with_capacity(rows.len());
    for row in first..rows.end {
        if row >= rows.start {
            estimates.push(estimate);
        }
        if close[row] > 0.0 {
            let has_range = high[row] > low[row] && low[row] > 0.0;
            let bar = Bar {
                open: if has_range {
                    libm::log(open[row])
                } else {
                    f64::NAN
                },
                close: libm::log(close[row]),
                middle: has_range.then(|| libm::log(high[row] * low[row]) / 2.0),
                is_suspect: suspect[row],
            };
            if let Some(last) = last.replace(bar) {
                let moment = moment(close_before, last, bar);
                window.push(match last.is_suspect || bar.is_suspect {
                    true => window.limited(moment),
                    false => moment,
                });
                (estimate, close_before) = (window.half_spread(), last.close);
            }
        }
    }
    estimates
}

/// The mean of the moments of `last`'s close and `bar`'s open, or the one that there is.
fn moment(close_before: f64, last: Bar, bar: Bar) -> f64 {
    let around =
        |price: f64, before: f64| (price - before) * (price - bar.middle.unwrap_or(bar.close));
    let of_close = around(last.close, last.middle.unwrap_or(close_before));
    let of_open = around(bar.open, last.middle.unwrap_or(last.close));
    match (of_close.is_finite(), of_open.is_finite()) {
        (true, true) => (of_close + of_open) / 2.0,
        (true, false) => of_close,
        _ => of_open,
    }
}

/// The moments so far, with sums over the last `length`.
#[derive(Default)]
struct Window {
    length: usize,
    moments: Vec<f64>,
    sum: f64,
    squares: f64,
}

impl Window {
    fn push(&mut self, moment: f64) {
        if moment.is_finite() {
            let oldest = self.moments.len().checked_sub(self.length);
            let oldest = oldest.map_or(0.0, |oldest| self.moments[oldest]);
            self.sum += moment - oldest;
            self.squares += moment * moment - oldest * oldest;
            self.moments.push(moment);
        }
    }

    fn limited(&self, moment: f64) -> f64 {
        let count = self.moments.len().clamp(1, self.length) as f64;
        let limit = LARGEST_SUSPECT * (self.squares.max(0.0) / count).sqrt();
        // With nothing to go by, the jumps may be the spread itself.
        if limit > 0.0 {
            moment.clamp(-limit, limit)
        } else {
            moment
        }
    }

    fn half_spread(&self) -> f64 {
        if self.moments.len() < FEWEST || self.sum <= 0.0 {
            return 0.0;
        }
        let count = self.moments.len().min(self.length) as f64;
        let mean = self.sum / count;
        let error = ((self.squares / count - mean * mean).max(0.0) / (count - 1.0)).sqrt();
        (mean - STANDARD_ERRORS * error).max(0.0).sqrt().min(WIDEST)
    }
}
