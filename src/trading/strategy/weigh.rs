//! Takes each symbol's score as its weight.

use super::shared::Choose;
use super::{Holding, Time, side_of};

#[derive(Default)]
pub struct Weigh<'a> {
    markets: Vec<Weighed<'a>>,
}

/// Each slice has a value for each of one market's bars.
struct Weighed<'a> {
    scores: &'a [f64],
    filter: Option<&'a [i8]>,
    decisions: Option<&'a [bool]>,
}

impl<'a> Weigh<'a> {
    /// Adds the next market. A missing score is a weight of 0. `decisions` marks the bars on which
    /// the score is new, so that a symbol which had no bar at a rebalance can catch up.
    pub fn add(
        &mut self,
        scores: &'a [f64],
        filter: Option<&'a [i8]>,
        decisions: Option<&'a [bool]>,
    ) {
        self.markets.push(Weighed {
            scores,
            filter,
            decisions,
        });
    }
}

impl Weighed<'_> {
    fn weight(&self, holding: &Holding, row: usize) -> f64 {
        let (score, filter) = (self.scores[row], self.filter.map(|filter| filter[row]));
        match side_of(score) {
            side if side != 0 && holding.may_take(side, filter) => score,
            _ => 0.0,
        }
    }
}

impl Choose for Weigh<'_> {
    fn choose(&mut self, now: Time, known: Time, holdings: &[Holding]) -> Vec<f64> {
        let weight = |(market, holding): (&Weighed, &Holding)| {
            let row = holding.known_row(now, known);
            row.map_or(0.0, |row| market.weight(holding, row))
        };
        self.markets.iter().zip(holdings).map(weight).collect()
    }

    fn revise(&self, market: usize, holding: &Holding) -> Option<f64> {
        let own = &self.markets[market];
        let is_new = holding.trading && own.decisions?[holding.row()];
        is_new.then(|| own.weight(holding, holding.row()))
    }
}
