//! Labels from the trades of a rule.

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
