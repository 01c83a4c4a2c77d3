//! Writes one date's problem as a cone program over some of its assets, the rest being fixed, and
//! reads from the multipliers what each of the rest would gain by moving.

use super::cone::{Cone, Terms};
use super::constraints::Constraints;
use super::limits::Interval;
use super::part::{FINE_DUST, Part};
use super::risk::Risk;

/// When limits conflict, the cost of missing each by one unit. The cheapest gives way first.
const TURNOVER_MISSED: f64 = 0.01;
const FLOOR_MISSED: f64 = 0.1;
const NET_MISSED: f64 = 1.0;
/// A multiplier below this does not show a limit to be binding.
const LEAST_MULTIPLIER: f64 = 1e-5;

/// To minimise: `linearᵀw + ½ Σ curvatureᵢ wᵢ² + ½ risk_aversion wᵀΣw + turnover_penalty Σ |wᵢ − heldᵢ|`.
#[derive(Clone, Default)]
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
    /// For a fixed asset, how fast the objective would fall if it moved.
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
    fixed: &'c [f64],
    cone: Cone,
    names: Vec<(usize, &'a str)>,
    /// Rows, each with its exposure and the sign with which that enters it.
    exposure_rows: Vec<(usize, usize, f64)>,
    gross_row: Option<usize>,
    turnover_row: Option<usize>,
    volatility_row: Option<usize>,
}

