//! Halts, gaps, negative prices, bad ticks and symbols that have next to nothing.

use quantdag::table::{Column, Frame};

use super::harness::*;
use crate::support::{Project, metric};

fn with_volume(mut bars: Frame, volume: &[f64]) -> Frame {
    bars.columns.push(Column::new("volume", volume.to_vec()));
    bars
}

#[test]
fn nothing_fills_on_a_bar_with_no_volume() {
    let bars = closes("A", &[10.0, 10.5, 10.6, 15.0, 18.0]);
    let entry = |volume: &[f64], fill: &str| {
        let inputs = scored(
            with_volume(bars.clone(), volume),
            &[-1.0, 1.0, 1.0, 1.0, 1.0],
        );
        backtest(&format!("cost_bps: 0, fill: {fill}"), &inputs).numbers("trades", "entry_price")
    };
    for fill in ["next_open", "next_close", "close"] {
        assert_near(&entry(&[9.0, 0.0, 0.0, 9.0, 9.0], fill), &[15.0]);
    }
    // Currencies have no volume at all.
    assert_near(&entry(&[0.0; 5], "next_open"), &[10.6]);
}

#[test]
fn no_stop_fires_on_a_bar_with_no_volume() {
    let bars = with_volume(
        closes("A", &[10.0, 10.0, 14.0, 10.0]),
        &[9.0, 9.0, 0.0, 9.0],
    );
    let result = backtest("cost_bps: 0, take_profit: 0.1", &scored(bars, &[1.0; 4]));
    assert_near(result.equity(), &[1.0; 4]);
    assert!(result.warns("no volume"));
}

#[test]
fn a_holding_that_cannot_be_sold_ties_up_its_capital() {
    let halted = only(
        symbol("A", &[10.0; 6], &[3.0, 0.5, 0.5, 0.5, 0.5, 0.5]),
        &[0, 1, 4, 5],
    );
    let rising = symbol("B", &[10.0, 10.0, 10.0, 15.0, 20.0, 22.0], &[1.0; 6]);
    let result = backtest(
        "positions: top, top: 1, cost_bps: 0",
        &inputs([halted.clone(), rising.clone()]),
    );
    assert_near(result.equity(), &[1.0, 1.0, 1.0, 1.0, 1.0, 1.1]);
    assert_near(result.column("B", "held"), &[0.0, 0.0, 0.0, 0.0, 1.0, 1.0]);

    // With two places, the half that C frees is shared between B and D until A is sold.
    let sold = symbol("C", &[10.0; 6], &[2.0, 0.1, 0.1, 0.1, 0.1, 0.1]);
    let other = symbol("D", &[10.0; 6], &[0.9; 6]);
    let result = backtest(
        "positions: top, top: 2, cost_bps: 0",
        &inputs([halted, rising, sold, other]),
    );
    assert_near(
        result.column("D", "held"),
        &[0.0, 0.0, 0.25, 0.25 / 1.125, 0.5, 0.5 / 1.05],
    );
    assert_near(&result.equity()[3..], &[1.125, 1.25, 1.25 * 1.05]);
}

#[test]
fn a_gap_of_over_a_year_ends_a_listing() {
    let prices = Vec::from_iter((0..404).map(|day| match day {
        ..3 => 10.0 + f64::from(day),
        _ => 30.0,
    }));
    let relisted = only(symbol("A", &prices, &[2.0; 404]), &[0, 1, 2, 401, 402, 403]);
    let steady = symbol("B", &[10.0; 404], &[1.0; 404]);
    let alone = backtest("cost_bps: 0", &inputs([relisted.clone()]));
    let shared = backtest(
        "positions: top, top: 1, cost_bps: 0",
        &inputs([relisted, steady]),
    );
    for result in [alone, shared] {
        let returns = ["total_return", "benchmark_return"].map(|name| result.metric(name));
        assert_near(&returns[..1], &[1.0 / 11.0]);
        assert!(returns[1] < 0.1);
        assert_eq!(result.texts("trades", "exit")[0], "delisted");
        assert_eq!(result.texts("trades", "exit_time")[0], "1970-01-03");
    }
}

