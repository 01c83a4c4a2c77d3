//! Nodes that say what a model should learn, and the rule that needs no model.

mod formulas;
mod label;
mod rule;
mod sides;
mod targets;

pub use sides::with_sides;

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<label::Label>(
        "label",
        &[
            "{input: prices, method: direction}",
            "{input: prices, method: direction, horizon: [1, 5], band: 0.005}",
            "{input: prices, method: direction, band: 0.005, flat: drop, from: next_open}",
            "{input: prices, method: return, horizon: 1w}",
            "{input: prices, method: return, normalize: zscore}",
            "{input: prices, method: policy, horizon: 10}",
            "{input: prices, method: rank, horizon: 5}",
            "{input: prices, method: rule, signal: crossover, cost_bps: 5}",
            "{input: prices, method: barrier, take_profit: 0.03, stop_loss: 0.02, horizon: 10}",
            "{input: prices, method: barrier, side: crossover, take_profit: '2 * atr(high, low, close, 14) / close', stop_loss: 0.02, horizon: 10}",
            "{input: prices, method: return, side: model, cost_bps: 5}",
            "{input: prices, method: direction, events: 'abs(pct_change(close, 1)) > 0.005'}",
        ],
    ),
    Kind::of::<rule::Rule>(
        "rule",
        &[
            "{input: prices, long: 'close > sma(close, 20)'}",
            "{input: prices, long: 'rsi(close, 14) < 40', short: 'rsi(close, 14) > 60'}",
            "{input: prices, enter_long: 'rsi(close, 14) < 40', exit_long: 'rsi(close, 14) > 60'}",
            "{input: prices, score: 'cs_rank(pct_change(close, 20)) - 0.5'}",
            "{input: features, score: -move, labels: forward}",
            "{input: features, enter_short: move > 0.01, exit_short: move < 0, labels: target}",
        ],
    ),
];
