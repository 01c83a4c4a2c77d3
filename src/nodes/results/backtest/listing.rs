//! A stretch of one symbol's bars, in the form that the ledger reads.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::quotes::Quotes;
use super::settings::Slippage;
use crate::table::{Buffer, Frame, Index};
use crate::trading::Market;

pub struct Listing {
    pub index: Index,
    quotes: Arc<Quotes>,
    /// Among the symbol's bars.
    pub rows: Range<usize>,
    pub slippage: Buffer<f64>,
    is_measured: bool,
    /// See [`Market`] for both.
    pub funding: Option<Vec<f64>>,
    pub is_delisted: bool,
}

impl Listing {
    /// Only `close` is needed; any other column that `bars` lacks is missing throughout.
    pub fn new(bars: &Frame, rows: Range<usize>, slippage: Slippage) -> Result<Self> {
        bars.values("close")?;
        let quotes = Quotes::of(bars, rows.start);
        Ok(Self {
            index: bars.index.slice(rows.clone()),
            slippage: match slippage.fraction() {
                Some(stated) => vec![stated; rows.len()].into(),
                None => quotes.half_spreads(rows.clone()),
            },
            is_measured: slippage == Slippage::Auto,
            funding: None,
            is_delisted: false,
            quotes,
            rows,
        })
    }

    /// As a baseline trades it: with no stops, and at any size.
    pub fn market(&self) -> Market<'_> {
        let (quotes, rows) = (&self.quotes, || self.rows.clone());
        let [open, high, low, close] = quotes.prices.each_ref().map(|all| &all[rows()]);
        Market {
            time: &self.index.time,
            known: &self.index.known,
            open,
            high,
            low,
            close,
            slippage: &self.slippage,
            suspect: &quotes.suspect[rows()],
            lacks_opens: &quotes.lacks_opens[rows()],
            funding: self.funding.as_deref(),
            is_delisted: self.is_delisted,
            stops: None,
            liquidity: None,
            price_limits: None,
        }
    }

    pub fn closes(&self) -> Buffer<f64> {
        self.quotes.prices[3].slice(self.rows.clone())
    }

    /// The closes from the symbol's first bar on.
    pub fn all_closes(&self) -> &[f64] {
        &self.quotes.prices[3][..self.rows.end]
    }

    /// How many of its bars had no volume.
    pub fn untraded(&self) -> usize {
        let untraded = self.quotes.untraded[self.rows.clone()].iter();
        untraded.filter(|&&untraded| untraded).count()
    }

    pub fn starts_without_opens(&self) -> bool {
        self.market().lacks_opens.first() == Some(&true)
    }

    /// Whether it has a move that a replay does not believe.
    pub fn is_suspect(&self) -> bool {
        self.is_delisted || self.market().suspect.contains(&true)
    }

    /// The larger of the measured half-spread and the stated slippage, unless that changes nothing.
    pub fn harsher_slippage(&self) -> Option<Buffer<f64>> {
        if self.is_measured {
            return None;
        }
        let measured = self.quotes.harsher_half_spreads(self.rows.clone());
        let pairs = || measured.iter().zip(self.slippage.iter());
        let larger = |(measured, &stated): (&f64, &f64)| measured.max(stated);
        let is_harsher = pairs().any(|(measured, stated)| measured > stated);
        is_harsher.then(|| pairs().map(larger).collect())
    }
}
