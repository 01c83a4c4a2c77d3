//! One decision: which assets take part, and the problem that each method poses.

use anyhow::Result;

use super::constraints::Constraints;
use super::hierarchy::hierarchical_risk_parity;
use super::history::{History, Quote};
use super::limits::Bound;
use super::optimise::optimise;
use super::parity::risk_parity;
use super::program::Objective;
use super::risk::Risk;
use super::{Book, Decision, Policy, ideal, weight_in};
use crate::numeric::stats::{deviation, mean};

/// The yearly return that one standard deviation of the scores is taken to be worth.
const RETURN_OF_A_DEVIATION: f64 = 0.02;
/// A smaller ideal weight is drawn to its value no harder than this one.
const SMALLEST_IDEAL: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Proportional,
    MeanVariance,
    MinVariance,
    RiskParity,
    HierarchicalRiskParity,
}

type Solved = Result<(Vec<f64>, Vec<String>)>;

impl Policy {
    /// `held` are the drifted weights.
    pub(super) fn decide(&self, history: &History, step: usize, held: &Book) -> Result<Decision> {
        let attribute =
            |bound: usize, quote: &Quote| history.assets[quote.asset].attributes[bound][quote.row];
        let has_exposures = |quote: &Quote| {
            let mut bounds = self.limits.bounds.iter().enumerate();
            bounds.all(|(position, bound)| {
                !matches!(bound, Bound::Exposure { .. }) || attribute(position, quote).is_finite()
            })
        };
        let takes_part = |quote: &Quote| {
            has_exposures(quote) && (self.wants(quote) || weight_in(held, quote.asset).is_some())
        };
        let (quotes, unmeasured): (Vec<_>, Vec<_>) = (history.quotes(step).filter(takes_part))
            .partition(|quote| self.is_measured(history, quote.asset, step));
        let mut decision = Decision {
            step,
            candidates: quotes.iter().filter(|quote| self.wants(quote)).count(),
            unmeasured: unmeasured.iter().map(|quote| quote.asset).collect(),
            ..Decision::default()
        };
        if quotes.is_empty() {
            return Ok(decision);
        }

        let kept = quotes.iter().map(|quote| weight_in(held, quote.asset));
        let kept = Vec::from_iter(kept.map(Option::unwrap_or_default));
        let sold = held.iter().map(|entry| entry.1.abs()).sum::<f64>()
            - kept.iter().map(|weight| weight.abs()).sum::<f64>();
        let mut constraints = Constraints::new(&self.limits, kept, |bound, position| {
            attribute(bound, &quotes[position])
        });
        // Building a book from cash is neither limited nor penalised.
        let penalty = if held.is_empty() {
            0.0
        } else {
            self.turnover_penalty
        };
        let max_turnover = self.limits.max_turnover.filter(|_| !held.is_empty());
        constraints.max_turnover = max_turnover.map(|most| most - sold);
        if decision.candidates == 0 {
            constraints.allow_cash();
        }

        let window = self.estimator.window;
        let year = || {
            (self.estimator.periods_per_year)
                .unwrap_or_else(|| history.periods_per_year(step, window))
        };
        let estimate = || (self.estimator).estimate(history.returns(&quotes, step, window), year());
        let risk = self.measures_risk().then(estimate).transpose()?;
        let score = |quote: &Quote| {
            if self.wants(quote) {
                quote.score
            } else {
                f64::NAN
            }
        };
        let (scores, limits) = (Vec::from_iter(quotes.iter().map(score)), &self.limits);
        let approach = |ideal, constraints| approach(ideal, constraints, penalty, risk.as_ref());
        let (weights, unmet) = match (self.method, &risk) {
            (Method::MeanVariance, Some(risk)) => {
                let objective = Objective {
                    linear: self.expected_losses(&scores, year()),
                    risk_aversion: self.risk_aversion,
                    turnover_penalty: penalty,
                    ..Objective::default()
                };
                optimise(constraints, objective, Some(risk))
            }
            (Method::MinVariance, Some(risk)) => {
                self.min_variance(&scores, constraints, penalty, risk)
            }
            (Method::RiskParity, Some(risk)) => approach(
                ideal::by_side(&scores, limits, risk, risk_parity)?,
                constraints,
            ),
            (Method::HierarchicalRiskParity, Some(risk)) => {
                let share = |risk: &Risk| Ok(hierarchical_risk_parity(risk));
                approach(ideal::by_side(&scores, limits, risk, share)?, constraints)
            }
            _ => approach(ideal::proportional(&scores, limits), constraints),
        }?;
        decision.volatility = risk.as_ref().map(|risk| risk.volatility(&weights));
        decision.shrinkage = risk.map(|risk| risk.shrinkage);
        let book = quotes.iter().map(|quote| quote.asset).zip(weights);
        decision.book = book.filter(|(_, weight)| *weight != 0.0).collect();
        decision.unmet = unmet;
        Ok(decision)
    }

