//! Labels from the trades of a rule, and from the calls of a rule or a model.

use super::{Fills, Outcomes, exceeds};

/// A trade is a run of rows with one side. Its rows keep that side if it won, and are 0 if not.
/// `cost` is a share of the value traded, each way.
pub fn winning_trades(fills: Fills, sides: &[f64], cost: f64) -> Outcomes {
    let unknown = || vec![f64::NAN; sides.len()];
    let (mut label, mut resolved, mut forward_return) = (unknown(), unknown(), unknown());
    let (mut ends, mut exit) = (vec![sides.len(); sides.len()], 0);
    for run in sides.chunk_by(|a, b| a == b) {
        let (entry, side) = (exit, run[0]);
        exit += run.len();
        let change = fills.change(entry, exit);
        let traded = 1.0 + (fills.price(exit) / fills.price(entry)).abs();
        let won = exceeds(side * change, cost * traded);
        for row in entry..exit {
            if side == 0.0 {
                (label[row], resolved[row]) = (0.0, fills.known[row] as f64);
            } else if !(side * change).is_nan() {
                ends[row] = exit;
                label[row] = if won { side } else { 0.0 };
                (resolved[row], forward_return[row]) = (fills.known(exit), fills.change(row, exit));
            }
        }
    }
    Outcomes {
        label,
        resolved,
        forward_return,
        ends,
    }
}

/// Replaces each label by the profit of a trade on the row's side, after `cost` each way; with
/// `as_class`, by 1 if there is one and -1 if not. A row without a side has no label.
pub fn judge_calls(outcomes: &mut Outcomes, sides: &[f64], cost: f64, as_class: bool) {
    let rows = outcomes.label.iter_mut().zip(&outcomes.forward_return);
    for ((label, change), &side) in rows.zip(sides) {
        let profit = side * change - cost * (1.0 + (1.0 + change).abs());
        *label = match exceeds(profit, 0.0) {
            _ if side == 0.0 || profit.is_nan() => f64::NAN,
            _ if !as_class => profit,
            true => 1.0,
            false => -1.0,
        };
    }
}
