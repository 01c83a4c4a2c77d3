//! What a portfolio knows at each moment: the latest scores, the trailing returns, and how far its
//! weights have drifted.
//!
//! A step is a time at which some bar becomes known, so no asset sees another's bar early.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;

use super::Book;
use crate::table::{Buffer, Frame, Index, Quality, Time, clock, is_price};
use crate::trading::strategy::LONGEST_CLOSURE;
use crate::trading::{LONGEST_GAP, periods_per_year};

/// A price that moves on fewer than one bar in this many would pass for one without risk.
const BARS_FOR_EACH_MOVE: usize = 4;

/// One symbol. All that it holds is on the rows of `bars`.
pub struct Asset<'a> {
    pub bars: &'a Frame,
    pub scores: Buffer<f64>,
    /// The prediction is to hold neither side.
    pub flat: Vec<bool>,
    /// One for each [`Bound`](super::Bound).
    pub attributes: Vec<Buffer<f64>>,
}

/// An asset that has a score and can be traded, at its latest row.
#[derive(Clone, Copy)]
pub struct Quote {
    pub asset: usize,
    pub row: usize,
    pub score: f64,
    pub is_flat: bool,
}

/// A close at which there was trading.
struct Close {
    step: usize,
    price: f64,
    /// The return since the close before; missing for the first, and for a suspect jump.
    change: f64,
}

pub struct History<'a> {
    pub assets: &'a [Asset<'a>],
    pub known: Vec<Time>,
    /// The latest stamp by each step, on its wall clock.
    pub(super) local: Vec<Time>,
    /// The asset and the row that have that stamp.
    stamps: Vec<(usize, usize)>,
    closes: Vec<Vec<Close>>,
}

impl<'a> History<'a> {
    pub fn new(assets: &'a [Asset<'a>]) -> Self {
        let known = clock::union(assets.iter().map(|asset| &*asset.bars.index.known));
        let (mut local, mut stamps) = (vec![Time::MIN; known.len()], vec![(0, 0); known.len()]);
        for (position, asset) in assets.iter().enumerate() {
            let index = &asset.bars.index;
            for (row, step) in clock::steps(&index.known, &known).enumerate() {
                if index.local(row) > local[step] {
                    (local[step], stamps[step]) = (index.local(row), (position, row));
                }
            }
        }
        for step in 1..known.len() {
            if local[step] < local[step - 1] {
                (local[step], stamps[step]) = (local[step - 1], stamps[step - 1]);
            }
        }
        let closes = assets.par_iter().map(|asset| closes(asset.bars, &known));
        Self {
            assets,
            closes: closes.collect(),
            known,
            local,
            stamps,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.known.len()
    }

    /// The latest bar of any asset by a step.
    pub fn stamp(&self, step: usize) -> (&'a Index, usize) {
        let (asset, row) = self.stamps[step];
        (&self.assets[asset].bars.index, row)
    }

    pub fn format(&self, step: usize) -> String {
        let (index, row) = self.stamp(step);
        index.format(row)
    }

    /// How many of an asset's returns, after its first close, are not believed.
    pub fn jumps(&self, asset: usize) -> usize {
        let later = self.closes[asset].iter().skip(1);
        later.filter(|close| close.change.is_nan()).count()
    }

    pub(super) fn quotes(&self, step: usize) -> impl Iterator<Item = Quote> {
        let quote = move |(position, asset): (usize, &Asset)| {
            let row = asset.bars.index.known_by(self.known[step]).checked_sub(1)?;
            let (score, is_member) = (asset.scores[row], asset.bars.index.is_member(row));
            (score.is_finite() && is_member && self.price(position, step).is_some()).then(|| {
                Quote {
                    asset: position,
                    row,
                    score,
                    is_flat: asset.flat[row],
                }
            })
        };
        self.assets.iter().enumerate().filter_map(quote)
    }

    /// The latest price, unless the asset has stopped trading.
    fn price(&self, asset: usize, step: usize) -> Option<f64> {
        let close = self.closes_by(asset, step).last()?;
        (self.known[step] - self.known[close.step] <= LONGEST_CLOSURE).then_some(close.price)
    }

    fn closes_by(&self, asset: usize, step: usize) -> &[Close] {
        let all = &self.closes[asset];
        &all[..all.partition_point(|close| close.step <= step)]
    }

    /// The weights that a book bought at one step's prices has at another's, less the assets that
    /// have stopped trading.
    pub(super) fn drifted(&self, book: &Book, from: usize, to: usize) -> Book {
        let mut equity = 1.0;
        let mut drift = |&(asset, weight): &(usize, f64)| {
            let bought = self.closes_by(asset, from).last()?.price;
            let value = weight * self.closes_by(asset, to).last()?.price / bought;
            equity += value - weight;
            self.price(asset, to).map(|_| (asset, value))
        };
        let values = Vec::from_iter(book.iter().filter_map(&mut drift));
        let left = values.into_iter().filter(|_| equity > 0.0);
        left.map(|(asset, value)| (asset, value / equity)).collect()
    }

    /// The steps whose returns make up a window. The very first has none.
    fn window(step: usize, length: usize) -> Range<usize> {
        step.saturating_sub(length) + 1..step + 1
    }

    fn closes_in(&self, asset: usize, steps: &Range<usize>) -> &[Close] {
        let earlier = self.closes_by(asset, steps.end - 1);
        &earlier[earlier.partition_point(|close| close.step < steps.start)..]
    }

    pub(super) fn has_returns(
        &self,
        asset: usize,
        step: usize,
        length: usize,
        least: usize,
    ) -> bool {
        let closes = self.closes_in(asset, &Self::window(step, length));
        let returns = closes.iter().filter(|close| !close.change.is_nan());
        let moves = returns.clone().filter(|close| close.change != 0.0).count();
        let count = returns.count();
        count >= least && moves * BARS_FOR_EACH_MOVE >= count
    }

    /// A column of returns for each asset. It is missing up to the asset's first close, and 0 at a
    /// step without one.
    pub(super) fn returns(&self, quotes: &[Quote], step: usize, length: usize) -> Mat<f64> {
        let steps = Self::window(step, length);
        let mut returns = Mat::zeros(steps.len(), quotes.len());
        for (position, quote) in quotes.iter().enumerate() {
            let column = returns.col_as_slice_mut(position);
            let listed = self.closes[quote.asset][0].step;
            column[..listed.saturating_sub(steps.start)].fill(f64::NAN);
            for close in self.closes_in(quote.asset, &steps) {
                column[close.step - steps.start] = close.change;
            }
        }
        returns
    }

    pub(super) fn periods_per_year(&self, step: usize, length: usize) -> f64 {
        periods_per_year(&self.local[step.saturating_sub(length)..=step])
    }
}

fn closes(bars: &Frame, known: &[Time]) -> Vec<Close> {
    let prices = bars.get("close").map_or(&[][..], |column| &column.values);
    let rows = clock::steps(&bars.index.known, known).zip(prices.iter().zip(Quality::of(bars)));
    let mut closes: Vec<Close> = Vec::with_capacity(prices.len());
    for (step, (&price, quality)) in rows {
        if !is_price(price) || quality.untraded {
            continue;
        }
        closes.pop_if(|last| last.step == step);
        let is_sound = |last: &&Close| {
            let changes_sign = last.price.signum() != price.signum();
            !quality.jump && !changes_sign && known[step] - known[last.step] <= LONGEST_GAP
        };
        let change = |last: &Close| (price - last.price) / last.price.abs();
        closes.push(Close {
            step,
            price,
            change: closes.last().filter(is_sound).map_or(f64::NAN, change),
        });
    }
    closes
}
