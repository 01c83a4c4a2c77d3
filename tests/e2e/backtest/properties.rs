//! What holds for any bars, scores and settings.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use quantdag::nodes::results::Backtest;
use quantdag::nodes::{Context, Evaluator as _, Inputs, Tables};
use quantdag::numeric::rng;
use quantdag::table::time::DAY;
use quantdag::table::{Column, Frame};

use super::harness::*;

const BARS: usize = 40;
const SYMBOLS: [&str; 4] = ["A", "B", "C", "D"];

/// Wild bars with missing prices and scores, holidays, a late listing and an early end. From the
/// bar `cut` on, they come from the seed `future`.
fn market(past: u64, cut: usize, future: u64) -> Vec<(Frame, Frame)> {
    market_with(true, past, cut, future)
}

fn market_with(has_volume: bool, past: u64, cut: usize, future: u64) -> Vec<(Frame, Frame)> {
    let symbol = |(n, name): (usize, &&str)| {
        let (mut price, mut bars, mut score, mut rows) = (100.0, vec![], vec![], vec![]);
        let mut volume = vec![];
        for row in 0..BARS {
            let stream = (n * BARS + row) as u64;
            let mut random = rng(if row < cut { past } else { future }, stream);
            let mut draw = |low: f64, high: f64| random.random_range(low..high);
            let open = price * draw(0.9, 1.1);
            price = open * draw(0.8, 1.25);
            let (high, low) = (open.max(price) * draw(1.0, 1.1), open.min(price) * 0.97);
            let values = [open, high, low, price, draw(-1.0, 1.0)];
            let [o, h, l, c, s] = values.map(|v| if draw(0.0, 1.0) < 0.05 { NAN } else { v });
            bars.push([o, h, l, c]);
            score.push(s);
            volume.push(draw(-100.0, 2000.0).max(0.0));
            let listed = [0..BARS, 0..BARS, 8..BARS, 0..25][n].contains(&row);
            if listed && (n == 0 || rng(!past, stream).random_bool(0.9)) {
                rows.push(row);
            }
        }
        let mut bars = candles(name, &bars);
        bars.columns
            .extend(has_volume.then(|| Column::new("volume", volume)));
        (bars.take(&rows), scores(&bars, &score).take(&rows))
    };
    SYMBOLS.iter().enumerate().map(symbol).collect()
}

fn settings() -> impl Strategy<Value = String> {
    let positions = select(vec![
        "positions: long_flat",
        "positions: long_short, borrow_rate: 0.5",
        "positions: top, top: 2",
        "positions: top, top: 2, bottom: 1, weights: score, borrow_rate: 0.5",
        "positions: top, bottom: 2, replace: 1, weights: inverse_volatility",
        "positions: top, top: 50%, bottom: 25%",
        "positions: weights, borrow_rate: 0.5, risk_free: 0.2",
        "positions: weights",
    ]);
    let fill = select(vec!["fill: close", "fill: next_open", "fill: next_close"]);
    let costs = select(vec![
        "cost_bps: 0",
        "cost_bps: 30",
        "cost_bps: 30, slippage_bps: 20",
        "capital: 20000, max_participation: 0.05",
        "capital: 20000, impact: 0.5, max_participation: 0.1, price_limit: 0.06",
    ]);
    let stops = select(vec![
        "",
        "stop_loss: 0.1,",
        "stop_loss: 0.2, take_profit: 0.15,",
        "trailing_stop: (high - low) / close, max_hold: 4,",
    ]);
    let rebalance = select(vec!["", "rebalance: 3", "rebalance: 1w"]);
    (positions, fill, costs, stops, rebalance)
        .prop_map(|(a, b, c, d, e)| format!("{a}, {b}, {c}, {d} {e}"))
}

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn rows_before(frame: &Frame, day: usize) -> usize {
    frame.index.time.partition_point(|&t| t < day as i64 * DAY)
}

