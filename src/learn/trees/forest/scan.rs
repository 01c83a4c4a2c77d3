//! Finds the cut of one feature that removes the most variance from a node.
//!
//! Gini impurity is the variance of the classes' indicators, so one score serves both tasks. With
//! `L` the left child's weighted sums, `w` its weight, and `m` and `W` the node's means and weight:
//!
//! ```text
//! score = Σ (L - m w)² / (w (W - w))
//! ```
//!
//! A vector of cuts is scored at once. Most nodes of a deep tree hold a few rows, and there each lane
//! is the cut after one row. A larger node fills a histogram, in which each lane steps through its
//! own run of bins.

use std::hint::black_box;
use std::ops::Range;

use bytemuck::cast_slice;
use pulp::Simd;

use crate::learn::Task;
use crate::learn::trees::bins::MAX_BINS;

/// The most rows that are compared with each other: one for each lane of the widest vector.
const FEW: usize = 16;
/// A smaller share of a node's weight is lost in rounding.
const LEAST_SHARE: f32 = 1e-6;

/// A row that the bootstrap drew.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub row: u32,
    /// Its class, or the bits of its value.
    pub target: u32,
    /// Its weight times how often it was drawn.
    pub weight: f32,
}

/// A cut's score, as the bits of a float whose last byte has made way for the bin. The greatest is
/// the best, and ties go to the lower bin.
#[derive(Clone, Copy)]
pub struct Cut(i32);

impl Cut {
    pub const NONE: Self = Self(-1);

    pub fn beats(self, other: Self) -> bool {
        self.0 >> 8 > other.0 >> 8
    }

    pub fn last_left(self) -> u8 {
        !self.0 as u8
    }
}

/// A number for each of a feature's cuts.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Plane<const CUTS: usize>([f32; CUTS]);

pub struct Scanner {
    task: Task,
    /// The sums that are scored come first.
    scored: usize,
    /// The sums that add up to the weight.
    weights: Range<usize>,
    /// The fewest rows in a child. Above 1, the last sum counts the rows.
    leaf: f32,
    /// What the rows add to the sums that the targets number, in one pass over the rows or more.
    /// Empty if the samples themselves say that.
    terms: Vec<Sample>,
    /// For each sum. All zero between scans.
    histogram: Vec<Plane<MAX_BINS>>,
    /// For each sum, what each of a few rows adds.
    values: Vec<[f32; FEW]>,
    /// Each sum up to each of a few rows, or else before each lane's run.
    partials: Vec<Plane<FEW>>,
    /// The node's sums.
    totals: Vec<f32>,
}

impl Scanner {
    /// A classifier sums each class's weight. A regression sums its weighted values, then its weights.
    pub fn new(task: Task, leaf: usize) -> Self {
        let weights = match task {
            Task::Classes(classes) => 0..classes,
            Task::Regression => 1..2,
        };
        let sums = weights.end + usize::from(leaf > 1);
        Self {
            task,
            // The second of two classes mirrors the first.
            scored: if weights.end == 2 { 1 } else { weights.end },
            weights,
            leaf: leaf as f32,
            terms: Vec::new(),
            histogram: vec![Plane([0.0; _]); sums],
            values: vec![[0.0; _]; sums],
            partials: vec![Plane([0.0; _]); sums],
            totals: vec![0.0; sums],
        }
    }

    fn counter(&self) -> Option<usize> {
        (self.leaf > 1.0).then_some(self.weights.end)
    }

