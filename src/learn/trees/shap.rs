//! Exact SHAP values of trees, with absent features averaged out by the leaves' covers (TreeSHAP).
//!
//! On the path to a leaf of value `v`, let `z` be the share of the cover that a feature's branches
//! pass on, and let `o` be 1 if the row follows them all and else 0. The leaf gives feature `i`
//!
//! ```text
//! v (oᵢ - zᵢ) ∫₀¹ Π (zⱼ + t (oⱼ - zⱼ)) dt,   over the path's other features j
//! ```
//!
//! The integrand is a polynomial, so Gauss–Legendre quadrature is exact. The products are passed
//! down the tree and their sums back up, for a block of rows at once.

use ndarray::Array2;
use rayon::prelude::*;

use super::BLOCK;
use super::bins::Binned;
use super::tree::{Content, Node, Tree, content};
use crate::learn::chunks;
use crate::numeric::simd::vectorized;

type Block = [f64; BLOCK];

/// Each row's value for each feature and then its base, summed over the trees, plus `start`.
/// `value` gives what a leaf of the tree at some position adds to the prediction.
pub fn values(
    trees: &[Tree],
    value: &(dyn Fn(usize, u32) -> f64 + Sync),
    start: f64,
    x: &Binned,
) -> Array2<f64> {
    let features = x.features();
    let covered = |tree: &Tree| Covered::new(tree, features);
    let covered: Vec<Covered> = trees.par_iter().map(covered).collect();
    chunks::matrix((x.rows, features + 1), BLOCK, |rows, out| {
        let (mut sums, mut base) = (vec![[0.0; BLOCK]; features], start);
        let mut levels = Vec::new();
        for (position, (tree, own)) in trees.iter().zip(&covered).enumerate() {
            let size = (own.depth + 1) * own.points.len();
            levels.resize(levels.len().max(size), Level::START);
            levels[..own.points.len()].fill(Level::START);
            let mut descent = Descent {
                tree,
                covered: own,
                value: &|leaf| value(position, leaf),
                x,
                block: rows.start / BLOCK,
                path: Vec::new(),
                sums: &mut sums,
            };
            base += descent.visit(0, &mut levels);
        }
        for (row, out) in out.chunks_exact_mut(features + 1).enumerate() {
            out.iter_mut().zip(&sums).for_each(|(o, s)| *o = s[row]);
            out[features] = base;
        }
    })
}

/// What all rows share of one tree.
struct Covered {
    covers: Vec<f64>,
    depth: usize,
    /// Each point of the quadrature, and its weight.
    points: Vec<[f64; 2]>,
}

impl Covered {
    fn new(tree: &[Node], features: usize) -> Self {
        fn depth(tree: &[Node], at: usize, covers: &mut [f64]) -> usize {
            let (cover, depth) = match content(tree, at) {
                Content::Leaf(leaf) => (f64::from(leaf.cover.max(f32::MIN_POSITIVE)), 0),
                Content::Branch(_, left) => {
                    let deeper = depth(tree, left, covers).max(depth(tree, left + 1, covers));
                    (covers[left] + covers[left + 1], deeper + 1)
                }
            };
            covers[at] = cover;
            depth
        }
        let mut covers = vec![0.0; tree.len()];
        let depth = depth(tree, 0, &mut covers);
        Self {
            covers,
            depth,
            points: gauss_legendre(depth.min(features).div_ceil(2).max(1)),
        }
    }
}

/// At one depth and one point of the quadrature.
#[derive(Clone, Copy)]
struct Level {
    /// Over the features of the path so far.
    product: Block,
    /// Of the products at the leaves below, each times its value.
    sum: Block,
}

impl Level {
    const START: Self = Self {
        product: [1.0; BLOCK],
        sum: [0.0; BLOCK],
    };
}

/// A feature's `z` and `o` after one of its branches.
#[derive(Clone, Copy)]
struct Passed {
    feature: u16,
    share: f64,
    follows: [bool; BLOCK],
}

struct Descent<'a> {
    tree: &'a [Node],
    covered: &'a Covered,
    value: &'a dyn Fn(u32) -> f64,
    x: &'a Binned,
    block: usize,
    path: Vec<Passed>,
    sums: &'a mut [Block],
}

