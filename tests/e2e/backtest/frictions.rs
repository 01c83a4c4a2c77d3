//! Stops, limits on size and price, delistings and rates from tables, all worked out by hand.

use quantdag::nodes::Inputs;
use quantdag::table::time::{DAY, HOUR};
use quantdag::table::{Clock, Column, Frame, Index};

use super::harness::*;

const SMALL: &str = "cost_bps: 0, capital: 1000, max_participation: 0.1";

fn with_volume(name: &str, close: &[f64], volume: &[f64], score: &[f64]) -> (Frame, Frame) {
    let bars = Frame::daily(
        name,
        &[("open", close), ("close", close), ("volume", volume)],
    );
    (bars.clone(), scores(&bars, score))
}

fn long(close: &[f64]) -> Inputs {
    inputs([symbol("A", close, &vec![1.0; close.len()])])
}

#[test]
fn a_trailing_stop_follows_the_best_price_of_earlier_bars() {
    let bars = [
        [100.0; 4],
        [100.0, 120.0, 100.0, 110.0],
        [110.0, 130.0, 107.0, 125.0],
    ];
    let result = backtest(
        "cost_bps: 0, trailing_stop: 10%, stop_loss: 0.05",
        &scored(candles("A", &bars), &[1.0; 3]),
    );
    assert_near(result.equity(), &[1.0, 1.1, 1.08]);
    assert_eq!(result.texts("trades", "exit"), ["trailing_stop"]);
    assert_near(&result.last_weights(), &[0.0]);
}

#[test]
fn a_formula_is_read_at_the_last_close_before_the_entry() {
    // 100 ÷ 2000 at the decision. The entry bar's own close would put the stop at 97.
    let bars = [[100.0; 4], [100.0, 100.0, 60.0, 60.0]];
    let all = scored(candles("A", &bars), &[1.0; 2]);
    assert_near(
        backtest("cost_bps: 0, stop_loss: close / 2000", &all).equity(),
        &[1.0, 0.95],
    );
    assert!(refusal("stop_loss: close / 10", &all).contains("natr / 100"));
    assert!(refusal("stop_loss: 2 * clos", &all).contains("did you mean `close`"));
    assert!(refusal("trailing_stop: 5", &all).contains("above 0 up to 1"));

    let closes_only = refusal("stop_loss: (high - low) / close", &long(&[10.0; 3]));
    assert!(closes_only.contains("that A lacks"), "{closes_only}");

    let yaml = "cost_bps: 0, stop_loss: 'sma(close, 3) / 1000'";
    let late = backtest(yaml, &long(&[100.0, 100.0, 85.0, 95.0, 90.0, 95.0]));
    assert_eq!(late.texts("trades", "exit_time"), ["1970-01-05"]);
    assert!(late.warns("`stop_loss` has no value"));
}

#[test]
fn a_trade_lasts_max_hold_under_every_fill() {
    for fill in ["close", "next_open", "next_close"] {
        for longest in ["3", "3d"] {
            let result = backtest(
                &format!("fill: {fill}, max_hold: {longest}"),
                &long(&[10.0; 9]),
            );
            assert_near(&result.numbers("trades", "bars"), &[3.0]);
            assert_eq!(result.texts("trades", "exit"), ["max_hold"]);
        }
    }
}

#[test]
fn the_rest_of_an_order_is_carried_on_at_the_volume_known_before() {
    let volume = [400.0, 300.0, 5000.0, 600.0, 500.0, 500.0, 500.0];
    let one = with_volume(
        "A",
        &[10.0; 7],
        &volume,
        &[1.0, 1.0, 1.0, -1.0, -1.0, -1.0, -1.0],
    );
    let result = backtest(SMALL, &inputs([one.clone()]));
    assert_near(
        &result.numbers("orders", "shares"),
        &[40.0, 30.0, 30.0, 60.0, 40.0],
    );
    assert_near(
        &result.numbers("orders", "unfilled"),
        &[60.0, 30.0, 0.0, 40.0, 0.0],
    );
    assert_near(&result.numbers("trades", "bars"), &[4.0]);
    // At the close, a bar's own volume is known.
    let closing = backtest(
        &format!("{SMALL}, fill: next_close"),
        &inputs([one.clone()]),
    );
    assert_near(&closing.numbers("orders", "shares")[..2], &[30.0, 70.0]);
    let reversed = backtest(&format!("{SMALL}, positions: long_short"), &inputs([one]));
    assert_near(&reversed.column("A", "held")[3..], &[1.0, 0.4, -0.1, -0.6]);
    assert!(refusal(SMALL, &long(&[10.0; 3])).contains("need volume"));
    assert!(refusal("impact: 1", &long(&[10.0; 3])).contains("needs `capital`"));
}

