//! The symbols that are compared on each date, with what they went on to earn. All factors share it.

use std::ops::Range;

use rayon::prelude::*;

use super::{Start, order};
use crate::numeric::Order;
use crate::signal::labels::{NextFills, settling_rows};
use crate::table::{Frame, Index, Length, Panel, clock};

/// Any two symbols correlate perfectly.
pub const FEWEST_SYMBOLS: usize = 3;
/// Rows are dealt to so many dates at a time, whose lists then stay in the processor's cache.
const STEPS_AT_ONCE: usize = 128;

/// One row of the input.
#[derive(Clone, Copy)]
pub struct Place {
    pub symbol: u32,
    /// Counted from the start of the symbol's [`Market::spans`].
    pub row: u32,
}

/// The members of one date that traded on it.
pub struct Section {
    /// Its position in the timeline.
    pub step: usize,
    /// By rising symbol.
    pub places: Vec<Place>,
    /// For each horizon in turn, one for each place.
    returns: Vec<f64>,
    orders: Vec<u32>,
}

pub struct Market {
    pub timeline: Index,
    /// For each horizon, the steps of the timeline that it usually covers.
    pub overlaps: Vec<usize>,
    /// The steps on which the shortest horizon ends within the timeline.
    pub settled: usize,
    /// For each frame of the input, its rows from the first that counts to the last.
    pub spans: Vec<Range<usize>>,
    pub sections: Vec<Section>,
}

/// One symbol's rows that count.
#[derive(Default)]
struct Listing {
    span: Range<usize>,
    /// Each one's row within the span, and its step.
    rows: Vec<(u32, u32)>,
    /// For each row of the span, a return for each horizon.
    returns: Vec<f64>,
}

impl Market {
    pub fn new(input: &Panel, prices: &Panel, horizons: &[Length], start: Start) -> Self {
        let timeline = clock::timeline(&Vec::from_iter(prices.frames.iter().map(|f| &f.index)));
        let ends = Vec::from_iter(horizons.iter().map(|&h| settling_rows(&timeline, h)));
        // The steps before these have a whole horizon of the market's bars ahead of them.
        let delay = usize::from(start == Start::NextOpen);
        let settled = |ends: &Vec<usize>| ends.partition_point(|end| end + delay < ends.len());
        let horizons = Vec::from_iter(horizons.iter().copied().zip(ends.iter().map(settled)));
        let list = |frame: &Frame| match prices.get(&frame.symbol) {
            Some(bars) => Listing::new(&frame.index, bars, &timeline, &horizons, start),
            None => Listing::default(),
        };
        let listings: Vec<Listing> = input.frames.par_iter().map(list).collect();

        let mut places = vec![Vec::new(); timeline.len()];
        let stretches = places.par_chunks_mut(STEPS_AT_ONCE).enumerate();
        stretches.for_each(|(stretch, places)| {
            let start = stretch * STEPS_AT_ONCE;
            for (Listing { rows, .. }, symbol) in listings.iter().zip(0..) {
                let first = rows.partition_point(|&(_, step)| (step as usize) < start);
                for &(row, step) in &rows[first..] {
                    let Some(places) = places.get_mut(step as usize - start) else {
                        break;
                    };
                    places.push(Place { symbol, row });
                }
            }
        });
        let section = |(step, places): (usize, Vec<Place>)| {
            let earned = |horizon: usize, _, Place { symbol, row }| {
                listings[symbol as usize].returns[row as usize * horizons.len() + horizon]
            };
            Section::new(step, places, horizons.len(), earned)
        };
        let sections = places.into_par_iter().enumerate().filter_map(section);
        Self {
            sections: sections.collect(),
            overlaps: ends.iter().map(|ends| usual_length(ends)).collect(),
            settled: horizons.iter().map(|own| own.1).max().unwrap_or(0),
            spans: listings.into_iter().map(|listing| listing.span).collect(),
            timeline,
        }
    }
}

fn usual_length(ends: &[usize]) -> usize {
    let mut lengths = Vec::from_iter(ends.iter().enumerate().map(|(step, end)| end - step));
    lengths.sort_unstable();
    lengths.get(lengths.len() / 2).copied().unwrap_or(1)
}

impl Listing {
    /// Each horizon comes with the number of steps on which it ends within the timeline.
    fn new(
        index: &Index,
        bars: &Frame,
        timeline: &Index,
        horizons: &[(Length, usize)],
        start: Start,
    ) -> Self {
        let mut members = (0..index.len()).filter(|&row| index.is_member(row));
        let Some(first) = members.next() else {
            return Self::default();
        };
        let span = first..members.next_back().unwrap_or(first) + 1;
        let (index, fills) = (index.slice(span.clone()), NextFills::new(bars));
        let ends = Vec::from_iter(horizons.iter().map(|h| settling_rows(&bars.index, h.0)));
        let steps = Vec::from_iter(clock::steps(&bars.index.time, &timeline.time));
        let mut returns = vec![f64::NAN; span.len() * horizons.len()];
        let mut rows = Vec::with_capacity(span.len());
        for (row, bar) in index.matches(&bars.index).into_iter().enumerate() {
            let Some(bar) = bar.filter(|&bar| index.is_member(row) && fills.has_traded(bar)) else {
                continue;
            };
            rows.push((row as u32, steps[bar] as u32));
            for (horizon, (ends, (_, settled))) in ends.iter().zip(horizons).enumerate() {
                if steps[bar] < *settled {
                    let earned = fills.realised(bar, ends[bar], start == Start::Close);
                    returns[row * horizons.len() + horizon] = earned.unwrap_or(f64::NAN);
                }
            }
        }
        Self {
            span,
            rows,
            returns,
        }
    }
}

impl Section {
    /// `earned` takes a horizon, and a position among `places` with its place.
    fn new(
        step: usize,
        places: Vec<Place>,
        horizons: usize,
        earned: impl Fn(usize, usize, Place) -> f64,
    ) -> Option<Self> {
        if places.len() < FEWEST_SYMBOLS {
            return None;
        }
        let mut returns = Vec::with_capacity(horizons * places.len());
        let (mut orders, mut sorter) = (Vec::with_capacity(returns.capacity()), Order::default());
        for horizon in 0..horizons {
            let each = places.iter().enumerate();
            returns.extend(each.map(|(at, &place)| earned(horizon, at, place)));
            order::sort(&returns[horizon * places.len()..], &mut sorter, &mut orders);
        }
        Some(Self {
            step,
            places,
            returns,
            orders,
        })
    }

    /// The section of those at some rising positions, if they are enough.
    pub fn part(&self, positions: &[usize]) -> Option<Self> {
        let places = positions.iter().map(|&at| self.places[at]).collect();
        let earned = |horizon, at: usize, _| self.returns(horizon).0[positions[at]];
        let horizons = self.returns.len() / self.places.len();
        Self::new(self.step, places, horizons, earned)
    }

    /// The returns at one horizon, and their [order](super::order).
    pub fn returns(&self, horizon: usize) -> (&[f64], &[u32]) {
        let own = horizon * self.places.len()..(horizon + 1) * self.places.len();
        (&self.returns[own.clone()], &self.orders[own])
    }
}
