//! A backtest's equity over time, and what it is judged against.

use serde::{Deserialize, Serialize};

use super::{Buffer, Clock, Time};

/// An account beside buy and hold, at every close. Both start at 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub clock: Clock,
    pub time: Buffer<Time>,
    pub equity: Buffer<f64>,
    pub benchmark: Buffer<f64>,
    pub periods_per_year: f64,
    /// Yearly.
    pub risk_free: f64,
}
