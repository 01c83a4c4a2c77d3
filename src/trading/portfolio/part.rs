//! The part of a problem that the solver is given: the weights that it may move.

use super::constraints::Constraints;

/// The solver stops just short of a corner. A weight this near to one is taken to be on it.
pub const FINE_DUST: f64 = 1e-7;

pub struct Part {
    /// Rising.
    pub free: Vec<usize>,
    /// One for every asset; 0 for the free ones.
    pub fixed: Vec<f64>,
}

impl Part {
    pub fn whole(count: usize) -> Self {
        Self {
            free: (0..count).collect(),
            fixed: vec![0.0; count],
        }
    }

    /// Fixes the weights that are at a corner.
    pub fn around(constraints: &Constraints, weights: &[f64]) -> Self {
        let corner = |asset: usize| constraints.corner(asset, weights[asset], FINE_DUST);
        let assets = 0..weights.len();
        Self {
            free: assets
                .clone()
                .filter(|&asset| corner(asset).is_none())
                .collect(),
            fixed: assets.map(|asset| corner(asset).unwrap_or(0.0)).collect(),
        }
    }

    pub fn is_fixed(&self, asset: usize) -> bool {
        self.free.binary_search(&asset).is_err()
    }

    pub fn free(&mut self, assets: Vec<usize>) {
        assets.iter().for_each(|&asset| self.fixed[asset] = 0.0);
        self.free.extend(assets);
        self.free.sort_unstable();
        self.free.dedup();
    }

    /// Frees every asset that is held or is fixed away from 0. The first is freed too, since a
    /// program needs a variable.
    pub fn release(&mut self, constraints: &Constraints) {
        let is_due = |&at: &usize| at == 0 || self.fixed[at] != 0.0 || constraints.held[at] != 0.0;
        self.free((0..self.fixed.len()).filter(is_due).collect());
    }
}
