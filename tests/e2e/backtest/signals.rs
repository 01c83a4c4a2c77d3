//! From predictions to the positions of one symbol.

use quantdag::nodes::results::Backtest;
use quantdag::table::time::DAY;
use quantdag::table::{Forecast, Frame};

use super::harness::*;

fn level(bars: usize) -> Frame {
    closes("A", &vec![10.0; bars])
}

#[track_caller]
fn assert_positions(yaml: &str, inputs: &quantdag::nodes::Inputs, expected: &[f64]) {
    assert_near(backtest(yaml, inputs).column("A", "position"), expected);
}

#[test]
fn the_threshold_itself_is_long() {
    let inputs = scored(level(3), &[0.1, 0.2, 0.3]);
    assert_positions("threshold: 0.2", &inputs, &[0.0, 1.0, 1.0]);
    assert_positions(
        "threshold: 0.2, positions: long_short",
        &inputs,
        &[-1.0, 1.0, 1.0],
    );
}

#[test]
fn a_flat_or_doubtful_prediction_holds_nothing() {
    let rows = [[0.3, 0.1, 0.6], [0.5, 0.3, 0.2], [0.1, 0.7, 0.2]];
    let inputs = inputs([(level(3), classes(&level(3), &rows))]);
    assert_positions("positions: long_short", &inputs, &[0.0, 1.0, -1.0]);
    assert_positions(
        "positions: long_short, min_confidence: 0.7",
        &inputs,
        &[0.0, 0.0, -1.0],
    );
}

#[test]
fn a_bar_with_no_prediction_is_kept_and_holds_nothing() {
    let bars = closes("A", &[100.0, 50.0, 110.0, 220.0, 1.0]);
    let predictions = scores(&bars, &[1.0, NAN, 1.0, 1.0, 1.0]);
    for rows in [&[0, 1, 2, 3][..], &[0, 2, 3]] {
        let inputs = inputs([(bars.clone(), predictions.take(rows))]);
        let result = backtest("fill: close, cost_bps: 0", &inputs);
        assert_near(result.equity(), &[1.0, 0.5, 0.5, 1.0]);
        assert!(result.warns("have no prediction"));
    }
}

#[test]
fn a_filter_judges_entries_only() {
    let bars = level(7);
    let filter = sides(&bars, &[1, -1, 1, -1, 1, -1, 1]).slice(1..7);
    let inputs = scored(bars, &[1.0, 1.0, 1.0, 1.0, -1.0, -1.0, -1.0]).with("filter", filter);
    let expected = [0.0, 0.0, 1.0, 1.0, 0.0, -1.0, -1.0];
    assert_positions("positions: long_short, filter: other", &inputs, &expected);
}

#[test]
fn a_daily_filter_on_another_symbol_is_a_bar_late() {
    let filter = sides(&closes("INDEX", &[1.0; 3]), &[0, 1, 1]);
    let inputs = scored(level(3), &[1.0; 3]).with("filter", filter);
    assert_positions("filter: other", &inputs, &[0.0, 0.0, 1.0]);
}

#[test]
fn a_calendar_rebalance_falls_on_the_first_bar_of_the_period() {
    // 1970-01-05 is a Monday.
    let inputs = scored(level(7), &[1.0, -1.0, -1.0, -1.0, -1.0, 1.0, 1.0]);
    assert_positions(
        "rebalance: 1w",
        &inputs,
        &[1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0],
    );
}

#[test]
fn a_prediction_waits_until_its_bar_is_known() {
    let delayed = |days: i64| {
        let mut bars = level(4);
        bars.index.known = bars.index.time.iter().map(|t| t + days * DAY).collect();
        bars.index.delay_stated = true;
        scored(bars, &[1.0, -1.0, 1.0, -1.0])
    };
    assert_positions("", &delayed(0), &[1.0, 0.0, 1.0, 0.0]);
    assert_positions("", &delayed(1), &[1.0, 0.0, 1.0, 0.0]);
    assert_positions("", &delayed(2), &[NAN, 1.0, 0.0, 1.0]);
}

#[test]
fn several_horizons_need_a_target() {
    let horizon = |suffix: &str, score: f64| {
        let mut forecast = Forecast::all(&scores(&level(1), &[score])).remove(0);
        forecast.suffix = suffix.to_owned();
        forecast.into_columns()
    };
    let predictions = level(1).with_columns([horizon("_5", 1.0), horizon("_15", -1.0)].concat());
    let inputs = inputs([(level(1), predictions)]);
    assert_positions("target: '5'", &inputs, &[1.0]);
    assert_positions("target: score_5", &inputs, &[1.0]);
    assert_positions("target: label_15", &inputs, &[0.0]);
    for yaml in ["", "target: '1'"] {
        assert!(refusal(yaml, &inputs).contains("one of label_5, label_15"));
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let inputs = scored(Frame::daily("A", &[("close", &[1.0, 2.0])]), &[1.0; 2]);
    for (yaml, reason) in [
        ("borrow_rate: 0.03", "`borrow_rate` has no effect"),
        (
            "positions: top, top: 2, replace: 2",
            "`replace` has no effect",
        ),
        (
            "positions: top, top: 1, weights: inverse_volatility",
            "`weights` has no effect",
        ),
        ("fill: close, min_confidence: 0.6", "needs a classifier"),
        ("top: 3", "`top` has no effect"),
        ("positions: top", "would hold nothing"),
        ("rebalance: 0d", "cannot be zero"),
    ] {
        assert!(refusal(yaml, &inputs).contains(reason), "{yaml}");
    }
}

#[test]
fn nothing_to_trade_is_a_warning() {
    for score in [&[][..], &[NAN, NAN]] {
        for yaml in ["", "positions: top, top: 1"] {
            let result = backtest(yaml, &scored(level(score.len()), score));
            assert!(result.metric("total_return").is_nan());
            assert!(result.warns("no prediction to trade"));
        }
    }
}

#[test]
fn a_trial_is_scored_from_the_first_row() {
    let inputs = scored(closes("A", &[50.0, 100.0, 110.0]), &[NAN, 1.0, 1.0]);
    let node: Backtest = serde_json::from_value(parameters("fill: close, cost_bps: 0")).unwrap();
    let metrics = node.metrics(&inputs).unwrap();
    let names = ["total_return", "exposure", "benchmark_return"];
    assert_near(&names.map(|name| metrics[name]), &[0.1, 0.5, 1.2]);
}
