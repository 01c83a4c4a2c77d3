//! Planted edges: ten years in which the sign of `x` earns a true Sharpe ratio of 1.0, with no net
//! exposure on average.

use super::market::{Bars, DECADE, Market, YEAR, prices};
use super::{Kind, NOISE};

const DEVIATION: f64 = 0.0126;

pub const FOLLOW: &str = "
nodes:
  prices: {kind: fetch, path: bars.csv, extra: x}
  rule:   {kind: rule, input: prices, long: x > 0, short: x <= 0}
  trade:  {kind: backtest, input: rule, positions: long_short, cost_bps: 0}
";

const EDGE: Kind = Kind {
    pipeline: FOLLOW,
    least_found: Some(80.0),
    ..NOISE
};

pub const KINDS: &[Kind] = &[
    Kind {
        name: "neutral_rising",
        about: "One symbol, long or short by a planted signal; the market's Sharpe ratio is 1.5",
        generate: |market| planted(market, 1.0, 1.5),
        ..EDGE
    },
    Kind {
        name: "neutral_flat",
        about: "The same in a flat market",
        generate: |market| planted(market, 1.0, 0.0),
        ..EDGE
    },
    Kind {
        name: "neutral_falling",
        about: "The same where the market's Sharpe ratio is −1",
        generate: |market| planted(market, 1.0, -1.0),
        ..EDGE
    },
    Kind {
        name: "neutral_ranked",
        about: "Long two and short two of six symbols, by a planted signal, in a rising market",
        generate: ranked,
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv, extra: x}
  rule:   {kind: rule, input: prices, long: x > 0, short: x < 0}
  trade:  {kind: backtest, input: rule, positions: top, top: 2, bottom: 2, cost_bps: 0}
",
        ..EDGE
    },
    Kind {
        name: "neutral_optimised",
        about: "The same signal, in a neutral mean-variance portfolio",
        generate: ranked,
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv, extra: x}
  rule:   {kind: rule, input: prices, score: x}
  book:   {kind: portfolio, input: rule, method: mean_variance, net: 0, rebalance: 21, window: 252, min_history: 21}
  trade:  {kind: backtest, input: book, cost_bps: 0}
",
        least_found: Some(75.0),
        ..EDGE
    },
    Kind {
        name: "neutral_thresholds",
        about: "The planted signal at 20 thresholds, from −0.45 to 0.5 of its deviation",
        generate: |market| planted(market, 1.0, 0.8),
        variants: Some(thresholds),
        least_found: Some(70.0),
        ..EDGE
    },
    Kind {
        name: "neutral_averages",
        about: "The planted signal, averaged over 1 to 20 bars",
        generate: |market| planted(market, 1.0, 0.8),
        variants: Some(|number| (average(number + 1), 0.0)),
        least_found: Some(70.0),
        ..EDGE
    },
];

fn average(bars: usize) -> String {
    match bars {
        1 => "x".to_owned(),
        _ => format!("sma(x, {bars})"),
    }
}

pub fn thresholds(number: usize) -> (String, f64) {
    ("x".to_owned(), (number as f64 - 9.0) / 20.0)
}

/// The true Sharpe ratios are `edge` for following `x`, and `held` for buy and hold.
pub fn planted(market: &mut Market, edge: f64, held: f64) {
    market.symbols(1, |market, _| {
        let x = market.signal(DECADE);
        let daily = |bar: usize| {
            let side = x[bar.saturating_sub(1)].signum();
            DEVIATION * (market.normal() + (edge * side + held) / (YEAR as f64).sqrt())
        };
        Bars::gapless(prices((0..DECADE).map(daily))).with("x", x)
    });
}

/// Each month, two symbols are marked to gain and two to lose. Four equal positions have half of
/// one symbol's own deviation, so each needs half the edge.
fn ranked(market: &mut Market) {
    const SIDES: [f64; 6] = [1.0, 1.0, 0.0, -1.0, -1.0, 0.0];
    let common = market.returns(DECADE, 0.12, 0.01);
    let turn = |_| (1e3 * market.normal().abs()) as usize;
    let turns = Vec::from_iter((0..=DECADE / 21).map(turn));
    market.symbols(SIDES.len(), |market, number| {
        let side = |bar: usize| SIDES[(number + turns[bar / 21]) % SIDES.len()];
        let daily = |bar: usize| {
            let edge = 0.5 * side(bar.saturating_sub(1)) / (YEAR as f64).sqrt();
            common[bar] + DEVIATION * (market.normal() + edge)
        };
        Bars::gapless(prices((0..DECADE).map(daily))).with("x", (0..DECADE).map(side).collect())
    });
}
