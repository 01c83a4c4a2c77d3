//! Chooses a boosted tree's splits and leaf values from histograms of gradients.
//!
//! With `T` shrinking towards 0 by alpha, a node scores `T(G)² / (H + lambda)` and its value is
//! `-T(G) / (H + lambda)`. A split must raise the score by more than gamma. Only the smaller
//! child's histogram is summed; the other's is the parent's less that.

use super::Boosting;
use super::gradients::{Pair, Scale, unpack};
use super::histogram::{Histogram, LANES, Lanes, Line, combine};
use super::scan::{Penalties, scan};
use crate::learn::simd::vectorized;
use crate::learn::trees::grow::{Choice, Splitter};
use crate::learn::trees::tree::Rule;

#[derive(Clone, Copy)]
pub struct GradientSplitter<'a> {
    lanes: &'a Lanes,
    pairs: &'a [Pair],
    penalties: Penalties,
    max_depth: usize,
    min_gain: f64,
    /// Turns `-G / H` in the units of the pairs into a leaf's value.
    step: f64,
}

pub struct State {
    depth: usize,
    total: Pair,
    /// The left child's total, once a split is chosen.
    left: Pair,
    histogram: Histogram,
}

impl<'a> GradientSplitter<'a> {
    pub fn new(settings: &Boosting, lanes: &'a Lanes, pairs: &'a [Pair], scale: Scale) -> Self {
        Self {
            lanes,
            pairs,
            penalties: Penalties {
                lambda: settings.lambda * scale.h,
                alpha: settings.alpha * scale.g,
                min_h: ((settings.min_child_weight * scale.h).ceil() as i32).max(1),
            },
            max_depth: settings.max_depth,
            min_gain: settings.gamma * scale.g * scale.g / scale.h,
            step: settings.learning_rate * scale.h / scale.g,
        }
    }

    pub fn root(&self, rows: &[u32]) -> State {
        let histogram = self.lanes.histogram(self.pairs, rows);
        let total = lane_sum(&histogram[..self.lanes.bins], 0);
        State {
            depth: 0,
            total,
            left: 0,
            histogram,
        }
    }

    fn may_split(&self, total: Pair, depth: usize) -> bool {
        depth < self.max_depth && unpack(total).1 / 2 >= self.penalties.min_h
    }

    /// `T(G)` and `H + lambda`.
    fn penalized(&self, total: Pair) -> (f64, f64) {
        let ((g, h), Penalties { lambda, alpha, .. }) = (unpack(total), self.penalties);
        (
            f64::from(g) - f64::from(g).clamp(-alpha, alpha),
            f64::from(h) + lambda,
        )
    }

    fn score(&self, total: Pair) -> f64 {
        let (g, h) = self.penalized(total);
        g * g / h
    }

    fn leaf(&self, total: Pair) -> u32 {
        let (g, h) = self.penalized(total);
        let too_light = unpack(total).1 < self.penalties.min_h;
        (if too_light { 0.0 } else { -self.step * g / h } as f32).to_bits()
    }

    /// The best rule and its left child's total. Ties go to the lower feature.
    #[inline(always)]
    fn search(&self, state: &State) -> Option<(Rule, Pair)> {
        let groups = state.histogram.chunks_exact(self.lanes.bins);
        let (mut best_score, mut best) = (f32::NEG_INFINITY, None);
        for (group, lines) in groups.enumerate() {
            let missing = lines[0].0;
            for missing_right in [false, true] {
                if missing_right && missing == [0; LANES] {
                    continue;
                }
                let left = missing.map(|pair| if missing_right { -pair } else { 0 });
                let (scores, bins) = match self.penalties.alpha > 0.0 {
                    true => scan::<true>(lines, left, state.total, &self.penalties),
                    false => scan::<false>(lines, left, state.total, &self.penalties),
                };
                for lane in 0..LANES {
                    if scores[lane] > best_score {
                        best_score = scores[lane];
                        best = Some((group, lane, bins[lane] as usize, missing_right));
                    }
                }
            }
        }
        let (group, lane, bin, missing_right) = best?;
        let lines = &state.histogram[group * self.lanes.bins..];
        let left = lane_sum(&lines[usize::from(missing_right)..=bin], lane);
        // Where training shows no missing values, later ones follow the majority.
        let right_is_heavier = unpack(state.total - left).1 > unpack(left).1;
        let rule = Rule {
            feature: self.lanes.features[group * LANES + lane] as u16,
            last_left: bin as u8,
            missing_right: missing_right || (lines[0].0[lane] == 0 && right_is_heavier),
        };
        Some((rule, left))
    }
}

impl Splitter for GradientSplitter<'_> {
    type State = State;

    fn choose(&mut self, state: &mut State, _: &[u32]) -> Choice {
        let total = state.total;
        let best = self.may_split(total, state.depth).then(|| {
            vectorized(
                #[inline(always)]
                || self.search(state),
            )
        });
        let gain = |left| self.score(left) + self.score(total - left) - self.score(total);
        let Some((rule, left)) = best
            .flatten()
            .filter(|&(_, left)| gain(left) > self.min_gain)
        else {
            return Choice::Leaf(self.leaf(total));
        };
        state.left = left;
        let children = [left, total - left];
        match children
            .iter()
            .any(|&child| self.may_split(child, state.depth + 1))
        {
            true => Choice::Split(rule),
            false => Choice::LastSplit(rule, children.map(|child| self.leaf(child))),
        }
    }

    fn children(&self, parent: State, rows: [&[u32]; 2]) -> [State; 2] {
        let smaller = usize::from(rows[1].len() < rows[0].len());
        let (summed, mut rest) = (
            self.lanes.histogram(self.pairs, rows[smaller]),
            parent.histogram,
        );
        combine(&mut rest, &summed, |whole, part| whole - part);
        let (left, right) = if smaller == 0 {
            (summed, rest)
        } else {
            (rest, summed)
        };
        let depth = parent.depth + 1;
        let child = |total, histogram| State {
            depth,
            total,
            left: 0,
            histogram,
        };
        [
            child(parent.left, left),
            child(parent.total - parent.left, right),
        ]
    }

    fn fork(&self) -> Option<Self> {
        self.lanes.is_large().then_some(*self)
    }
}

fn lane_sum(lines: &[Line], lane: usize) -> Pair {
    lines.iter().map(|line| line.0[lane]).sum()
}
