//! Labels that compare the symbols' returns from one time.

use rayon::prelude::*;

use super::{Outcomes, exceeds};
use crate::numeric::stats::ranks;
use crate::signal::scaling::Spread;
use crate::table::Panel;
use crate::table::time::DAY;

/// The least that a comparison waits for a symbol after the first one settles.
const PATIENCE: f64 = 7.0 * DAY as f64;

/// Few enough times that their rows are still in the cache when the labels are written.
const SECTIONS_AT_ONCE: usize = 32;

#[derive(Clone, Copy)]
pub enum Comparison {
    /// The rank over the count.
    Rank,
    /// Population deviations from the mean.
    Zscore,
    /// 1 for this share at the top, -1 for the same at the bottom, and 0 between.
    Extremes(f64),
}

impl Comparison {
    fn labels(self, returns: &[f64]) -> Vec<f64> {
        let count = returns.len() as f64;
        let side = |rank: f64, share: f64| {
            let from_middle = (rank - 0.5) / count - 0.5;
            let is_extreme = from_middle != 0.0 && !exceeds(0.5 - from_middle.abs(), share);
            if is_extreme {
                from_middle.signum()
            } else {
                0.0
            }
        };
        match self {
            Self::Zscore => Spread::of(returns).standard().apply(returns),
            Self::Rank => ranks(returns)
                .into_iter()
                .map(|rank| rank / count)
                .collect(),
            Self::Extremes(share) => ranks(returns)
                .into_iter()
                .map(|rank| side(rank, share))
                .collect(),
        }
    }
}

/// Labels each frame's `outcomes` by comparing its return with those of the universe's other
/// symbols. They are all resolved when the last of them is.
///
/// Whether a silent symbol is halted or gone for good is known only later, and must not decide
/// which rows train. So the wait for it has a deadline: one more horizon, or [`PATIENCE`].
pub fn compare_symbols(bars: &Panel, outcomes: &mut [Outcomes], comparison: Comparison) {
    outcomes
        .iter_mut()
        .for_each(|outcomes| outcomes.label.fill(f64::NAN));
    for sections in bars.cross_sections().chunks_mut(SECTIONS_AT_ONCE) {
        let compare = |members: &mut Vec<_>| compare_section(bars, outcomes, members, comparison);
        let compared: Vec<_> = sections.par_iter_mut().map(compare).collect();
        for (members, (labels, resolved)) in sections.iter().zip(compared) {
            for (&(frame, row), label) in members.iter().zip(labels) {
                (outcomes[frame].label[row], outcomes[frame].resolved[row]) = (label, resolved);
            }
        }
    }
}

/// Keeps the `members` that can be compared. Returns their labels, and when those are resolved.
fn compare_section(
    bars: &Panel,
    outcomes: &[Outcomes],
    members: &mut Vec<(usize, usize)>,
    comparison: Comparison,
) -> (Vec<f64>, f64) {
    members.retain(|&(frame, row)| bars.frames[frame].index.is_member(row));
    let settled = |&(frame, row): &(usize, usize)| outcomes[frame].resolved[row];
    let known = |&(frame, row): &(usize, usize)| bars.frames[frame].index.known[row] as f64;
    let first = members.iter().map(settled).fold(f64::NAN, f64::min);
    let start = members.iter().map(known).fold(f64::NAN, f64::min);
    let deadline = first + (first - start).max(PATIENCE);
    let resolved = members.iter().map(|member| settled(member).min(deadline));
    let resolved = resolved.fold(f64::NAN, f64::max);

    let change = |&(frame, row): &(usize, usize)| outcomes[frame].forward_return[row];
    members.retain(|member| settled(member) <= deadline && !change(member).is_nan());
    let returns: Vec<f64> = members.iter().map(change).collect();
    match returns.len() {
        0 | 1 => (Vec::new(), resolved),
        _ => (comparison.labels(&returns), resolved),
    }
}
