//! What a symbol's bars say whatever is traded on them: the prices that are real, and the spread.
//!
//! That costs more than a ledger does, so the latest few symbols' are kept for the next backtest
//! of a sweep or a search.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::numeric::Recent;
use crate::sources::bars;
use crate::table::{Buffer, Frame, Quality, is_price};
use crate::trading::spread::{half_spreads, harsher_half_spreads};

/// After this many traded bars in a row without an open, a symbol counts as having none.
const BARS_WITHOUT_OPENS: usize = 5;
/// Spreads are measured from a multiple of this row, so that backtests which start a little apart
/// share them.
const STRIDE: usize = 1024;
const MOST_ROWS_KEPT: usize = 500_000;

static KEPT: Recent<Quotes> = Recent::new(MOST_ROWS_KEPT);

/// Each series is from the symbol's first bar on.
pub struct Quotes {
    /// The columns as they came.
    source: [Option<Buffer<f64>>; 5],
    /// The open, high, low and close, missing where nothing could be traded at them.
    pub prices: [Buffer<f64>; 4],
    pub untraded: Vec<bool>,
    pub suspect: Vec<bool>,
    pub lacks_opens: Vec<bool>,
    /// The first row of the spreads.
    origin: usize,
    half_spreads: OnceLock<Buffer<f64>>,
    harsher_half_spreads: OnceLock<Buffer<f64>>,
}

impl Quotes {
    /// For trading from the row `start` on. `bars` must have a close.
    pub fn of(bars: &Frame, start: usize) -> Arc<Self> {
        let source = bars::COLUMNS.map(|name| Some(bars.get(name)?.values.double().clone()));
        let origin = start / STRIDE * STRIDE;
        let is_same = |other: &Self| other.origin == origin && other.source == source;
        KEPT.get(is_same, bars.len(), || {
            Self::new(bars, source.clone(), origin)
        })
    }

    fn new(bars: &Frame, source: [Option<Buffer<f64>>; 5], origin: usize) -> Self {
        let quality = Quality::of(bars);
        let prices = [
            tradable(bars, "open", &quality, |bar| bar.bad_open),
            tradable(bars, "high", &quality, |bar| bar.bad_high),
            tradable(bars, "low", &quality, |bar| bar.bad_low),
            tradable(bars, "close", &quality, |_| false),
        ];
        let mut without = BARS_WITHOUT_OPENS;
        let lacks_opens = prices[0].iter().zip(prices[3].iter()).map(|(open, close)| {
            without = if open.is_nan() {
                without + usize::from(!close.is_nan())
            } else {
                0
            };
            without >= BARS_WITHOUT_OPENS
        });
        Self {
            source,
            untraded: quality.iter().map(|bar| bar.untraded).collect(),
            suspect: quality.iter().map(|bar| bar.is_suspect()).collect(),
            lacks_opens: lacks_opens.collect(),
            prices,
            origin,
            half_spreads: OnceLock::new(),
            harsher_half_spreads: OnceLock::new(),
        }
    }

    pub fn half_spreads(&self, rows: Range<usize>) -> Buffer<f64> {
        self.measured(&self.half_spreads, half_spreads, rows)
    }

    pub fn harsher_half_spreads(&self, rows: Range<usize>) -> Buffer<f64> {
        self.measured(&self.harsher_half_spreads, harsher_half_spreads, rows)
    }

    fn measured(
        &self,
        all: &OnceLock<Buffer<f64>>,
        measure: impl Fn([&[f64]; 4], &[bool], Range<usize>) -> Vec<f64>,
        rows: Range<usize>,
    ) -> Buffer<f64> {
        let prices = self.prices.each_ref().map(|all| &**all);
        let all = all
            .get_or_init(|| measure(prices, &self.suspect, self.origin..self.suspect.len()).into());
        all.slice(rows.start - self.origin..rows.end - self.origin)
    }
}

/// A column of prices, shared and not copied if all of them can be traded at.
fn tradable(
    bars: &Frame,
    name: &str,
    quality: &[Quality],
    is_bad: impl Fn(&Quality) -> bool,
) -> Buffer<f64> {
    let Some(column) = bars.get(name) else {
        return vec![f64::NAN; bars.len()].into();
    };
    let is_sound =
        |(&price, bar): (&f64, &Quality)| is_price(price) && !bar.untraded && !is_bad(bar);
    let pairs = column.values.iter().zip(quality);
    match pairs.clone().all(is_sound) {
        true => column.values.double().clone(),
        false => pairs
            .map(|pair| if is_sound(pair) { *pair.0 } else { f64::NAN })
            .collect(),
    }
}
