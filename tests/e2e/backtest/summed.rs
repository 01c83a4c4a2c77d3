//! Separate accounts as one, and the score groups.

use quantdag::numeric::stats::mean;

use super::harness::*;
use crate::support::{Project, metric};

const FREE: &str = "cost_bps: 0, fill: close";

#[test]
fn with_one_start_the_overall_return_is_the_mean_of_the_accounts() {
    // Wild enough to ruin some, which an average bar by bar would refill for nothing.
    let project = Project::new(
        "
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 33, bars: 1200, volatility: 0.6}
  fade:   {kind: rule, input: prices, short: 'close > sma(close, 200)', long: 'close < sma(close, 200)'}
  trade:  {kind: backtest, input: fade, positions: long_short}
",
    );
    let run = project.run(&[]);
    let symbols = run["variants"][0]["metrics"]["trade"]["symbols"]
        .as_object()
        .unwrap();
    for name in ["total_return", "benchmark_return", "costs"] {
        let each = Vec::from_iter(symbols.values().map(|own| own[name].as_f64().unwrap()));
        assert_near(&[metric(&run, "trade", name)], &[mean(&each)]);
    }
    assert!(symbols.values().any(|own| own["total_return"] == -1.0));
    assert_eq!(
        run["warnings"]
            .to_string()
            .matches("lost everything")
            .count(),
        1
    );
}

#[test]
fn an_account_that_outgrows_all_the_others_together_is_named() {
    let market = |last: f64| {
        let own = |number| {
            symbol(
                &format!("S{number}"),
                &[10.0, 10.0, if number == 3 { last } else { 10.0 }],
                &[1.0; 3],
            )
        };
        inputs(std::array::from_fn::<_, 10, _>(own))
    };
    assert!(backtest(FREE, &market(100.0)).warns("S3 grew to 10 times its start"));
    assert!(!backtest(FREE, &market(80.0)).warns("grew to"));
}

#[test]
fn one_that_joins_takes_an_equal_part_and_one_that_leaves_hands_it_back() {
    let inputs = inputs([
        symbol("A", &[10.0, 20.0, 20.0, 40.0], &[1.0; 4]),
        symbol("B", &[10.0, 10.0, 13.0], &[NAN, 1.0, 1.0]),
        symbol("C", &[10.0; 4], &[-1.0; 4]),
    ]);
    // B takes 0.5 of 1.5, and leaves A two thirds of the rest. It hands back 0.65.
    assert_near(backtest(FREE, &inputs).equity(), &[1.0, 1.5, 1.65, 2.75]);
}

#[test]
fn moving_capital_has_a_cost() {
    let inputs = inputs([
        symbol("A", &[10.0; 5], &[1.0; 5]),
        symbol("B", &[10.0; 4], &[NAN, NAN, -1.0, -1.0]),
    ]);
    let result = backtest("cost_bps: 100", &inputs);
    // A buys for 1%, sells half to fund B, and buys that half back. B holds only cash.
    let joined = 0.99 * 0.995;
    assert_near(
        result.equity(),
        &[1.0, 0.99, joined, joined * 0.995, joined * 0.995],
    );
    assert_near(&[result.metric("costs")], &[1.0 - joined * 0.995]);
}

#[test]
fn groups_are_held_between_rebalances() {
    let inputs = inputs([
        symbol("A", &[10.0, 20.0, 10.0], &[1.0; 3]),
        symbol("B", &[20.0, 10.0, 20.0], &[1.0; 3]),
        symbol("C", &[10.0; 3], &[-1.0; 3]),
        symbol("D", &[10.0; 3], &[-1.0; 3]),
    ]);
    let earned = |yaml| backtest(yaml, &inputs).numbers("groups", "group_2");
    assert_near(&earned("groups: 2, rebalance: 1mo"), &[0.0, 0.25, 0.0]);
    assert_near(&earned("groups: 2"), &[0.0, 0.25, 0.5625]);
}
