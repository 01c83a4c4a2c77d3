//! One machine for each pair of classes, and probabilities from their decisions.

use anyhow::{Result, bail};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Decisions, Machine, Subproblem};
use crate::learn::classic::linear::{Cost, Objective};
use crate::learn::classic::normalize;
use crate::learn::{Dataset, Learner, Loss, Needs, Problem, Samples, Task, chunks};

const CALIBRATION_SHARE: f64 = 0.2;
const CHUNK: usize = 8192;

/// A support vector machine for each pair of classes. The features should be scaled.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Svc {
    #[serde(flatten)]
    pub machine: Machine,
    /// Hold out the last fifth of the training window and fit Platt's sigmoids on it. If false,
    /// the probabilities are each class's share of the pairs' votes.
    pub calibrate: bool,
}

impl Default for Svc {
    fn default() -> Self {
        Self {
            machine: Machine::default(),
            calibrate: true,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Pairwise {
    classes: usize,
    /// Positive for the first class of a pair.
    decisions: Decisions,
    /// For each pair, the slope and the intercept from a decision to the first class's log odds.
    sigmoids: Option<Vec<[f64; 2]>>,
}

impl Learner for Svc {
    type Model = Pairwise;

    fn needs(&self) -> Needs {
        Needs {
            holdout: self.calibrate.then_some(CALIBRATION_SHARE),
            ..Needs::default()
        }
    }

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Pairwise> {
        let Task::Classes(classes) = problem.task else {
            bail!("a support vector classifier needs classes");
        };
        let subproblems: Vec<_> = pairs(classes)
            .map(|p| one_against_one(&problem.train, p))
            .collect();
        let decisions = self.machine.train(problem, &subproblems)?;
        let calibrate = |holdout: &Dataset| {
            let values = decisions.values(&holdout.samples.x);
            let sigmoid = |(pair, values)| platt(holdout, &one_against_one(holdout, pair), values);
            pairs(classes).zip(values.columns()).map(sigmoid).collect()
        };
        Ok(Pairwise {
            classes,
            sigmoids: problem.holdout.as_ref().map(calibrate).transpose()?,
            decisions,
        })
    }

    fn predict(&self, model: &Pairwise, samples: &Samples) -> Array2<f64> {
        let values = model.decisions.values(&samples.x);
        chunks::matrix((samples.len(), model.classes), CHUNK, |rows, out| {
            let values = chunks::rows_of(&values, rows).chunks_exact(values.ncols());
            for (values, out) in values.zip(out.chunks_exact_mut(model.classes)) {
                match &model.sigmoids {
                    Some(sigmoids) => couple(values, sigmoids, out),
                    None => vote(values, out),
                }
                normalize(out);
            }
        })
    }
}

fn pairs(classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| [first, second]))
}

fn one_against_one(data: &Dataset, pair: [usize; 2]) -> Subproblem {
    let labels = data.y.iter().map(|&class| class as usize).enumerate();
    let own = labels.filter(|(_, class)| pair.contains(class));
    let sign = |(row, class)| (row, if class == pair[0] { 1.0 } else { -1.0 });
    let (rows, y) = own.map(sign).unzip();
    Subproblem {
        rows,
        y,
        epsilon: None,
    }
}

/// Logistic regression on the decision values, with Platt's targets just short of 0 and 1.
fn platt(
    data: &Dataset,
    subproblem: &Subproblem,
    values: ndarray::ArrayView1<f64>,
) -> Result<[f64; 2]> {
    let firsts = subproblem.y.iter().filter(|&&y| y > 0.0).count() as f64;
    let seconds = subproblem.y.len() as f64 - firsts;
    if firsts == 0.0 || seconds == 0.0 {
        // Rows of one class say nothing of where the other begins, so the margin is taken as it is.
        return Ok([1.0, 0.0]);
    }
    let targets = [1.0 / (seconds + 2.0), (firsts + 1.0) / (firsts + 2.0)];
    let target = |&y: &f64| targets[usize::from(y > 0.0)];
    let weights = subproblem.weights(data);
    let objective = Objective {
        x: &Array2::from_shape_fn((subproblem.rows.len(), 1), |(at, _)| {
            values[subproblem.rows[at]]
        }),
        y: &subproblem.y.iter().map(target).collect::<Vec<_>>(),
        weights: weights.as_deref(),
        cost: Cost::Logistic,
        // Next to no penalty; it only keeps the slope finite where all decisions are equal.
        c: 1e6,
    };
    let line = objective.minimize()?.remove(0);
    Ok([line.weights[0], line.bias])
}

fn vote(values: &[f64], votes: &mut [f64]) {
    for (pair, &value) in pairs(votes.len()).zip(values) {
        votes[pair[usize::from(value <= 0.0)]] += 1.0;
    }
}

/// `pᵢ ∝ 1 / (1 + Σⱼ odds of j against i)`, which is exact if the pairs agree (Price et al., 1994).
fn couple(values: &[f64], sigmoids: &[[f64; 2]], out: &mut [f64]) {
    for (([first, second], value), [slope, bias]) in pairs(out.len()).zip(values).zip(sigmoids) {
        let odds = (slope * value + bias).clamp(-100.0, 100.0).exp();
        out[first] += odds.recip();
        out[second] += odds;
    }
    out.iter_mut().for_each(|odds| *odds = 1.0 / (1.0 + *odds));
}
