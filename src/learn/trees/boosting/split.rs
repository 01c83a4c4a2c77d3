//! Chooses a boosted tree's splits and leaf values from histograms of gradients.
//!
//! With `T` shrinking towards 0 by alpha, a node scores `T(G)² / (H + lambda)` and its value is
//! `-T(G) / (H + lambda)`. A split must raise the score by more than gamma. Only the smaller
//! child's rows are summed; the other's histogram is the parent's less that.

use std::hint::select_unpredictable;
use std::mem::take;
use std::sync::Mutex;

use super::Boosting;
use super::cells::Cells;
use super::gradients::{Pair, Scale, unpack};
use super::histogram::Histogram;
use super::leaves::LeafRows;
use super::residuals::Residuals;
use super::scan::{Candidate, Penalties, Scan};
use super::sums::Adder;
use crate::learn::trees::grow::{Choice, Splitter};
use crate::learn::trees::masks::Rows;
use crate::learn::trees::rule::{BinSet, Rule, Test, Threshold};
use crate::learn::trees::tree::Leaf;
use crate::numeric::simd::vectorized;

/// What the threads that grow a fit's trees share.
#[derive(Default)]
pub struct Shared {
    spare: Mutex<Vec<Buffers>>,
    /// The rows that reached each leaf of the last tree, if they are needed.
    pub leaves: Mutex<Vec<LeafRows>>,
}

/// Memory that serves one tree after another.
#[derive(Default)]
struct Buffers {
    adder: Adder,
    histograms: Vec<Histogram>,
}

impl Shared {
    fn buffers(&self) -> Buffers {
        locked(&self.spare).pop().unwrap_or_default()
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .expect("nothing panics while it holds the lock")
}

pub struct GradientSplitter<'a> {
    cells: &'a Cells,
    pairs: &'a [Pair],
    scale: Scale,
    /// If the root's totals are carried to the next tree.
    carried: Option<&'a Residuals>,
    penalties: Penalties,
    max_depth: usize,
    /// The most histograms that one thread has in use at once.
    most_histograms: usize,
    min_gain: f64,
    /// Turns `-G / H` in the units of the pairs into a leaf's value.
    step: f64,
    shared: &'a Shared,
    buffers: Buffers,
}

pub struct State {
    depth: usize,
    histogram: Histogram,
}

pub struct Split {
    rule: Rule,
    pub gain: f64,
    children: [Pair; 2],
}

