//! Several symbols: ranked in one account, or summed over their own.

use quantdag::nodes::Inputs;
use quantdag::table::time::HOUR;
use quantdag::table::{Clock, Frame, Index};

use super::harness::*;

const TOP: &str = "positions: top, cost_bps: 0, fill: close";

#[track_caller]
fn assert_last_weights(yaml: &str, inputs: &Inputs, expected: &[f64]) {
    let result = backtest(&format!("{TOP}, {yaml}"), inputs);
    assert_near(&result.last_weights(), expected);
}

#[test]
fn the_best_are_bought_and_the_worst_sold() {
    let inputs = ranked(&[[3.0, -2.0, 1.5, 0.5]]);
    assert_last_weights("top: 2", &inputs, &[0.5, 0.0, 0.5, 0.0]);
    assert_last_weights("bottom: 1", &inputs, &[0.0, -1.0, 0.0, 0.0]);
    assert_last_weights("top: 2, bottom: 1", &inputs, &[0.25, -0.5, 0.25, 0.0]);
    assert_last_weights("top: 9, bottom: 9", &inputs, &[0.25, -0.25, 0.25, -0.25]);
    assert_last_weights("top: 4, weights: score", &inputs, &[0.6, 0.0, 0.3, 0.1]);
}

#[test]
fn volatility_is_measured_on_the_bars_before_the_predictions() {
    let late = |(bars, predictions): (Frame, Frame)| (bars, predictions.slice(3..4));
    let calm = symbol("A", &[5.0, 100.0, 101.0, 99.99], &[1.0; 4]);
    let wild = symbol("B", &[900.0, 100.0, 103.0, 99.91], &[1.0; 4]);
    let yaml = "top: 2, weights: inverse_volatility, volatility_window: 2";
    assert_last_weights(yaml, &inputs([late(calm), late(wild)]), &[0.75, 0.25]);
}

#[test]
fn replace_swaps_the_worst_for_the_best() {
    let inputs = ranked(&[[4.0, 3.0, 2.0, 1.0], [1.0, 2.0, 3.0, 4.0]]);
    assert_last_weights("top: 2, replace: 0", &inputs, &[0.5, 0.5, 0.0, 0.0]);
    assert_last_weights("top: 2, replace: 1", &inputs, &[0.0, 0.5, 0.0, 0.5]);
    assert_last_weights("top: 2", &inputs, &[0.0, 0.0, 0.5, 0.5]);
    let unranked = ranked(&[[4.0, 3.0, 2.0], [NAN, 2.0, 3.0]]);
    assert_last_weights("top: 2, replace: 0", &unranked, &[0.0, 0.5, 0.5]);
}

#[test]
fn a_filter_passes_the_place_on() {
    let filter = ranked(&[[-1.0, 1.0, 1.0]]).input().clone();
    let inputs = ranked(&[[3.0, 2.0, 1.0]]).with("filter", filter);
    assert_last_weights("top: 1, filter: other", &inputs, &[0.0, 1.0, 0.0]);
}

#[test]
fn shares_drift_until_a_rebalance() {
    let rising = symbol("A", &[10.0, 20.0, 40.0], &[1.0; 3]);
    let inputs = inputs([rising, symbol("B", &[10.0; 3], &[1.0; 3])]);
    let result = backtest(&format!("{TOP}, top: 2"), &inputs);
    assert_near(result.equity(), &[1.0, 1.5, 2.5]);
    assert_near(
        &[result.findings.scores.symbols["A"]["contribution"]],
        &[1.5],
    );
    let result = backtest(&format!("{TOP}, top: 2, rebalance: 1"), &inputs);
    assert_near(result.equity(), &[1.0, 1.5, 2.25]);
    assert_near(
        &[result.metric("benchmark_return"), result.metric("trades")],
        &[1.5, 2.0],
    );
}

