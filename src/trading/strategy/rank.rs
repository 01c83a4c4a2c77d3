//! Buys the symbols with the best scores and sells the worst short.

use rand::RngExt as _;

use super::shared::Choose;
use super::{Holding, Time};
use crate::numeric::{rng, stats};
use crate::trading::market::in_phase;
use crate::trading::performance::returns;

#[derive(Clone, Copy, Debug)]
pub struct Selection {
    pub top: Places,
    pub bottom: Places,
    pub weighting: Weighting,
    /// The most holdings on each side that one decision swaps for better ones.
    pub replace: usize,
}

/// How many symbols one side holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Places {
    Count(usize),
    /// Of the symbols that have a score at a decision.
    Share(f64),
}

impl Places {
    pub const NONE: Self = Places::Count(0);

    /// A share is rounded to the nearest count, and is at least one symbol.
    pub fn among(self, symbols: usize) -> usize {
        match self {
            Places::Count(count) => count,
            Places::Share(share) => ((share * symbols as f64).round() as usize).max(1),
        }
    }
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
    /// Also present where a symbol has a score, but takes no side.
    all_scores: &'a [f64],
    filter: Option<&'a [i8]>,
    closes: &'a [f64],
    /// Drawn from the seed and its name, to break ties.
    lot: u64,
    /// The side of the place that it has in the selection.
    side: i8,
}

/// A symbol's claim to a place, at one decision.
#[derive(Clone, Copy)]
struct Claim {
    /// Its score, or for a short place the score's negative.
    merit: f64,
    market: usize,
    row: usize,
}

pub struct Rank<'a> {
    phases: &'a [(Time, Selection)],
    /// Of the latest decision.
    selection: Selection,
    seed: u64,
    candidates: Vec<Candidate<'a>>,
    /// Only a positive score is bought and only a negative one sold, as a rule means them.
    pub keeps_sides: bool,
    /// The decisions at which a place went by lot.
    pub ties: usize,
}

impl<'a> Rank<'a> {
    /// Each selection holds for the decisions that are known after its time.
    pub fn new(phases: &'a [(Time, Selection)], seed: u64) -> Self {
        Self {
            phases,
            selection: phases[0].1,
            seed,
            candidates: Vec::new(),
            keeps_sides: false,
            ties: 0,
        }
    }

