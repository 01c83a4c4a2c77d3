//! One account that buys the symbols with the best scores and sells the worst short.

use super::{Holding, Strategy, Time};
use crate::numeric::stats;
use crate::trading::performance::returns;

#[derive(Clone, Copy, Debug)]
pub struct Selection {
    pub top: usize,
    pub bottom: usize,
    pub weighting: Weighting,
    /// The most holdings on each side that one decision swaps for better ones.
    pub replace: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Weighting {
    Equal,
    Score,
    /// Over this many returns.
    InverseVolatility(usize),
}

/// What is known of one symbol.
struct Candidate<'a> {
    scores: &'a [f64],
    filter: Option<&'a [i8]>,
    closes: &'a [f64],
    /// The side of the place that it has in the selection, and its weight there.
    side: i8,
    weight: f64,
    /// The holding has yet to be told.
    pending: bool,
}

pub struct Rank<'a> {
    selection: Selection,
    rebalances: Option<&'a [bool]>,
    candidates: Vec<Candidate<'a>>,
}

impl<'a> Rank<'a> {
    /// Without `rebalances`, it decides on every bar and trades when the weights change.
    pub fn new(selection: Selection, rebalances: Option<&'a [bool]>) -> Self {
        Self {
            selection,
            rebalances,
            candidates: Vec::new(),
        }
    }

    /// Adds the next market. A bar whose score is missing is not ranked. `closes` may start
    /// earlier than `scores`, and ends with it.
    pub fn add(&mut self, scores: &'a [f64], filter: Option<&'a [i8]>, closes: &'a [f64]) {
        self.candidates.push(Candidate {
            scores,
            filter,
            closes,
            side: 0,
            weight: 0.0,
            pending: false,
        });
    }

    /// The side and weight of every market.
    fn choose(&self, now: Time, holdings: &[Holding]) -> Vec<(i8, f64)> {
        let Selection { top, bottom, .. } = self.selection;
        let scored = |(market, holding): (usize, &Holding)| {
            let score = self.candidates[market].scores[holding.current_row(now)?];
            score.is_finite().then_some((score, market))
        };
        let scored: Vec<(f64, usize)> = holdings.iter().enumerate().filter_map(scored).collect();
        // Too few symbols are shared between the sides, so that none is on both.
        let longs = top.min((scored.len() * top).div_ceil(top + bottom));
        let shorts = bottom.min(scored.len() - longs);
        let capital = if top > 0 && bottom > 0 { 0.5 } else { 1.0 };

        let mut chosen = vec![(0, 0.0); holdings.len()];
        for (side, places) in [(1, longs), (-1, shorts)] {
            if places == 0 {
                continue;
            }
            let free = scored.iter().filter(|&&(_, market)| {
                let filter = self.candidates[market].filter;
                chosen[market].0 == 0 && holdings[market].may_take(side, filter)
            });
            // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
            let merits = free.map(|&(score, market)| (f64::from(side) * score + 0.0, market));
            let picks = self.pick(side, places, merits.collect());
            let sizes = self.sizes(&picks, holdings);
            let total: f64 = sizes.iter().sum();
            for (&(_, market), size) in picks.iter().zip(sizes) {
                let share = if size > 0.0 { size / total } else { 0.0 };
                chosen[market] = (side, f64::from(side) * capital * share + 0.0);
            }
        }
        chosen
    }

    /// The best `places` by merit, except that only `replace` of the present ones make way.
    fn pick(&self, side: i8, places: usize, mut merits: Vec<(f64, usize)>) -> Vec<(f64, usize)> {
        if merits.len() <= places {
            return merits;
        }
        let best_first =
            |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        let is_present = |pick: &(f64, usize)| self.candidates[pick.1].side == side;
        merits.select_nth_unstable_by(places, best_first);
        let (best, rest) = merits.split_at(places);
        let (mut picks, mut new): (Vec<_>, Vec<_>) = best.iter().copied().partition(is_present);
        let mut overtaken: Vec<_> = rest.iter().copied().filter(is_present).collect();
        overtaken.sort_unstable_by(best_first);
        overtaken.truncate(overtaken.len().saturating_sub(self.selection.replace));
        new.sort_unstable_by(best_first);
        picks.extend(overtaken.into_iter().chain(new));
        picks.truncate(places);
        // In a fixed order, the same picks sum to the same weights.
        picks.sort_unstable_by_key(|pick| pick.1);
        picks
    }

    fn sizes(&self, picks: &[(f64, usize)], holdings: &[Holding]) -> Vec<f64> {
        match self.selection.weighting {
            Weighting::Equal => vec![1.0; picks.len()],
            Weighting::Score => picks.iter().map(|pick| pick.0.max(0.0)).collect(),
            Weighting::InverseVolatility(window) => {
                let size = |&(_, market): &(f64, usize)| {
                    let Candidate { closes, scores, .. } = self.candidates[market];
                    let end = closes.len() - scores.len() + holdings[market].seen;
                    let recent = &closes[end.saturating_sub(window + 1)..end];
                    let recent = stats::present(recent.iter().copied());
                    1.0 / stats::deviation(&returns(&recent), 1)
                };
                let sizes: Vec<f64> = picks.iter().map(size).collect();
                let measured: Vec<f64> = sizes.iter().copied().filter(|s| s.is_finite()).collect();
                let usual = match measured[..] {
                    [] => 1.0,
                    _ => stats::mean(&measured),
                };
                let or_usual = |size: f64| if size.is_finite() { size } else { usual };
                sizes.into_iter().map(or_usual).collect()
            }
        }
    }
}

impl Strategy for Rank<'_> {
    fn decide(&mut self, step: usize, now: Time, holdings: &mut [Holding]) {
        let due = self.rebalances.map(|due| due[step]);
        if due == Some(true) {
            holdings.iter_mut().for_each(|holding| holding.stopped = 0);
        }
        if due != Some(false) {
            let chosen = self.choose(now, holdings);
            let mut pairs = self.candidates.iter().zip(&chosen);
            // Resizing only the changed holdings would let the others' drift build up leverage.
            let trade = due.is_some() || pairs.any(|(old, new)| old.weight != new.1);
            for (candidate, new) in self.candidates.iter_mut().zip(chosen) {
                (candidate.side, candidate.weight) = new;
                candidate.pending |= trade;
            }
        }
        let trading = holdings.iter().filter(|holding| holding.trading);
        let known = trading.map(|h| h.market.known[h.row()]).max();
        for (candidate, holding) in self.candidates.iter_mut().zip(holdings) {
            // Where bars overlap, one that opened before this decision was known cannot act on it.
            let next = holding.market.time.get(holding.seen).copied();
            let under_way = !holding.trading && next.is_some() && next < known;
            if candidate.pending && !under_way {
                holding.aim(candidate.weight);
                (holding.resize, candidate.pending) = (true, false);
            }
        }
    }
}
