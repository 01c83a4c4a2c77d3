//! Solves a date's problem when the objective has one term for each asset, and no covariances.
//!
//! Only a few limits then tie the assets together: the exposures, the gross and the turnover. Given a
//! price for each of those, every weight follows in closed form. Newton's method finds the prices at
//! which the limits hold, which takes a small part of the time that a general solver does.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::constraints::Constraints;
use super::limits::Interval;
use super::program::Objective;

/// A limit holds, or binds, to within this.
const TOLERANCE: f64 = 1e-10;
const MOST_STEPS: usize = 100;
const MOST_PROBES: usize = 80;
/// Lets a step be taken along prices that move no weight yet.
const RIDGE: f64 = 1e-7;
/// With an objective of about 1, a higher price means that the limits conflict.
const HIGHEST_PRICE: f64 = 1e9;

/// Their places among the limits. The exposures follow.
const GROSS: usize = 0;
const TURNOVER: usize = 1;

struct Problem<'a> {
    constraints: &'a Constraints<'a>,
    objective: &'a Objective,
    limits: Vec<Interval>,
    /// For each asset, the exposures that it enters, as limits with their loadings.
    loadings: Vec<Vec<(usize, f64)>>,
}

/// The best weights at some prices.
struct Point {
    prices: Vec<f64>,
    weights: Vec<f64>,
    /// For each asset, whether it is off its corners, and so moves with the prices.
    are_free: Vec<bool>,
    /// What each limit applies to.
    amounts: Vec<f64>,
}

/// The optimal weights. Nothing if the limits conflict, or if the search does not settle.
pub fn solve(constraints: &Constraints, objective: &Objective) -> Option<Vec<f64>> {
    let curvature = &objective.curvature;
    if curvature.is_empty() || !curvature.iter().all(|&own| own > 0.0) {
        return None;
    }
    let problem = Problem::new(constraints, objective);
    let mut point = problem.at(vec![0.0; problem.limits.len()]);
    for _ in 0..MOST_STEPS {
        let excesses = problem.excesses(&point);
        if excesses.iter().all(|excess| excess.abs() <= TOLERANCE) {
            return Some(point.weights);
        }
        let direction = problem.direction(&point, &excesses)?;
        point = problem.advance(&point, &excesses, &direction)?;
    }
    None
}

impl<'a> Problem<'a> {
    fn new(constraints: &'a Constraints, objective: &'a Objective) -> Self {
        let ceiling = |most: Option<f64>| Interval::new(f64::MIN, most.unwrap_or(f64::MAX));
        let mut limits = vec![
            ceiling(constraints.max_gross()),
            ceiling(constraints.max_turnover),
        ];
        let mut loadings = vec![Vec::new(); constraints.held.len()];
        for exposure in &constraints.exposures {
            for &(asset, times) in &exposure.loadings {
                loadings[asset].push((limits.len(), times));
            }
            limits.push(exposure.interval);
        }
        Self {
            constraints,
            objective,
            limits,
            loadings,
        }
    }

    fn at(&self, prices: Vec<f64>) -> Point {
        let (objective, mut amounts) = (self.objective, vec![0.0; prices.len()]);
        let (of_size, of_trade) = (prices[GROSS], prices[TURNOVER] + objective.turnover_penalty);
        let weigh = |(asset, loadings): (usize, &Vec<(usize, f64)>)| {
            let costs = loadings.iter().map(|&(limit, times)| prices[limit] * times);
            let slope = objective.linear[asset] + costs.sum::<f64>();
            // The cost has two kinks, at 0 and at what is held, and so three stretches.
            let held = self.constraints.held[asset];
            let between = (of_trade - of_size) * held.signum();
            let [below, between, above] = [of_size + of_trade, between, -of_size - of_trade]
                .map(|pull| (pull - slope) / objective.curvature[asset]);
            let unbounded = below.min(held.min(0.0).max(between.min(held.max(0.0).max(above))));
            let weight = self.constraints.weights[asset].nearest(unbounded);
            amounts[GROSS] += weight.abs();
            amounts[TURNOVER] += (weight - held).abs();
            (loadings.iter()).for_each(|&(limit, times)| amounts[limit] += times * weight);
            (weight, [below, between, above].contains(&weight))
        };
        let (weights, are_free) = self.loadings.iter().enumerate().map(weigh).unzip();
        Point {
            prices,
            weights,
            are_free,
            amounts,
        }
    }

