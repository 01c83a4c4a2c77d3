//! Chooses a forest's splits: those that remove the most variance, among a few random features.
//!
//! Gini impurity is the variance of the classes' indicators, so one score serves both tasks. With
//! `L` the left child's weighted sums, `w` its weight, and `m` and `W` the node's means and weight:
//!
//! ```text
//! score = Σ (L - m w)² / (w (W - w))
//! ```
//!
//! Most nodes of a deep tree hold a few rows, so a bit mask marks the bins that hold any, and
//! only those are scanned and cleared. Categories are scanned in the order of their mean targets.

use std::hint::select_unpredictable;
use std::mem::take;

use rand::RngExt;

use crate::learn::trees::bins::{Binned, MAX_BINS};
use crate::learn::trees::grow::{Choice, Splitter};
use crate::learn::trees::masks::{Rows, Stretch, list};
use crate::learn::trees::rule::{BinSet, Rule, Test, Threshold};
use crate::learn::trees::tree::Leaf;
use crate::learn::{Problem, Task};
use crate::numeric::Rng;
use crate::numeric::simd::vectorized;

#[derive(Clone, Copy)]
pub struct Sample {
    /// Its weight times how often the bootstrap drew it.
    pub weight: f32,
    /// Its class or value.
    pub target: f32,
}

pub struct Limits {
    pub depth: usize,
    pub leaf: usize,
    pub features: usize,
}

/// Four classes' sums; a regression uses the first.
type Quad = [f64; 4];

/// What one of a node's rows adds to a bin.
#[derive(Clone, Copy)]
struct Entry {
    value: f64,
    /// Its weight, and 1.
    size: [f64; 2],
    row: u32,
    slot: u32,
}

pub struct VarianceSplitter<'a> {
    task: Task,
    x: &'a Binned,
    is_category: Vec<bool>,
    samples: &'a [Sample],
    limits: Limits,
    rng: Rng,
    /// The features, in the order last drawn.
    order: Vec<u16>,
    listed: Vec<u32>,
    entries: Vec<Entry>,
    means: Vec<Quad>,
    weight: f64,
    /// The histogram, all zero between scans: `means.len()` quads for each bin, and its size.
    sums: Vec<Quad>,
    sizes: Box<[[f64; 2]; MAX_BINS]>,
    occupied: Vec<u32>,
    left: Vec<Quad>,
    /// The class shares of the mixed leaves.
    pub shares: Vec<f32>,
}

impl<'a> VarianceSplitter<'a> {
    pub fn new(
        problem: &Problem,
        x: &'a Binned,
        samples: &'a [Sample],
        limits: Limits,
        rng: Rng,
    ) -> Self {
        let (task, columns) = (problem.task, problem.train.samples.columns());
        let quads = task.columns().div_ceil(4);
        Self {
            task,
            x,
            is_category: (0..x.features()).map(|f| columns.is_category(f)).collect(),
            samples,
            limits,
            rng,
            order: (0..x.features() as u16).collect(),
            listed: Vec::new(),
            occupied: Vec::new(),
            entries: Vec::new(),
            means: vec![[0.0; 4]; quads],
            weight: 0.0,
            sums: vec![[0.0; 4]; quads * MAX_BINS],
            sizes: Box::new([[0.0; 2]; MAX_BINS]),
            left: vec![[0.0; 4]; quads],
            shares: Vec::new(),
        }
    }

    #[inline(always)]
    fn choose_among(&mut self, depth: usize, rows: &[u32]) -> Choice {
        let target = |row: &u32| self.samples[*row as usize].target;
        let first = rows.first().map_or(0.0, target);
        if rows.iter().all(|row| target(row) == first) {
            let value = match self.task {
                Task::Classes(_) => first as u32,
                Task::Regression => first.to_bits(),
            };
            let cover = rows.iter().map(|&row| self.samples[row as usize].weight);
            let cover = cover.fold(0.0, |sum, weight| sum + weight);
            return Choice::Leaf(Leaf { value, cover });
        }
        self.gather(rows);
        if depth < self.limits.depth
            && rows.len() >= 2 * self.limits.leaf
            && let Some(rule) = self.search()
        {
            return Choice::Split(rule);
        }
        let means = self.means.as_flattened().iter().map(|&mean| mean as f32);
        let value = match self.task {
            Task::Classes(classes) => {
                self.shares.extend(means.take(classes));
                self.shares.len() as u32
            }
            Task::Regression => (self.means[0][0] as f32).to_bits(),
        };
        let cover = self.weight as f32;
        Choice::Leaf(Leaf { value, cover })
    }

