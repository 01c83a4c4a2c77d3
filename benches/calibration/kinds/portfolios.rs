//! Noise in each method of `portfolio`, and profits that only size or friction takes back.

use super::features::{MANY, pipeline, stocks};
use super::market::{Bars, Market, YEAR, prices};
use super::{Kind, NOISE};

pub const KINDS: &[Kind] = &[
    Kind {
        name: "portfolio_proportional",
        about: "Weights in proportion to a trend, capped, with limited turnover",
        pipeline: pipeline!("", "
  rule:   {kind: rule, input: ta, score: trend}
  book:   {kind: portfolio, input: rule, net: 0, max_weight: 0.15, max_turnover: 0.5, rebalance: 1w}
  trade:  {kind: backtest, input: book, cost_bps: 0}
"),
        ..MANY
    },
    Kind {
        name: "portfolio_mean_variance",
        about: "A model's predictions, optimised to be neutral in each sector",
        pipeline: pipeline!("", "
  groups: {kind: table, path: sectors.csv}
  target: {kind: label, input: prices, method: return, horizon: 20}
  model:  {kind: regressor, input: ta, labels: target, model: linear}
  book:   {kind: portfolio, input: model, method: mean_variance, net: 0, categories: groups, bounds: {sector: 0}, turnover_penalty: 0.005, rebalance: 1mo}
  trade:  {kind: backtest, input: book, cost_bps: 0}
"),
        ..MANY
    },
    Kind {
        name: "portfolio_min_variance",
        about: "The least variance, which is nearly all in a fund of bills that pays 3%",
        generate: |market| {
            stocks(market, 6);
            // Every weekday has a bar, so a calendar year has 261 of them.
            let drift = 0.03 * YEAR as f64 / 261.0;
            let bills = Bars::traded(&market.walk(4 * YEAR, drift, 0.0002), 1);
            market.add("bars.csv", "BILLS", &bills.with("volume", vec![1e6; 4 * YEAR]));
        },
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: close > 0}
  book:   {kind: portfolio, input: rule, method: min_variance, shrinkage: 0, rebalance: 1mo}
  trade:  {kind: backtest, input: book, cost_bps: 0}
",
        ..NOISE
    },
    Kind {
        name: "portfolio_risk_parity",
        about: "Equal risk in every stock, at a target volatility, with borrowing",
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: close > 0}
  book:   {kind: portfolio, input: rule, method: risk_parity, target_volatility: 0.2, gross: 2, window: 60, rebalance: 1mo}
  trade:  {kind: backtest, input: book, cost_bps: 0}
",
        ..MANY
    },
    Kind {
        name: "portfolio_hrp",
        about: "Hierarchical risk parity among the stocks that have risen",
        pipeline: pipeline!("", "
  rule:   {kind: rule, input: ta, long: trend > 0}
  book:   {kind: portfolio, input: rule, method: hrp, rebalance: 1mo}
  trade:  {kind: backtest, input: book, cost_bps: 0}
"),
        ..MANY
    },
    Kind {
        name: "portfolio_tuned",
        about: "A portfolio's method and window, chosen anew each year",
        pipeline: pipeline!("scope: pooled", "
  rule:   {kind: rule, input: ta, score: trend}
  book:   {kind: portfolio, input: rule, net: 0, rebalance: 1mo}
  tuned:  {kind: tune, input: book, backtest: trade, method: grid, space: {book.method: [risk_parity, hrp], book.window: [40, 120]}}
  trade:  {kind: backtest, input: tuned, cost_bps: 0}
"),
        ..MANY
    },
    Kind {
        name: "friction_size",
        about: "Buying dips with orders that take days to fill, and that move the price",
        pipeline: pipeline!("", "
  rule:   {kind: rule, input: ta, score: -move}
  trade:  {kind: backtest, input: rule, positions: top, top: 3, cost_bps: 0, capital: 10000000, max_participation: 0.1, impact: 0.01}
"),
        ..MANY
    },
    Kind {
        name: "friction_limits",
        about: "Following moves that a daily limit has cut short",
        generate: limited,
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: 'pct_change(close, 1) > 0.0499', short: 'pct_change(close, 1) < -0.0499'}
  trade:  {kind: backtest, input: rule, positions: long_short, cost_bps: 0, fill: close, price_limit: 0.05}
",
        ..NOISE
    },
    Kind {
        name: "friction_delisting",
        about: "Holding stocks whose gains only pay for a loss of half when they are delisted",
        generate: doomed,
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv, extra: risky}
  rule:   {kind: rule, input: prices, long: risky > 0, short: risky == 0}
  book:   {kind: portfolio, input: rule, net: 0, rebalance: 1mo}
  trade:  {kind: backtest, input: book, cost_bps: 0, delisting_return: -0.5}
",
        ..NOISE
    },
    Kind {
        name: "friction_rates",
        about: "Following a drift that only pays for its funding, with the rate on cash from a table",
        generate: funded,
        pipeline: "
nodes:
  prices:  {kind: fetch, path: bars.csv, extra: x}
  funding: {kind: table, path: funding.csv}
  bills:   {kind: table, path: bills.csv}
  rule:    {kind: rule, input: prices, long: x > 0, short: x < 0}
  trade:   {kind: backtest, input: rule, positions: long_short, cost_bps: 0, funding: funding, risk_free: bills}
",
        ..NOISE
    },
];

/// Each open and close is a random walk, held to within 5% of the close before.
fn limited(market: &mut Market) {
    market.symbols(4, |market, _| {
        let (mut open, mut close) = (vec![100.0], vec![100.0]);
        for day in market.walk(8 * YEAR, 0.0, 0.025).chunks(2).skip(1) {
            let last: f64 = close[close.len() - 1];
            open.push(day[0].clamp(0.95 * last, 1.05 * last));
            close.push(day[1].clamp(0.95 * last, 1.05 * last));
        }
        Bars::closes(close).with("open", open)
    });
}

/// Every other stock can fail on any day, and drifts up by just what it expects to lose then.
fn doomed(market: &mut Market) {
    const HAZARD: f64 = 0.3;
    market.symbols(60, |market, number| {
        let risky = (number % 2) as f64;
        let fails = |_: &usize| market.chance(risky * HAZARD / YEAR as f64);
        let bars = (2..3 * YEAR).find(fails).unwrap_or(3 * YEAR);
        Bars::gapless(market.walk(bars, risky * HAZARD / 2.0, 0.015))
            .with("risky", vec![risky; bars])
    });
}

/// A perpetual future whose price drifts by what its holders pay.
fn funded(market: &mut Market) {
    let x = market.signal(4 * YEAR);
    let rate = |bar: usize| 0.002 * x[bar.saturating_sub(1)].signum();
    let rates = Vec::from_iter((0..x.len()).map(rate));
    let close = prices(rates.iter().map(|rate| rate + 0.01 * market.normal()));
    market.add("funding.csv", "S0", &Bars::default().with("rate", rates));
    market.add(
        "bills.csv",
        "BILLS",
        &Bars::default().with("rate", vec![0.02; x.len()]),
    );
    market.add("bars.csv", "S0", &Bars::gapless(close).with("x", x));
}
