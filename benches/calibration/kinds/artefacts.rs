//! Noise whose recorded prices can be predicted, although nobody could have traded at them.

use super::market::{Bars, DECADE, Market, YEAR, prices};
use super::{Kind, NOISE};

const REVERSAL: &str = "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: close < lag(close), short: close > lag(close)}
  trade:  {kind: backtest, input: rule, positions: long_short, fill: close}
";

pub const KINDS: &[Kind] = &[
    Kind {
        name: "close_bounce",
        about: "Closes alone, at the bid or the ask; reversals are filled at the close",
        generate: |market| market.symbols(5, |market, _| Bars::closes(bouncing(market))),
        pipeline: REVERSAL,
        ..NOISE
    },
    Kind {
        name: "open_bounce",
        about: "The same with no costs, filled at opens that merely repeat the last close",
        generate: |market| market.symbols(5, |market, _| Bars::gapless(bouncing(market))),
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: close < lag(close), short: close > lag(close)}
  trade:  {kind: backtest, input: rule, positions: long_short, cost_bps: 0}
",
        ..NOISE
    },
    Kind {
        name: "tight_stop",
        about: "A stop of 0.5% on prices that jump past it",
        generate: |market| {
            market.symbols(5, |market, _| {
                let steps = (0..5 * YEAR * 20).map(|_| 0.006 * market.fat_tailed());
                Bars::traded(&prices(steps), 20)
            })
        },
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: close > lag(close), short: close <= lag(close)}
  trade:  {kind: backtest, input: rule, positions: long_short, stop_loss: 0.005}
",
        ..NOISE
    },
    Kind {
        name: "time_zones",
        about: "Closes in Tokyo and New York under one date; a pooled model is filled at the close",
        generate: time_zones,
        pipeline: "
scope: pooled
split: {train: 500, test: 1000}
nodes:
  prices: {kind: fetch, path: bars.csv}
  ta:     {kind: indicators, input: prices, columns: {day: pct_change(close)}}
  ranked: {kind: scale, input: ta, method: rank}
  target: {kind: label, input: prices, method: rank}
  model:  {kind: classifier, input: ranked, labels: target, max_depth: 3, trees: 10}
  trade:  {kind: backtest, input: model, positions: top, top: 2, bottom: 2, fill: close}
",
        ..NOISE
    },
    Kind {
        name: "stale_close",
        about: "The close is really the open, so the high and low give the next one away",
        generate: |market| {
            market.symbols(1, |market, _| {
                let bars = Bars::traded(&market.walk(5 * YEAR * 12, 0.0, 0.002), 12);
                let open = bars.columns["open"].clone();
                bars.with("close", open)
            })
        },
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: high + low > 2 * close, short: high + low < 2 * close}
  trade:  {kind: backtest, input: rule, positions: long_short, cost_bps: 1, fill: close}
",
        ..NOISE
    },
    Kind {
        name: "halts",
        about: "Halted bars repeat the last price, while a joined series shows the news",
        generate: halts,
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv, extra: x}
  rule:   {kind: rule, input: prices, long: x > close, short: x < close}
  trade:  {kind: backtest, input: rule, positions: long_short}
",
        ..NOISE
    },
    Kind {
        name: "bad_ticks",
        about: "One bar in 100 is quoted at a tenth of its price, and the dip is bought",
        generate: |market| {
            market.symbols(3, |market, _| {
                let mut close = market.walk(5 * YEAR, 0.0, 0.03);
                for price in &mut close {
                    *price *= if market.chance(0.01) { 0.1 } else { 1.0 };
                }
                Bars::gapless(close)
            })
        },
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: close < 0.97 * lag(close)}
  trade:  {kind: backtest, input: rule}
",
        ..NOISE
    },
    Kind {
        name: "shorted_splits",
        about: "Unadjusted 3:2 splits a month after passing 100; high prices are sold short",
        generate: |market| market.symbols(10, |market, _| unadjusted(market, 0.0)),
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, short: 'max(close, 21) > 100 and close > 85'}
  trade:  {kind: backtest, input: rule, positions: long_short}
