//! Chooses a boosted tree's splits and leaf values from histograms of gradients.
//!
//! With `T` shrinking towards 0 by alpha, a node scores `T(G)² / (H + lambda)` and its value is
//! `-T(G) / (H + lambda)`. A split must raise the score by more than gamma. Only the smaller
//! child's rows are summed; the other's histogram is the parent's less that.

use std::mem::take;
use std::sync::Mutex;

use super::Boosting;
use super::cells::Cells;
use super::gradients::{Pair, Scale, unpack};
use super::histogram::Histogram;
use super::leaves::LeafRows;
use super::masks::Rows;
use super::residuals::Residuals;
use super::scan::{Penalties, Scan};
use super::search::Search;
use super::sums::Adder;
use crate::learn::trees::rule::{BinSet, Rule, Test};
use crate::learn::trees::tree::Leaf;
use crate::numeric::simd::with_simd;

/// What the threads that grow a fit's trees share.
#[derive(Default)]
pub struct Shared {
    /// By the thread that last used them, in whose cache they lie.
    spare: Mutex<Vec<(Option<usize>, Buffers)>>,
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
        let (mut spare, thread) = (locked(&self.spare), rayon::current_thread_index());
        let own = spare.iter().rposition(|(user, _)| *user == thread);
        own.map(|own| spare.remove(own).1).unwrap_or_default()
    }

    fn put_back(&self, buffers: Buffers) {
        locked(&self.spare).push((rayon::current_thread_index(), buffers));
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
    /// Its best split, if any is worth making.
    pub split: Option<Split>,
}

pub enum Choice {
    Leaf(Leaf),
    Split(Split),
    /// A split into these two leaves, whose rows need not be found.
    LastSplit(Rule, [Leaf; 2]),
}

pub struct Split {
    pub rule: Rule,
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
            None => {
                let mut histogram = self.spare_histogram();
                let sums = self.buffers.adder.sum(self.cells, self.pairs, rows);
                with_simd!(|simd| histogram.fill(simd, sums, None, self.scale, |_, _| {}));
                histogram
            }
        };
        let mut search = self.search(histogram.total(), 0);
        with_simd!(|simd| for position in 0..self.cells.selection.summed() {
            search.visit(simd, self.cells, position, histogram.feature(position));
        });
        self.state(0, histogram, &search)
    }

    /// The left child and its rows, then the right.
    pub fn children(&mut self, parent: State, rows: Rows, split: &Split) -> [(State, Rows); 2] {
        let (cells, depth) = (self.cells, parent.depth + 1);
        let [left, right] = cells.divide(rows, &split.rule);
        let smaller = usize::from(right.count < left.count);
        let mut searches = [
            self.search(split.children[smaller], depth),
            self.search(split.children[1 - smaller], depth),
        ];
        let (mut summed, mut rest) = (self.spare_histogram(), parent.histogram);
        let sums = (self.buffers.adder).sum(cells, self.pairs, [&left, &right][smaller]);
        with_simd!(|simd| summed.fill(
            simd,
            sums,
            Some(&mut rest),
            self.scale,
            #[inline(always)]
            |position, [own, rest]| {
                searches[0].visit(simd, cells, position, own);
                searches[1].visit(simd, cells, position, rest);
            },
        ));
        let ([left_histogram, right_histogram], searches) = match smaller {
            0 => ([summed, rest], [&searches[0], &searches[1]]),
            _ => ([rest, summed], [&searches[1], &searches[0]]),
        };
        [
            (self.state(depth, left_histogram, searches[0]), left),
            (self.state(depth, right_histogram, searches[1]), right),
        ]
    }

    /// Whether the tree is worth growing on several threads.
    pub fn is_large(&self) -> bool {
        self.cells.is_large()
    }

    /// Does both, on two threads if one is free.
    pub fn join<T: Send>(
        &mut self,
        first: impl FnOnce(&mut Self) + Send,
        second: impl FnOnce(&mut Self) -> T + Send,
    ) -> T {
        self.shared.put_back(take(&mut self.buffers));
        let fork = || Self {
            buffers: self.shared.buffers(),
            ..*self
        };
        let ((), result) = rayon::join(|| first(&mut fork()), || second(&mut fork()));
        self.buffers = self.shared.buffers();
        result
    }

    #[inline(always)]
    fn search(&self, total: Pair, depth: usize) -> Search {
        Search::new(
            self.may_split(total, depth)
                .then(|| Scan::new(total, &self.penalties)),
        )
    }

    fn spare_histogram(&mut self) -> Histogram {
        let spare = self.buffers.histograms.pop().unwrap_or_default();
        spare.resized(self.cells.selection.summed(), self.cells.bins.len())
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

    /// The best rule on a feature's categories, and its left child's total. The best of all their
    /// subsets is among the divisions in the order of their values.
    fn search_categories(&self, histogram: &Histogram, feature: usize) -> Option<(Rule, Pair)> {
        let totals = histogram.feature(self.cells.selection.position(feature as u16)?);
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

    #[inline(always)]
    fn state(&self, depth: usize, histogram: Histogram, search: &Search) -> State {
        let split = search
            .may_split()
            .then(|| self.best_split(&histogram, search));
        State {
            depth,
            split: split.flatten(),
            histogram,
        }
    }

    fn best_split(&self, histogram: &Histogram, search: &Search) -> Option<Split> {
        let total = histogram.total();
        let split = |(rule, left): (Rule, Pair)| Split {
            rule,
            gain: self.gain(total, left),
            children: [left, total - left],
        };
        let mut best = search.best(self.cells, histogram).map(split);
        // Ties go to the categories, and to the first of those.
        for &feature in self.cells.categories.iter().rev() {
            let own = self.search_categories(histogram, feature).map(split);
            let is_better = |own: &Split| best.as_ref().is_none_or(|best| own.gain >= best.gain);
            best = own.filter(is_better).or(best);
        }
        best.filter(|split| split.gain > self.min_gain)
    }

    /// What becomes of a node. `is_last` says that no further split will follow.
    pub fn settle(&mut self, state: &mut State, rows: &Rows, is_last: bool) -> Choice {
        let choice = match state.split.take() {
            None => Choice::Leaf(self.leaf(state.histogram.total())),
            Some(split @ Split { rule, children, .. }) => {
                let may_split = |&own: &Pair| !is_last && self.may_split(own, state.depth + 1);
                // Carrying needs every leaf's histogram.
                if self.carried.is_some() || children.iter().any(may_split) {
                    return Choice::Split(split);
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
        self.shared.put_back(take(&mut self.buffers));
    }
}
