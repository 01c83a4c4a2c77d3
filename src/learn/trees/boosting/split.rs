//! Chooses a boosted tree's splits and leaf values from histograms of gradients.
//!
//! With `T` shrinking towards 0 by alpha, a node scores `T(G)² / (H + lambda)` and its value is
//! `-T(G) / (H + lambda)`. A split must raise the score by more than gamma. Only the smaller
//! child's rows are summed; the other's histogram is the parent's less that.

use std::hint::select_unpredictable;
use std::mem::take;

use super::Boosting;
use super::gradients::{Pair, Scale, unpack};
use super::histogram::Histogram;
use super::scan::{Candidate, Penalties, Scan};
use super::sums::{Adder, Cells};
use crate::learn::trees::grow::{Choice, Splitter};
use crate::learn::trees::masks::Rows;
use crate::learn::trees::tree::Rule;
use crate::numeric::simd::vectorized;

/// Memory that serves one tree after another.
#[derive(Default)]
pub struct Buffers {
    adder: Adder,
    histograms: Vec<Histogram>,
}

pub struct GradientSplitter<'a> {
    cells: &'a Cells,
    pairs: &'a [Pair],
    penalties: Penalties,
    max_depth: usize,
    min_gain: f64,
    /// Turns `-G / H` in the units of the pairs into a leaf's value.
    step: f64,
    pub buffers: Buffers,
}

pub struct State {
    depth: usize,
    histogram: Histogram,
}

impl<'a> GradientSplitter<'a> {
    pub fn new(
        settings: &Boosting,
        cells: &'a Cells,
        pairs: &'a [Pair],
        scale: Scale,
        buffers: Buffers,
    ) -> Self {
        Self {
            cells,
            pairs,
            penalties: Penalties {
                lambda: settings.lambda * scale.h,
                alpha: settings.alpha * scale.g,
                min_h: ((settings.min_child_weight * scale.h).ceil() as i32).max(1),
            },
            max_depth: settings.max_depth,
            min_gain: settings.gamma * scale.g * scale.g / scale.h,
            step: settings.learning_rate * scale.h / scale.g,
            buffers,
        }
    }

    pub fn root(&mut self, rows: &Rows) -> State {
        let histogram = self.histogram(rows, None);
        State {
            depth: 0,
            histogram,
        }
    }

    fn histogram(&mut self, rows: &Rows, parent: Option<&mut Histogram>) -> Histogram {
        let fresh = || Histogram::new(self.cells.features.len(), self.cells.bins.len());
        let mut histogram = self.buffers.histograms.pop().unwrap_or_else(fresh);
        histogram.fill(self.buffers.adder.sum(self.cells, self.pairs, rows), parent);
        histogram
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

    /// The best rule and its left child's total. Ties go to the lower bin, then the lower feature.
    #[inline(always)]
    fn search(&self, histogram: &Histogram, total: Pair) -> Option<(Rule, Pair)> {
        let (scan, bins) = (Scan::new(total, &self.penalties), &self.cells.bins);
        let mut best = (Candidate::NONE, 0, false);
        for feature in 0..self.cells.features.len() {
            let totals = histogram.feature(feature);
            let candidate = scan.best(totals, bins, 0);
            best = select_unpredictable(candidate > best.0, (candidate, feature, false), best);
            if totals.up_to(0) != 0 {
                let candidate = scan.best(totals, bins, totals.up_to(0));
                best = select_unpredictable(candidate > best.0, (candidate, feature, true), best);
            }
        }
        let (last_left, feature, missing_right) = (best.0.bin()?, best.1, best.2);
        let totals = histogram.feature(feature);
        let missing = totals.up_to(0);
        let left = totals.up_to(last_left) - if missing_right { missing } else { 0 };
        // Where training shows no missing values, later ones follow the majority.
        let right_is_heavier = unpack(total - left).1 > unpack(left).1;
        let rule = Rule {
            feature: self.cells.features[feature] as u16,
            last_left,
            missing_right: missing_right | (missing == 0) & right_is_heavier,
        };
        Some((rule, left))
    }

    fn decide(&self, State { depth, histogram }: &State) -> Choice {
        let total = histogram.total();
        let best = self.may_split(total, *depth).then(|| {
            vectorized(
                #[inline(always)]
                || self.search(histogram, total),
            )
        });
        let gain = |left| self.score(left) + self.score(total - left) - self.score(total);
        let Some((rule, left)) = best
            .flatten()
            .filter(|&(_, left)| gain(left) > self.min_gain)
        else {
            return Choice::Leaf(self.leaf(total));
        };
        let children = [left, total - left];
        match children
            .iter()
            .any(|&child| self.may_split(child, depth + 1))
        {
            true => Choice::Split(rule),
            false => Choice::LastSplit(rule, children.map(|child| self.leaf(child))),
        }
    }
}

impl Splitter for GradientSplitter<'_> {
    type State = State;

    fn choose(&mut self, state: &mut State, _: &Rows) -> Choice {
        let choice = self.decide(state);
        if !matches!(choice, Choice::Split(_)) {
            self.buffers.histograms.push(take(&mut state.histogram));
        }
        choice
    }

    fn children(&mut self, mut parent: State, rows: &[Rows; 2]) -> [State; 2] {
        let smaller = usize::from(rows[1].count < rows[0].count);
        let summed = self.histogram(&rows[smaller], Some(&mut parent.histogram));
        let mut histograms = [summed, parent.histogram];
        histograms.swap(0, smaller);
        let depth = parent.depth + 1;
        histograms.map(|histogram| State { depth, histogram })
    }

    fn fork(&self) -> Option<Self> {
        let buffers = Buffers::default();
        self.cells.is_large().then_some(Self { buffers, ..*self })
    }
}
