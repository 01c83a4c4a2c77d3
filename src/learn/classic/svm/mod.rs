//! Support vector machines: their settings, and the machines behind a classifier or a regressor.

mod classifier;
mod dual;
mod expansion;
mod regressor;
mod smo;

pub use classifier::Svc;
pub use regressor::Svr;

use anyhow::{Result, ensure};
use ndarray::{Array2, Axis};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::dual::{Dual, Variable};
use self::expansion::Expansion;
use super::linear::{Cost, Objective, Plane};
use crate::cancel::Cancel;
use crate::learn::algebra::TOO_LARGE;
use crate::learn::distance::Space;
use crate::learn::{Dataset, Problem, chunks};
use crate::numeric::stats::deviation;

/// The time grows with the square of the rows; this many take minutes.
const MOST_RBF_ROWS: usize = 200_000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Machine {
    /// The kernel function.
    pub kernel: Kernel,
    /// The inverse of the penalty's strength, as in scikit-learn: a smaller value gives a smoother
    /// fit.
    #[schemars(range(min = 1e-12, max = 1e9))]
    pub c: f64,
    /// How fast the `rbf` kernel falls with squared distance.
    pub gamma: Gamma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    /// Gaussian, for up to 200,000 training rows.
    Rbf,
    /// Linear, with a squared loss, for any number of rows.
    Linear,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Gamma {
    Rule(GammaRule),
    Value(#[schemars(range(max = 1e12), extend("exclusiveMinimum" = 0))] f64),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GammaRule {
    /// 1 ÷ (the number of features × the variance of all their values).
    Scale,
    /// 1 ÷ the number of features.
    Auto,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            kernel: Kernel::Rbf,
            c: 1.0,
            gamma: Gamma::Rule(GammaRule::Scale),
        }
    }
}

/// What one machine learns.
struct Subproblem {
    /// Rising rows of the data set.
    rows: Vec<usize>,
    /// For each of them: ±1, or a value.
    y: Vec<f64>,
    /// For values, the error that costs nothing.
    epsilon: Option<f64>,
}

impl Subproblem {
    fn weights(&self, data: &Dataset) -> Option<Vec<f64>> {
        let weights = data.weights.as_ref()?;
        Some(self.rows.iter().map(|&row| weights[row]).collect())
    }
}

/// The decision functions of some machines.
#[derive(Serialize, Deserialize)]
pub enum Decisions {
    Linear(Vec<Plane>),
    Rbf(Space, Expansion, Vec<f64>),
}

impl Decisions {
    /// One column for each machine.
    fn values(&self, x: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Linear(planes) => Plane::heights(planes, x),
            Self::Rbf(space, expansion, biases) => expansion.values(space, biases, x),
        }
    }
}

impl Machine {
    fn train(&self, problem: &Problem, subproblems: &[Subproblem]) -> Result<Decisions> {
        let data = &problem.train;
        match self.kernel {
            Kernel::Rbf => self.train_rbf(data, &problem.cancel, subproblems),
            Kernel::Linear => {
                let planes = subproblems.iter().map(|e| self.train_plane(data, e));
                Ok(Decisions::Linear(planes.collect::<Result<_>>()?))
            }
        }
    }

    fn train_plane(&self, data: &Dataset, subproblem: &Subproblem) -> Result<Plane> {
        let (x, rows) = (&data.samples.x, &subproblem.rows);
        let part = (rows.len() < x.nrows()).then(|| x.select(Axis(0), rows));
        let weights = subproblem.weights(data);
        let objective = Objective {
            x: part.as_ref().unwrap_or(x),
            y: &subproblem.y,
            weights: weights.as_deref(),
            cost: (subproblem.epsilon).map_or(Cost::SquaredHinge, Cost::SquaredTube),
            c: self.c,
        };
        Ok(objective.minimize()?.remove(0))
    }

    fn train_rbf(
        &self,
        data: &Dataset,
        cancel: &Cancel,
        subproblems: &[Subproblem],
    ) -> Result<Decisions> {
        let (count, width) = data.samples.x.dim();
        ensure!(
            count <= MOST_RBF_ROWS,
            "an rbf svm takes at most {MOST_RBF_ROWS} training rows and there are {count}; use \
             `kernel: linear`, train on fewer with `sample: 1w`, or choose `boosted_trees`"
        );
        let (values, space) = (
            chunks::rows_of(&data.samples.x, 0..count),
            Space::of(&data.samples.x),
        );
        let gamma = match self.gamma {
            Gamma::Value(gamma) => gamma,
            Gamma::Rule(GammaRule::Auto) => 1.0 / width as f64,
            Gamma::Rule(GammaRule::Scale) => {
                let variance = deviation(values, 0).powi(2);
                ensure!(variance.is_finite(), TOO_LARGE);
                1.0 / (width as f64 * variance)
            }
        };
        let gamma = (gamma / space.scale / space.scale).clamp(1e-30, 1e30) as f32;
        let points = space.points(values);
        let solve = |subproblem: &Subproblem| {
            let variable = |(&row, &target): (&usize, &f64)| {
                let most = self.c * data.weights.as_ref().map_or(1.0, |weights| weights[row]);
                let (low, high) = match subproblem.epsilon {
                    Some(_) => (-most, most),
                    None => (most * target.min(0.0), most * target.max(0.0)),
                };
                Variable::new(row, low, high, subproblem.epsilon.unwrap_or(0.0))
            };
            let variables = subproblem.rows.iter().zip(&subproblem.y).map(variable);
            // A thousandth of the margin, or less for values as small as returns.
            let spread = subproblem
                .epsilon
                .map_or(1.0, |_| deviation(&subproblem.y, 0));
            let dual = Dual {
                cancel,
                points: &points,
                width,
                gamma,
                tolerance: (1e-2 * spread).clamp(1e-12, 1e-3),
            };
            dual.solve(variables.collect(), subproblem.y.clone())
        };
        let solved: Vec<_> = subproblems.par_iter().map(solve).collect();
        let (mut terms, mut biases) = (Vec::new(), Vec::new());
        for (machine, solved) in solved.into_iter().enumerate() {
            let (variables, bias) = solved?;
            terms.extend(variables.iter().map(|v| (v.row, machine, v.value)));
            biases.push(bias);
        }
        let expansion = Expansion::new(&points, width, gamma, terms);
        Ok(Decisions::Rbf(space, expansion, biases))
    }
}