#[test]
fn a_stop_sells_no_faster_than_the_market_takes() {
    let volume = [1000.0, 600.0, 600.0, 600.0];
    let one = with_volume("A", &[10.0, 10.0, 8.0, 7.0], &volume, &[1.0; 4]);
    let result = backtest(&format!("{SMALL}, stop_loss: 0.1"), &inputs([one]));
    assert_near(result.equity(), &[1.0, 1.0, 0.8, 0.76]);
    assert_eq!(
        result.texts("orders", "reason"),
        ["signal", "stop_loss", "stop_loss"]
    );
}

#[test]
fn a_purchase_waits_for_the_sale_that_pays_for_it() {
    let thin = [1000.0, 400.0, 400.0, 400.0, 400.0];
    let result = backtest(
        &format!("{SMALL}, positions: top, top: 1"),
        &inputs([
            with_volume("A", &[10.0; 5], &thin, &[2.0, 0.0, 0.0, 0.0, 0.0]),
            with_volume("B", &[10.0; 5], &[1e6; 5], &[1.0; 5]),
        ]),
    );
    assert_near(result.column("A", "held"), &[0.0, 1.0, 0.6, 0.2, 0.0]);
    assert_near(result.column("B", "held"), &[0.0, 0.0, 0.4, 0.8, 1.0]);
}

#[test]
fn impact_grows_with_the_root_of_the_size() {
    // One return of 2%, and a usual volume of 1,000. The fill bar's own volume plays no part.
    let (close, volume) = (
        [9.0, 9.18, 10.0, 10.1, 10.0],
        [800.0, 1200.0, 1.0, 9.0, 9.0],
    );
    let all = inputs([with_volume(
        "A",
        &close,
        &volume,
        &[NAN, 1.0, 1.0, 1.0, 1.0],
    )]);
    let run = |capital: f64| {
        backtest(
            &format!("cost_bps: 0, impact: 0.5, capital: {capital}"),
            &all,
        )
    };
    assert_near(&run(2500.0).numbers("orders", "price"), &[10.05]);
    assert_near(&run(10_000.0).numbers("orders", "price"), &[10.1]);
    // The table's other capitals are what those runs give.
    let (result, larger) = (run(2500.0), run(25_000.0));
    let row = result
        .numbers("sensitivity", "value")
        .iter()
        .position(|&v| v == 25_000.0);
    assert_near(
        &[result.numbers("sensitivity", "sharpe")[row.unwrap()]],
        &[larger.metric("sharpe")],
    );
}

#[test]
fn the_sharpe_ratio_at_another_cost_is_nearly_that_of_a_run() {
    let close = Vec::from_iter((0..300).map(|bar| 100.0 + 3.0 * f64::from(bar).sin()));
    let score = Vec::from_iter((0..300).map(|bar| (f64::from(bar) * 0.9).cos()));
    let all = inputs([symbol("A", &close, &score)]);
    let run = |cost: u32| backtest(&format!("cost_bps: {cost}, slippage_bps: 0"), &all);
    let (costs, sharpes) = (
        run(5).numbers("sensitivity", "value"),
        run(5).numbers("sensitivity", "sharpe"),
    );
    assert_eq!(costs.len(), 8);
    for (cost, sharpe) in costs.into_iter().zip(sharpes) {
        assert!(
            (run(cost as u32).metric("sharpe") - sharpe).abs() < 0.03,
            "{cost}"
        );
    }
}

