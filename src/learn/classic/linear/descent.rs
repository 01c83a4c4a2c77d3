//! Preconditioned L-BFGS with a backtracking line search, for smooth convex functions.

use std::collections::VecDeque;

use super::dot;

const MEMORY: usize = 20;
const MOST_STEPS: usize = 1000;
/// It stops when the next step promises less than this share of the value.
const TOLERANCE: f64 = 1e-8;

/// One step, and how it changed the gradient.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

/// `evaluate` gives a value that is not negative, and the gradient. `precondition` multiplies by
/// an estimate of the inverse Hessian.
pub fn minimize(
    mut at: Vec<f64>,
    evaluate: impl Fn(&[f64]) -> (f64, Vec<f64>),
    precondition: &dyn Fn(&mut [f64]),
) -> Vec<f64> {
    let (mut value, mut gradient) = evaluate(&at);
    let mut secants = VecDeque::new();
    for _ in 0..MOST_STEPS {
        let ascent = ascent(&gradient, &secants, precondition);
        let promise = dot(&gradient, &ascent);
        let lengths = std::iter::successors(Some(1.0), |length| Some(length * 0.25));
        let mut lengths = lengths.take_while(|length| length * promise > TOLERANCE * value);
        let found = lengths.find_map(|length| {
            let mut next = at.clone();
            add(&mut next, -length, &ascent);
            let (lower, slopes) = evaluate(&next);
            (lower <= value - 1e-4 * length * promise).then_some((next, lower, slopes))
        });
        let Some((next, lower, slopes)) = found else {
            break;
        };
        let (mut step, mut change) = (next.clone(), slopes.clone());
        add(&mut step, -1.0, &at);
        add(&mut change, -1.0, &gradient);
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            secants.truncate(MEMORY - 1);
            secants.push_front(Secant {
                step,
                change,
                curvature,
            });
        }
        (at, value, gradient) = (next, lower, slopes);
    }
    at
}

/// The two-loop recursion: the gradient times the inverse Hessian that the secants, newest first,
/// imply.
fn ascent(
    gradient: &[f64],
    secants: &VecDeque<Secant>,
    precondition: &dyn Fn(&mut [f64]),
) -> Vec<f64> {
    let (mut ascent, mut shares) = (gradient.to_vec(), Vec::new());
    for secant in secants {
        let share = dot(&secant.step, &ascent) / secant.curvature;
        add(&mut ascent, -share, &secant.change);
        shares.push(share);
    }
    precondition(&mut ascent);
    if let Some(newest) = secants.front() {
        let mut expected = newest.change.clone();
        precondition(&mut expected);
        let scale = newest.curvature / dot(&newest.change, &expected);
        ascent.iter_mut().for_each(|value| *value *= scale);
    }
    for (secant, share) in secants.iter().zip(shares).rev() {
        let back = dot(&secant.change, &ascent) / secant.curvature;
        add(&mut ascent, share - back, &secant.step);
    }
    ascent
}

fn add(to: &mut [f64], factor: f64, values: &[f64]) {
    (to.iter_mut().zip(values)).for_each(|(to, value)| *to += factor * value);
}