",
        ..NOISE
    },
    Kind {
        name: "dodged_splits",
        about: "The same in a rising market; high prices are merely not held",
        generate: |market| market.symbols(10, |market, _| unadjusted(market, 0.2)),
        pipeline: "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: 'max(close, 21) <= 100'}
  trade:  {kind: backtest, input: rule}
",
        ..NOISE
    },
    Kind {
        name: "adjusted_levels",
        about: "Prices adjusted for later splits; a pooled model ranks their levels",
        generate: |market| market.symbols(16, |market, _| adjusted(market)),
        pipeline: "
scope: pooled
split: {train: 500, test: 1000}
nodes:
  prices: {kind: fetch, path: bars.csv}
  ta:     {kind: indicators, input: prices, columns: {level: close, rsi: 'rsi(close, 14)'}}
  ranked: {kind: scale, input: ta, method: rank}
  target: {kind: label, input: prices, method: return, horizon: 20}
  model:  {kind: regressor, input: ranked, labels: target, model: linear}
  trade:  {kind: backtest, input: model, positions: top, top: 4, bottom: 4, rebalance: 1mo}
",
        ..NOISE
    },
];

/// A random walk that prints 0.5% to either side.
fn bouncing(market: &mut Market) -> Vec<f64> {
    let middle = market.walk(DECADE, 0.0, 0.015);
    let print = |price: f64| price * (1.0 + 0.005 * market.sign());
    middle.into_iter().map(print).collect()
}

/// One world factor moves three times a day. Half of the symbols close after its first move, and
/// the others after its last.
fn time_zones(market: &mut Market) {
    let world = market.returns(3 * 6 * YEAR, 0.0, 0.008);
    market.symbols(6, |market, number| {
        let path = prices(world.iter().map(|r| r + 0.005 * market.normal()));
        Bars::closes(path.into_iter().skip(number % 2 * 2).step_by(3).collect())
    });
}

/// Each month has three bars with no volume. `x` is the true price.
fn halts(market: &mut Market) {
    market.symbols(2, |market, _| {
        let worth = market.walk(5 * YEAR, 0.0, 0.02);
        let halted_for = |bar: usize| (bar % 21).saturating_sub(17);
        let each = |value: &dyn Fn(usize) -> f64| Vec::from_iter((0..worth.len()).map(value));
        let open = |bar: usize| worth[bar.saturating_sub(halted_for(bar).max(1))];
        Bars::closes(each(&|bar| worth[bar - halted_for(bar)]))
            .with("open", each(&open))
            .with("volume", each(&|bar| 1e5 * f64::from(halted_for(bar) == 0)))
            .with("x", worth)
    });
}

fn unadjusted(market: &mut Market, drift: f64) -> Bars {
    let worth = market.walk(DECADE, drift, 0.015);
    let (mut factor, mut due) = (0.9, None);
    let quote = |(bar, price): (usize, &f64)| {
        if due.take_if(|due| *due == bar).is_some() {
            factor /= 1.5;
        }
        if price * factor > 100.0 {
            due.get_or_insert(bar + 20);
        }
        factor
    };
    let factors = Vec::from_iter(worth.iter().enumerate().map(quote));
    Bars::gapless(worth).scaled(|bar| factors[bar])
}

/// Splits keep the quote between 25 and 100, and the vendor restates all history in the last one's
/// shares. So a low price early on marks a symbol that will rise.
fn adjusted(market: &mut Market) -> Bars {
    let worth = market.walk(8 * YEAR, 0.0, 0.03);
    let split = |factor: f64, price: &f64| match price * factor {
        100.0.. => factor / 2.0,
        ..25.0 => factor * 2.0,
        _ => factor,
    };
    let factor = worth.iter().fold(0.5, split);
    Bars::gapless(worth).scaled(|_| factor)
}
