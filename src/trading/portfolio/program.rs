//! Writes one date's problem as a cone program over some of its assets, the rest being left at 0,
//! and reads from the multipliers what each of the rest would gain.

use super::cone::{Cone, Terms};
use super::constraints::Constraints;
use super::limits::Interval;
use super::risk::Risk;

/// When limits conflict, the cost of missing each by one unit. The cheapest gives way first.
const TURNOVER_MISSED: f64 = 0.01;
const FLOOR_MISSED: f64 = 0.1;
const NET_MISSED: f64 = 1.0;
/// A multiplier below this does not show a limit to be binding.
const LEAST_MULTIPLIER: f64 = 1e-5;

/// To minimise: `linearᵀw + ½ Σ curvatureᵢ wᵢ² + ½ risk_aversion wᵀΣw + turnover_penalty Σ |wᵢ − heldᵢ|`.
#[derive(Default)]
pub struct Objective {
    pub linear: Vec<f64>,
    /// Empty for none.
    pub curvature: Vec<f64>,
    pub risk_aversion: f64,
    pub turnover_penalty: f64,
}

pub struct Solution<'a> {
    /// One for every asset.
    pub weights: Vec<f64>,
    /// For an asset that was left out, how fast the objective would fall if it were traded.
    pub gains: Vec<f64>,
    pub binding: Vec<&'a str>,
}

/// The variables begin with the weights of `assets`.
pub struct Program<'a, 'c> {
    constraints: &'c Constraints<'a>,
    /// Without one, it comes as near to the limits as it can.
    objective: Option<&'c Objective>,
    risk: Option<&'c Risk>,
    assets: &'c [usize],
    cone: Cone,
    names: Vec<(usize, &'a str)>,
    /// Rows, each with its exposure and the sign with which that enters it.
    exposure_rows: Vec<(usize, usize, f64)>,
    /// The rows that any purchase or short sale adds to.
    size_rows: Vec<usize>,
    volatility_row: Option<usize>,
}

impl<'a, 'c> Program<'a, 'c> {
    pub fn solve(
        constraints: &'c Constraints<'a>,
        objective: Option<&'c Objective>,
        risk: Option<&'c Risk>,
        assets: &'c [usize],
    ) -> Option<Solution<'a>> {
        let mut program = Self {
            constraints,
            objective,
            risk,
            assets,
            cone: Cone::default(),
            names: Vec::new(),
            exposure_rows: Vec::new(),
            size_rows: Vec::new(),
            volatility_row: None,
        };
        program.add_weights();
        program.add_exposures();
        program.add_gross();
        program.add_turnover();
        program.add_risk();
        let solved = std::mem::take(&mut program.cone).solve()?;
        Some(program.read(&solved.x, &solved.z))
    }

    fn at_most(&mut self, name: &'a str, terms: &[(usize, f64)], bound: f64) -> usize {
        let row = self.cone.at_most(terms, bound);
        self.names.push((row, name));
        row
    }

    /// The term by which a row may be missed, if the limits are only to be approached.
    fn allowance(&mut self, cost: f64) -> Option<(usize, f64)> {
        self.objective.is_none().then(|| {
            let missed = self.cone.variable(cost);
            self.cone.at_most(&[(missed, -1.0)], 0.0);
            (missed, -1.0)
        })
    }

    fn add_weights(&mut self) {
        for &asset in self.assets {
            let variable = (self.cone).variable(self.objective.map_or(0.0, |o| o.linear[asset]));
            let curvature = self.objective.and_then(|o| o.curvature.get(asset));
            (self.cone).curve(variable, variable, curvature.copied().unwrap_or(0.0));
        }
        let stated = self.constraints.limits.weight;
        let cost = FLOOR_MISSED * self.assets.len() as f64;
        let allowance = (stated.low > 0.0).then(|| self.allowance(cost)).flatten();
        for (variable, &asset) in self.assets.iter().enumerate() {
            let Interval { low, high } = self.constraints.weights[asset];
            let (up, down) = ((variable, 1.0), (variable, -1.0));
            match allowance.filter(|_| low > 0.0) {
                Some(allowance) => {
                    self.cone.at_most(&[down], 0.0);
                    self.at_most("min_weight", &[down, allowance], -low)
                }
                None if low.is_infinite() => 0,
                None if low == -stated.high => self.at_most("max_weight", &[down], -low),
                None if low == stated.low && low != 0.0 => {
                    self.at_most("min_weight", &[down], -low)
                }
                None => self.cone.at_most(&[down], -low),
            };
            if high < stated.high {
                self.cone.at_most(&[up], high);
            } else if high.is_finite() {
                self.at_most("max_weight", &[up], high);
            }
        }
    }