impl<'a, 'c> Program<'a, 'c> {
    pub fn solve(
        constraints: &'c Constraints<'a>,
        objective: Option<&'c Objective>,
        risk: Option<&'c Risk>,
        part: &'c Part,
    ) -> Option<Solution<'a>> {
        let mut program = Self {
            constraints,
            objective,
            risk,
            assets: &part.free,
            fixed: &part.fixed,
            cone: Cone::default(),
            names: Vec::new(),
            exposure_rows: Vec::new(),
            gross_row: None,
            turnover_row: None,
            volatility_row: None,
        };
        program.add_weights();
        program.add_exposures();
        program.add_gross();
        program.add_turnover();
        program.add_ceiling();
        program.add_variance();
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
            let (Interval { low, high }, fixed) = (exposure.interval, exposure.of(self.fixed));
            if low == high && self.objective.is_some() {
                let row = self.cone.equal(&terms(1.0), high - fixed);
                self.exposure_rows.push((row, position, 1.0));
                continue;
            }
            for (sign, bound) in [(1.0, high), (-1.0, -low)] {
                let mut terms = terms(sign);
                // Only a limit that cash would miss gives way, and no further than to 0.
                if bound < 0.0 {
                    let cost = if position == 0 {
                        NET_MISSED
                    } else {
                        FLOOR_MISSED
                    };
                    if let Some(allowance) = self.allowance(cost) {
                        self.cone.at_most(&[(allowance.0, 1.0)], -bound);
                        terms.push(allowance);
                    }
                }
                let row = self.at_most(exposure.name, &terms, bound - sign * fixed);
                self.exposure_rows.push((row, position, sign));
            }
        }
    }

    /// `Σ |wᵢ − centreᵢ|` as terms and a constant. An asset that can lie on either side of its
    /// centre takes a further variable.
    fn distance(&mut self, centre: impl Fn(usize) -> f64) -> (Terms, f64) {
        let fixed = (0..self.fixed.len()).filter(|asset| self.assets.binary_search(asset).is_err());
        let distances = fixed.map(|asset| (self.fixed[asset] - centre(asset)).abs());
        let (mut terms, mut constant) = (Terms::new(), distances.sum::<f64>());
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
        if let Some(most) = self.constraints.max_gross() {
            let (terms, constant) = self.distance(|_| 0.0);
            self.gross_row = Some(self.at_most("gross", &terms, most - constant));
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
            self.turnover_row = Some(self.at_most("max_turnover", &terms, most - constant));
        }
    }

    fn risk_aversion(&self) -> f64 {
        self.objective.map_or(0.0, |own| own.risk_aversion)
    }

    fn add_ceiling(&mut self) {
        let Some((all, most)) = self.risk.zip(self.constraints.max_volatility) else {
            return;
        };
        let (risk, count) = (all.of(self.assets), self.assets.len());
        // The last column is the fixed assets' part.
        let mut root = faer::concat![[risk.loadings, all.exposures(self.fixed).as_mat()]];
        if count < root.nrows() {
            root = root.qr().thin_R().to_owned();
        }
        let common = (0..root.nrows()).map(|row| (row_of(&root, row, count), root[(row, count)]));
        let own = (0..count).map(|at| (vec![(at, risk.specific[at].sqrt())], 0.0));
        let fixed = (Terms::new(), all.specific_variance(self.fixed).sqrt());
        let entries = Vec::from_iter(common.chain(own).chain([fixed]));
        let row = self.cone.norm_at_most(&entries, most);
        self.names.push((row, "target_volatility"));
        self.volatility_row = Some(row);
    }

    fn add_variance(&mut self) {
        let aversion = self.risk_aversion();
        let Some(all) = self.risk.filter(|_| aversion > 0.0) else {
            return;
        };
        let (risk, count) = (all.of(self.assets), self.assets.len());
        let with_fixed = risk.loadings.transpose() * all.exposures(self.fixed);
        for (variable, specific) in risk.specific.iter().enumerate() {
            self.cone.curve(variable, variable, aversion * specific);
            self.cone.cost[variable] += aversion * with_fixed[variable];
        }
        // The solver's work grows as count³ ÷ 3 with a square matrix, and as count × factors² without.
        if count <= 2 * risk.loadings.nrows() {
            let common = risk.loadings.transpose() * &risk.loadings;
            for (row, column) in (0..count).flat_map(|j| (0..=j).map(move |i| (i, j))) {
                (self.cone).curve(row, column, aversion * common[(row, column)]);
            }
            return;
        }
        for factor in 0..risk.loadings.nrows() {
            let (mut terms, exposure) = (
                row_of(&risk.loadings, factor, count),
                self.cone.variable(0.0),
            );
            self.cone.curve(exposure, exposure, aversion);
            terms.push((exposure, -1.0));
            self.cone.equal(&terms, 0.0);
        }
    }

    fn read(&self, variables: &[f64], multipliers: &[f64]) -> Solution<'a> {
        let constraints = self.constraints;
        let mut weights = self.fixed.to_vec();
        for (&asset, &weight) in self.assets.iter().zip(variables) {
            weights[asset] = weight;
        }
        let mut slopes = match self.objective {
            Some(objective) => objective.linear.clone(),
            None => vec![0.0; weights.len()],
        };
        let curvatures = self.objective.into_iter().flat_map(|own| &own.curvature);
        for (asset, curvature) in curvatures.enumerate() {
            slopes[asset] += curvature * weights[asset];
        }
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
        let price = |row: Option<usize>| row.map_or(0.0, |row| multipliers[row]);
        let (of_size, of_trade) = (
            price(self.gross_row),
            price(self.turnover_row) + self.turnover_penalty(),
        );
        let settled = |asset| {
            constraints
                .corner(asset, weights[asset], FINE_DUST)
                .unwrap_or(weights[asset])
        };
        let gain = |asset: usize| {
            let (weight, interval) = (settled(asset), constraints.weights[asset]);
            let towards = |side: f64, end: f64| {
                let away = |centre: f64| {
                    if side * (weight - centre) < 0.0 {
                        -1.0
                    } else {
                        1.0
                    }
                };
                let cost = side * slopes[asset]
                    + of_size * away(0.0)
                    + of_trade * away(constraints.held[asset]);
                if side * (end - weight) > 0.0 {
                    -cost
                } else {
                    f64::MIN
                }
            };
            towards(1.0, interval.high).max(towards(-1.0, interval.low))
        };
        Solution {
            gains: (0..weights.len()).map(gain).collect(),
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

fn row_of(matrix: &faer::Mat<f64>, row: usize, count: usize) -> Terms {
    (0..count).map(|at| (at, matrix[(row, at)])).collect()
}