    /// Turns to a node.
    #[inline(always)]
    pub fn start(&mut self, samples: &[Sample]) {
        let term = |row, target, weight| Sample {
            row,
            target,
            weight,
        };
        self.terms.clear();
        if self.task == Task::Regression {
            // Single precision serves values that lie about 0 and within 1.
            let value = |own: &Sample| f64::from(f32::from_bits(own.target));
            let (mut sum, mut total, mut low, mut high) = (0.0, 0.0, f64::MAX, f64::MIN);
            for own in samples {
                sum += f64::from(own.weight) * value(own);
                total += f64::from(own.weight);
                (low, high) = (low.min(value(own)), high.max(value(own)));
            }
            let (mean, unit) = (sum / total, (high - low).recip());
            let weighted = |own: &Sample| ((value(own) - mean) * unit) as f32 * own.weight;
            (self.terms).extend(samples.iter().map(|own| term(own.row, 0, weighted(own))));
            (self.terms).extend(samples.iter().map(|own| term(own.row, 1, own.weight)));
        } else if self.counter().is_some() {
            self.terms.extend(samples);
        }
        if let Some(counter) = self.counter() {
            (self.terms).extend(samples.iter().map(|own| term(own.row, counter as u32, 1.0)));
        }
        if samples.len() > FEW {
            return;
        }
        for (values, total) in self.values.iter_mut().zip(&mut self.totals) {
            // Too short for a call to `memset` to pay.
            (*black_box(values), *total) = ([0.0; _], 0.0);
        }
        let mut at = 0;
        for term in terms(&self.terms, samples) {
            self.values[term.target as usize][at % FEW] = term.weight;
            self.totals[term.target as usize] += term.weight;
            at = if at + 1 == samples.len() { 0 } else { at + 1 };
        }
    }

    #[inline(always)]
    pub fn best<S: Simd>(&mut self, simd: S, samples: &[Sample], bin: impl Fn(u32) -> u8) -> Cut {
        match samples.len() <= FEW {
            true => self.best_after_a_row(simd, samples, bin),
            false => self.best_after_a_bin(simd, samples, bin),
        }
    }

    #[inline(always)]
    fn best_after_a_row<S: Simd>(
        &mut self,
        simd: S,
        samples: &[Sample],
        bin: impl Fn(u32) -> u8,
    ) -> Cut {
        let mut bins = [0; FEW];
        for (at, own) in bins.iter_mut().enumerate() {
            *own = bin(samples[at.min(samples.len() - 1)].row).into();
        }
        let bins = black_box(&bins);
        for (at, &limits) in S::as_simd_i32s(bins).0.iter().enumerate() {
            for (partial, values) in self.partials.iter_mut().zip(&self.values) {
                partial.vectors_mut::<S>()[at] = sums_up_to(simd, limits, bins, values);
            }
        }
        self.choose(
            simd,
            bins,
            #[inline(always)]
            |sums| {
                let mut lefts = Plane([0.0; FEW]);
                for partial in &self.partials[sums] {
                    lefts.add(simd, partial);
                }
                lefts
            },
        )
    }

    #[inline(always)]
    fn best_after_a_bin<S: Simd>(
        &mut self,
        simd: S,
        samples: &[Sample],
        bin: impl Fn(u32) -> u8,
    ) -> Cut {
        let histogram = &mut self.histogram[..];
        for term in terms(&self.terms, samples) {
            let place = bin(term.row).rotate_left(S::F32_LANES.ilog2());
            histogram[term.target as usize].0[usize::from(place)] += term.weight;
        }
        let bins = &const { bins_by_place(S::F32_LANES) };
        let sums = self.partials.iter_mut().zip(&mut self.totals);
        for (plane, (starts, total)) in histogram.iter().zip(sums) {
            let mut runs = [simd.splat_f32s(0.0); 4];
            for (step, &own) in plane.vectors::<S>().iter().enumerate() {
                runs[step % 4] = simd.add_f32s(runs[step % 4], own);
            }
            let (runs, mut values) = (sum_of_four(simd, runs), [0.0; FEW]);
            S::as_mut_simd_f32s(&mut values).0[0] = runs;
            let before = simd.sub_i32s(S::as_simd_i32s(bins).0[0], simd.splat_i32s(1));
            let firsts = bins.first_chunk().expect("there are more bins");
            starts.vectors_mut::<S>()[0] = sums_up_to(simd, before, firsts, black_box(&values));
            *total = simd.reduce_sum_f32s(runs);
        }
        let cut = self.choose(
            simd,
            bins,
            #[inline(always)]
            |sums| {
                let (mut lefts, mut running) = (Plane([0.0; MAX_BINS]), simd.splat_f32s(0.0));
                for sum in sums {
                    running = simd.add_f32s(running, self.partials[sum].vectors::<S>()[0]);
                    lefts.add(simd, &self.histogram[sum]);
                }
                for left in lefts.vectors_mut::<S>() {
                    running = simd.add_f32s(running, *left);
                    *left = running;
                }
                lefts
            },
        );
        self.histogram.fill(Plane([0.0; _]));
        cut
    }

