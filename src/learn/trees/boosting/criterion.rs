//! The loss that a fit lowers, and the constant from which it starts.

use anyhow::Result;

use super::ranking::Ranking;
use super::{Boosting, Objective};
use crate::learn::{Dataset, Task};
use crate::numeric::simd::ln;
use crate::numeric::stats::{deviation, quantile};

/// Huber's own choice, in deviations: it loses 5% of the efficiency where errors are normal.
const USUAL_DELTA: f64 = 1.345;
/// A normal variable's deviation over its median absolute deviation.
const DEVIATIONS_IN_A_MAD: f64 = 1.4826;

pub enum Criterion {
    /// Squared error, or the log-loss of classes.
    Usual,
    Huber {
        delta: f64,
    },
    Rank(Ranking),
}

impl Criterion {
    pub fn new(settings: &Boosting, train: &Dataset) -> Result<Self> {
        Ok(match settings.objective {
            None | Some(Objective::Squared) => Self::Usual,
            Some(Objective::Huber) => Self::Huber {
                delta: (settings.delta).unwrap_or_else(|| USUAL_DELTA * robust_deviation(&train.y)),
            },
            Some(Objective::Rank) => Self::Rank(Ranking::new(train)?),
        })
    }

    /// The same loss on other rows.
    pub fn on(&self, data: &Dataset) -> Result<Self> {
        Ok(match self {
            Self::Usual => Self::Usual,
            &Self::Huber { delta } => Self::Huber { delta },
            Self::Rank(own) => {
                let mut other = Ranking::new(data)?;
                other.unit = own.unit;
                Self::Rank(other)
            }
        })
    }

    /// The best constant margins: the mean, the log-odds, or the log of each class's share. Huber's
    /// loss starts from the median.
    pub fn starting_margins(&self, task: Task, data: &Dataset) -> Vec<f64> {
        let weight = |row: usize| data.weights.as_ref().map_or(1.0, |weights| weights[row]);
        let (mut sums, mut total) = (vec![0.0; task.columns()], 0.0);
        for (row, &y) in data.y.iter().enumerate() {
            match task {
                Task::Regression => sums[0] += weight(row) * y,
                Task::Classes(_) => sums[y as usize] += weight(row),
            }
            total += weight(row);
        }
        let log_share = |class: usize| ln((sums[class] / total).max(1e-12));
        match (task, self) {
            (Task::Regression, Self::Huber { .. }) => vec![quantile(&mut data.y.clone(), 0.5)],
            (Task::Regression, _) => vec![sums[0] / total],
            (Task::Classes(2), _) => vec![log_share(1) - log_share(0)],
            (Task::Classes(classes), _) => (0..classes).map(log_share).collect(),
        }
    }

    /// A regression's loss for one error. Huber's is doubled, to equal the square while it is small.
    pub fn of_error(&self, error: f64) -> f64 {
        match *self {
            Self::Huber { delta } if error.abs() > delta => delta * (2.0 * error.abs() - delta),
            _ => error * error,
        }
    }
}

/// From the median absolute deviation, unless most values are equal.
fn robust_deviation(values: &[f64]) -> f64 {
    let mut distances = values.to_vec();
    let median = quantile(&mut distances, 0.5);
    distances
        .iter_mut()
        .for_each(|own| *own = (*own - median).abs());
    match quantile(&mut distances, 0.5) {
        0.0 => deviation(values, 0),
        typical => DEVIATIONS_IN_A_MAD * typical,
    }
}
