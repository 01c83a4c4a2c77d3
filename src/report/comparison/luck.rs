//! The statistics that weigh a backtest against luck.

use serde::Serialize;

use super::{LeaderboardRow, Standing};
use crate::table::Curve;
use crate::trading::luck::{
    FEWEST_RETURNS, deflated_sharpe, expected_best_sharpe, overfitting_probability,
    sharpe_intervals,
};
use crate::trading::performance::{Year, relative_metrics, returns};

/// Smaller hedged returns are rounding errors, which a ratio would blow up.
const NEGLIGIBLE_RETURN: f64 = 1e-12;

#[derive(Clone, Debug, Serialize)]
pub struct Luck {
    /// With 95% confidence.
    pub sharpe_interval: [f64; 2],
    /// The same for the Sharpe ratio less buy and hold's.
    pub difference_interval: [f64; 2],
    /// The confidence that it beats the luckiest of all trials.
    pub deflated_sharpe: f64,
    /// The same for what is left after hedging out buy and hold.
    pub deflated_alpha: f64,
}

impl Luck {
    pub fn of(curve: &Curve, trials: usize) -> Option<Self> {
        let (own, market) = (returns(&curve.equity), returns(&curve.benchmark));
        if own.len() < FEWEST_RETURNS {
            return None;
        }
        let year = Year::of(curve);
        let intervals = sharpe_intervals(&own, &market, year, 0);
        // The trials are taken as independent. Their observed spread would make the hurdle depend
        // on which are on show: near-copies would lower it, and one hopeless trial would raise it.
        let hurdle = expected_best_sharpe(trials, own.len(), year);

        let beta = relative_metrics(&curve.equity, &curve.benchmark, year)["beta"];
        let beta = if beta.is_nan() { 0.0 } else { beta };
        let cash = year.risk_free_per_bar();
        let hedge = |(own, market): (&f64, &f64)| match (own - cash) - beta * (market - cash) {
            left if left.abs() < NEGLIGIBLE_RETURN => 0.0,
            left => left,
        };
        let alpha: Vec<f64> = own.iter().zip(&market).map(hedge).collect();
        Some(Self {
            sharpe_interval: [intervals.sharpe.low, intervals.sharpe.high],
            difference_interval: [intervals.difference.low, intervals.difference.high],
            deflated_sharpe: deflated_sharpe(&own, hurdle, year),
            deflated_alpha: deflated_sharpe(
                &alpha,
                hurdle,
                Year {
                    risk_free: 0.0,
                    ..year
                },
            ),
        })
    }
}

/// Over the sound entries, whose curves must be on the same bars.
pub fn overfitting(entries: &[LeaderboardRow]) -> Option<f64> {
    let sound = entries
        .iter()
        .filter(|entry| entry.standing == Standing::Sound);
    let curves: Vec<_> = sound.filter_map(|entry| entry.curve.as_ref()).collect();
    if curves.len() < 2 {
        return None;
    }
    let returns: Vec<_> = curves.iter().map(|curve| returns(&curve.equity)).collect();
    let returns: Vec<_> = returns.iter().map(Vec::as_slice).collect();
    Some(overfitting_probability(&returns, Year::of(curves[0]))).filter(|share| !share.is_nan())
}
