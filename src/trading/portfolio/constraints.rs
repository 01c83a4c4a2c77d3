//! The limits as they bind the assets of one date.

use std::collections::BTreeMap;

use super::limits::{Bound, Interval, Limits};
use super::risk::Risk;

/// A limit that is missed by less than this is met.
const SLACK: f64 = 1e-7;

pub struct Constraints<'a> {
    pub limits: &'a Limits,
    /// One for each asset.
    pub weights: Vec<Interval>,
    /// The net exposure first.
    pub exposures: Vec<Exposure<'a>>,
    /// The drifted weights.
    pub held: Vec<f64>,
    /// What is left after selling the assets that cannot be kept.
    pub max_turnover: Option<f64>,
    pub max_volatility: Option<f64>,
}

/// A limit on a weighted sum of the weights.
pub struct Exposure<'a> {
    pub name: &'a str,
    pub loadings: Vec<(usize, f64)>,
    pub interval: Interval,
}

impl Exposure<'_> {
    pub fn of(&self, weights: &[f64]) -> f64 {
        let terms = self.loadings.iter();
        terms.map(|&(asset, times)| times * weights[asset]).sum()
    }
}

impl<'a> Constraints<'a> {
    /// `attribute` takes the position of a bound and of an asset.
    pub fn new(
        limits: &'a Limits,
        held: Vec<f64>,
        attribute: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let mut exposures = vec![Exposure {
            name: "net",
            loadings: (0..held.len()).map(|asset| (asset, 1.0)).collect(),
            interval: limits.net,
        }];
        for (position, bound) in limits.bounds.iter().enumerate() {
            let values = (0..held.len()).map(|asset| (asset, attribute(position, asset)));
            exposures.extend(bound.exposures(values));
        }
        Self {
            limits,
            weights: vec![limits.weight; held.len()],
            exposures,
            held,
            max_turnover: None,
            max_volatility: limits.target_volatility,
        }
    }

    /// Lets an asset keep what it holds on a side, but add nothing to it.
    pub fn close_side(&mut self, asset: usize, is_long: bool) {
        let (held, interval) = (self.held[asset], &mut self.weights[asset]);
        if is_long {
            *interval = Interval::new(interval.low.min(0.0), interval.high.min(held.max(0.0)));
        } else {
            interval.low = interval.low.max(held.min(0.0));
        }
    }

    /// The limit on the gross, unless that on the net implies it.
    pub fn max_gross(&self) -> Option<f64> {
        let Limits {
            weight, gross, net, ..
        } = *self.limits;
        (weight.low < 0.0 || gross < net.high).then_some(gross)
    }

    /// Lets the account hold nothing.
    pub fn allow_cash(&mut self) {
        for exposure in &mut self.exposures {
            exposure.interval = exposure.interval.reaching(0.0);
        }
    }

    pub fn are_met(&self, weights: &[f64], risk: Option<&Risk>) -> bool {
        let within =
            |interval: Interval, value: f64| (interval.nearest(value) - value).abs() < 1e-12;
        let below = |most: f64, value| within(Interval::new(f64::MIN, most), value);
        let mut each = self.weights.iter().zip(weights);
        each.all(|(&interval, &weight)| within(interval, weight))
            && (self.exposures.iter()).all(|own| within(own.interval, own.of(weights)))
            && below(self.limits.gross, weights.iter().map(|w| w.abs()).sum())
            && (self.max_turnover).is_none_or(|most| below(most, self.turnover(weights)))
            && (self.max_volatility.zip(risk))
                .is_none_or(|(most, risk)| below(most, risk.volatility(weights)))
    }

    /// Widens the limits that can give way until `weights` lie `margin` inside them, which leaves
    /// the solver some room. Tells whether any had been missed.
    pub fn admit(&mut self, weights: &[f64], margin: f64) -> bool {
        let (turnover, mut missed) = (self.turnover(weights), false);
        let mut widen = |interval: &mut Interval, value: f64| {
            missed |= (value - interval.nearest(value)).abs() > SLACK;
            interval.low = interval.low.min((value - margin).max(0.0));
            interval.high = interval.high.max((value + margin).min(0.0));
        };
        for (interval, &weight) in self.weights.iter_mut().zip(weights) {
            widen(interval, weight);
        }
        for exposure in &mut self.exposures {
            let value = exposure.of(weights);
            widen(&mut exposure.interval, value);
        }
        if let Some(most) = &mut self.max_turnover {
            missed |= turnover > *most + SLACK;
            *most = most.max(turnover + margin);
        }
        missed
    }

    /// The point within `reach` of a weight at which the objective has a corner, if there is one.
    pub fn corner(&self, asset: usize, weight: f64, reach: f64) -> Option<f64> {
        let interval = self.weights[asset];
        let corners = [0.0, interval.low, interval.high, self.held[asset]];
        let near = corners.into_iter().find(|own| (weight - own).abs() < reach);
        near.map(|corner| interval.nearest(corner))
    }

    fn turnover(&self, weights: &[f64]) -> f64 {
        let pairs = weights.iter().zip(&self.held);
        pairs.map(|(weight, held)| (weight - held).abs()).sum()
    }
}

impl Bound {
    fn exposures(&self, values: impl Iterator<Item = (usize, f64)>) -> Vec<Exposure<'_>> {
        let (name, own, others) = match self {
            Bound::Categories { name, own, others } => (name, own, others),
            Bound::Exposure { name, interval } => {
                return vec![Exposure {
                    name,
                    loadings: values.collect(),
                    interval: *interval,
                }];
            }
        };
        let mut members: BTreeMap<u64, Vec<(usize, f64)>> = BTreeMap::new();
        // Today's list of sectors lacks the companies that failed, so a cap on those would be hindsight.
        for (asset, code) in values.filter(|(_, code)| !code.is_nan()) {
            members.entry(code as u64).or_default().push((asset, 1.0));
        }
        let mut exposures = Vec::from_iter(own.iter().map(|(code, name, interval)| Exposure {
            name,
            loadings: members.remove(&(*code as u64)).unwrap_or_default(),
            interval: *interval,
        }));
        if let Some(interval) = *others {
            exposures.extend(members.into_values().map(|loadings| Exposure {
                name,
                loadings,
                interval,
            }));
        }
        exposures
    }
}