#[test]
fn a_symbol_whose_prices_end_is_sold_at_its_last_close() {
    let ending = symbol("A", &[10.0, 8.0], &[2.0; 2]);
    let inputs = inputs([ending, symbol("B", &[10.0; 8], &[1.0; 8])]);
    let result = backtest(
        "positions: top, top: 2, fill: close, cost_bps: 100, rebalance: 7",
        &inputs,
    );
    assert_near(&result.equity()[..4], &[1.0, 0.89, 0.886, 0.886]);
    assert_eq!(result.texts("trades", "exit"), ["delisted", "open"]);
    assert_eq!(result.texts("trades", "exit_time")[0], "1970-01-02");
    assert_near(result.column("A", "position"), &[0.5, 0.5]);
    assert_near(&result.column("B", "position")[6..], &[0.5, 1.0]);
}

#[test]
fn a_holiday_sells_nothing() {
    let (bars, predictions) = symbol("A", &[10.0, 0.0, 12.0], &[2.0; 3]);
    let closed = (bars.take(&[0, 2]), predictions.take(&[0, 2]));
    let inputs = inputs([closed, symbol("B", &[10.0; 3], &[1.0; 3])]);
    let result = backtest(&format!("{TOP}, top: 1"), &inputs);
    assert_near(result.equity(), &[1.0, 1.0, 1.2]);
    assert_near(
        &[result.metric("trades"), result.metric("exposure")],
        &[1.0, 1.0],
    );
}

#[test]
fn a_bar_that_opened_before_a_decision_was_known_does_not_fill_it() {
    let hourly = |name: &str, first: i64, score: &[f64]| {
        let mut bars = closes(name, &[10.0; 3]);
        let stamps = (0..3).map(|bar| first + bar * HOUR).collect();
        bars.index = Index::new(Clock::Naive, stamps, HOUR);
        (bars.clone(), scores(&bars, score))
    };
    // B's second bar, known at 02:30, hands the place to A.
    let symbols = [
        hourly("A", 0, &[NAN, 1.0, 1.0]),
        hourly("B", HOUR / 2, &[2.0, 0.0, 0.0]),
    ];
    let result = backtest("positions: top, top: 1", &inputs(symbols));
    assert_near(result.column("A", "held"), &[NAN, 0.0, 0.0]);
    assert_near(result.column("A", "position"), &[NAN, 0.0, 1.0]);
}

#[test]
fn a_symbol_outside_the_universe_is_neither_bought_nor_averaged() {
    let (mut bars, predictions) = symbol("A", &[1.0, 10.0, 100.0, 150.0], &[2.0; 4]);
    bars.index.member = Some(vec![0, 0, 1, 1].into());
    let steady = symbol("B", &[100.0, 110.0, 121.0, 133.1], &[1.0; 4]);
    let inputs = inputs([(bars, predictions), steady]);
    let result = backtest(&format!("{TOP}, top: 1"), &inputs);
    assert_near(result.equity(), &[1.0, 1.1, 1.21, 1.21 * 1.5]);
    let result = backtest("cost_bps: 0, fill: close", &inputs);
    assert_near(result.equity(), &[1.0, 1.1, 1.21, 1.21 * 1.3]);
    assert_near(&[result.metric("benchmark_return")], &[1.21 * 1.3 - 1.0]);
}

#[test]
fn groups_earn_the_bar_after_their_scores() {
    let inputs = inputs([
        symbol("A", &[10.0, 11.0, 22.0], &[1.0, -1.0, 9.0]),
        symbol("B", &[10.0, 9.0, 9.0], &[-1.0, 1.0, 0.0]),
    ]);
    let result = backtest("", &inputs);
    assert_eq!(
        result.table("groups").columns,
        ["time", "group_1", "group_2"]
    );
    assert_near(&result.numbers("groups", "group_1"), &[0.0, -0.1, 0.8]);
    assert_near(&result.numbers("groups", "group_2"), &[0.0, 0.1, 0.1]);
}