    /// Gathers the node's entries, means and weight.
    #[inline(always)]
    fn gather(&mut self, rows: &[u32]) {
        let (samples, task) = (self.samples, self.task);
        self.entries.clear();
        self.entries.extend(rows.iter().map(|&row| {
            let Sample { weight, target } = samples[row as usize];
            let weight = f64::from(weight);
            let (slot, value) = match task {
                Task::Classes(_) => (target as u32, weight),
                Task::Regression => (0, weight * f64::from(target)),
            };
            Entry {
                value,
                size: [weight, 1.0],
                row,
                slot,
            }
        }));
        self.weight = self.entries.iter().map(|entry| entry.size[0]).sum();
        for (means, first) in self.means.iter_mut().zip((0..).step_by(4)) {
            // In registers, an addition does not wait for the last one to be stored.
            let mut sums = [0.0; 4];
            for entry in &self.entries {
                for (sum, slot) in sums.iter_mut().zip(first..) {
                    *sum += select_unpredictable(entry.slot == slot, entry.value, 0.0);
                }
            }
            *means = sums.map(|sum| sum / self.weight);
        }
    }

    /// Like scikit-learn, draws further features while none of them gives a split.
    #[inline(always)]
    fn search(&mut self) -> Option<Rule> {
        let (mut best_score, mut best) = (-1, None);
        // Any split of two rows is perfect.
        let enough = if self.entries.len() == 2 {
            1
        } else {
            self.limits.features
        };
        for drawn in 0..self.order.len() {
            if drawn >= enough && best.is_some() {
                break;
            }
            let pick = self.rng.random_range(drawn as u32..self.order.len() as u32);
            self.order.swap(drawn, pick as usize);
            let feature = self.order[drawn];
            if self.is_category[usize::from(feature)] {
                let (score, test) = self.divide_categories(feature);
                if score > best_score {
                    (best_score, best) = (score, Some(Rule { feature, test }));
                }
                continue;
            }
            let (score, last_left) = self.scan_in_order(feature, |bin| bin);
            if score > best_score {
                let test = Test::Threshold(Threshold {
                    last_left,
                    missing_right: false,
                });
                (best_score, best) = (score, Some(Rule { feature, test }));
            }
        }
        best
    }

    /// The best division of a feature's categories in the order of their mean targets, which is
    /// the best of all for a regression or two classes. More classes go by the commonest one's share.
    fn divide_categories(&mut self, feature: u16) -> (i64, Test) {
        let (column, means) = (self.x.column(feature.into()), self.means.as_flattened());
        let slot = match self.task {
            Task::Classes(classes) => (0..classes).max_by(|&a, &b| means[a].total_cmp(&means[b])),
            Task::Regression => None,
        };
        let (mut sums, mut weights) = ([0.0; MAX_BINS], [0.0; MAX_BINS]);
        for entry in &self.entries {
            let bin = usize::from(column[entry.row as usize]);
            sums[bin] += entry.value * f64::from(entry.slot as usize == slot.unwrap_or(0));
            weights[bin] += entry.size[0];
        }
        let mut bins = Vec::from_iter((0..MAX_BINS).filter(|&bin| weights[bin] > 0.0));
        bins.sort_by(|&a, &b| (sums[a] / weights[a]).total_cmp(&(sums[b] / weights[b])));
        let mut places = [0; MAX_BINS];
        for (place, &bin) in bins.iter().enumerate() {
            places[bin] = place as u8;
        }
        let (score, last_left) = self.scan_in_order(feature, |bin| places[usize::from(bin)]);
        let (left, right) = bins.split_at(usize::from(last_left) + 1);
        let right_is_lighter =
            2.0 * right.iter().map(|&bin| weights[bin]).sum::<f64>() < self.weight;
        let lighter = if right_is_lighter { right } else { left };
        let set = BinSet::of_lighter(lighter.iter().map(|&bin| bin as u8), right_is_lighter);
        (score, Test::Among(set))
    }

