//! Noise: prices that cannot be predicted, and honest or lucky ways to look as if they could.

use super::edges::{FOLLOW, planted, thresholds};
use super::market::{Bars, DECADE, Market, YEAR, prices};
use super::{Kind, NOISE};

const TREND: &str = "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: 'close > sma(close, 20)', short: 'close <= sma(close, 20)'}
  trade:  {kind: backtest, input: rule, positions: long_short, cost_bps: 0}
";

const HOLD: &str = "
nodes:
  prices: {kind: fetch, path: bars.csv}
  index:  {kind: fetch, path: index.csv}
  rule:   {kind: rule, input: prices, long: close > 0}
  trade:  {kind: backtest, input: rule, benchmark: index}
";

pub const KINDS: &[Kind] = &[
    Kind {
        name: "random_walk",
        about: "A trend rule on a random walk, with no costs",
        generate: |market| walks(market, 1, DECADE),
        pipeline: TREND,
        ..NOISE
    },
    Kind {
        name: "rising_market",
        about: "Long or flat at random, with no costs, where the market's Sharpe ratio is 2",
        generate: |market| planted(market, 0.0, 2.0),
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv, extra: x}
  rule:   {kind: rule, input: prices, long: x > 0}
  trade:  {kind: backtest, input: rule, cost_bps: 0}
",
        ..NOISE
    },
    Kind {
        name: "fat_tails",
        about: "The trend rule on fat-tailed returns with calm and wild spells",
        generate: |market| {
            market.symbols(1, |market, _| {
                let spells = market.signal(DECADE).into_iter();
                let daily = |spell: f64| 0.008 * (0.6 * spell).exp() * market.fat_tailed();
                Bars::gapless(prices(spells.map(daily)))
            })
        },
        pipeline: TREND,
        ..NOISE
    },
    Kind {
        name: "near_copies",
        about: "The best of 20 thresholds on a useless signal, with no costs",
        generate: |market| planted(market, 0.0, 0.8),
        pipeline: FOLLOW,
        variants: Some(thresholds),
        ..NOISE
    },
    Kind {
        name: "unlike_rules",
        about: "The best of 20 unrelated rules, with no costs",
        generate: |market| planted(market, 0.0, 0.0),
        pipeline: FOLLOW,
        variants: Some(|number| (format!("lag(pct_change(close), {})", number + 1), 0.0)),
        ..NOISE
    },
    Kind {
        name: "best_symbol",
        about: "The trend rule on 30 symbols, and then on the best of them",
        generate: |market| walks(market, 30, 2 * YEAR),
        pipeline: TREND,
        keep_best: Some(1),
        ..NOISE
    },
    Kind {
        name: "best_symbols",
        about: "The same, and then on the best 10",
        generate: |market| walks(market, 30, 2 * YEAR),
        pipeline: TREND,
        keep_best: Some(10),
        ..NOISE
    },
    Kind {
        name: "overlapping_labels",
        about: "A logistic model of the next 60 bars' direction, with no costs",
        generate: |market| walks(market, 1, DECADE),
        pipeline: "
split: {train: 1000, test: 500}
nodes:
  prices: {kind: fetch, path: bars.csv}
  ta:     {kind: indicators, input: prices, columns: {rsi: 'rsi(close, 14) / 100', year: 'pct_change(close, 120)'}}
  target: {kind: label, input: prices, horizon: 60}
  model:  {kind: classifier, input: ta, labels: target, model: logistic}
  trade:  {kind: backtest, input: model, positions: long_short, cost_bps: 0}
",
        ..NOISE
    },
    Kind {
        name: "ruined_accounts",
        about: "Leaning against the trend in 40 wild symbols, which ruins many accounts",
        generate: |market| {
            market.symbols(40, |market, _| {
                Bars::gapless(market.walk(4 * YEAR, 0.0, 0.05))
            })
        },
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: 'close < sma(close, 200)', short: 'close > sma(close, 200)'}
  trade:  {kind: backtest, input: rule, positions: long_short}
",
        ..NOISE
    },
    Kind {
        name: "cash",
        about: "Inverse-volatility weights, which put nearly all in a fund of bills that pays 3%",
        generate: |market| {
            let common = market.returns(DECADE, 0.08, 0.01);
            market.symbols(3, |market, _| {
                Bars::gapless(prices(common.iter().map(|r| r + 0.01 * market.normal())))
            });
            let bills = Bars::gapless(market.walk(DECADE, 0.03, 0.0002));
            market.add("bars.csv", "BILLS", &bills);
        },
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: close > 0}
  trade:  {kind: backtest, input: rule, positions: top, top: 4, weights: inverse_volatility, rebalance: 1mo}
",
        ..NOISE
    },
    Kind {
        name: "short_benchmark",
        about: "Holding an index, against the same index over only the last third of the time",
        generate: |market| fund(market, |fund| Bars { first: 2 * DECADE / 3, ..fund }),
        pipeline: HOLD,
        ..NOISE
    },
    Kind {
        name: "no_dividends",
        about: "Holding an index, against the same index without its dividends",
        generate: |market| {
            fund(market, |fund| {
                fund.scaled(|bar| (-0.02 * bar as f64 / YEAR as f64).exp())
            })
        },
        pipeline: HOLD,
        ..NOISE
    },
    Kind {
        name: "mixed_calendars",
        about: "Equal parts, restored daily, of two rising stocks and a coin that trades every day",
        generate: |market| {
            market.symbols(3, |market, number| Bars {
                every_day: number == 0,
                ..Bars::gapless(market.walk(5 * YEAR, 0.2, 0.01))
            })
        },
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: close > 0}
  trade:  {kind: backtest, input: rule, positions: top, top: 3, rebalance: 1, cost_bps: 0}
",
        ..NOISE
    },
];

fn walks(market: &mut Market, count: usize, bars: usize) {
    market.symbols(count, |market, _| {
        Bars::gapless(market.walk(bars, 0.0, 0.015))
    });
}

fn fund(market: &mut Market, index: fn(Bars) -> Bars) {
    let fund = Bars::gapless(market.walk(DECADE, 0.2, 0.01));
    market.add("bars.csv", "FUND", &fund);
    market.add("index.csv", "INDEX", &index(fund));
}