    /// Adds the next market. A bar whose score is missing is not ranked. `closes` may start
    /// earlier than `scores`, and ends with it.
    pub fn add(
        &mut self,
        symbol: &str,
        [scores, all_scores]: [&'a [f64]; 2],
        filter: Option<&'a [i8]>,
        closes: &'a [f64],
    ) {
        let draw = |lot: u64, byte: u8| rng(lot, byte.into()).random();
        self.candidates.push(Candidate {
            scores,
            all_scores,
            filter,
            closes,
            lot: symbol.bytes().fold(self.seed, draw),
            side: 0,
        });
    }

    /// The side and weight of every market, from the bars that are `known`.
    fn select(&mut self, now: Time, known: Time, holdings: &[Holding]) -> Vec<(i8, f64)> {
        let mut symbols = 0;
        let scored = |(market, holding): (usize, &Holding)| {
            let row = holding.known_row(now, known)?;
            symbols += usize::from(self.candidates[market].all_scores[row].is_finite());
            let merit = self.candidates[market].scores[row];
            merit.is_finite().then_some(Claim { merit, market, row })
        };
        let scored: Vec<Claim> = holdings.iter().enumerate().filter_map(scored).collect();
        let [top, bottom] = [self.selection.top, self.selection.bottom].map(|n| n.among(symbols));
        // Too few symbols are shared between the sides, so that none is on both.
        let longs = top.min((scored.len() * top).div_ceil(top + bottom));
        let (longs, shorts) = match self.keeps_sides {
            true => (top, bottom),
            false => (longs, bottom.min(scored.len() - longs)),
        };

        let (mut chosen, mut has_tie) = (vec![(0, 0.0); holdings.len()], false);
        let picks = [(1, longs), (-1, shorts)].map(|(side, places)| {
            if places == 0 {
                return Vec::new();
            }
            let free = scored.iter().filter(|claim| {
                let filter = self.candidates[claim.market].filter;
                let allowed = holdings[claim.market].may_take(side, filter.map(|f| f[claim.row]));
                let is_opposed = self.keeps_sides && f64::from(side) * claim.merit < 0.0;
                chosen[claim.market].0 == 0 && allowed && !is_opposed
            });
            let claims = free.map(|&claim| Claim {
                // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
                merit: f64::from(side) * claim.merit + 0.0,
                ..claim
            });
            let (picks, by_lot) = self.pick(side, places, claims.collect(), now);
            picks.iter().for_each(|pick| chosen[pick.market].0 = side);
            has_tie |= by_lot;
            picks
        });
        self.ties += usize::from(has_tie);

        let is_hedged = top > 0 && bottom > 0;
        let origin = is_hedged.then(|| dividing_score(&picks));
        for (side, picks) in [1.0, -1.0].into_iter().zip(&picks) {
            let sizes = self.sizes(picks, origin.map(|origin| side * origin));
            let total: f64 = sizes.iter().sum();
            for (pick, size) in picks.iter().zip(sizes) {
                let share = if size > 0.0 { size / total } else { 0.0 };
                chosen[pick.market].1 = side * share * if is_hedged { 0.5 } else { 1.0 } + 0.0;
            }
        }
        chosen
    }

    /// The best `places` by merit, except that only `replace` of the present ones make way; and
    /// whether one went by lot. Of equal merits, one that has the place keeps it.
    fn pick(
        &self,
        side: i8,
        places: usize,
        mut claims: Vec<Claim>,
        now: Time,
    ) -> (Vec<Claim>, bool) {
        if claims.len() <= places {
            return (claims, false);
        }
        let is_present = |claim: &Claim| self.candidates[claim.market].side == side;
        // An odd factor shuffles the lots anew at each decision, so that no symbol is favoured.
        let shuffle = rng(self.seed, now as u64).random::<u64>() | 1;
        let order = |claim: &Claim| {
            let lot = self.candidates[claim.market].lot;
            (!is_present(claim), lot.wrapping_mul(shuffle))
        };
        let best_first = |a: &Claim, b: &Claim| {
            b.merit
                .total_cmp(&a.merit)
                .then_with(|| order(a).cmp(&order(b)))
        };
        claims.select_nth_unstable_by(places, best_first);
        let (best, rest) = claims.split_at(places);
        let (mut picks, mut new): (Vec<_>, Vec<_>) = best.iter().copied().partition(is_present);
        let mut overtaken: Vec<_> = rest.iter().copied().filter(is_present).collect();
        overtaken.sort_unstable_by(best_first);
        overtaken.truncate(overtaken.len().saturating_sub(self.selection.replace));
        new.sort_unstable_by(best_first);
        picks.extend(overtaken.into_iter().chain(new));
        picks.truncate(places);
        let by_lot = picks
            .iter()
            .any(|pick| pick.merit == rest[0].merit && !is_present(pick));
        // In a fixed order, the same picks sum to the same weights.
        picks.sort_unstable_by_key(|pick| pick.market);
        (picks, by_lot)
    }

    /// In a book with two sides, merits count from `origin`, and every pick gets something.
    fn sizes(&self, picks: &[Claim], origin: Option<f64>) -> Vec<f64> {
        match (self.selection.weighting, origin) {
            (Weighting::Score, None) => picks.iter().map(|pick| pick.merit.max(0.0)).collect(),
            (Weighting::Score, Some(origin)) if picks.iter().all(|pick| pick.merit > origin) => {
                picks.iter().map(|pick| pick.merit - origin).collect()
            }
            (Weighting::Equal | Weighting::Score, _) => vec![1.0; picks.len()],
            (Weighting::InverseVolatility(window), _) => {
                let size = |pick: &Claim| {
                    let Candidate { closes, scores, .. } = self.candidates[pick.market];
                    let end = closes.len() - scores.len() + pick.row + 1;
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

/// Zero if it lies between the long and the short picks' scores, or else the middle of that gap.
fn dividing_score(picks: &[Vec<Claim>; 2]) -> f64 {
    let least = |picks: &Vec<Claim>| picks.iter().map(|pick| pick.merit).reduce(f64::min);
    match picks.each_ref().map(least) {
        [Some(long), Some(short)] if long <= 0.0 || short <= 0.0 => (long - short) / 2.0,
        _ => 0.0,
    }
}

impl Choose for Rank<'_> {
    fn choose(&mut self, now: Time, known: Time, holdings: &[Holding]) -> Vec<f64> {
        self.selection = in_phase(self.phases, known);
        let chosen = self.select(now, known, holdings);
        for (candidate, (side, _)) in self.candidates.iter_mut().zip(&chosen) {
            candidate.side = *side;
        }
        chosen.into_iter().map(|(_, weight)| weight).collect()
    }
}