#[test]
fn a_locked_bar_fills_only_the_side_that_is_wanted() {
    let close = [10.0, 11.0, 11.5, 10.35, 10.0, 9.0, 9.5];
    let one = symbol("A", &close, &[1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0]);
    let result = backtest("cost_bps: 0, price_limit: 0.1", &inputs([one]));
    assert_near(&result.numbers("trades", "entry_price"), &[11.5, 9.0]);
    assert_near(&result.numbers("trades", "exit_price"), &[10.0, 9.5]);
    // A stop waits too.
    let yaml = "cost_bps: 0, price_limit: 0.1, stop_loss: 0.05";
    let stopped = backtest(yaml, &long(&[10.0, 10.0, 9.0, 8.1, 8.0, 9.0]));
    assert_near(&stopped.numbers("trades", "exit_price"), &[8.0]);
    assert_eq!(stopped.texts("trades", "exit"), ["stop_loss"]);
}

#[test]
fn a_delisting_return_hits_holders_and_is_not_earned_in_the_replay() {
    let market = |side: f64| {
        let ended = only(symbol("A", &[10.0; 9], &[0.5 * side; 9]), &[0, 1, 2]);
        inputs([ended, symbol("B", &[10.0; 9], &[0.5; 9])])
    };
    let run = |positions: &str, side| {
        let yaml =
            format!("positions: {positions}, cost_bps: 0, risk_free: 0, delisting_return: -0.3");
        backtest(&yaml, &market(side))
    };
    for positions in ["long_short", "weights"] {
        let (held, shorted) = (run(positions, 1.0), run(positions, -1.0));
        assert_near(
            &["total_return", "benchmark_return"].map(|name| held.metric(name)),
            &[-0.15; 2],
        );
        assert_eq!(held.texts("trades", "exit"), ["delisted", "open"]);
        assert_near(&[shorted.metric("total_return")], &[0.15]);
        assert_near(
            &shorted.evidence().replay.as_ref().unwrap().equity,
            &[1.0; 9],
        );
    }
}

#[test]
fn funding_is_paid_by_longs_to_shorts() {
    // Three payments a day. The one at midnight belongs to the day that ends there.
    let times = Vec::from_iter((0..10).map(|payment| payment * 8 * HOUR));
    let rates = Vec::from_iter((0..10).map(|payment| f64::from(payment) / 1000.0));
    let table = Frame::new(
        "rates",
        Index::new(Clock::Naive, times, 0),
        vec![Column::new("rate", rates)],
    );
    let run = |side: f64| {
        let all = inputs([symbol("A", &[10.0; 3], &[side; 3])]).with("funding", table.clone());
        backtest("positions: long_short, cost_bps: 0, funding: rates", &all)
    };
    assert_near(run(1.0).equity(), &[1.0, 0.985, 0.961]);
    assert_near(run(-1.0).equity(), &[1.0, 1.015, 1.039]);
    assert_near(&[run(-1.0).metric("benchmark_return")], &[-0.039]);
}

#[test]
fn a_table_of_risk_free_rates_counts_from_when_each_is_known() {
    let table = |rates: &[f64]| {
        let days = Vec::from_iter((0..rates.len() as i64).map(|day| (day - 1) * DAY));
        Frame::new(
            "bills",
            Index::new(Clock::Date, days, DAY),
            vec![Column::new("rate", rates.to_vec())],
        )
    };
    let close = [10.0, 10.0, 10.5, 10.2, 10.4];
    let from = |rates: &[f64]| long(&close).with("risk_free", table(rates));
    let tabled = backtest(
        "risk_free: bills",
        &from(&[0.02, NAN, 0.06, 0.06, 0.9, 0.9]),
    );
    let stated = backtest("risk_free: 0.04", &long(&close));
    assert_near(&[tabled.metric("sharpe")], &[stated.metric("sharpe")]);
    assert!(refusal("risk_free: bills", &from(&[5.2; 6])).contains("divide it by 100"));
}
