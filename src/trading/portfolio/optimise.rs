//! Finds the best weights within one date's constraints.
//!
//! Of a large market, few assets get any weight. So the solver is given the likeliest ones, and its
//! multipliers show which of the others would gain by joining. When none would, the weights are the
//! optimum of the whole problem.

use anyhow::{Context as _, Result};

use super::constraints::Constraints;
use super::program::{Objective, Program, Solution};
use super::risk::Risk;
use crate::numeric::stats::{mean, quantile};

/// The fewest assets that the solver starts with, and that a round may add.
const FEWEST_ASSETS: usize = 32;
/// In later rounds no asset leaves, so that the search must end.
const ROUNDS_THAT_DROP: usize = 6;
/// With an objective of about 1, a smaller gain is rounding.
const LEAST_GAIN: f64 = 1e-8;
/// The solver stops just short of a bound. A weight this near to one is put on it.
const DUST: f64 = 1e-6;

/// The weights, and the limits that could not be met together, if any.
pub fn optimise(
    mut constraints: Constraints,
    objective: Objective,
    risk: Option<&Risk>,
) -> Result<(Vec<f64>, Vec<String>)> {
    let objective = normalised(objective, risk);
    let mut assets = likeliest(&constraints, &objective, risk);
    let mut unmet = Vec::new();
    let mut best = search(&constraints, Some(&objective), risk, &mut assets);
    if best.is_none() {
        let nearest = search(&constraints, None, risk, &mut assets).context(FAILED)?;
        if constraints.admit(&nearest.weights) {
            unmet = nearest.binding.into_iter().map(String::from).collect();
        }
        best = search(&constraints, Some(&objective), risk, &mut assets);
    }
    let weights = best.context(FAILED)?.weights;
    let snapped = |(asset, weight): (usize, f64)| {
        let interval = constraints.weights[asset];
        let marks = [0.0, interval.low, interval.high, constraints.held[asset]];
        let near = marks.into_iter().find(|mark| (weight - mark).abs() < DUST);
        interval.nearest(near.unwrap_or(weight))
    };
    Ok((
        weights.into_iter().enumerate().map(snapped).collect(),
        unmet,
    ))
}

const FAILED: &str = "the solver found no weights; look for extreme scores or limits";

/// The same optimum, with terms of about 1.
fn normalised(objective: Objective, risk: Option<&Risk>) -> Objective {
    let variance = risk.map_or(0.0, |risk| mean(&risk.variances));
    let sizes = objective.linear.iter().map(|cost| cost.abs());
    let size = sizes.fold(objective.risk_aversion * variance, f64::max);
    let size = if size > 0.0 { size } else { 1.0 };
    let scaled = |values: Vec<f64>| values.into_iter().map(|value| value / size).collect();
    Objective {
        linear: scaled(objective.linear),
        curvature: scaled(objective.curvature),
        risk_aversion: objective.risk_aversion / size,
        turnover_penalty: objective.turnover_penalty / size,
    }
}

/// An asset that cannot simply be left at 0.
fn is_needed(constraints: &Constraints, asset: usize) -> bool {
    constraints.held[asset] != 0.0 || constraints.weights[asset].low > 0.0
}

/// Those that are needed, and those that would gain most in a portfolio of equal weights.
fn likeliest(constraints: &Constraints, objective: &Objective, risk: Option<&Risk>) -> Vec<usize> {
    let (count, limits) = (constraints.held.len(), constraints.limits);
    let Some(risk) = risk.filter(|_| objective.curvature.is_empty()) else {
        return (0..count).collect();
    };
    let covariances = risk.covariances(&vec![limits.net.nearest(1.0) / count as f64; count]);
    let parts = objective.linear.iter().zip(covariances);
    let slopes = Vec::from_iter(parts.map(|(cost, own)| cost + objective.risk_aversion * own));
    let middle = quantile(&mut slopes.clone(), 0.5);
    let gain = |slope: &f64| match limits.allows_shorts() {
        true => (slope - middle).abs(),
        false => middle - slope,
    };
    let needed = (0..count).filter(|&asset| is_needed(constraints, asset));
    let mut assets = Vec::from_iter(needed);
    let filling = (1.25 * limits.gross / limits.weight.high) as usize;
    let more = FEWEST_ASSETS.max(filling.saturating_sub(assets.len()));
    let gains = Vec::from_iter(slopes.iter().map(gain));
    let joining = best_outside(&assets, &gains, f64::MIN, more);
    assets.extend(joining);
    assets.sort_unstable();
    assets
}

/// Solves again and again, until no other asset would gain. `assets` rise.
fn search<'a>(
    constraints: &Constraints<'a>,
    objective: Option<&Objective>,
    risk: Option<&Risk>,
    assets: &mut Vec<usize>,
) -> Option<Solution<'a>> {
    let mut round = 0;
    loop {
        let solution = Program::solve(constraints, objective, risk, assets)?;
        let in_use = |asset: &usize| {
            solution.weights[*asset].abs() > DUST / 100.0 || is_needed(constraints, *asset)
        };
        let more = FEWEST_ASSETS.max(assets.iter().filter(|asset| in_use(asset)).count());
        let joining = best_outside(assets, &solution.gains, LEAST_GAIN, more);
        if joining.is_empty() {
            return Some(solution);
        }
        if round < ROUNDS_THAT_DROP {
            assets.retain(in_use);
        }
        assets.extend(joining);
        assets.sort_unstable();
        round += 1;
    }
}

/// Up to `count` assets that are not among `assets`, with the highest gains above `least`.
fn best_outside(assets: &[usize], gains: &[f64], least: f64, count: usize) -> Vec<usize> {
    let joins = |asset: &usize| gains[*asset] > least && assets.binary_search(asset).is_err();
    let mut others = Vec::from_iter((0..gains.len()).filter(joins));
    others.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    others.truncate(count);
    others
}
