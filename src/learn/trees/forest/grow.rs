//! Grows one of a forest's trees. Each split removes the most variance among a few random features.

use std::hint::select_unpredictable;

use pulp::Simd;
use rand::RngExt;

use super::scan::{Cut, Sample, Scanner};
use crate::learn::trees::bins::{Binned, MAX_BINS};
use crate::learn::trees::rule::{BinSet, Rule, Test, Threshold};
use crate::learn::trees::tree::{self, Leaf, Node};
use crate::learn::{Problem, Task};
use crate::numeric::Rng;
use crate::numeric::simd::with_simd;

pub struct Limits {
    pub depth: usize,
    pub leaf: usize,
    pub features: usize,
}

pub struct Growth<'a> {
    task: Task,
    x: &'a Binned,
    is_category: Vec<bool>,
    limits: Limits,
    rng: Rng,
    /// The features, in the order last drawn.
    order: Vec<u16>,
    scanner: Scanner,
    nodes: Vec<Node>,
    /// The class shares of the mixed leaves.
    shares: Vec<f32>,
}

/// A node that has yet to be grown.
struct Open {
    at: usize,
    depth: usize,
    /// Where its samples lie, in the list whose turn it is at this depth.
    start: usize,
    end: usize,
}

/// Each bin's place in an order, and its weight.
struct Categories {
    places: [u8; MAX_BINS],
    weights: [f64; MAX_BINS],
}

impl<'a> Growth<'a> {
    pub fn new(problem: &Problem, x: &'a Binned, limits: Limits, rng: Rng) -> Self {
        let (task, columns) = (problem.task, problem.train.samples.columns());
        Self {
            task,
            x,
            is_category: (0..x.features()).map(|f| columns.is_category(f)).collect(),
            scanner: Scanner::new(task, limits.leaf),
            limits,
            rng,
            order: (0..x.features() as u16).collect(),
            nodes: vec![0],
            shares: Vec::new(),
        }
    }

    /// The tree, and the class shares of its mixed leaves.
    pub fn grow(mut self, samples: Vec<Sample>) -> (Vec<Node>, Vec<f32>) {
        with_simd!(|simd| self.fill_all(simd, samples));
        (self.nodes, self.shares)
    }

    #[inline(always)]
    fn fill_all(&mut self, simd: impl Simd, mut even: Vec<Sample>) {
        let mut odd = even.clone();
        let mut open = vec![Open {
            at: 0,
            depth: 0,
            start: 0,
            end: even.len(),
        }];
        while let Some(node) = open.pop() {
            let Open {
                depth, start, end, ..
            } = node;
            let (first, second) = (&mut even[start..end], &mut odd[start..end]);
            let (samples, divided) = if depth % 2 == 0 {
                (first, second)
            } else {
                (second, first)
            };
            if let Some((left, lefts)) = self.fill(simd, &node, samples, divided) {
                let child = |at, start, end| Open {
                    at,
                    depth: depth + 1,
                    start,
                    end,
                };
                open.extend([
                    child(left + 1, start + lefts, end),
                    child(left, start, start + lefts),
                ]);
            }
        }
    }

    /// Makes the node a leaf, or a branch. Then it writes the children's samples to `divided`, and
    /// returns the left child's place and size.
    #[inline(always)]
    fn fill(
        &mut self,
        simd: impl Simd,
        node: &Open,
        samples: &[Sample],
        divided: &mut [Sample],
    ) -> Option<(usize, usize)> {
        let value = samples.first().map_or(0, |first| first.target);
        if samples.iter().all(|own| own.target == value) {
            let cover = samples.iter().fold(0.0, |sum, own| sum + own.weight);
            self.nodes[node.at] = Leaf { value, cover }.node();
            return None;
        }
        if node.depth < self.limits.depth
            && samples.len() >= 2 * self.limits.leaf
            && let Some((rule, lefts)) = self.split(simd, samples, divided)
        {
            return Some((tree::branch(&mut self.nodes, node.at, &rule, [0; 2]), lefts));
        }
        let (means, weight) = self.means(samples);
        let value = match self.task {
            Task::Classes(_) => {
                self.shares.extend(means.iter().map(|&mean| mean as f32));
                self.shares.len() as u32
            }
            Task::Regression => (means[0] as f32).to_bits(),
        };
        let cover = weight as f32;
        self.nodes[node.at] = Leaf { value, cover }.node();
        None
    }