    /// `lefts` gives the total of some sums in the left child of each cut, which ends at its bin.
    #[inline(always)]
    fn choose<S: Simd, const CUTS: usize>(
        &self,
        simd: S,
        bins: &[i32; CUTS],
        lefts: impl Fn(Range<usize>) -> Plane<CUTS>,
    ) -> Cut {
        let weight: f32 = self.totals[self.weights.clone()].iter().sum();
        let (weights, mut spreads) = (lefts(self.weights.clone()), Plane([0.0; CUTS]));
        for sum in 0..self.scored {
            let (lefts, mean) = (lefts(sum..sum + 1), self.totals[sum] / weight);
            let cuts = lefts.vectors::<S>().iter().zip(weights.vectors::<S>());
            for (spread, (&left, &weight)) in spreads.vectors_mut::<S>().iter_mut().zip(cuts) {
                let excess = simd.mul_add_e_f32s(weight, simd.splat_f32s(-mean), left);
                *spread = simd.mul_add_e_f32s(excess, excess, *spread);
            }
        }
        if let Some(counter) = self.counter() {
            let (counts, leaf) = (lefts(counter..counter + 1), simd.splat_f32s(self.leaf));
            for (spread, &left) in spreads
                .vectors_mut::<S>()
                .iter_mut()
                .zip(counts.vectors::<S>())
            {
                let right = simd.sub_f32s(simd.splat_f32s(self.totals[counter]), left);
                let is_small = simd.less_than_f32s(simd.min_f32s(left, right), leaf);
                *spread = simd.select_f32s(is_small, simd.splat_f32s(-1.0), *spread);
            }
        }
        let least = simd.splat_f32s(LEAST_SHARE * weight * weight);
        let mut best = simd.splat_i32s(Cut::NONE.0);
        let cuts = spreads.vectors::<S>().iter().zip(weights.vectors::<S>());
        for ((&spread, &left), &bins) in cuts.zip(S::as_simd_i32s(bins).0) {
            let balance = simd.mul_f32s(left, simd.sub_f32s(simd.splat_f32s(weight), left));
            let score = simd.transmute_i32s_f32s(simd.div_f32s(spread, balance));
            let key = simd.xor_i32s(simd.or_i32s(score, simd.splat_i32s(0xff)), bins);
            let is_cut = simd.greater_than_f32s(balance, least);
            best = simd.select_i32s(is_cut, simd.max_i32s(best, key), best);
        }
        Cut(cast_slice(&[best]).iter().copied().fold(i32::MIN, i32::max))
    }
}

impl<const CUTS: usize> Plane<CUTS> {
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, other: &Self) {
        for (own, &other) in self.vectors_mut::<S>().iter_mut().zip(other.vectors::<S>()) {
            *own = simd.add_f32s(*own, other);
        }
    }

    #[inline(always)]
    fn vectors<S: Simd>(&self) -> &[S::f32s] {
        S::as_simd_f32s(&self.0).0
    }

    #[inline(always)]
    fn vectors_mut<S: Simd>(&mut self) -> &mut [S::f32s] {
        S::as_mut_simd_f32s(&mut self.0).0
    }
}

#[inline(always)]
fn terms<'a>(listed: &'a [Sample], samples: &'a [Sample]) -> &'a [Sample] {
    if listed.is_empty() { samples } else { listed }
}

/// The bin at each place of a histogram.
const fn bins_by_place(lanes: usize) -> [i32; MAX_BINS] {
    let (mut bins, mut place) = ([0; _], 0);
    while place < MAX_BINS {
        bins[place] = (place as u8).rotate_right(lanes.ilog2()) as i32;
        place += 1;
    }
    bins
}