impl<'a> GradientSplitter<'a> {
    pub fn new(
        settings: &Boosting,
        cells: &'a Cells,
        (pairs, scale): (&'a [Pair], Scale),
        carried: Option<&'a Residuals>,
        shared: &'a Shared,
    ) -> Self {
        Self {
            cells,
            pairs,
            scale,
            carried,
            penalties: Penalties {
                lambda: settings.lambda * scale.h,
                alpha: settings.alpha * scale.g,
                min_h: ((settings.min_child_weight * scale.h).ceil() as i32).max(1),
            },
            max_depth: settings.depth(),
            most_histograms: settings.max_leaves.unwrap_or(settings.depth()) + 1,
            min_gain: settings.gamma * scale.g * scale.g / scale.h,
            step: settings.learning_rate * scale.h / scale.g * scale.unit,
            shared,
            buffers: shared.buffers(),
        }
    }

    pub fn root(&mut self, rows: &Rows) -> State {
        let histogram = match self.carried {
            Some(residuals) => {
                let (mut histogram, adder) = (self.spare_histogram(), &mut self.buffers.adder);
                residuals.root(&mut histogram, || adder.sum(self.cells, self.pairs, rows));
                histogram
            }
            None => self.histogram(rows, None),
        };
        State {
            depth: 0,
            histogram,
        }
    }

    fn spare_histogram(&mut self) -> Histogram {
        let spare = self.buffers.histograms.pop().unwrap_or_default();
        spare.resized(self.cells.selection.summed, self.cells.bins.len())
    }

    fn histogram(&mut self, rows: &Rows, parent: Option<&mut Histogram>) -> Histogram {
        let mut histogram = self.spare_histogram();
        let sums = self.buffers.adder.sum(self.cells, self.pairs, rows);
        histogram.fill(sums, parent, self.scale);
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

    fn leaf(&self, total: Pair) -> Leaf {
        let (g, h) = self.penalized(total);
        let too_light = unpack(total).1 < self.penalties.min_h;
        let value = if too_light { 0.0 } else { -self.step * g / h };
        Leaf {
            value: (self.carried.map_or(value, |own| own.rounded(value)) as f32).to_bits(),
            cover: unpack(total).1 as f32,
        }
    }

    /// The best rule and its left child's total. Ties go to the lower bin, then the lower feature.
    #[inline(always)]
    fn search(&self, histogram: &Histogram, total: Pair) -> Option<(Rule, Pair)> {
        let (scan, bins) = (Scan::new(total, &self.penalties), &self.cells.bins);
        let mut best = (Candidate::NONE, 0, false);
        let searched = &self.cells.selection.searched;
        for (at, &(_, position)) in searched.iter().enumerate() {
            let totals = histogram.feature(position);
            let candidate = scan.best(totals, bins, 0);
            best = select_unpredictable(candidate > best.0, (candidate, at, false), best);
            if totals.has_missing() {
                let candidate = scan.best(totals, bins, totals.up_to(0));
                best = select_unpredictable(candidate > best.0, (candidate, at, true), best);
            }
        }
        let (last_left, (feature, position), missing_right) =
            (best.0.bin()?, searched[best.1], best.2);
        let totals = histogram.feature(position);
        let missing = totals.up_to(0);
        let left = totals.up_to(last_left) - if missing_right { missing } else { 0 };
        // Where training shows no missing values, later ones follow the majority.
        let right_is_heavier = unpack(total - left).1 > unpack(left).1;
        let test = Test::Threshold(Threshold {
            last_left,
            missing_right: missing_right | !totals.has_missing() & right_is_heavier,
        });
        let feature = feature as u16;
        Some((Rule { feature, test }, left))
    }

    /// The best rule on a feature's categories, and its left child's total. The best of all their
    /// subsets is among the divisions in the order of their values.
    fn search_categories(&self, histogram: &Histogram, feature: usize) -> Option<(Rule, Pair)> {
        let searched = &self.cells.selection.searched;
        let at = searched.binary_search_by_key(&feature, |own| own.0).ok()?;
        let totals = histogram.feature(searched[at].1);
        let own = |bin: u8| totals.up_to(bin) - bin.checked_sub(1).map_or(0, |b| totals.up_to(b));
        let bins = (0..=u8::MAX).take(self.cells.bins.len());
        let mut bins = Vec::from_iter(
            bins.map(|bin| (bin, own(bin)))
                .filter(|bin| unpack(bin.1).1 != 0),
        );
        let value = |sum: Pair| f64::from(unpack(sum).0) / self.penalized(sum).1;
        bins.sort_by(|a, b| value(a.1).total_cmp(&value(b.1)));
        let (total, mut left, mut best) = (histogram.total(), 0, (self.min_gain, None));
        for (position, (_, sum)) in bins.iter().enumerate() {
            left += sum;
            let lightest = unpack(left).1.min(unpack(total - left).1);
            if lightest >= self.penalties.min_h && self.gain(total, left) > best.0 {
                best = (self.gain(total, left), Some((position + 1, left)));
            }
        }
        let (count, left) = best.1?;
        let right_is_lighter = unpack(total - left).1 <= unpack(left).1;
        let lighter = if right_is_lighter {
            &bins[count..]
        } else {
            &bins[..count]
        };
        let set = BinSet::of_lighter(lighter.iter().map(|bin| bin.0), right_is_lighter);
        let (feature, test) = (feature as u16, Test::Among(set));
        Some((Rule { feature, test }, left))
    }

    fn gain(&self, total: Pair, left: Pair) -> f64 {
        self.score(left) + self.score(total - left) - self.score(total)
    }

    /// The node's best split, if any is worth making.
    pub fn best_split(&self, State { depth, histogram }: &State) -> Option<Split> {
        let total = histogram.total();
        if !self.may_split(total, *depth) {
            return None;
        }
        let split = |(rule, left): (Rule, Pair)| Split {
            rule,
            gain: self.gain(total, left),
            children: [left, total - left],
        };
        let by_threshold = vectorized(
            #[inline(always)]
            || self.search(histogram, total),
        );
        let categories = self.cells.categories.iter();
        let by_category = categories.filter_map(|&own| self.search_categories(histogram, own));
        let splits = by_category.chain(by_threshold).map(split);
        let best = splits.reduce(|best, other| if other.gain > best.gain { other } else { best });
        best.filter(|split| split.gain > self.min_gain)
    }

    /// What becomes of a node, given its split. `is_last` says that no further split will follow.
    pub fn settle(
        &mut self,
        state: &mut State,
        rows: &Rows,
        split: Option<Split>,
        is_last: bool,
    ) -> Choice {
        let choice = match split {
            None => Choice::Leaf(self.leaf(state.histogram.total())),
            Some(Split { rule, children, .. }) => {
                let may_split = |&own: &Pair| !is_last && self.may_split(own, state.depth + 1);
                // Carrying needs every leaf's histogram.
                if self.carried.is_some() || children.iter().any(may_split) {
                    return Choice::Split(rule);
                }
                Choice::LastSplit(rule, children.map(|child| self.leaf(child)))
            }
        };
        if let (Some(residuals), Choice::Leaf(leaf)) = (self.carried, &choice) {
            residuals.carry(f32::from_bits(leaf.value), &state.histogram);
        }
        self.buffers.histograms.push(take(&mut state.histogram));
        match &choice {
            _ if self.cells.cached_columns().is_some() && self.carried.is_none() => {}
            Choice::Leaf(leaf) => locked(&self.shared.leaves).push((*leaf, rows.clone())),
            Choice::LastSplit(rule, leaves) => {
                let rows = self.cells.divide(rows.clone(), rule);
                locked(&self.shared.leaves).extend(leaves.iter().copied().zip(rows));
            }
            Choice::Split(_) => {}
        }
        choice
    }
}

impl Drop for GradientSplitter<'_> {
    fn drop(&mut self) {
        // A subtree's thread inherits a histogram, so without a limit the spare ones would pile up.
        self.buffers.histograms.truncate(self.most_histograms);
        locked(&self.shared.spare).push(take(&mut self.buffers));
    }
}

impl Splitter for GradientSplitter<'_> {
    type State = State;

    fn choose(&mut self, state: &mut State, rows: &Rows) -> Choice {
        let split = self.best_split(state);
        self.settle(state, rows, split, false)
    }

    fn divide(&self, rows: Rows, rule: &Rule) -> [Rows; 2] {
        self.cells.divide(rows, rule)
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
        self.cells.is_large().then(|| Self {
            buffers: self.shared.buffers(),
            ..*self
        })
    }
}