/// Rebuilds the equity from the list of trades alone: cash, plus shares at the latest price.
fn cash_and_holdings(result: &Evaluated, inputs: &Inputs, bars: &Frame, cost: f64) -> Vec<f64> {
    let number = |column| result.numbers("trades", column);
    let text = |column| result.texts("trades", column);
    let (entry_price, exit_price) = (number("entry_price"), number("exit_price"));
    let (profit, earned) = (number("profit"), number("return"));
    let (entered, left, side, exit) = (
        text("entry_time"),
        text("exit_time"),
        text("side"),
        text("exit"),
    );
    let prices = inputs.port("prices").get(&bars.symbol).unwrap();
    let (mut cash, mut shares, mut mark) = (1.0, 0.0, NAN);
    let equity = |row: usize| {
        let today = bars.index.format(row);
        for trade in 0..side.len() {
            if entered[trade] == today {
                let sign = if side[trade] == "long" { 1.0 } else { -1.0 };
                shares = sign * profit[trade] / earned[trade] / entry_price[trade];
                cash -= (shares + cost * shares.abs()) * entry_price[trade];
            }
            if left[trade] == today && exit[trade] != "open" {
                cash += (shares - cost * shares.abs()) * exit_price[trade];
                shares = 0.0;
            }
        }
        let quotes = ["open", "close"].map(|name| prices.values(name).unwrap()[row]);
        mark = quotes.into_iter().rfind(|p| !p.is_nan()).unwrap_or(mark);
        cash + if shares == 0.0 { 0.0 } else { shares * mark }
    };
    (0..bars.len()).map(equity).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 192,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn equity_is_cash_plus_holdings(seed: u64, stop in 0.05..1.0) {
        let inputs = inputs(market_with(false, seed, BARS, 0).into_iter().take(1));
        let yaml = format!("positions: long_short, cost_bps: 30, slippage_bps: 10, stop_loss: {stop}");
        let result = backtest(&yaml, &inputs);
        let frame = &result.panel.frames[0];
        let alive = frame.warmup..frame.warmup + result.equity().partition_point(|&e| e > 0.0);
        let expected = cash_and_holdings(&result, &inputs, frame, 0.003);
        assert_near(&result.column("A", "equity")[alive.clone()], &expected[alive]);
    }

    #[test]
    fn trades_sum_to_the_profit_and_the_costs(seed: u64, yaml in settings()) {
        let symbols = if yaml.contains("positions: long") { 1 } else { SYMBOLS.len() };
        let result = backtest(&yaml, &inputs(market(seed, BARS, 0).into_iter().take(symbols)));
        let total = |column| result.numbers("trades", column).iter().sum::<f64>();
        let metrics = ["total_return", "costs", "trades"].map(|name| result.metric(name));
        let count = result.table("trades").rows.len() as f64;
        assert_near(&[total("profit"), total("costs"), count], &metrics);
        assert!(result.equity().iter().all(|&equity| equity >= 0.0));
    }

    #[test]
    fn orders_sum_to_the_holdings(seed: u64, yaml in settings()) {
        let result = backtest(&yaml, &inputs(market(seed, BARS, 0)));
        let keys = |table| Vec::from_iter(result.texts(table, "symbol").into_iter().zip(result.texts(table, "time")));
        let (ordered, sides, shares) = (keys("orders"), result.texts("orders", "side"), result.numbers("orders", "shares"));
        let reasons = result.texts("orders", "reason");
        for ((symbol, time), held) in keys("holdings").into_iter().zip(result.numbers("holdings", "shares")) {
            // A delisting is dated to the last bar, after whose close it comes.
            let counts = |&order: &usize| ordered[order].0 == symbol && ordered[order].1 <= time && reasons[order] != "delisted";
            let bought = |order: usize| if sides[order] == "buy" { shares[order] } else { -shares[order] };
            assert_near(&[(0..shares.len()).filter(counts).map(bought).sum()], &[held]);
        }
    }

    #[test]
    fn rewriting_later_bars_changes_nothing_earlier(seed: u64, cut in 1..BARS, yaml in settings()) {
        let [one, other] = [1, 2].map(|future| backtest(&yaml, &inputs(market(seed, cut, future))));
        for frame in &one.panel.frames {
            for name in ["equity", "position", "held", "buy_and_hold", "equal_weights", "replay"] {
                let early = |result: &Evaluated| {
                    bits(&result.column(&frame.symbol, name)[..rows_before(frame, cut)])
                };
                assert_eq!(early(&one), early(&other), "{name} of {}", frame.symbol);
            }
        }
    }

    #[test]
    fn the_last_position_is_what_a_later_backtest_shows(seed: u64, cut in 1..BARS, yaml in settings()) {
        let market = market(seed, BARS, 0);
        let shorten = |(bars, predictions): &(Frame, Frame)| {
            (bars.clone(), predictions.slice(0..rows_before(bars, cut)))
        };
        let early = backtest(&yaml, &inputs(market.iter().map(shorten)));
        let later = backtest(&yaml, &inputs(market));
        for frame in &early.panel.frames {
            let shown = &later.column(&frame.symbol, "position")[..frame.len()];
            assert_near(early.column(&frame.symbol, "position"), shown);
        }
    }

    #[test]
    fn asking_for_tables_changes_no_result(seed: u64, yaml in settings()) {
        let inputs = inputs(market(seed, BARS, 0));
        let node: Backtest = serde_json::from_value(parameters(&yaml)).unwrap();
        let mut context = Context { tables: Tables::None, ..Context::default() };
        assert_eq!(node.evaluate(&inputs, &mut context).unwrap(), backtest(&yaml, &inputs).panel);
        assert!(context.findings.details.tables.is_empty());
    }

    #[test]
    fn the_quick_path_gives_the_same_metrics(seed: u64, yaml in settings()) {
        let predicted = |(bars, scores): (Frame, Frame)| {
            let first = scores.complete().iter().take_while(|&&known| !known).count();
            (bars, scores.slice(first..scores.len()))
        };
        let inputs = inputs(market(seed, BARS, 0).into_iter().map(predicted));
        let node: Backtest = serde_json::from_value(parameters(&yaml)).unwrap();
        let quick: Vec<f64> = node.metrics(&inputs).unwrap().into_values().collect();
        let full: Vec<f64> = backtest(&yaml, &inputs).findings.scores.overall.into_values().collect();
        assert_eq!(bits(&quick), bits(&full));
    }
}
