//! `positions: weights`, shares of a ranking, and the tables of what was held and ordered.

use quantdag::nodes::results::Backtest;
use quantdag::table::{Column, Frame, REBALANCES};

use super::harness::*;

const FREE: &str = "positions: weights, fill: close, cost_bps: 0";

fn marked((bars, mut predictions): (Frame, Frame), marks: &[f64]) -> (Frame, Frame) {
    let marks = Column::internal(REBALANCES, marks.to_vec());
    predictions.columns.push(marks);
    (bars, predictions)
}

#[test]
fn scores_are_held_as_they_are_and_drift() {
    let result = backtest(
        &format!("{FREE}, capital: 1000"),
        &inputs([
            symbol("A", &[10.0, 11.0, 12.0], &[1.5; 3]),
            symbol("B", &[20.0, 22.0, 20.0], &[-0.5; 3]),
            symbol("C", &[5.0, 6.0, 7.0], &[0.0, NAN, 0.0]),
        ]),
    );
    assert_near(result.equity(), &[1.0, 1.1, 1.3]);
    assert_near(result.column("A", "held"), &[0.0, 1.5, 1.8 / 1.3]);
    assert_eq!(
        result.texts("holdings", "symbol"),
        ["A", "A", "A", "B", "B", "B"]
    );
    assert_near(
        &result.numbers("holdings", "weight")[3..],
        &[-0.5, -0.5, -0.5 / 1.3],
    );
    assert_near(
        &result.numbers("holdings", "value")[..3],
        &[1500.0, 1650.0, 1800.0],
    );
    assert_eq!(result.texts("orders", "side"), ["buy", "sell"]);
    assert_near(&result.numbers("orders", "shares"), &[150.0, 25.0]);
    assert_near(&result.numbers("benchmark", "equity"), result.equity());
    assert_near(
        &result.numbers("benchmark", "benchmark"),
        &[1.0, 3.4 / 3.0, 1.2],
    );
}

#[test]
fn a_missing_score_is_sold() {
    let one = symbol("A", &[10.0, 11.0, 22.0, 11.0], &[0.5, NAN, 1.0, 1.0]);
    assert_near(
        backtest(FREE, &inputs([one])).equity(),
        &[1.0, 1.05, 1.05, 0.525],
    );
}

#[test]
fn leverage_can_ruin_an_account_and_a_wild_score_is_refused() {
    let falling = |weight| inputs([symbol("A", &[10.0, 8.0, 12.0], &[weight; 3])]);
    let ruined = backtest(FREE, &falling(6.0));
    assert_near(ruined.equity(), &[1.0, 0.0, 0.0]);
    assert_eq!(ruined.texts("trades", "exit"), ["ruin"]);
    assert!(ruined.warns("lost everything") && ruined.warns("6.0 times the equity"));
    assert!(refusal(FREE, &falling(1e9)).contains("gives A a weight of 1000000000 on 1970-01-01"));
}

#[test]
fn borrowed_cash_pays_the_risk_free_rate() {
    let flat = |weight| inputs([symbol("A", &[10.0; 2], &[weight; 2])]);
    let yaml = format!("{FREE}, risk_free: 0.365");
    assert_near(backtest(&yaml, &flat(3.0)).equity(), &[1.0, 0.998]);
    assert_near(backtest(&yaml, &flat(0.5)).equity(), &[1.0, 1.0]);
    let negative = format!("{FREE}, risk_free: -0.365");
    assert_near(backtest(&negative, &flat(0.5)).equity(), &[1.0, 0.9995]);
    // Unless a rate is stated, only the replay pays.
    let unstated = backtest(FREE, &flat(3.0));
    let replay = &unstated.evidence().replay.as_ref().unwrap().equity;
    assert_near(unstated.equity(), &[1.0, 1.0]);
    assert!(replay.iter().all(|&equity| equity <= 1.0));
}

#[test]
fn weights_with_a_schedule_of_their_own_trade_only_on_it() {
    let marks = [1.0, 0.0, 1.0, 0.0, 0.0];
    let a = marked(
        symbol("A", &[10.0, 20.0, 20.0, 10.0, 10.0], &[0.5; 5]),
        &marks,
    );
    let b = marked(symbol("B", &[10.0; 5], &[0.25; 5]), &marks);
    // C has no bar at the second decision, and catches up alone.
    let c = symbol("C", &[10.0; 5], &[0.25, 0.25, 0.25, 0.0, 0.0]);
    let c = only(marked(c, &[1.0, 0.0, 0.0, 1.0, 0.0]), &[0, 1, 3, 4]);
    let all = inputs([a, b, c]);
    let result = backtest(FREE, &all);
    assert_near(result.equity(), &[1.0, 1.5, 1.5, 1.125, 1.125]);
    let days = result.texts("orders", "time");
    let days = Vec::from_iter(days.iter().map(|day| &day[9..]));
    assert_eq!(days, ["1", "3", "1", "3", "1", "4"]);
    let daily = backtest(&format!("{FREE}, rebalance: 1"), &all);
    assert_eq!(daily.texts("orders", "time")[1], "1970-01-02");
}

#[test]
fn a_halted_holding_leaves_a_levered_book_within_its_leverage() {
    let result = backtest(
        FREE,
        &inputs([
            symbol(
                "A",
                &[10.0, NAN, NAN, 10.0, 10.0],
                &[1.0, 0.0, 0.0, 0.0, 0.0],
            ),
            symbol("B", &[10.0; 5], &[0.0, 3.0, 3.0, 3.0, 3.0]),
        ]),
    );
    assert_near(result.column("B", "held"), &[0.0, 0.0, 2.0, 2.0, 3.0]);
}

#[test]
fn a_share_is_of_the_symbols_that_have_a_score() {
    let yaml = "positions: top, top: 50%, bottom: 0.25";
    let weights = |row| backtest(yaml, &ranked(&[[1.0; 4], row])).last_weights();
    assert_near(&weights([4.0, 3.0, 2.0, 1.0]), &[0.25, 0.25, 0.0, -0.5]);
    assert_near(&weights([4.0, NAN, NAN, 1.0]), &[0.5, 0.0, 0.0, -0.5]);
    let any = ranked(&[[1.0, 2.0]]);
    assert_near(
        &backtest("positions: top, top: 1%", &any).last_weights(),
        &[0.0, 1.0],
    );
    assert!(refusal("positions: top, top: 60%, bottom: 50%", &any).contains("over 100%"));
    assert!(refusal("positions: top, top: 110%", &any).contains("not `110%`"));
    assert!(refusal("positions: top, top: 0%", &any).contains("would hold nothing"));
}

#[test]
fn the_symbols_of_a_book_add_up_to_its_return() {
    let all = inputs([
        symbol("A", &[10.0, 11.0, 9.0, 12.0], &[0.5, -0.7, 0.2, 0.2]),
        symbol("B", &[20.0, 22.0, 21.0, 25.0], &[0.9, 0.1, -0.4, 0.3]),
    ]);
    for yaml in [
        "positions: weights",
        "positions: long_short",
        "positions: top, top: 1",
    ] {
        let yaml = format!("{yaml}, fill: close, cost_bps: 30");
        let node: Backtest = serde_json::from_value(parameters(&yaml)).unwrap();
        let book = node.book(&backtest(&yaml, &all).panel);
        for step in 1..4 {
            let sum = book.symbols.iter().map(|own| own.contribution[step]).sum();
            assert_near(&[sum], &[book.equity[step] / book.equity[step - 1] - 1.0]);
        }
    }
}