    fn add_exposures(&mut self) {
        let mut variables = vec![None; self.constraints.held.len()];
        for (variable, &asset) in self.assets.iter().enumerate() {
            variables[asset] = Some(variable);
        }
        for (position, exposure) in self.constraints.exposures.iter().enumerate() {
            let terms = |sign: f64| {
                let term = |&(asset, times): &(usize, f64)| Some((variables[asset]?, sign * times));
                Terms::from_iter(exposure.loadings.iter().filter_map(term))
            };
            let Interval { low, high } = exposure.interval;
            if low == high && self.objective.is_some() {
                let row = self.cone.equal(&terms(1.0), high);
                self.exposure_rows.push((row, position, 1.0));
                continue;
            }
            for (sign, bound) in [(1.0, high), (-1.0, -low)] {
                let mut terms = terms(sign);
                // Only a limit that cash would miss gives way.
                if bound < 0.0 {
                    let cost = if position == 0 {
                        NET_MISSED
                    } else {
                        FLOOR_MISSED
                    };
                    terms.extend(self.allowance(cost));
                }
                let row = self.at_most(exposure.name, &terms, bound);
                self.exposure_rows.push((row, position, sign));
            }
        }
    }

    /// `Σ |wᵢ − centreᵢ|` as terms and a constant. An asset that can lie on either side of its
    /// centre takes a further variable.
    fn distance(&mut self, centre: impl Fn(usize) -> f64) -> (Terms, f64) {
        let (mut terms, mut constant) = (Terms::new(), 0.0);
        for (variable, &asset) in self.assets.iter().enumerate() {
            let (interval, centre) = (self.constraints.weights[asset], centre(asset));
            // A floor may give way.
            if interval.low.min(0.0) >= centre || interval.high <= centre {
                let sign = if interval.high <= centre { -1.0 } else { 1.0 };
                terms.push((variable, sign));
                constant -= sign * centre;
                continue;
            }
            let size = self.cone.variable(0.0);
            for sign in [1.0, -1.0] {
                (self.cone).at_most(&[(variable, sign), (size, -1.0)], sign * centre);
            }
            terms.push((size, 1.0));
        }
        (terms, constant)
    }

    fn add_gross(&mut self) {
        let limits = self.constraints.limits;
        if limits.weight.low < 0.0 || limits.gross < limits.net.high {
            let (terms, _) = self.distance(|_| 0.0);
            let row = self.at_most("gross", &terms, limits.gross);
            self.size_rows.push(row);
        }
    }

    fn turnover_penalty(&self) -> f64 {
        self.objective.map_or(0.0, |own| own.turnover_penalty)
    }

    fn add_turnover(&mut self) {
        let (constraints, penalty) = (self.constraints, self.turnover_penalty());
        if constraints.max_turnover.is_none() && penalty == 0.0 {
            return;
        }
        let (mut terms, constant) = self.distance(|asset| constraints.held[asset]);
        for &(variable, sign) in &terms {
            self.cone.cost[variable] += sign * penalty;
        }
        if let Some(most) = constraints.max_turnover {
            terms.extend(self.allowance(TURNOVER_MISSED));
            let row = self.at_most("max_turnover", &terms, most - constant);
            self.size_rows.push(row);
        }
    }

    fn risk_aversion(&self) -> f64 {
        self.objective.map_or(0.0, |own| own.risk_aversion)
    }