    /// How far each amount is from where it must be: at the end of its limit that has a price, and
    /// otherwise anywhere within it.
    fn excesses(&self, point: &Point) -> Vec<f64> {
        let excess = |((limit, &price), &amount): ((&Interval, &f64), &f64)| match price {
            0.0 => amount - limit.nearest(amount),
            0.0.. => amount - limit.high,
            _ => amount - limit.low,
        };
        let each = self.limits.iter().zip(&point.prices).zip(&point.amounts);
        each.map(excess).collect()
    }

    /// Only an exact limit has a price that may pass through 0.
    fn is_exact(&self, limit: usize) -> bool {
        self.limits[limit].low == self.limits[limit].high
    }

    /// Newton's step in the prices of the limits that bind or are broken.
    fn direction(&self, point: &Point, excesses: &[f64]) -> Option<Vec<f64>> {
        let count = self.limits.len();
        let (mut response, mut terms) = (Mat::<f64>::zeros(count, count), Vec::new());
        for (asset, &weight) in point.weights.iter().enumerate() {
            let trade = weight - self.constraints.held[asset];
            terms.splice(.., [(GROSS, weight.signum()), (TURNOVER, trade.signum())]);
            terms.extend(&self.loadings[asset]);
            let give = self.objective.curvature[asset].recip();
            for &(limit, times) in &terms {
                response[(limit, limit)] += RIDGE * give * times * times;
                for &(other, by) in terms.iter().filter(|_| point.are_free[asset]) {
                    response[(limit, other)] += give * times * by;
                }
            }
        }
        let has_price = |limit: usize| point.prices[limit] != 0.0 || self.is_exact(limit);
        let counts = |&limit: &usize| {
            (has_price(limit) || excesses[limit] != 0.0) && response[(limit, limit)] > 0.0
        };
        let mut active = Vec::from_iter((0..count).filter(counts));
        loop {
            let size = active.len();
            let matrix = Mat::from_fn(size, size, |i, j| response[(active[i], active[j])]);
            let wanted = Col::from_fn(size, |i| excesses[active[i]]);
            let steps = matrix.llt(Side::Lower).ok()?.solve(&wanted);
            let mut direction = vec![0.0; count];
            (active.iter().zip(steps.iter())).for_each(|(&limit, &step)| direction[limit] = step);
            // A new price must take the sign of its excess.
            active.retain(|&limit| has_price(limit) || direction[limit] * excesses[limit] > 0.0);
            if active.len() == size {
                return Some(direction);
            }
        }
    }

    /// Moves along `direction` until the excesses have nearly stopped pulling that way, or a price is 0.
    fn advance(&self, from: &Point, excesses: &[f64], direction: &[f64]) -> Option<Point> {
        let to_zero = |limit: usize| match -from.prices[limit] / direction[limit] {
            length if length > 0.0 && !self.is_exact(limit) => length,
            _ => f64::INFINITY,
        };
        let limits = || 0..self.limits.len();
        let longest = limits().map(to_zero).fold(f64::INFINITY, f64::min);
        let pull = |point: &Point| -> f64 {
            let excess = |at: usize| excesses[at] + (point.amounts[at] - from.amounts[at]);
            limits().map(|at| direction[at] * excess(at)).sum()
        };
        let first = Some(pull(from)).filter(|&pull| pull > 0.0)?;
        let (mut short, mut long, mut length) = ((0.0, first), None, longest.min(1.0));
        for probe in 0..MOST_PROBES {
            let price = |limit: usize| match length == to_zero(limit) {
                true => 0.0,
                false => from.prices[limit] + length * direction[limit],
            };
            let point = self.at(limits().map(price).collect());
            let left = pull(&point);
            if left.abs() <= 0.1 * first || left > 0.0 && length == longest {
                let is_sane = point.prices.iter().all(|own| own.abs() < HIGHEST_PRICE);
                return is_sane.then_some(point);
            }
            match left > 0.0 {
                true => short = (length, left),
                false => long = Some((length, left)),
            }
            // The pull is linear in stretches, so a secant often lands well; cutting down is the safeguard.
            length = match long {
                None => longest.min(4.0 * length),
                Some((end, pull)) if probe % 2 == 0 => {
                    short.0 + (end - short.0) * short.1 / (short.1 - pull)
                }
                Some((end, _)) if short.0 == 0.0 => end / 16.0,
                Some((end, _)) => (short.0 * end).sqrt(),
            };
        }
        None
    }
}
