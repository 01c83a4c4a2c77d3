//! The harsher terms on which a strategy's decisions are traded again, and what each of them costs.

use super::ledger::Statement;
use super::market::{Fill, SuspectBars, Terms, accrued};
use super::performance::{change, compound};
use crate::table::{Harshness, Time};

/// The yearly rate on net exposure, unless a backtest states its risk-free rate.
pub const FINANCING_RATE: f64 = 0.03;

/// The markets add the measured spread, and [`Replayed`] the financing.
pub fn harsher(terms: Terms<'_>) -> Terms<'_> {
    Terms {
        fill: match terms.fill {
            Fill::Close => Fill::NextOpen,
            later => later,
        },
        stops_at_close: true,
        keeps_journal: false,
        suspect_bars: SuspectBars::NoGain,
        ..terms
    }
}

/// An account's statement, and its statement on the harsher terms.
pub struct Replayed<'a> {
    pub timeline: &'a [Time],
    pub original: &'a Statement,
    pub harsher: &'a Statement,
    pub financing_rate: f64,
}

impl Replayed<'_> {
    /// The harsher equity, financed. The interest comes out of each bar's return and not out of
    /// cash, where it would build up leverage under a position that is held for years.
    pub fn equity(&self) -> Vec<f64> {
        let equity = &self.harsher.equity;
        let earned = |step: usize| {
            let financing = self.loss(Harshness::Financing, step);
            (change(equity[step - 1], equity[step]) - financing).max(-1.0)
        };
        let mut financed = compound((1..equity.len()).map(earned));
        financed.truncate(equity.len());
        financed
    }

    /// What a term took away at each step, as a share of the equity a step before.
    pub fn losses(&self, term: Harshness) -> Vec<f64> {
        let loss = |step: usize| if step > 0 { self.loss(term, step) } else { 0.0 };
        (0..self.timeline.len()).map(loss).collect()
    }

    fn loss(&self, term: Harshness, step: usize) -> f64 {
        let (original, harsher) = (self.original, self.harsher);
        let (before, flows) = (harsher.equity[step - 1], harsher.flows[step]);
        let original_share = |amount: f64| match original.equity[step - 1] {
            0.0 => 0.0,
            equity => amount / equity,
        };
        match term {
            _ if before == 0.0 => 0.0,
            Harshness::Spread => flows.costs / before - original_share(original.flows[step].costs),
            Harshness::StopsAtClose => flows.lost_to_stops / before,
            Harshness::SuspectBars => flows.forfeited / before,
            Harshness::Financing => {
                let years = accrued(self.timeline[step - 1], self.timeline[step]);
                self.financing_rate * years * (1.0 - harsher.cash[step - 1] / before)
            }
            // It is what the others leave unexplained.
            Harshness::NextBar => {
                let earned = |equity: &[f64]| change(equity[step - 1], equity[step]);
                let others = [
                    Harshness::Spread,
                    Harshness::StopsAtClose,
                    Harshness::SuspectBars,
                ];
                let explained: f64 = others.map(|other| self.loss(other, step)).iter().sum();
                earned(&original.equity) - earned(&harsher.equity) - explained
            }
        }
    }
}