/// For each limit, the sum of the values whose bins do not exceed it.
#[inline(always)]
fn sums_up_to<S: Simd>(
    simd: S,
    limits: S::i32s,
    bins: &[i32; FEW],
    values: &[f32; FEW],
) -> S::f32s {
    // Several chains of additions shorten the wait.
    let mut sums = [simd.splat_f32s(0.0); 4];
    for at in 0..FEW {
        let is_left = simd.less_than_or_equal_i32s(simd.splat_i32s(bins[at]), limits);
        let is_left = simd.select_f32s(is_left, simd.splat_f32s(1.0), simd.splat_f32s(0.0));
        sums[at % 4] = simd.mul_add_e_f32s(is_left, simd.splat_f32s(values[at]), sums[at % 4]);
    }
    sum_of_four(simd, sums)
}

#[inline(always)]
fn sum_of_four<S: Simd>(simd: S, [a, b, c, d]: [S::f32s; 4]) -> S::f32s {
    simd.add_f32s(simd.add_f32s(a, b), simd.add_f32s(c, d))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numeric::rng;
    use crate::numeric::simd::with_simd;

    /// The score of the formula above, in double precision and row by row.
    fn score(task: Task, samples: &[Sample], is_left: impl Fn(&Sample) -> bool) -> f64 {
        let sum = |only_left: bool, value: &dyn Fn(&Sample) -> f64| {
            let own = samples.iter().filter(|own| !only_left || is_left(own));
            own.map(|own| f64::from(own.weight) * value(own))
                .sum::<f64>()
        };
        let [left, whole] = [true, false].map(|only_left| sum(only_left, &|_| 1.0));
        let square = |class: usize| {
            let value = |own: &Sample| match task {
                Task::Classes(_) => f64::from(own.target as usize == class),
                Task::Regression => f32::from_bits(own.target).into(),
            };
            (sum(true, &value) - sum(false, &value) / whole * left).powi(2)
        };
        (0..task.columns()).map(square).sum::<f64>() / (left * (whole - left))
    }

    #[test]
    fn the_cut_is_the_best_of_all_that_are_allowed() {
        let rng = &mut rng(0, 0);
        let tasks = [Task::Regression, Task::Classes(2), Task::Classes(9)];
        for (task, leaf) in tasks.into_iter().flat_map(|task| [(task, 1), (task, 3)]) {
            let mut scanner = Scanner::new(task, leaf);
            for rows in (2..40).chain([300, 1000]) {
                let (step, size) = (
                    rng.random_range(1..100),
                    1e10_f32.powi(rng.random_range(-2..3)),
                );
                let bins =
                    Vec::from_iter((0..rows).map(|_| 255 - rng.random::<u8>() / step * step));
                let sample = |row| Sample {
                    row,
                    target: match task {
                        Task::Classes(classes) => rng.random_range(0..classes as u32),
                        Task::Regression => (size * rng.random_range(1000.0..1001.0)).to_bits(),
                    },
                    weight: rng.random_range(0.1..3.0),
                };
                let samples = Vec::from_iter((0..rows as u32).map(sample));
                let score = |last: u8| {
                    let lefts = bins.iter().filter(|&&bin| bin <= last).count();
                    let is_left = |own: &Sample| bins[own.row as usize] <= last;
                    (lefts.min(rows - lefts) >= leaf).then(|| score(task, &samples, is_left))
                };
                let best = (0..=u8::MAX).filter_map(score).reduce(f64::max);
                scanner.start(&samples);
                let bin = |row| bins[row as usize];
                let widest = with_simd!(|simd| scanner.best(simd, &samples, bin));
                for cut in [widest, scanner.best(pulp::Scalar::new(), &samples, bin)] {
                    let found = cut
                        .beats(Cut::NONE)
                        .then(|| score(cut.last_left()).unwrap());
                    assert!(
                        found
                            >= best
                                .map(|best| 0.9999 * best
                                    - 1e-9 * f64::from(task != Task::Regression)),
                        "{task:?} {rows}"
                    );
                }
            }
        }
    }
}
