//! A backtest's equity over time, and what it is judged against.

use serde::{Deserialize, Serialize};

use super::{Buffer, Clock, Time};

/// An account beside its benchmark, at every close. Both start at 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub clock: Clock,
    pub time: Buffer<Time>,
    pub equity: Buffer<f64>,
    /// The bars that `benchmark` names, or else the account's own symbols, bought and held.
    pub benchmark: Buffer<f64>,
    pub periods_per_year: f64,
    /// Yearly.
    pub risk_free: f64,
    pub evidence: Evidence,
}

/// What else a verdict rests on. A record of format 1 has the default, which is none of it.
/// Each series has a value for each stamp of the curve.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The suffix of the forecast that was traded, such as `_5`. With one horizon it is empty.
    pub traded_suffix: Option<String>,
    /// Present if the backtest has a `benchmark`.
    pub named_benchmark: Option<NamedBenchmark>,
    /// The same symbols in equal parts, restored on the account's schedule at its costs. Suspect
    /// bars neither earn nor lose, so that dodging an unadjusted split does not beat it.
    pub equal_weights: Option<Buffer<f64>>,
    pub replay: Option<Replay>,
    /// If the risk-free rate comes from a table, the yearly rate from each stamp to the next.
    /// [`Curve::risk_free`] is their mean.
    pub risk_free: Option<Buffer<f64>>,
    /// There are many symbols, and the bars of all of them reach the end.
    pub survivors: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedBenchmark {
    /// Its symbol. Absent if it has several.
    pub symbol: Option<String>,
    /// 1 at the stamps at which it has a bar too. In between, [`Curve::benchmark`] stands still,
    /// so the two may be compared only at these.
    pub shared: Buffer<u8>,
    /// The account's own symbols, bought and held.
    pub buy_and_hold: Buffer<f64>,
}

/// The same decisions, traded on harsher terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    /// After financing. Its Sharpe ratio is measured above [`Curve::risk_free`], like the account's.
    pub equity: Buffer<f64>,
    /// The yearly rate paid on net long exposure, and earned on net short. It is 0 if the backtest
    /// states `risk_free`.
    pub financing_rate: f64,
    /// The mean yearly return that each harsher term took away, largest first. A term that took
    /// nothing is left out.
    pub losses: Vec<(Harshness, f64)>,
}

/// One way in which a [`Replay`] is harsher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harshness {
    /// Orders fill on the bar after their decision.
    NextBar,
    /// The measured spread is paid.
    Spread,
    /// Stops fill at the close of the bar that touched them.
    StopsAtClose,
    /// Nothing is gained on bad ticks and likely splits.
    SuspectBars,
    /// Net exposure is financed.
    Financing,
}
