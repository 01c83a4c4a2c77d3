//! Points drawn evenly from the space.

use super::space::{Asked, draw_point};
use super::{Dimension, Search};
use crate::numeric::rng;

/// Asks all its points at once: `trials` different ones, or all that a smaller space has.
pub struct Random {
    points: Vec<Vec<f64>>,
}

impl Random {
    pub fn new(space: &[Dimension], trials: usize, seed: u64) -> Self {
        let mut rng = rng(seed, 0);
        Self {
            points: Asked::default().fresh(trials, || draw_point(space, &mut rng)),
        }
    }
}

impl Search for Random {
    fn ask(&mut self) -> Vec<Vec<f64>> {
        std::mem::take(&mut self.points)
    }

    fn tell(&mut self, _: &[Vec<f64>]) {}
}
