//! Turns scores into the weights of one account, within limits.
//!
//! A decision reads only the bars known by then. Unless trading is limited or penalised it does not
//! depend on the one before, and all dates are decided in parallel.

mod cone;
mod constraints;
mod hierarchy;
mod history;
mod ideal;
mod limits;
mod method;
mod optimise;
mod parity;
mod part;
mod program;
mod risk;
mod separable;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

pub use history::{Asset, History};
pub use limits::{Bound, Interval, Limits};
pub use method::Method;
pub use risk::Estimator;

use super::strategy::rebalances;
use crate::table::Length;

/// How weights are decided.
pub struct Policy {
    pub method: Method,
    pub limits: Limits,
    pub estimator: Estimator,
    pub risk_aversion: f64,
    pub turnover_penalty: f64,
    /// The bars over which a score is an expected return, if it is one.
    pub horizon: Option<usize>,
    pub rebalance: Option<Length>,
}

/// Weights that are not zero, each with its position among the assets, which rises.
pub type Book = Vec<(usize, f64)>;

/// What was decided at one step of a [`History`].
#[derive(Clone, Debug, Default)]
pub struct Decision {
    pub step: usize,
    pub book: Book,
    /// How many assets could be chosen from.
    pub candidates: usize,
    /// The assets that had a score, but too few returns to measure their risk.
    pub unmeasured: Vec<usize>,
    /// Bought and sold, from the drifted weights.
    pub turnover: f64,
    /// Yearly, as the risk model predicts it.
    pub volatility: Option<f64>,
    pub shrinkage: Option<f64>,
    /// The limits that could not be met together.
    pub unmet: Vec<String>,
}

impl Policy {
    /// Every decision, from the first step at which there is something to choose from.
    /// `proceed` is asked before each, and stops the work with its error.
    pub fn decisions(
        &self,
        history: &History,
        proceed: impl Fn() -> Result<()> + Sync,
    ) -> Result<Vec<Decision>> {
        let decide = |step: usize, held: &Book| {
            proceed()?;
            let decided = self.decide(history, step, held);
            decided.with_context(|| format!("on {}", history.format(step)))
        };
        let due = self.due(history);
        let mut ahead = Vec::new();
        if !self.depends_on_holdings() {
            ahead = due.par_iter().map(|&s| decide(s, &Book::new())).collect();
        }
        let (mut ahead, mut decisions) = (ahead.into_iter(), Vec::<Decision>::new());
        for step in due {
            let drifted = |last: &Decision| history.drifted(&last.book, last.step, step);
            let held = decisions.last().map(drifted).unwrap_or_default();
            let mut decision = ahead.next().unwrap_or_else(|| decide(step, &held))?;
            decision.turnover = turnover(&held, &decision.book);
            decisions.push(decision);
        }
        Ok(decisions)
    }

    pub fn measures_risk(&self) -> bool {
        self.method != Method::Proportional || self.limits.target_volatility.is_some()
    }

    fn depends_on_holdings(&self) -> bool {
        self.limits.max_turnover.is_some() || self.turnover_penalty > 0.0
    }

    fn due(&self, history: &History) -> Vec<usize> {
        let can_choose = |&step: &usize| {
            let mut quotes = history.quotes(step);
            quotes.any(|quote| self.is_measured(history, quote.asset, step))
        };
        let first = (0..history.len()).find(can_choose);
        let steps = first.unwrap_or(history.len())..history.len();
        let every = self.rebalance.unwrap_or(Length::Bars(1));
        let due = rebalances(every, history.local[steps.clone()].iter().copied());
        let marked = steps.zip(due).filter(|(_, is_due)| *is_due);
        marked.map(|(step, _)| step).collect()
    }

    fn is_measured(&self, history: &History, asset: usize, step: usize) -> bool {
        let Estimator { window, .. } = self.estimator;
        !self.measures_risk()
            || history.has_returns(asset, step, window, self.estimator.min_history)
    }
}

pub fn weight_in(book: &Book, asset: usize) -> Option<f64> {
    let position = book.binary_search_by_key(&asset, |entry| entry.0);
    position.ok().map(|position| book[position].1)
}

fn turnover(before: &Book, after: &Book) -> f64 {
    let change = |&(asset, weight): &(usize, f64)| weight - weight_in(before, asset).unwrap_or(0.0);
    let closed = before.iter().filter(|e| weight_in(after, e.0).is_none());
    let trades = after.iter().map(change).chain(closed.map(|entry| entry.1));
    trades.fold(0.0, |total, trade| total + trade.abs())
}

#[cfg(test)]
mod tests;
