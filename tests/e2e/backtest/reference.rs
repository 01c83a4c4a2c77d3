//! Agreement with vectorbt, SciPy and pandas. `tests/reference/trading.py` made the numbers.

use quantdag::nodes::Inputs;
use quantdag::table::{Column, Frame, Panel};
use quantdag::trading::luck::{deflated_sharpe, expected_best_sharpe, overfitting_probability};
use quantdag::trading::performance::{Year, returns};
use serde_json::Value;

use super::harness::*;

const SYMBOLS: [&str; 4] = ["A", "B", "C", "D"];
const YEAR: Year = Year {
    periods: 252.0,
    risk_free: 0.02,
};

fn reference() -> Value {
    serde_json::from_str(include_str!("../../reference/trading.json")).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

fn series(symbol: &str, name: &str) -> Vec<f64> {
    numbers(&reference()["bars"][symbol][name])
}

fn bars(symbol: &str) -> Frame {
    let [o, h, l, c] = ["open", "high", "low", "close"].map(|name| series(symbol, name));
    Frame::daily(
        symbol,
        &[("open", &o), ("high", &h), ("low", &l), ("close", &c)],
    )
}

fn predicted(symbol: &str) -> (Frame, Frame) {
    (
        bars(symbol),
        scores(&bars(symbol), &series(symbol, "score")),
    )
}

#[track_caller]
fn assert_agrees(case: &str, group: &str, yaml: &str, inputs: &Inputs) {
    let result = backtest(
        &format!("periods_per_year: 252, risk_free: 0.02, {yaml}"),
        inputs,
    );
    let expected = &reference()[case];
    assert_near(result.equity(), &numbers(&expected["equity"]));
    for (name, value) in expected[group].as_object().unwrap() {
        let (ours, theirs) = (result.metric(name), value.as_f64().unwrap());
        assert!((ours - theirs).abs() < 1e-9, "{name}: {ours}, not {theirs}");
    }
}

#[test]
fn long_and_short_with_commission_match_vectorbt() {
    let yaml = "positions: long_short, cost_bps: 20, slippage_bps: 0";
    assert_agrees("long_short", "metrics", yaml, &inputs([predicted("A")]));
}

#[test]
fn stops_and_slippage_match_vectorbt() {
    let only = |side: i8| {
        let wanted = |score: &f64| side * i8::from((*score >= 0.0) == (side > 0));
        let wanted: Vec<i8> = series("A", "score").iter().map(wanted).collect();
        inputs([(bars("A"), sides(&bars("A"), &wanted))])
    };
    let (fixed, trailing) = ("stop_loss: 0.02, take_profit: 0.03", "trailing_stop: 0.03");
    let formulas = "stop_loss: (high - low) / close, take_profit: 2 * (high - low) / close";
    for (case, side, stops) in [
        ("long_stops", 1, fixed),
        ("short_stops", -1, fixed),
        ("long_trailing", 1, trailing),
        ("short_trailing", -1, trailing),
        ("formula_stops", 1, formulas),
    ] {
        let terms = "positions: long_short, fill: close, cost_bps: 0, slippage_bps: 10";
        assert_agrees(case, "metrics", &format!("{terms}, {stops}"), &only(side));
    }
}

#[test]
fn weights_and_a_limit_on_size_match_vectorbt() {
    let weighted = |symbol, scale: f64| {
        let mut bars = bars(symbol);
        bars.columns
            .push(Column::new("volume", vec![5000.0; bars.len()]));
        let weights = Vec::from_iter(series(symbol, "score").iter().map(|score| scale * score));
        (bars.clone(), scores(&bars, &weights))
    };
    // vectorbt charges nothing for borrowed cash.
    let terms = "positions: weights, cost_bps: 20, slippage_bps: 0, capital: 1000000";
    for (case, scale, limit) in [
        ("levered", 1.0, ""),
        ("limited", 0.25, "max_participation: 0.1"),
    ] {
        let inputs = inputs(SYMBOLS.map(|symbol| weighted(symbol, scale)));
        let (result, expected) = (
            backtest(&format!("{terms}, {limit}"), &inputs),
            &reference()[case],
        );
        assert_near(result.equity(), &numbers(&expected["equity"]));
        assert_near(result.column("C", "held"), &numbers(&expected["held"]));
        assert_eq!(result.table("orders").rows.len(), expected["orders"]);
        for name in ["costs", "trades", "win_rate", "profit_factor"] {
            assert_near(
                &[result.metric(name)],
                &[expected["metrics"][name].as_f64().unwrap()],
            );
        }
    }
}

#[test]
fn a_ranked_portfolio_and_its_beta_match_vectorbt() {
    let yaml = "positions: top, top: 2, rebalance: 5, cost_bps: 0, benchmark: index";
    let index = Frame::daily("B", &[("close", &series("B", "close"))]);
    let inputs = inputs(SYMBOLS.map(predicted)).with("benchmark", index);
    assert_agrees("best_two", "metrics", yaml, &inputs);
    assert_agrees("best_two", "against_b", yaml, &inputs);
}

#[test]
fn luck_matches_the_formulas_written_out() {
    let trials = SYMBOLS.map(|symbol| returns(&series(symbol, "close")));
    let trials = trials.each_ref().map(Vec::as_slice);
    let hurdle = expected_best_sharpe(10, trials[0].len(), YEAR);
    let ours = [
        deflated_sharpe(trials[0], hurdle, YEAR),
        overfitting_probability(&trials, YEAR),
    ];
    let theirs = ["deflated", "overfitting"].map(|key| reference()["luck"][key].as_f64().unwrap());
    assert_near(&ours, &theirs);
}

#[test]
fn explore_matches_pandas() {
    let blanked = |symbol| {
        let blank = |name, hide: fn(f64) -> bool| -> Vec<f64> {
            let values = series(symbol, name).into_iter();
            values.map(|v| if hide(v) { NAN } else { v }).collect()
        };
        let (open, high) = (blank("open", |v| v > 100.0), blank("high", |v| v < 90.0));
        let low = series(symbol, "low");
        Frame::daily(symbol, &[("open", &open), ("high", &high), ("low", &low)])
    };
    let inputs = Inputs::new(Panel::from_iter(SYMBOLS.map(blanked)));
    let result = evaluate("explore", "", &inputs).unwrap();
    let statistics = ["count", "mean", "std", "min", "q1", "median", "q3", "max"];
    for (table, columns) in [
        ("summary", &statistics[..]),
        ("correlation", &["open", "high", "low"]),
    ] {
        for row in 0..3 {
            let ours: Vec<f64> = columns
                .iter()
                .map(|c| result.numbers(table, c)[row])
                .collect();
            assert_near(&ours, &numbers(&reference()["explore"][table][row]));
        }
    }
}
