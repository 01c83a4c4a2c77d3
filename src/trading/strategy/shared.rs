//! One account that holds many symbols, at the weights that something else chooses.

use super::{Holding, Strategy, Time};
use crate::trading::holding::closing_time;

pub trait Choose {
    /// The weight of every market, from the bars that are `known`.
    fn choose(&mut self, now: Time, known: Time, holdings: &[Holding]) -> Vec<f64>;

    /// Between rebalances, a new weight for one market alone.
    fn revise(&self, _market: usize, _holding: &Holding) -> Option<f64> {
        None
    }
}

pub struct Shared<'a, C> {
    pub chooser: C,
    rebalances: Option<&'a [bool]>,
    weights: Vec<f64>,
    leverage: f64,
    /// The largest sum of the weights' sizes so far.
    pub most_leverage: f64,
}

impl<'a, C> Shared<'a, C> {
    /// Without `rebalances`, it decides on every bar and trades when the weights change.
    pub fn new(chooser: C, markets: usize, rebalances: Option<&'a [bool]>) -> Self {
        Self {
            chooser,
            rebalances,
            weights: vec![0.0; markets],
            leverage: 0.0,
            most_leverage: 0.0,
        }
    }
}

impl<C: Choose> Strategy for Shared<'_, C> {
    fn decide(&mut self, step: usize, now: Time, holdings: &mut [Holding]) {
        let (due, known) = (self.rebalances.map(|due| due[step]), closing_time(holdings));
        if due == Some(true) {
            holdings.iter_mut().for_each(|holding| holding.stopped = 0);
        }
        let mut trades = false;
        if due != Some(false) {
            let chosen = self.chooser.choose(now, known, holdings);
            // Resizing only the changed holdings would let the others' drift build up leverage.
            trades = due.is_some() || chosen != self.weights;
            self.weights = chosen;
        }
        self.leverage = 0.0;
        for (market, (weight, holding)) in self.weights.iter_mut().zip(holdings).enumerate() {
            if due == Some(false)
                && let Some(revised) = self.chooser.revise(market, holding)
            {
                (*weight, holding.awaits_target, holding.stopped) = (revised, true, 0);
            }
            self.leverage += weight.abs();
            holding.awaits_target |= trades;
            // Where bars overlap, one that opened before this decision was known cannot act on it.
            let next = || holding.market.time.get(holding.seen);
            if holding.awaits_target
                && (holding.trading || next().is_none_or(|&next| next >= known))
            {
                holding.aim(*weight);
                holding.resize = holding.target != 0.0;
                holding.awaits_target = false;
            }
        }
        self.most_leverage = self.most_leverage.max(self.leverage);
    }

    fn leverage(&self) -> f64 {
        self.leverage.max(1.0)
    }
}
