//! Which trials are best when there are several objectives. Lower is better.
//!
//! A trial with a NaN objective is worse than any with fewer.

/// No worse in any objective, and better in one.
pub(super) fn dominates(a: &[f64], b: &[f64]) -> bool {
    match missing(a).cmp(&missing(b)) {
        std::cmp::Ordering::Equal => {
            let mut pairs = a.iter().zip(b).map(|(&a, &b)| (cost(a), cost(b)));
            pairs.clone().all(|(a, b)| a <= b) && pairs.any(|(a, b)| a < b)
        }
        order => order.is_lt(),
    }
}

fn missing(objectives: &[f64]) -> usize {
    objectives.iter().filter(|value| value.is_nan()).count()
}

pub(super) fn cost(objective: f64) -> f64 {
    if objective.is_nan() {
        f64::INFINITY
    } else {
        objective
    }
}

/// The positions, in order, of the trials that no other dominates.
pub fn pareto_front(objectives: &[Vec<f64>]) -> Vec<usize> {
    front_among(objectives, 0..objectives.len())
}

pub(super) fn front_among(
    objectives: &[Vec<f64>],
    trials: impl IntoIterator<Item = usize>,
) -> Vec<usize> {
    let mut front: Vec<usize> = Vec::new();
    for trial in trials {
        if !front
            .iter()
            .any(|&member| dominates(&objectives[member], &objectives[trial]))
        {
            front.retain(|&member| !dominates(&objectives[trial], &objectives[member]));
            front.push(trial);
        }
    }
    front
}

/// The position of the front's member nearest the ideal point, with each objective scaled to run
/// from 0 to 1 along the front. Ties go to the first; `None` if there are no trials.
pub fn nearest_ideal(objectives: &[Vec<f64>]) -> Option<usize> {
    let front = pareto_front(objectives);
    let mut distances = vec![0.0; front.len()];
    for objective in 0..objectives.first()?.len() {
        for (distance, share) in distances
            .iter_mut()
            .zip(scaled(objectives, &front, objective))
        {
            *distance += share * share;
        }
    }
    let nearest = front
        .into_iter()
        .zip(distances)
        .min_by(|a, b| a.1.total_cmp(&b.1));
    nearest.map(|(trial, _)| trial)
}

/// How far each member of a front lies from its neighbours; infinite at the ends.
pub(super) fn crowding(objectives: &[Vec<f64>], front: &[usize]) -> Vec<f64> {
    let mut room = vec![0.0; front.len()];
    for objective in 0..objectives[front[0]].len() {
        let shares = scaled(objectives, front, objective);
        let mut order: Vec<usize> = (0..front.len()).collect();
        order.sort_by(|&a, &b| shares[a].total_cmp(&shares[b]));
        for near in order.windows(3) {
            room[near[1]] += shares[near[2]] - shares[near[0]];
        }
        room[order[0]] = f64::INFINITY;
        room[order[front.len() - 1]] = f64::INFINITY;
    }
    room
}

/// One objective of a front, from 0 at its best to 1 at its worst.
fn scaled(objectives: &[Vec<f64>], front: &[usize], objective: usize) -> Vec<f64> {
    let values = front
        .iter()
        .map(|&trial| cost(objectives[trial][objective]));
    let finite = values.clone().filter(|value| value.is_finite());
    let best = finite.clone().reduce(f64::min).unwrap_or(0.0);
    let range = (finite.fold(best, f64::max) - best).max(f64::MIN_POSITIVE);
    values
        .map(|value| ((value - best) / range).clamp(0.0, 1.0))
        .collect()
}
