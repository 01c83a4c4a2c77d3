//! Random forests, with scikit-learn's meanings.

mod grow;
mod scan;

use anyhow::Result;
use ndarray::Array2;
use rand::RngExt;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::BLOCK;
use super::bins::{Binned, Edges};
use super::shap;
use super::tree::{Router, Tree};
use crate::learn::{Learner, Loss, Needs, Problem, Samples, Task};
use crate::numeric::rng;
use crate::numeric::simd::vectorized;
use crate::table::Buffer;
use grow::{Growth, Limits};
use scan::Sample;

/// Keeps the recursion within a thread's stack.
const DEEPEST: usize = 500;

/// The most rows that each tree predicts before the next does, while its nodes are in the cache.
const TILE: usize = 64 * BLOCK;

/// A random forest: the mean of trees that are each grown on a bootstrap sample of the rows.
/// Splits lie between a feature's 255 quantile bins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Forest {
    /// The number of trees.
    #[schemars(range(min = 1, max = 10_000))]
    pub trees: usize,
    /// The most splits between a tree's root and a leaf. By default a tree grows until its leaves
    /// are pure.
    #[schemars(range(min = 1, max = 500))]
    pub max_depth: Option<usize>,
    /// The fewest training rows in a leaf.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub min_leaf: usize,
    /// How many features each split draws: `sqrt`, `log2`, `all`, a share below 1, or a count.
    /// The default is `sqrt` for a classifier and `all` for a regressor.
    pub max_features: Option<MaxFeatures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum MaxFeatures {
    Rule(FeatureRule),
    Count(#[schemars(range(min = 1, max = 65_535))] usize),
    Share(#[schemars(range(max = 1), extend("exclusiveMinimum" = 0))] f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FeatureRule {
    Sqrt,
    Log2,
    All,
}

impl Default for Forest {
    fn default() -> Self {
        Self {
            trees: 100,
            max_depth: None,
            min_leaf: 1,
            max_features: None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ForestModel {
    task: Task,
    edges: Edges,
    /// A regression's mean. Its leaves hold their distance from it.
    origin: f64,
    trees: Vec<Tree>,
    /// For each tree, the class shares of its mixed leaves. A leaf holds its class if it is pure,
    /// and otherwise the number of classes plus its place here.
    shares: Vec<Buffer<f32>>,
}

impl Learner for Forest {
    type Model = ForestModel;

    fn needs(&self) -> Needs {
        Needs {
            seeded: true,
            by_column: true,
            value_bits: 8,
            categories: true,
            ..Needs::default()
        }
    }

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<ForestModel> {
        super::check_size(&problem.train)?;
        let edges = Edges::with_fine_ends(problem.train.samples.columns());
        let x = edges.apply(problem.train.samples.columns());
        let origin = match problem.task {
            Task::Regression => crate::numeric::stats::mean(&problem.train.y),
            Task::Classes(_) => 0.0,
        };
        let (trees, shares) = (0..self.trees)
            .into_par_iter()
            .map(|tree| {
                problem
                    .cancel
                    .check()
                    .map(|()| self.grow_tree(problem, &x, origin, tree))
            })
            .collect::<Result<_, _>>()?;
        Ok(ForestModel {
            task: problem.task,
            edges,
            origin,
            trees,
            shares,
        })
    }

    fn predict(&self, model: &ForestModel, samples: &Samples) -> Array2<f64> {
        let x = model.edges.apply(samples.columns());
        let routers: Vec<Router> = model.trees.iter().map(Router::new).collect();
        let columns = model.task.columns();
        let mut sums = Array2::zeros((x.rows, columns));
        let flat = sums.as_slice_mut().expect("a new array is in order");
        flat.par_chunks_mut(TILE * columns)
            .enumerate()
            .for_each(|(tile, sums)| {
                for (router, shares) in routers.iter().zip(&model.shares) {
                    for (sums, block) in sums.chunks_mut(BLOCK * columns).zip(tile * TILE / BLOCK..)
                    {
                        let leaves = vectorized(
                            #[inline(always)]
                            || router.leaves(&x, block),
                        );
                        model.add_votes(&leaves, shares, sums);
                    }
                }
            });
        sums / model.trees.len() as f64 + model.origin
    }

    fn explain(
        &self,
        model: &ForestModel,
        samples: &Samples,
        sides: &[f64],
    ) -> Option<Array2<f64>> {
        let value = |tree: usize, leaf: u32| {
            let mut votes = vec![0.0; sides.len()];
            model.add_votes(&[leaf], &model.shares[tree], &mut votes);
            let votes = votes.iter().zip(sides).map(|(vote, side)| vote * side);
            votes.sum::<f64>() / model.trees.len() as f64
        };
        let x = model.edges.apply(samples.columns());
        Some(shap::values(
            &model.trees,
            &value,
            model.origin * sides[0],
            &x,
        ))
    }
}

impl Forest {
    fn grow_tree(
        &self,
        problem: &Problem,
        x: &Binned,
        origin: f64,
        tree: usize,
    ) -> (Tree, Buffer<f32>) {
        let mut rng = rng(problem.seed, tree as u64);
        let sample = |(y, row): (&f64, u32)| Sample {
            row,
            weight: 0.0,
            target: match problem.task {
                Task::Classes(_) => *y as u32,
                // Adding zero gives -0 the bits of 0.
                Task::Regression => ((y - origin) as f32 + 0.0).to_bits(),
            },
        };
        let mut samples: Vec<Sample> = problem.train.y.iter().zip(0..).map(sample).collect();
        for _ in 0..x.rows {
            let row = rng.random_range(0..x.rows as u32) as usize;
            let weight = (problem.train.weights.as_ref()).map_or(1.0, |weights| weights[row]);
            samples[row].weight += weight as f32;
        }
        samples.retain(|own| own.weight > 0.0);
        let limits = Limits {
            depth: self.max_depth.map_or(DEEPEST, |depth| depth.min(DEEPEST)),
            leaf: self.min_leaf.max(1),
            features: self.features_for_split(problem.task, x.features()),
        };
        let (nodes, shares) = Growth::new(problem, x, limits, rng).grow(samples);
        (nodes.into(), shares.into())
    }

    fn features_for_split(&self, task: Task, features: usize) -> usize {
        let usual = match task {
            Task::Classes(_) => FeatureRule::Sqrt,
            Task::Regression => FeatureRule::All,
        };
        let count = match self.max_features.unwrap_or(MaxFeatures::Rule(usual)) {
            MaxFeatures::Rule(FeatureRule::Sqrt) => features.isqrt(),
            MaxFeatures::Rule(FeatureRule::Log2) => features.ilog2() as usize,
            MaxFeatures::Rule(FeatureRule::All) => features,
            MaxFeatures::Count(count) => count,
            MaxFeatures::Share(share) => (share * features as f64) as usize,
        };
        count.clamp(1, features)
    }
}

impl ForestModel {
    fn add_votes(&self, leaves: &[u32], shares: &[f32], sums: &mut [f64]) {
        for (&leaf, sums) in leaves
            .iter()
            .zip(sums.chunks_exact_mut(self.task.columns()))
        {
            match (self.task, (leaf as usize).checked_sub(sums.len())) {
                (Task::Regression, _) => sums[0] += f64::from(f32::from_bits(leaf)),
                (_, None) => sums[leaf as usize] += 1.0,
                (_, Some(place)) => {
                    for (sum, &share) in sums.iter_mut().zip(&shares[place..]) {
                        *sum += f64::from(share);
                    }
                }
            }
        }
    }
}
