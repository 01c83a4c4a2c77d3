//! The harsher terms on which a strategy's decisions are traded again, and what each of them costs.

use super::ledger::Statement;
use super::market::{Fill, SuspectBars, Terms, accrued};
use super::performance::{change, compound, returns};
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
        let financing = self.losses(Harshness::Financing);
        let earned = returns(&self.harsher.equity)
            .into_iter()
            .zip(financing.iter().skip(1));
        let mut financed = compound(earned.map(|(earned, paid)| (earned - paid).max(-1.0)));
        financed.truncate(financing.len());
        financed
    }

    /// What a term took away at each step, as a share of the equity a step before.
    pub fn losses(&self, term: Harshness) -> Vec<f64> {
        let (original, harsher) = (self.original, self.harsher);
        let share = |amount: f64, before: f64| if before == 0.0 { 0.0 } else { amount / before };
        let spread = |step: usize, before: f64| {
            harsher.flows[step].costs / before
                - share(original.flows[step].costs, original.equity[step - 1])
        };
        match term {
            Harshness::Financing => self.each(|step, before| {
                let years = accrued(self.timeline[step - 1], self.timeline[step]);
                self.financing_rate * years * (1.0 - harsher.cash[step - 1] / before)
            }),
            _ if std::ptr::eq(original, harsher) => vec![0.0; self.timeline.len()],
            Harshness::Spread => self.each(spread),
            Harshness::StopsAtClose => {
                self.each(|step, before| harsher.flows[step].lost_to_stops / before)
            }
            Harshness::SuspectBars => {
                self.each(|step, before| harsher.flows[step].forfeited / before)
            }
            // It is what the others leave unexplained.
            Harshness::NextBar => self.each(|step, before| {
                let (earned, flows) = (
                    |all: &[f64]| change(all[step - 1], all[step]),
                    harsher.flows[step],
                );
                let explained =
                    spread(step, before) + (flows.lost_to_stops + flows.forfeited) / before;
                earned(&original.equity) - earned(&harsher.equity) - explained
            }),
        }
    }

    /// `loss` of each step and the harsher equity before it, or 0 where there was none.
    #[inline(always)]
    fn each(&self, loss: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let mut losses = vec![0.0; self.timeline.len()];
        for (step, (lost, &before)) in
            (1..).zip(losses.iter_mut().skip(1).zip(&self.harsher.equity))
        {
            *lost = if before == 0.0 {
                0.0
            } else {
                loss(step, before)
            };
        }
        losses
    }
}
