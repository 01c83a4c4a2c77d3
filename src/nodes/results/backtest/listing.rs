//! A stretch of one symbol's bars, in the form that the ledger reads.

use std::ops::Range;

use anyhow::Result;

use super::settings::Slippage;
use crate::table::{Buffer, Frame, Index, Quality, is_price};
use crate::trading::Market;
use crate::trading::spread::{half_spreads, harsher_half_spreads};

/// After this many traded bars in a row without an open, a symbol counts as having none.
const BARS_WITHOUT_OPENS: usize = 5;

pub struct Listing {
    pub index: Index,
    /// The open, high, low and close from the symbol's first bar on, missing where nothing could
    /// be traded at them.
    prices: [Buffer<f64>; 4],
    rows: Range<usize>,
    pub slippage: Buffer<f64>,
    is_measured: bool,
    /// From the first bar on, like the prices.
    suspect: Vec<bool>,
    lacks_opens: Vec<bool>,
    /// The bars that had no volume.
    pub untraded: usize,
}

impl Listing {
    /// Only `close` is needed; any other column that `bars` lacks is missing throughout.
    pub fn new(bars: &Frame, rows: Range<usize>, slippage: Slippage) -> Result<Self> {
        bars.values("close")?;
        let bars = bars.slice(0..rows.end);
        let quality = Quality::of(&bars);
        let prices = [
            tradable(&bars, "open", &quality, |bar| bar.bad_open),
            tradable(&bars, "high", &quality, |bar| bar.bad_high),
            tradable(&bars, "low", &quality, |bar| bar.bad_low),
            tradable(&bars, "close", &quality, |_| false),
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
        let mut listing = Self {
            index: bars.index.slice(rows.clone()),
            slippage: Buffer::default(),
            is_measured: slippage == Slippage::Auto,
            suspect: quality.iter().map(|bar| bar.is_suspect()).collect(),
            lacks_opens: Vec::from_iter(lacks_opens).split_off(rows.start),
            untraded: quality[rows.clone()]
                .iter()
                .filter(|bar| bar.untraded)
                .count(),
            prices,
            rows,
        };
        listing.slippage = match slippage.fraction() {
            Some(stated) => vec![stated; listing.rows.len()].into(),
            None => listing.half_spreads().into(),
        };
        Ok(listing)
    }

    pub fn market(&self) -> Market<'_> {
        let [open, high, low, close] = self.prices.each_ref().map(|all| &all[self.rows.clone()]);
        Market {
            time: &self.index.time,
            known: &self.index.known,
            open,
            high,
            low,
            close,
            slippage: &self.slippage,
            suspect: &self.suspect[self.rows.clone()],
            lacks_opens: &self.lacks_opens,
        }
    }

    pub fn closes(&self) -> Buffer<f64> {
        self.prices[3].slice(self.rows.clone())
    }

    /// The closes from the symbol's first bar on.
    pub fn all_closes(&self) -> &[f64] {
        &self.prices[3]
    }

    pub fn starts_without_opens(&self) -> bool {
        self.lacks_opens.first() == Some(&true)
    }

    pub fn has_suspect_bars(&self) -> bool {
        self.market().suspect.contains(&true)
    }

    /// The measured half-spread, or the stated slippage where that is more.
    pub fn harsher_slippage(&self) -> Buffer<f64> {
        if self.is_measured {
            return self.slippage.clone();
        }
        let prices = self.prices.each_ref().map(|all| &**all);
        let measured = harsher_half_spreads(prices, &self.suspect, self.rows.clone());
        let pairs = measured.into_iter().zip(self.slippage.iter());
        pairs
            .map(|(measured, &stated)| measured.max(stated))
            .collect()
    }

    fn half_spreads(&self) -> Vec<f64> {
        half_spreads(
            self.prices.each_ref().map(|all| &**all),
            &self.suspect,
            self.rows.clone(),
        )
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
