//! Nearest neighbours: the vote, or the mean, of the closest training rows.

use anyhow::Result;
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::distance::{KdTree, Neighbor, Space};
use crate::learn::{Learner, Loss, Problem, Samples, Task, TooFewRows, chunks};
use crate::table::Buffer;

/// How many neighbours are held in memory at once.
const BATCH: usize = 1 << 22;

/// k-nearest neighbours, by Euclidean distance. The features should be scaled.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Knn {
    /// How many rows vote. Of rows equally far, the earlier is nearer.
    #[schemars(range(min = 1, max = 10_000))]
    pub neighbors: usize,
    /// How much each neighbour counts.
    pub weights: Weights,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Weights {
    /// All alike.
    Uniform,
    /// By the inverse of its distance. Neighbours at no distance decide alone.
    Distance,
}

impl Default for Knn {
    fn default() -> Self {
        Self {
            neighbors: 5,
            weights: Weights::Uniform,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Examples {
    task: Task,
    space: Space,
    points: Buffer<f32>,
    labels: Buffer<f64>,
    weights: Option<Buffer<f64>>,
}

impl Learner for Knn {
    type Model = Examples;

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Examples> {
        let (data, x) = (&problem.train, &problem.train.samples.x);
        if x.nrows() < self.neighbors {
            return Err(TooFewRows.into());
        }
        let space = Space::of(x);
        Ok(Examples {
            task: problem.task,
            points: space.points(chunks::rows_of(x, 0..x.nrows())).into(),
            space,
            labels: data.y.clone().into(),
            weights: data.weights.clone().map(Buffer::from),
        })
    }

    fn predict(&self, model: &Examples, samples: &Samples) -> Array2<f64> {
        let outputs = model.task.columns();
        let tree = KdTree::new(&model.points, model.space.width());
        let batch = BATCH / self.neighbors.max(32);
        chunks::matrix((samples.len(), outputs), batch, |rows, out| {
            let queries = model.space.points(chunks::rows_of(&samples.x, rows));
            let nearest = tree.nearest(&queries, self.neighbors);
            for (nearest, out) in nearest.iter().zip(out.chunks_exact_mut(outputs)) {
                self.vote(model, nearest, out);
            }
        })
    }
}

impl Knn {
    fn vote(&self, model: &Examples, nearest: &[Neighbor], out: &mut [f64]) {
        let matched = nearest.first().is_some_and(|n| n.squared_distance() == 0.0);
        let mut total = 0.0;
        for neighbor in nearest {
            let distance = f64::from(neighbor.squared_distance()).sqrt();
            let closeness = match self.weights {
                Weights::Uniform => 1.0,
                Weights::Distance if matched => f64::from(distance == 0.0),
                Weights::Distance => distance.recip(),
            };
            let row = neighbor.position as usize;
            let weight = closeness * model.weights.as_ref().map_or(1.0, |weights| weights[row]);
            match model.task {
                Task::Classes(_) => out[model.labels[row] as usize] += weight,
                Task::Regression => out[0] += weight * model.labels[row],
            }
            total += weight;
        }
        out.iter_mut().for_each(|value| *value /= total);
    }
}
