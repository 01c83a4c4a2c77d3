//! Weights under which every asset adds the same risk.
//!
//! They minimise `½ wᵀΣw − Σ ln wᵢ`, up to their scale. With the others held still each weight has
//! a closed form, so they are improved in turn.

use anyhow::{Result, bail};

use super::risk::Risk;

const MOST_SWEEPS: usize = 20_000;
const TOLERANCE: f64 = 1e-10;

/// They sum to 1.
pub fn risk_parity(risk: &Risk) -> Result<Vec<f64>> {
    let mut weights = Vec::from_iter(risk.variances.iter().map(|own| own.sqrt().recip()));
    for _ in 0..MOST_SWEEPS {
        // At the optimum the variance is the number of assets. Restoring that speeds the descent.
        let scale = (weights.len() as f64).sqrt() / risk.volatility(&weights);
        weights.iter_mut().for_each(|weight| *weight *= scale);
        if sweep(risk, &mut weights) < TOLERANCE {
            let total: f64 = weights.iter().sum();
            return Ok(weights.iter().map(|weight| weight / total).collect());
        }
    }
    bail!("some symbols hedge each other fully, so their risks cannot be equal; raise `shrinkage`")
}

/// The largest relative change.
fn sweep(risk: &Risk, weights: &mut [f64]) -> f64 {
    let (mut exposures, mut largest) = (risk.exposures(weights), 0.0_f64);
    for (asset, weight) in weights.iter_mut().enumerate() {
        let (loadings, variance) = (risk.loadings.col(asset), risk.variances[asset]);
        let own = (variance - risk.specific[asset]) * *weight;
        let others = loadings.transpose() * exposures.as_ref() - own;
        let root = (others * others + 4.0 * variance).sqrt();
        // Of the two forms of the root, this takes the one that loses no digits.
        let best = match others > 0.0 {
            true => 2.0 / (root + others),
            false => (root - others) / (2.0 * variance),
        };
        let change = best - *weight;
        faer::zip!(&mut exposures, loadings)
            .for_each(|faer::unzip!(exposure, loading)| *exposure += change * *loading);
        (*weight, largest) = (best, largest.max(change.abs() / best));
    }
    largest
}
