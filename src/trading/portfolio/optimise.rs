//! Finds the best weights within one date's constraints.
//!
//! In a large market most weights end at a corner: at 0, at a cap, or where they were. So the solver
//! is given only the others, and its multipliers show which corners are worth leaving. When none
//! is, the weights are the optimum of the whole problem.

use anyhow::{Context as _, Result};

use super::constraints::Constraints;
use super::part::Part;
use super::program::{Objective, Program, Solution};
use super::risk::Risk;
use super::separable;
use crate::numeric::stats::mean;

/// The fewest assets that a round frees.
const FEWEST_ASSETS: usize = 24;
/// In later rounds no asset is fixed again, so that the search must end.
const ROUNDS_THAT_FIX: usize = 25;
/// With an objective of about 1, a smaller gain is rounding.
const LEAST_GAIN: f64 = 1e-8;
/// A final weight this near to a corner is put on it, so that no speck is bought.
const DUST: f64 = 1e-6;
/// How far limits that conflict are widened beyond need, until the solver finds room.
const MARGINS: [f64; 3] = [1e-7, 1e-6, 1e-5];

const FAILED: &str = "the solver found no weights; look for extreme scores or limits";

/// The weights, and the limits that could not be met together, if any.
pub fn optimise(
    mut constraints: Constraints,
    objective: Objective,
    risk: Option<&Risk>,
) -> Result<(Vec<f64>, Vec<String>)> {
    let objective = normalised(objective, risk);
    let solve = |constraints: &Constraints, start: &[f64]| {
        search(constraints, Some(&objective), risk, start).map(|solution| solution.weights)
    };
    let (count, mut unmet) = (constraints.held.len(), Vec::new());
    let guess = guess(&constraints, &objective, risk);
    let is_exact = |guess: &Vec<f64>| {
        let ceiling = constraints.max_volatility.zip(risk);
        !objective.curvature.is_empty()
            && ceiling.is_none_or(|(most, risk)| risk.volatility(guess) <= most)
    };
    let mut weights = guess.as_ref().and_then(|guess| match is_exact(guess) {
        true => Some(guess.clone()),
        false => solve(&constraints, guess),
    });
    if weights.is_none() {
        let start = guess.unwrap_or(vec![0.0; count]);
        let nearest = search(&constraints, None, risk, &start).context(FAILED)?;
        for margin in MARGINS {
            if constraints.admit(&nearest.weights, margin) {
                unmet.extend(nearest.binding.iter().map(|name| name.to_string()));
            }
            weights = solve(&constraints, &nearest.weights);
            if weights.is_some() {
                break;
            }
        }
    }
    let snapped = |(asset, weight): (usize, f64)| {
        let corner = constraints.corner(asset, weight, DUST);
        corner.unwrap_or(constraints.weights[asset].nearest(weight))
    };
    let weights = weights.context(FAILED)?.into_iter().enumerate();
    Ok((weights.map(snapped).collect(), unmet))
}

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

/// The optimum without a ceiling on volatility, if the assets had no factor in common but the one
/// that equal weights have. With no square matrix, this is quick to find for all assets at once.
fn guess(
    constraints: &Constraints,
    objective: &Objective,
    risk: Option<&Risk>,
) -> Option<Vec<f64>> {
    let (count, mut simpler) = (constraints.held.len(), objective.clone());
    if let Some(risk) = risk.filter(|_| objective.curvature.is_empty()) {
        let equal = vec![constraints.limits.net.nearest(1.0) / count as f64; count];
        for (cost, covariance) in simpler.linear.iter_mut().zip(risk.covariances(&equal)) {
            *cost += objective.risk_aversion * covariance;
        }
        let curvatures = risk.variances.iter();
        simpler.curvature = curvatures
            .map(|own| objective.risk_aversion * own)
            .collect();
    }
    let in_general = || Program::solve(constraints, Some(&simpler), None, &Part::whole(count));
    separable::solve(constraints, &simpler).or_else(|| Some(in_general()?.weights))
}

/// Solves again and again from `start`, until no fixed asset would gain by moving.
fn search<'a>(
    constraints: &Constraints<'a>,
    objective: Option<&Objective>,
    risk: Option<&Risk>,
    start: &[f64],
) -> Option<Solution<'a>> {
    let (mut part, mut last) = (Part::around(constraints, start), None);
    // Without an objective the start may break a limit that does not give way, so it cannot be kept.
    let mut is_stuck = objective.is_none();
    for round in 0.. {
        if is_stuck || part.free.is_empty() {
            part.release(constraints);
        }
        let solution = match Program::solve(constraints, objective, risk, &part) {
            Some(solution) => solution,
            None if is_stuck => break,
            None => {
                is_stuck = true;
                continue;
            }
        };
        let (weights, gains) = (&solution.weights, &solution.gains);
        let more = FEWEST_ASSETS.max(part.free.len() / 4);
        let mut joining = best(gains, more, |asset| part.is_fixed(asset));
        if joining.iter().all(|&asset| gains[asset] <= LEAST_GAIN) {
            return Some(solution);
        }
        // Free assets at a corner still pin the multipliers, which could otherwise swing for ever.
        // So the best of them stay free, and after a round that moved nothing, all of them.
        let moved = |last: Vec<f64>| last.iter().zip(weights).any(|(a, b)| (a - b).abs() > DUST);
        if last.is_none_or(moved) && !is_stuck && round < ROUNDS_THAT_FIX {
            let next = Part::around(constraints, weights);
            let settles = |asset| next.is_fixed(asset) && !part.is_fixed(asset);
            joining.extend(best(gains, FEWEST_ASSETS, settles));
            part = next;
        }
        part.free(joining);
        last = Some(solution.weights);
    }
    None
}

/// Up to `count` of some assets, with the highest gains. Those below 0 are the likeliest to gain next.
fn best(gains: &[f64], count: usize, is_among: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut assets = Vec::from_iter((0..gains.len()).filter(|&asset| is_among(asset)));
    assets.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    assets.truncate(count);
    assets
}
