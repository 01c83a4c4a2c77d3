//! When an account's last weights no longer depend on the bar at which it opened, so that `predict`
//! can leave out the earlier folds.

use super::Backtest;
use super::ledger::{Ledger, Series};
use super::settings::Positions;
use crate::table::{Length, Panel, Time, clock};
use crate::trading::side_of;
use crate::trading::strategy::LONGEST_CLOSURE;

/// The first trade's commission depends on what was held before it, and the second's hardly does.
const TRADES: usize = 2;

impl Backtest {
    /// Whether a decision depends on the latest scores alone, but for ties.
    pub fn forgets(&self) -> bool {
        self.positions != Positions::Weights
            && self.replace.is_none()
            && self.filter.is_none()
            && self.max_hold.is_none()
            && self.delisting_return.is_none()
            && self.distances().iter().all(|(_, own)| own.is_none())
            && !self.minds_size()
            && !matches!(self.rebalance, Some(Length::Bars(2..)))
    }

    /// For one that [forgets](Self::forgets): whether the `account`, which had all predictions that
    /// were known `after` a time, has since traded to weights that any earlier start would give too.
    pub fn has_settled(&self, account: &Panel, after: Time) -> bool {
        let ledgers = Ledger::all(account);
        let timeline = clock::timeline(&Vec::from_iter(ledgers.iter().map(|own| &own.index)));
        // A symbol is ranked by its last score while its market is closed.
        let after = after.saturating_add(LONGEST_CLOSURE * Time::from(self.shares_account()));
        let due = self.rebalances(&timeline);
        // Each step's scores and weights, whether any weight is new, and whether an order could fill.
        let mut steps = vec![(Vec::new(), false, false); timeline.len()];
        for own in &ledgers {
            let [score, weight, close] =
                [Series::Score, Series::Position, Series::Close].map(|kind| &own.series[kind]);
            for (row, step) in clock::steps(&own.index.time, &timeline.time).enumerate() {
                steps[step].0.push((score[row], weight[row]));
                steps[step].1 |= row > 0 && weight[row] != weight[row - 1];
                steps[step].2 |= close.get(row + 1).is_some_and(|next| !next.is_nan());
            }
        }
        // The account decides on its first bar, whether or not a period starts there.
        let decides = |&step: &usize| due.as_ref().is_none_or(|due| step > 0 && due[step]);
        let decisions = (timeline.known_by(after)..timeline.len()).filter(decides);
        let mut decisions = decisions.skip_while(|&step| has_tie(&steps[step].0));
        let Some(first) = decisions.next() else {
            return false;
        };
        let trades = |&step: &usize| steps[step].2 && (due.is_some() || steps[step].1);
        let is_flat = |step: usize| steps[step].0.iter().all(|(_, weight)| *weight == 0.0);
        let stays_flat = steps[first].2 && (first..timeline.len()).all(is_flat);
        stays_flat || decisions.filter(trades).count() >= TRADES
    }
}

/// Of equal scores, the one that was held keeps its place.
fn has_tie(scores_and_weights: &[(f64, f64)]) -> bool {
    let mut sorted = scores_and_weights.to_vec();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    (sorted.windows(2))
        .any(|pair| pair[0].0 == pair[1].0 && side_of(pair[0].1) != side_of(pair[1].1))
}
