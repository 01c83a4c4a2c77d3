//! Nodes that judge predictions and describe data.

mod attribution;
mod backtest;
mod category;
mod explore;
mod factors;
mod portfolio;

pub use attribution::METRICS as ATTRIBUTION_METRICS;
pub(crate) use backtest::ends_early;
pub use backtest::{Backtest, Book, BookEntry, Fill, HAS_ORDER, HELD, METRICS};

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<portfolio::Portfolio>(
        "portfolio",
        &[
            "{input: crossover, net: 0}",
            "{input: model, method: mean_variance, rebalance: 1mo, max_weight: 0.6, max_turnover: 0.5}",
            "{input: crossover, method: min_variance, rebalance: 20, window: 120, shrinkage: 0.2}",
            "{input: crossover, method: risk_parity, rebalance: 1mo, target_volatility: 0.1}",
            "{input: crossover, method: hrp, rebalance: 1w, factors: 2}",
            "{input: crossover, method: mean_variance, rebalance: 1mo, net: 0, categories: features, bounds: {move: 0.001}}",
        ],
    ),
    Kind::of::<Backtest>(
        "backtest",
        &[
            "{input: model, positions: long_short, cost_bps: 5}",
            "{input: crossover, filter: model, start: first_test, stop_loss: 0.02, take_profit: 0.04}",
            "{input: model, fill: close, min_confidence: 0.52, rebalance: 5, benchmark: prices}",
            "{input: model, positions: top, top: 2, rebalance: 1mo, weights: score, fill: next_close, slippage_bps: auto}",
            "{input: model, positions: top, top: 2, bottom: 1, replace: 1, weights: inverse_volatility}",
            "{input: model, positions: top, top: 50%, trailing_stop: '3 * atr(high, low, close) / close', max_hold: 10}",
            "{input: model, positions: weights, capital: 1000000, max_participation: 0.1, impact: 1, price_limit: 0.1}",
        ],
    ),
    Kind::of::<attribution::Attribution>(
        "attribution",
        &["{input: trade, by: sector, categories: sectors}"],
    ),
    Kind::of::<factors::Factors>(
        "factors",
        &[
            "{input: features, horizons: [1, 5, 1mo], groups: 4}",
            "{input: model, horizons: 1, from: close}",
            "{input: [features, sectors], columns: move, by: sector}",
        ],
    ),
    Kind::of::<explore::Explore>(
        "explore",
        &[
            "{input: features, labels: target}",
            "{input: prices, columns: [open, close], color: volume}",
            "{input: features, labels: forward}",
        ],
    ),
];