    #[inline(always)]
    fn scan_in_order(&mut self, feature: u16, order: impl Fn(u8) -> u8) -> (i64, u8) {
        if self.means.len() == 1 {
            return self.scan(feature, order, &mut [[0.0; 4]]);
        }
        let mut left = take(&mut self.left);
        left.fill([0.0; 4]);
        let found = self.scan(feature, order, &mut left);
        self.left = left;
        found
    }

    /// The bits of a feature's best score, or -1, and the bin halfway across the gap that it splits.
    #[inline(always)]
    fn scan(&mut self, feature: u16, order: impl Fn(u8) -> u8, left: &mut [Quad]) -> (i64, u8) {
        let (column, quads) = (self.x.column(feature.into()), left.len());
        let (sums, sizes) = (&mut self.sums[..quads * MAX_BINS], &mut *self.sizes);
        let mut occupied = [0, 64, 128, 192].map(|first| Stretch { first, mask: 0 });
        for entry in &self.entries {
            let bin = usize::from(order(column[entry.row as usize]));
            for Stretch { first, mask } in &mut occupied {
                *mask |= 1_u64.unbounded_shl((bin as u32).wrapping_sub(*first));
            }
            sums.as_flattened_mut()[bin * quads * 4 + entry.slot as usize] += entry.value;
            sizes[bin] = [sizes[bin][0] + entry.size[0], sizes[bin][1] + entry.size[1]];
        }
        let occupied = list(&occupied, MAX_BINS, &mut self.occupied);
        let (fewest, most) = (
            self.limits.leaf as f64,
            (self.entries.len() - self.limits.leaf) as f64,
        );
        let (mut weight, mut count) = (0.0, 0.0);
        // The bits of positive floats are in order, and integers select without a branch.
        let (mut best, mut best_at) = (-1, 0);
        for (at, &bin) in occupied.iter().enumerate() {
            let bin = usize::from(bin as u8);
            let mut squares = [0.0; 4];
            for (quad, left) in left.iter_mut().enumerate() {
                let (sums, means) = (take(&mut sums[bin * quads + quad]), self.means[quad]);
                for k in 0..4 {
                    squares[k] += (left[k] - means[k] * weight).powi(2);
                    left[k] += sums[k];
                }
            }
            let spread = (squares[0] + squares[2]) + (squares[1] + squares[3]);
            let score = (spread / (weight * (self.weight - weight))).to_bits() as i64;
            let better = (count >= fewest) & (count <= most) & (score > best);
            (best, best_at) = select_unpredictable(better, (score, at), (best, best_at));
            let size = take(&mut sizes[bin]);
            (weight, count) = (weight + size[0], count + size[1]);
        }
        let before = occupied[best_at.saturating_sub(1)];
        (
            best,
            ((before + occupied[best_at]).saturating_sub(1) / 2) as u8,
        )
    }
}

impl Splitter for VarianceSplitter<'_> {
    /// The depth.
    type State = usize;

    fn choose(&mut self, depth: &mut usize, rows: &Rows) -> Choice {
        let mut listed = take(&mut self.listed);
        let choice = vectorized(
            #[inline(always)]
            || self.choose_among(*depth, list(&rows.stretches, rows.count, &mut listed)),
        );
        self.listed = listed;
        choice
    }

    fn divide(&self, rows: Rows, rule: &Rule) -> [Rows; 2] {
        rows.divide(&rule.test, self.x.column(rule.feature.into()))
    }

    fn children(&mut self, depth: usize, _: &[Rows; 2]) -> [usize; 2] {
        [depth + 1; 2]
    }

    /// The trees themselves are grown side by side.
    fn fork(&self) -> Option<Self> {
        None
    }
}
