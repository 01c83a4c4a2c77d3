//! Noise again, traded through each feature that could leak the future or invent a profit.

use super::market::{Bars, Market, YEAR, prices};
use super::{Kind, NOISE};

const BARS: usize = 4 * YEAR;
const SYMBOLS: usize = 12;

/// A pipeline on `bars.csv`, with three features in `ta` and the given nodes after them.
macro_rules! pipeline {
    ($settings:literal, $nodes:literal) => {
        concat!(
            "split: {train: 1y, test: 1y}\n",
            $settings,
            "
nodes:
  prices: {kind: fetch, path: bars.csv}
  ta:     {kind: indicators, input: prices, columns: {move: 'pct_change(close, 1)', trend: 'pct_change(close, 20)', vol: 'std(pct_change(close, 1), 20)'}}",
            $nodes
        )
    };
}
pub(super) use pipeline;

const ONE: Kind = Kind {
    generate: |market| stocks(market, 1),
    ..NOISE
};

pub const MANY: Kind = Kind {
    generate: |market| stocks(market, SYMBOLS),
    ..NOISE
};

pub const KINDS: &[Kind] = &[
    Kind {
        name: "sized_weights",
        about: "A trend, sized by volatility and traded as weights",
        pipeline: pipeline!("", "
  rule:   {kind: rule, input: ta, score: 'clip(0.05 * trend / vol, -0.2, 0.2)'}
  trade:  {kind: backtest, input: rule, positions: weights, cost_bps: 0}
"),
        ..MANY
    },
    Kind {
        name: "cross_section",
        about: "A score from nested ranks, z-scores by sector and residuals; the best and worst quarters",
        pipeline: pipeline!("", "
  groups: {kind: table, path: sectors.csv}
  rule:   {kind: rule, input: [ta, groups], score: 'cs_zscore(trend, sector) - mean(cs_rank(cs_residual(move, vol)), 5)'}
  trade:  {kind: backtest, input: rule, positions: top, top: 25%, bottom: 25%, cost_bps: 0}
"),
        ..MANY
    },
    Kind {
        name: "survivors_table",
        about: "Long the stocks that today's list of sectors has, and short those that it lacks, which failed",
        generate: failures,
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  groups: {kind: table, path: sectors.csv}
  rule:   {kind: rule, input: [prices, groups], score: 'cs_scale(cs_demean(fill(listed, 0)))'}
  trade:  {kind: backtest, input: rule, positions: weights, rebalance: 1mo, cost_bps: 0}
",
        ..NOISE
    },
    Kind {
        name: "formula_universe",
        about: "The day's risers, within a universe of the last week's risers",
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv, universe: {where: volume > 0, top: 6, by: 'pct_change(close, 5)', rebalance: 1w}}
  rule:   {kind: rule, input: prices, score: 'cs_rank(pct_change(close, 1))'}
  trade:  {kind: backtest, input: rule, positions: top, top: 2, cost_bps: 0}
",
        ..MANY
    },
    Kind {
        name: "model_in_formula",
        about: "A formula that ranks and sizes a model's predictions",
        pipeline: pipeline!("", "
  target: {kind: label, input: prices, method: return, horizon: 5}
  model:  {kind: regressor, input: ta, labels: target, model: linear}
  rule:   {kind: rule, input: [model, ta], score: 'cs_scale(cs_demean(model.score / vol))'}
  trade:  {kind: backtest, input: rule, positions: weights, cost_bps: 0}
"),
        ..MANY
    },
    Kind {
        name: "model_in_model",
        about: "A model that reads another, which memorises overlapping labels",
        pipeline: pipeline!("", "
  target: {kind: label, input: prices, horizon: 10}
  first:  {kind: classifier, input: ta, labels: target, model: knn, neighbors: 1}
  model:  {kind: classifier, input: [first, ta], labels: target, model: logistic}
  trade:  {kind: backtest, input: model, positions: long_short, cost_bps: 0}
"),
        ..ONE
    },
    Kind {
        name: "meta_labels",
        about: "A model of which of a rule's calls reach a volatility barrier",
        pipeline: pipeline!("", "
  rule:   {kind: rule, input: ta, long: trend > 0, short: trend < 0}
  calls:  {kind: label, input: [prices, ta], side: rule, method: barrier, take_profit: 2 * vol, stop_loss: 2 * vol, horizon: 10}
  model:  {kind: classifier, input: [ta, rule], labels: calls, model: knn}
  trade:  {kind: backtest, input: model, positions: long_short, cost_bps: 0}
"),
        ..ONE
    },
    Kind {
        name: "unequal_barriers",
        about: "A pooled meta-label whose stop is five times its target. Nothing trades it, so the target is for `inconclusive`",
        generate: |market| stocks(market, 5),
        pipeline: pipeline!("scope: pooled", "
  rule:   {kind: rule, input: ta, long: trend > 0, short: trend < 0}
  calls:  {kind: label, input: prices, side: rule, method: barrier, take_profit: 0.01, stop_loss: 0.05, horizon: 20}
  model:  {kind: classifier, input: [ta, rule], labels: calls, model: logistic}
"),
        ..NOISE
    },
    Kind {
        name: "tuned_rule",
        about: "A rule's two `params` and its stop, chosen anew each year from 18 settings",
        pipeline: pipeline!("params: {fast: 5, slow: 50}", "
  rule:   {kind: rule, input: prices, long: 'sma(close, $fast) > sma(close, $slow)', short: 'sma(close, $fast) < sma(close, $slow)'}
  tuned:  {kind: tune, input: rule, backtest: trade, method: grid, space: {params.fast: [2, 5, 10], params.slow: [20, 40, 80], trade.stop_loss: [0.05, 0.2]}}
  trade:  {kind: backtest, input: tuned, positions: long_short, cost_bps: 0}
"),
        ..ONE
    },
    Kind {
        name: "rule_with_state",
        about: "Entries and exits on the RSI, the calendar and the bars since an event",
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:
    kind: rule
    input: prices
    enter_long: rsi(close, 5) < 30
    exit_long: rsi(close, 5) > 60 or close < 0.9 * value_when(rsi(close, 5) < 30, close)
    enter_short: rsi(close, 5) > 70 and weekday() < 4
    exit_short: bars_since(rsi(close, 5) > 70) > 5 or fracdiff(log(close), 0.9, 20) < 0
  trade:  {kind: backtest, input: rule, positions: long_short, cost_bps: 0}
",
        ..ONE
    },
    Kind {
        name: "formula_stops",
        about: "A tight trailing stop, a stop and a target from formulas, and a longest hold",
        pipeline: pipeline!("", "
  rule:   {kind: rule, input: ta, long: move > 0, short: move < 0}
  trade:  {kind: backtest, input: rule, positions: long_short, cost_bps: 0, trailing_stop: 0.005, stop_loss: '0.3 * std(pct_change(close, 1), 20)', take_profit: '3 * std(pct_change(close, 1), 20)', max_hold: 3}
"),
        ..ONE
    },
    Kind {
        name: "label_events",
        about: "A model that learns only from the bars that a CUSUM filter picks",
        pipeline: pipeline!("", "
  target: {kind: label, input: [prices, ta], horizon: 5, events: 'cusum(move, vol) != 0'}
  model:  {kind: classifier, input: ta, labels: target, model: knn}
  trade:  {kind: backtest, input: model, positions: long_short, cost_bps: 0}
"),
        ..ONE
    },
    Kind {
        name: "sample_weights",
        about: "Rows weighted by their uniqueness, their age and the size of their later return",
        pipeline: pipeline!("", "
  target: {kind: label, input: prices, horizon: 10}
  model:  {kind: classifier, input: ta, labels: target, trees: 10, sample_weight: [uniqueness, {half_life: 60d}, abs(forward_return)]}
  trade:  {kind: backtest, input: model, positions: long_short, cost_bps: 0}
"),
        ..ONE
    },
    Kind {
        name: "ranking_objective",
        about: "Boosted trees that learn to rank each date's returns",
        pipeline: pipeline!("scope: pooled", "
  target: {kind: label, input: prices, method: return, horizon: 5}
  model:  {kind: regressor, input: ta, labels: target, trees: 5, max_leaves: 8, objective: rank}
  trade:  {kind: backtest, input: model, positions: top, top: 3, bottom: 3, cost_bps: 0}
"),
        ..MANY
    },
    Kind {
        name: "averaged_seeds",
        about: "Five fits from different seeds, which count as one trial",
        pipeline: pipeline!("", "
  target: {kind: label, input: prices}
  model:  {kind: classifier, input: ta, labels: target, trees: 5, subsample: 0.5, seeds: 5}
  trade:  {kind: backtest, input: model, positions: long_short, cost_bps: 0}
"),
        ..ONE
    },
];

/// Stocks in three sectors that earn only their beta to a rising market. Each bar has four prices.
pub fn stocks(market: &mut Market, count: usize) {
    const STEPS: usize = 4;
    let common = market.returns(STEPS * BARS, 0.1 / STEPS as f64, 0.005);
    let mut sectors = String::from("symbol,sector\n");
    market.symbols(count, |market, number| {
        sectors += &format!("S{number},K{}\n", number % 3);
        let (beta, own) = (
            0.6 + 0.25 * (number % 4) as f64,
            0.004 + 0.001 * (number % 5) as f64,
        );
        let path = prices(common.iter().map(|r| beta * r + own * market.normal()));
        let volume = (0..BARS).map(|_| (1e5 * (0.3 * market.normal()).exp()).round());
        Bars::traded(&path, STEPS).with("volume", volume.collect())
    });
    market.file("sectors.csv", sectors);
}

/// Random walks that end when they have halved, and a table of only the others.
fn failures(market: &mut Market) {
    let mut sectors = String::from("symbol,sector,listed\n");
    market.symbols(30, |market, number| {
        let mut close = market.walk(BARS, 0.0, 0.025);
        match close.iter().position(|&price| price < 50.0) {
            Some(last) => close.truncate(last + 1),
            None => sectors += &format!("S{number},K{},1\n", number % 3),
        }
        Bars::gapless(close)
    });
    market.file("sectors.csv", sectors);
}
