//! Every combination of values.

use anyhow::{Context, Result, ensure};

use super::{Dimension, Search};

/// Asks all its points at once; the last dimension varies fastest.
pub struct Grid {
    points: Vec<Vec<f64>>,
}

impl Grid {
    pub const MOST_POINTS: usize = 100_000;

    /// Fails on a continuous range, and on more than [`Self::MOST_POINTS`].
    pub fn new(space: &[Dimension]) -> Result<Self> {
        let mut points = vec![Vec::new()];
        for &dimension in space {
            let count = dimension.count().context(
                "a grid cannot cover a continuous range: list its values, or use `random` or `nsga2`",
            )?;
            ensure!(
                count.saturating_mul(points.len()) <= Self::MOST_POINTS,
                "the grid has more than {} points: list fewer values, or use `random` or `nsga2`",
                Self::MOST_POINTS
            );
            let first = match dimension {
                Dimension::Choice(_) => 0.0,
                Dimension::Range { min, .. } => min,
            };
            let extend = |point: &Vec<f64>, step| [point, &[first + step as f64][..]].concat();
            points = (points.iter())
                .flat_map(|point| (0..count).map(move |step| extend(point, step)))
                .collect();
        }
        Ok(Self { points })
    }
}

impl Search for Grid {
    fn ask(&mut self) -> Vec<Vec<f64>> {
        std::mem::take(&mut self.points)
    }

    fn tell(&mut self, _: &[Vec<f64>]) {}
}
