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
//! only those are scanned and cleared.

use rand::RngExt;

use crate::learn::simd::vectorized;
use crate::learn::trees::bins::{Binned, MAX_BINS};
use crate::learn::trees::grow::{Choice, Splitter};
use crate::learn::trees::tree::Rule;
use crate::learn::{Rng, Task};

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
    samples: &'a [Sample],
    limits: Limits,
    rng: Rng,
    /// The features, in the order last drawn.
    order: Vec<u16>,
    entries: Vec<Entry>,
    means: Vec<Quad>,
    weight: f64,
    /// The histogram, all zero between scans: `means.len()` quads for each bin, and its size.
    sums: Vec<Quad>,
    sizes: Box<[[f64; 2]; MAX_BINS]>,
    left: Vec<Quad>,
    /// The class shares of the mixed leaves.
    pub shares: Vec<f32>,
}

impl<'a> VarianceSplitter<'a> {
    pub fn new(task: Task, x: &'a Binned, samples: &'a [Sample], limits: Limits, rng: Rng) -> Self {
        let quads = match task {
            Task::Classes(classes) => classes.div_ceil(4),
            Task::Regression => 1,
        };
        Self {
            task,
            x,
            samples,
            limits,
            rng,
            order: (0..x.features() as u16).collect(),
            entries: Vec::new(),
            means: vec![[0.0; 4]; quads],
            weight: 0.0,
            sums: vec![[0.0; 4]; quads * MAX_BINS],
            sizes: Box::new([[0.0; 2]; MAX_BINS]),
            left: vec![[0.0; 4]; quads],
            shares: Vec::new(),
        }
    }

    /// Gathers the node's entries, means and weight.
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
        let means = self.means.as_flattened_mut();
        means.fill(0.0);
        let mut weight = 0.0;
        for entry in &self.entries {
            means[entry.slot as usize] += entry.value;
            weight += entry.size[0];
        }
        means.iter_mut().for_each(|sum| *sum /= weight);
        self.weight = weight;
    }

    /// Like scikit-learn, draws further features while none of them gives a split.
    #[inline(always)]
    fn search(&mut self) -> Option<Rule> {
        let (mut best_score, mut best) = (-1.0, None);
        for drawn in 0..self.order.len() {
            if drawn >= self.limits.features && best.is_some() {
                break;
            }
            let pick = self.rng.random_range(drawn as u32..self.order.len() as u32);
            self.order.swap(drawn, pick as usize);
            let feature = self.order[drawn];
            let (score, last_left) = match self.means.len() {
                1 => self.scan(feature, &mut [[0.0; 4]]),
                _ => {
                    let mut left = std::mem::take(&mut self.left);
                    left.fill([0.0; 4]);
                    let found = self.scan(feature, &mut left);
                    self.left = left;
                    found
                }
            };
            if score > best_score {
                best_score = score;
                best = Some(Rule {
                    feature,
                    last_left,
                    missing_right: false,
                });
            }
        }
        best
    }

    /// A feature's best score, or -1, and the bin halfway across the gap that it splits.
    #[inline(always)]
    fn scan(&mut self, feature: u16, left: &mut [Quad]) -> (f64, u8) {
        let (column, quads) = (self.x.column(feature.into()), left.len());
        let mut occupied = [0_u64; MAX_BINS / 64];
        for entry in &self.entries {
            let bin = usize::from(column[entry.row as usize]);
            occupied[bin / 64] |= 1 << (bin % 64);
            self.sums.as_flattened_mut()[bin * quads * 4 + entry.slot as usize] += entry.value;
            self.sizes[bin] = [0, 1].map(|k| self.sizes[bin][k] + entry.size[k]);
        }
        let counts = self.limits.leaf as f64..=(self.entries.len() - self.limits.leaf) as f64;
        let (mut weight, mut count, mut previous) = (0.0, 0.0, 0);
        let (mut best, mut best_bin) = (-1.0, 0);
        for (word, mut bits) in occupied.into_iter().enumerate() {
            while bits != 0 {
                let bin = word * 64 + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                let mut squares = [0.0; 4];
                for (quad, left) in left.iter_mut().enumerate() {
                    let sums = std::mem::take(&mut self.sums[bin * quads + quad]);
                    for k in 0..4 {
                        squares[k] += (left[k] - self.means[quad][k] * weight).powi(2);
                        left[k] += sums[k];
                    }
                }
                let spread = (squares[0] + squares[2]) + (squares[1] + squares[3]);
                let score = spread / (weight * (self.weight - weight));
                if counts.contains(&count) && score > best {
                    (best, best_bin) = (score, (previous + bin - 1) / 2);
                }
                let size = std::mem::take(&mut self.sizes[bin]);
                (weight, count, previous) = (weight + size[0], count + size[1], bin);
            }
        }
        (best, best_bin as u8)
    }
}

impl Splitter for VarianceSplitter<'_> {
    /// The depth.
    type State = usize;

    fn choose(&mut self, depth: &mut usize, rows: &[u32]) -> Choice {
        let target = |row: &u32| self.samples[*row as usize].target;
        let first = rows.first().map_or(0.0, target);
        if rows.iter().all(|row| target(row) == first) {
            return Choice::Leaf(match self.task {
                Task::Classes(_) => first as u32,
                Task::Regression => first.to_bits(),
            });
        }
        self.gather(rows);
        if *depth < self.limits.depth
            && rows.len() >= 2 * self.limits.leaf
            && let Some(rule) = vectorized(
                #[inline(always)]
                || self.search(),
            )
        {
            return Choice::Split(rule);
        }
        let means = self.means.as_flattened().iter().map(|&mean| mean as f32);
        Choice::Leaf(match self.task {
            Task::Classes(classes) => {
                self.shares.extend(means.take(classes));
                self.shares.len() as u32
            }
            Task::Regression => (self.means[0][0] as f32).to_bits(),
        })
    }

    fn children(&self, depth: usize, _: [&[u32]; 2]) -> [usize; 2] {
        [depth + 1; 2]
    }

    /// The trees themselves are grown side by side.
    fn fork(&self) -> Option<Self> {
        None
    }
}