    /// Like scikit-learn, draws further features while none of them gives a split.
    #[inline(always)]
    fn split(
        &mut self,
        simd: impl Simd,
        samples: &[Sample],
        divided: &mut [Sample],
    ) -> Option<(Rule, usize)> {
        self.scanner.start(samples);
        let (mut best, mut best_feature) = (Cut::NONE, 0);
        // Any split of two rows is perfect.
        let enough = match samples.len() {
            2 => 1,
            _ => self.limits.features,
        };
        for drawn in 0..self.order.len() {
            let pick = self.rng.random_range(drawn as u32..self.order.len() as u32);
            self.order.swap(drawn, pick as usize);
            let feature = self.order[drawn];
            let column = self.x.column(feature.into());
            let cut = if self.is_category[usize::from(feature)] {
                let places = self.order_categories(samples, column).places;
                let place = |row| places[usize::from(column[row as usize])];
                self.scanner.best(simd, samples, place)
            } else {
                (self.scanner).best(simd, samples, |row| column[row as usize])
            };
            (best, best_feature) =
                select_unpredictable(cut.beats(best), (cut, feature), (best, best_feature));
            if drawn + 1 >= enough && best.beats(Cut::NONE) {
                match self.apply(best_feature, best, samples, divided) {
                    None => best = Cut::NONE,
                    found => return found,
                }
            }
        }
        None
    }

    #[inline(always)]
    fn apply(
        &self,
        feature: u16,
        cut: Cut,
        samples: &[Sample],
        divided: &mut [Sample],
    ) -> Option<(Rule, usize)> {
        let column = self.x.column(feature.into());
        if !self.is_category[usize::from(feature)] {
            let (last_left, lefts) = divide(cut, samples, divided, |row| column[row as usize])?;
            let test = Test::Threshold(Threshold {
                last_left,
                missing_right: false,
            });
            return Some((Rule { feature, test }, lefts));
        }
        let Categories { places, weights } = self.order_categories(samples, column);
        let place = |row| places[usize::from(column[row as usize])];
        let (last_left, lefts) = divide(cut, samples, divided, place)?;
        let side = |right: bool| {
            let own = move |&bin: &usize| weights[bin] > 0.0 && (places[bin] > last_left) == right;
            (0..MAX_BINS).filter(own)
        };
        let weight = |right| side(right).map(|bin| weights[bin]).sum::<f64>();
        let right_is_lighter = weight(true) < weight(false);
        let lighter = side(right_is_lighter).map(|bin| bin as u8);
        let test = Test::Among(BinSet::of_lighter(lighter, right_is_lighter));
        Some((Rule { feature, test }, lefts))
    }

    /// Orders a feature's categories by their mean targets. The best of all divisions is then a cut,
    /// for a regression or two classes. More classes go by the commonest one's share.
    fn order_categories(&self, samples: &[Sample], column: &[u8]) -> Categories {
        let means = self.means(samples).0;
        let commonest = (0..means.len()).max_by(|&a, &b| means[a].total_cmp(&means[b]));
        let (mut sums, mut weights) = ([0.0; MAX_BINS], [0.0; MAX_BINS]);
        for own in samples {
            let (bin, (slot, value)) = (usize::from(column[own.row as usize]), self.term(own));
            sums[bin] += value * f64::from(Some(slot) == commonest);
            weights[bin] += f64::from(own.weight);
        }
        let mut bins = Vec::from_iter((0..MAX_BINS).filter(|&bin| weights[bin] > 0.0));
        bins.sort_by(|&a, &b| (sums[a] / weights[a]).total_cmp(&(sums[b] / weights[b])));
        let mut places = [0; MAX_BINS];
        for (place, &bin) in bins.iter().enumerate() {
            places[bin] = place as u8;
        }
        Categories { places, weights }
    }

    /// The classes' shares or the mean value, and the weight.
    fn means(&self, samples: &[Sample]) -> (Vec<f64>, f64) {
        let (mut sums, mut total) = (vec![0.0; self.task.columns()], 0.0);
        for own in samples {
            let (slot, value) = self.term(own);
            sums[slot] += value;
            total += f64::from(own.weight);
        }
        sums.iter_mut().for_each(|sum| *sum /= total);
        (sums, total)
    }

    /// The sum that a sample adds to, and what it adds.
    fn term(&self, &Sample { target, weight, .. }: &Sample) -> (usize, f64) {
        match self.task {
            Task::Classes(_) => (target as usize, weight.into()),
            Task::Regression => (0, f64::from(weight) * f64::from(f32::from_bits(target))),
        }
    }
}

/// Writes the left child's samples from the front, and the right child's from the back. Returns the
/// bin halfway across the gap between them and the left child's size, unless a child is empty.
#[inline(always)]
fn divide(
    cut: Cut,
    samples: &[Sample],
    divided: &mut [Sample],
    bin: impl Fn(u32) -> u8,
) -> Option<(u8, usize)> {
    let (mut lefts, first_right) = (0, cut.last_left().wrapping_add(1));
    // Counted from the cut and wrapping round, the right child's bins come first.
    let (mut nearest, mut furthest) = (u8::MAX, 0);
    for (&own, rest) in samples.iter().zip((0..samples.len()).rev()) {
        let bin = bin(own.row);
        let is_left = bin < first_right;
        divided[lefts + select_unpredictable(is_left, 0, rest)] = own;
        lefts += usize::from(is_left);
        let beyond = bin.wrapping_sub(first_right);
        (nearest, furthest) = (nearest.min(beyond), furthest.max(beyond));
    }
    let [above, below] = [nearest, furthest].map(|own| own.wrapping_add(first_right));
    (below < above).then(|| (below.midpoint(above - 1), lefts))
}
