//! The Sharpe ratio at other commissions, and with other capital.

use super::Backtest;
use super::accounts::Account;
use super::ledger::{self, SeriesSet};
use super::settings::BASIS_POINTS;
use super::track::Track;
use crate::nodes::Context;
use crate::numeric::stats::{correlation, deviation, mean};
use crate::table::{Axis, Findings, Plot, Series};
use crate::trading::performance::{Year, returns, sharpe};

/// The capital is multiplied by 10 to each of these.
const POWERS: [i8; 5] = [-2, -1, 0, 1, 2];
/// In basis points, beside the one that is stated.
const COSTS: [f64; 8] = [0.0, 1.0, 2.0, 5.0, 10.0, 20.0, 30.0, 50.0];

impl Backtest {
    /// Runs the account again with less capital and with more, if its size matters.
    pub(super) fn resize(&self, account: &Account, series: &mut SeriesSet) {
        let Some(capital) = self.capital.filter(|_| self.minds_size()) else {
            return;
        };
        for power in POWERS.into_iter().filter(|&power| power != 0) {
            let markets = self.markets(account, times_ten_to(capital, power));
            let statement = self.run(account, &markets, account.terms, &mut Findings::default());
            series.insert(ledger::Series::Resized(power), statement.equity);
        }
    }

    pub(super) fn sensitivity(&self, track: &Track, year: Year, context: &mut Context) {
        let mut curves = [
            ("cost_bps", "cost", self.against_cost(track, year)),
            ("capital", "capital", self.against_capital(track, year)),
        ];
        for (parameter, noun, points) in &mut curves {
            points.retain(|[_, sharpe]| sharpe.is_finite());
            if !points.is_empty() {
                let plot = Plot::Lines {
                    x: match *parameter {
                        "capital" => Axis::Logarithmic("capital".to_owned()),
                        _ => Axis::Number("commission in basis points".to_owned()),
                    },
                    y: "Sharpe ratio".to_owned(),
                    series: vec![Series::new("Sharpe ratio", points.iter().copied())],
                };
                context
                    .findings
                    .figure(format!("Sharpe ratio against {noun}"), plot);
            }
        }
        let rows = curves.iter().flat_map(|&(parameter, _, ref points)| {
            let row = move |&[value, sharpe]: &[f64; 2]| {
                vec![parameter.into(), value.into(), sharpe.into()]
            };
            points.iter().map(row)
        });
        context.table("sensitivity", ["parameter", "value", "sharpe"], rows);
    }

    /// Each bar's return is less the further commission on that bar's turnover. So the mean and the
    /// variance at any commission follow from those of the two series.
    fn against_cost(&self, track: &Track, year: Year) -> Vec<[f64; 2]> {
        let equity = track.series.get(ledger::Series::Equity);
        let (earned, turned) = (returns(equity.map_or(&[][..], |own| own)), track.turnover());
        let [earned_mean, turned_mean] = [&earned, &turned].map(|own| mean(own));
        let [risk, unevenness] = [&earned, &turned].map(|own| deviation(own, 1));
        let covariance = match risk * unevenness {
            product if product > 0.0 => product * correlation(&earned, &turned),
            _ => 0.0,
        };
        let point = |cost: f64| {
            let more = (cost - self.cost_bps) / BASIS_POINTS;
            let variance = risk.powi(2) - 2.0 * more * covariance + (more * unevenness).powi(2);
            [
                cost,
                year.reward(earned_mean - more * turned_mean, variance.sqrt()),
            ]
        };
        let mut costs = [&COSTS[..], &[self.cost_bps, 2.0 * self.cost_bps]].concat();
        costs.sort_by(f64::total_cmp);
        costs.dedup();
        costs.into_iter().map(point).collect()
    }

    fn against_capital(&self, track: &Track, year: Year) -> Vec<[f64; 2]> {
        let point = |power: i8| {
            let capital = self.capital.filter(|_| self.minds_size())?;
            let equity = track.series.get(match power {
                0 => ledger::Series::Equity,
                _ => ledger::Series::Resized(power),
            })?;
            Some([times_ten_to(capital, power), sharpe(&returns(equity), year)])
        };
        POWERS.into_iter().filter_map(point).collect()
    }
}

/// Exact for round sums, which a negative power would not be.
fn times_ten_to(capital: f64, power: i8) -> f64 {
    let factor = f64::from(10_u32.pow(power.unsigned_abs().into()));
    if power < 0 {
        capital / factor
    } else {
        capital * factor
    }
}