    /// Whether the method would give an asset any weight.
    fn wants(&self, quote: &Quote) -> bool {
        match (self.method, self.limits.allows_shorts()) {
            (Method::MeanVariance, _) => true,
            _ if quote.is_flat => false,
            (Method::Proportional, true) => true,
            (_, shorts) => quote.score > 0.0 || shorts && quote.score < 0.0,
        }
    }

    /// The yearly returns that the scores promise, negated.
    fn expected_losses(&self, scores: &[f64], periods_per_year: f64) -> Vec<f64> {
        let largest = scores
            .iter()
            .fold(f64::MIN_POSITIVE, |most, s| s.abs().max(most));
        let scores = Vec::from_iter(scores.iter().map(|score| score / largest));
        let spread = Some(deviation(&scores, 0)).filter(|spread| *spread > 1e-9);
        let scale = match self.horizon {
            Some(bars) => largest * periods_per_year / bars as f64,
            None => RETURN_OF_A_DEVIATION / spread.unwrap_or(1.0),
        };
        scores.iter().map(|score| -score * scale).collect()
    }

    /// Selling what is not wanted, and investing as much as `net` allows, both come before variance.
    fn min_variance(
        &self,
        scores: &[f64],
        mut constraints: Constraints,
        turnover_penalty: f64,
        risk: &Risk,
    ) -> Solved {
        let marginal = self.risk_aversion * mean(&risk.variances) * self.limits.gross;
        let priority = 2.0 * (marginal + turnover_penalty);
        let net = constraints.exposures[0].interval;
        let mut linear = vec![if net.low < net.high { -priority } else { 0.0 }; scores.len()];
        for (asset, score) in scores.iter().enumerate() {
            if score.is_nan() {
                constraints.close_side(asset, false);
                linear[asset] += 2.0 * priority.copysign(constraints.held[asset]);
            }
            if score.is_nan() || *score < 0.0 {
                constraints.close_side(asset, true);
            }
        }
        let objective = Objective {
            linear,
            risk_aversion: self.risk_aversion,
            turnover_penalty,
            ..Objective::default()
        };
        optimise(constraints, objective, Some(risk))
    }
}

/// The weights that minimise `½ Σ (wᵢ − idealᵢ)² ÷ |idealᵢ|`, so that what one asset must give up
/// goes to the others in proportion. No asset changes sides.
fn approach(
    mut ideal: Vec<f64>,
    mut constraints: Constraints,
    turnover_penalty: f64,
    risk: Option<&Risk>,
) -> Solved {
    if let Some((most, risk)) = constraints.max_volatility.zip(risk) {
        let scale = (most / risk.volatility(&ideal)).min(1.0);
        ideal.iter_mut().for_each(|weight| *weight *= scale);
    }
    let mut objective = Objective {
        turnover_penalty,
        ..Objective::default()
    };
    for (asset, &aim) in ideal.iter().enumerate() {
        for (is_long, is_wanted) in [(true, aim > 0.0), (false, aim < 0.0)] {
            if !is_wanted {
                constraints.close_side(asset, is_long);
            }
        }
        let curvature = aim.abs().max(SMALLEST_IDEAL).recip();
        // Selling what is not wanted is as pressing as starting to buy what is.
        let (linear, curvature) = match aim == 0.0 {
            true => (constraints.held[asset].signum(), 0.0),
            false => (-aim * curvature, curvature),
        };
        objective.linear.push(linear);
        objective.curvature.push(curvature);
    }
    match turnover_penalty == 0.0 && constraints.are_met(&ideal, risk) {
        true => Ok((ideal, Vec::new())),
        false => optimise(constraints, objective, risk),
    }
}