    fn add_risk(&mut self) {
        let (aversion, most) = (self.risk_aversion(), self.constraints.max_volatility);
        let Some(risk) = self.risk.filter(|_| aversion > 0.0 || most.is_some()) else {
            return;
        };
        let (risk, count) = (risk.of(self.assets), self.assets.len());
        let factors = risk.loadings.nrows();
        let rows = |matrix: faer::MatRef<f64>| {
            let row = |row| Terms::from_iter((0..count).map(|at| (at, matrix[(row, at)])));
            Vec::from_iter((0..matrix.nrows()).map(row))
        };
        if let Some(most) = most {
            let mut sums = match count < factors {
                true => rows(risk.loadings.qr().thin_R()),
                false => rows(risk.loadings.as_ref()),
            };
            sums.extend((0..count).map(|at| vec![(at, risk.specific[at].sqrt())]));
            let row = self.cone.norm_at_most(&sums, most);
            self.names.push((row, "target_volatility"));
            self.volatility_row = Some(row);
        }
        if aversion == 0.0 {
            return;
        }
        for (variable, specific) in risk.specific.iter().enumerate() {
            self.cone.curve(variable, variable, aversion * specific);
        }
        // The solver's work grows as count³ ÷ 3 with a square matrix, and as count × factors² without.
        if count <= 2 * factors {
            let common = risk.loadings.transpose() * &risk.loadings;
            for (row, column) in (0..count).flat_map(|j| (0..=j).map(move |i| (i, j))) {
                (self.cone).curve(row, column, aversion * common[(row, column)]);
            }
        } else {
            for mut terms in rows(risk.loadings.as_ref()) {
                let exposure = self.cone.variable(0.0);
                self.cone.curve(exposure, exposure, aversion);
                terms.push((exposure, -1.0));
                self.cone.equal(&terms, 0.0);
            }
        }
    }

    fn read(&self, variables: &[f64], multipliers: &[f64]) -> Solution<'a> {
        let constraints = self.constraints;
        let mut weights = vec![0.0; constraints.held.len()];
        for (&asset, &weight) in self.assets.iter().zip(variables) {
            weights[asset] = weight;
        }
        let mut slopes = match self.objective {
            Some(objective) => objective.linear.clone(),
            None => vec![0.0; weights.len()],
        };
        for &(row, exposure, sign) in &self.exposure_rows {
            for &(asset, times) in &constraints.exposures[exposure].loadings {
                slopes[asset] += multipliers[row] * sign * times;
            }
        }
        let ceiling = self.volatility_row.zip(constraints.max_volatility);
        let aversion =
            self.risk_aversion() + ceiling.map_or(0.0, |(r, most)| multipliers[r] / most);
        if let Some(risk) = self.risk.filter(|_| aversion > 0.0) {
            let pairs = slopes.iter_mut().zip(risk.covariances(&weights));
            pairs.for_each(|(slope, covariance)| *slope += aversion * covariance);
        }
        let sizes = self.size_rows.iter().map(|&row| multipliers[row]);
        let hurdle = self.turnover_penalty() + sizes.sum::<f64>();
        let gain = |(slope, interval): (&f64, &Interval)| {
            let buying = if interval.high > 0.0 {
                -slope
            } else {
                f64::MIN
            };
            let selling = if interval.low < 0.0 { *slope } else { f64::MIN };
            buying.max(selling) - hurdle
        };
        Solution {
            gains: slopes.iter().zip(&constraints.weights).map(gain).collect(),
            binding: self.binding(multipliers),
            weights,
        }
    }

    fn binding(&self, multipliers: &[f64]) -> Vec<&'a str> {
        // The two sides of an exact exposure can both have a multiplier, which then cancel.
        let mut sizes = multipliers.to_vec();
        for sides in self.exposure_rows.chunk_by(|a, b| a.1 == b.1) {
            let net: f64 = sides.iter().map(|s| s.2 * multipliers[s.0]).sum();
            sides.iter().for_each(|side| sizes[side.0] = net.abs());
        }
        let rows = self.names.iter();
        let binding = rows.filter(|(row, _)| sizes[*row] > LEAST_MULTIPLIER);
        let mut names = Vec::from_iter(binding.map(|(_, name)| *name));
        names.sort_unstable();
        names.dedup();
        names
    }
}