#[test]
fn a_listing_that_has_long_had_no_volume_leaves_buy_and_hold_alone() {
    let mut volume = [0.0; 400];
    volume[0] = 9.0;
    let dormant = with_volume(closes("A", &[10.0; 400]), &volume);
    let dormant = (dormant.clone(), scores(&dormant, &[1.0; 400]));
    // Evening B and C out on every bar would profit from B's swings.
    let swinging = [&[10.0; 380][..], &[11.0, 10.0].repeat(10)].concat();
    let others = [
        symbol("B", &swinging, &[2.0; 400]),
        symbol("C", &[10.0; 400], &[3.0; 400]),
    ];
    let result = backtest(
        "positions: top, top: 1, cost_bps: 0",
        &inputs([dormant].into_iter().chain(others)),
    );
    assert_near(&[result.metric("benchmark_return")], &[0.0]);
}

#[test]
fn a_negative_price_is_a_price() {
    let crash = [
        [20.0, 21.0, 19.0, 20.0],
        [20.0, 20.0, 17.0, 18.0],
        [17.0, 17.0, -40.0, -37.0],
    ];
    let inputs = scored(candles("A", &crash), &[1.0; 3]);
    assert_near(
        &backtest("cost_bps: 0, stop_loss: 0.5", &inputs).numbers("trades", "return"),
        &[-0.5],
    );
    assert_near(backtest("cost_bps: 0", &inputs).equity(), &[1.0, 0.9, 0.0]);
    // A tenth of a unit is bought at -10, for a commission of 0.01, and gains 5.
    let inputs = scored(closes("A", &[-10.0, -10.0, -5.0]), &[1.0; 3]);
    assert_near(
        backtest("cost_bps: 100", &inputs).equity(),
        &[1.0, 0.99, 1.49],
    );
}

#[test]
fn a_bad_tick_earns_nothing() {
    let earned = |tick: [f64; 4], score: f64| {
        let inputs = scored(
            candles("A", &[[10.0; 4], [10.0; 4], tick, [10.0; 4]]),
            &[score; 4],
        );
        backtest(
            "positions: long_short, cost_bps: 0, take_profit: 0.4",
            &inputs,
        )
        .metric("total_return")
    };
    assert_near(&[earned([10.0, 100.0, 10.0, 10.0], 1.0)], &[0.0]);
    assert_near(&[earned([10.0, 10.0, 0.1, 10.0], -1.0)], &[0.0]);
    assert_near(&[earned([100.0, 100.0, 10.0, 10.0], 1.0)], &[0.0]);
    assert_near(&[earned([10.0, 15.0, 10.0, 10.0], 1.0)], &[0.4]);
    let cheap = scored(
        candles("A", &[[10.0; 4], [0.1, 10.0, 0.1, 10.0], [10.0; 4]]),
        &[1.0; 3],
    );
    assert_near(backtest("cost_bps: 0", &cheap).equity(), &[1.0; 3]);
}

#[test]
fn a_symbol_with_no_opens_fills_at_the_next_close() {
    let close = [10.0, 20.0, 22.0, 33.0, 1.0];
    let score = [1.0, 1.0, -1.0, -1.0, -1.0];
    let unasked = backtest(
        "cost_bps: 0",
        &scored(Frame::daily("A", &[("close", &close)]), &score),
    );
    let opens = Frame::daily("A", &[("open", &[15.0; 5]), ("close", &close)]);
    let asked = backtest("cost_bps: 0, fill: next_close", &scored(opens, &score));
    for result in [unasked, asked] {
        assert_near(result.equity(), &[1.0, 1.0, 1.1, 1.65, 1.65]);
    }
}

#[test]
fn a_junk_symbol_sinks_no_backtest() {
    let project = Project::new(
        "
nodes:
  prices: {kind: fetch, path: '*.csv'}
  up:     {kind: rule, input: prices, long: pct_change(close) > 0}
  one:    {kind: backtest, input: up, positions: top, top: 1, cost_bps: 0}
  each:   {kind: backtest, input: up, cost_bps: 0}
",
    );
    project.write(
        "A.csv",
        "date,open,close\n2024-03-04,9,9\n2024-03-05,10,10\n2024-03-06,10,12\n",
    );
    project.write("JUNK.csv", "date,open,close\n2024-03-05,0,0.03\n");
    let run = project.run(&[]);
    assert_near(
        &["one", "each"].map(|node| metric(&run, node, "total_return")),
        &[0.2; 2],
    );
    let warnings = run["warnings"].to_string();
    assert!(warnings.contains("want of predictions: JUNK"), "{warnings}");
    assert!(!warnings.contains("no prediction to trade"), "{warnings}");
}