impl Descent<'_> {
    /// Fills in the sums of the first levels, and returns the mean value of the leaves below.
    fn visit(&mut self, at: usize, levels: &mut [Level]) -> f64 {
        let Covered { covers, points, .. } = self.covered;
        let (own, below) = levels.split_at_mut(points.len());
        let (rule, left) = match content(self.tree, at) {
            Content::Branch(rule, left) => (rule, left),
            Content::Leaf(leaf) => {
                let value = (self.value)(leaf.value);
                vectorized(
                    #[inline(always)]
                    || {
                        for level in own {
                            for row in 0..BLOCK {
                                level.sum[row] = value * level.product[row];
                            }
                        }
                    },
                );
                return value;
            }
        };
        let feature = rule.feature;
        let right = (self.x.block(feature.into(), self.block)).map(|bin| rule.test.goes_right(bin));
        let earlier = self.path.iter().rfind(|passed| passed.feature == feature);
        let before = earlier.copied().unwrap_or(Passed {
            feature,
            share: 1.0,
            follows: [true; BLOCK],
        });
        let mut mean = 0.0;
        for (child, is_right) in [(left, false), (left + 1, true)] {
            let share = covers[child] / covers[at];
            let after = Passed {
                feature,
                share: before.share * share,
                follows: std::array::from_fn(|row| before.follows[row] & (right[row] == is_right)),
            };
            vectorized(
                #[inline(always)]
                || pass_down(points, [&before, &after], own, below),
            );
            self.path.push(after);
            mean += share * self.visit(child, below);
            self.path.pop();
            let values = &mut self.sums[usize::from(feature)];
            vectorized(
                #[inline(always)]
                || pass_up(points, [&before, &after], own, below, values),
            );
        }
        mean
    }
}

/// Of three values, the first for a row that still follows the feature's branches, the second for
/// one that leaves them here, and the third for one that left before.
#[inline(always)]
fn by_case([before, after]: [&Passed; 2], row: usize, values: [f64; 3]) -> f64 {
    let other = if before.follows[row] {
        values[1]
    } else {
        values[2]
    };
    if after.follows[row] { values[0] } else { other }
}

/// Replaces the feature's earlier factor in each product by its new one.
#[inline(always)]
fn pass_down(points: &[[f64; 2]], passed: [&Passed; 2], own: &[Level], below: &mut [Level]) {
    let [old, new] = passed.map(|passed| passed.share);
    for ((&[t, _], own), below) in points.iter().zip(own).zip(below) {
        let undone = 1.0 / (old + t * (1.0 - old));
        let ratios = [
            (new + t * (1.0 - new)) * undone,
            new * (1.0 - t) * undone,
            new / old,
        ];
        for row in 0..BLOCK {
            below.product[row] = own.product[row] * by_case(passed, row, ratios);
            below.sum[row] = 0.0;
        }
    }
}

/// Credits the feature with the leaves below, less what its earlier branch will credit for them.
#[inline(always)]
fn pass_up(
    points: &[[f64; 2]],
    passed: [&Passed; 2],
    own: &mut [Level],
    below: &[Level],
    values: &mut Block,
) {
    for ((&[t, weight], own), below) in points.iter().zip(own).zip(below) {
        let [old, new] = passed.map(|own| (1.0 - own.share) / (own.share + t * (1.0 - own.share)));
        let credits = [weight * (new - old), weight * (-1.0 / (1.0 - t) - old), 0.0];
        for (row, value) in values.iter_mut().enumerate() {
            *value += below.sum[row] * by_case(passed, row, credits);
            own.sum[row] += below.sum[row];
        }
    }
}

/// The points and weights on 0 to 1 that integrate polynomials of degree below `2 count` exactly.
fn gauss_legendre(count: usize) -> Vec<[f64; 2]> {
    let n = count as f64;
    let point = |k: usize| {
        let mut x = libm::cos(std::f64::consts::PI * (k as f64 + 0.75) / (n + 0.5));
        let mut slope = 1.0;
        // Newton's method on the Legendre polynomial, which its recurrence gives.
        for _ in 0..8 {
            let next = |(last, this): (f64, f64), j: usize| {
                let j = j as f64;
                (this, ((2.0 * j + 1.0) * x * this - j * last) / (j + 1.0))
            };
            let (last, this) = (0..count).fold((0.0, 1.0), next);
            slope = n * (x * this - last) / (x * x - 1.0);
            x -= this / slope;
        }
        [(1.0 - x) / 2.0, 1.0 / ((1.0 - x * x) * slope * slope)]
    };
    (0..count).map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quadrature_integrates_powers_exactly() {
        for count in [1, 2, 5, 40] {
            let points = gauss_legendre(count);
            for power in 0..2 * count as i32 {
                let sum: f64 = points.iter().map(|[t, w]| w * t.powi(power)).sum();
                assert!((sum * f64::from(power + 1) - 1.0).abs() < 1e-12);
            }
        }
    }
}
