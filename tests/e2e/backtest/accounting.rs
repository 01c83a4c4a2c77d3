//! One account's money, against sums by hand.

use quantdag::nodes::results::METRICS;
use quantdag::table::{Clock, Column, FOLD, Frame, Index, Span};
use quantdag::trading::performance::{self, Year, compound, curve_metrics};

use super::harness::*;

const FREE: &str = "cost_bps: 0, fill: close";

fn year(periods: f64, risk_free: f64) -> Year {
    Year { periods, risk_free }
}

#[test]
fn sharpe_is_annualised_by_the_frequency_of_the_data() {
    let mut bars = closes("A", &compound([0.02, 0.0, 0.01, 0.01]));
    let months = (0..5).map(|month| Span::Months(1).shift(0, month));
    bars.index = Index::new(Clock::Date, months.collect(), 1);
    let result = backtest(FREE, &scored(bars, &[1.0; 5]));
    assert!((result.metric("sharpe") - 4.243).abs() < 5e-4);
}

#[test]
fn idle_bars_count_towards_sharpe() {
    let bars = closes("A", &[100.0, 101.0, 50.0, 200.0, 206.0]);
    let inputs = scored(bars, &[1.0, -1.0, -1.0, 1.0, 1.0]);
    let result = backtest(&format!("{FREE}, periods_per_year: 1"), &inputs);
    assert_near(&[result.metric("sharpe")], &[0.5_f64.sqrt()]);
    assert_near(&[result.metric("exposure")], &[0.5]);
}

#[test]
fn the_risk_free_rate_is_yearly() {
    let sharpe = performance::sharpe(&[-0.009, 0.001, 0.011], year(252.0, 0.0252));
    assert!((sharpe - 1.429).abs() < 5e-4);
}

#[test]
fn the_start_is_the_first_peak_and_returns_compound() {
    let metric = |equity: &[f64], name: &str| curve_metrics(equity, year(252.0, 0.0))[name];
    assert_near(&[metric(&[200.0, 160.0, 170.0], "max_drawdown")], &[0.2]);
    assert_near(&[metric(&compound([0.5, -0.5]), "total_return")], &[-0.25]);
}

#[test]
fn a_month_starts_at_the_close_before_it() {
    let days = [29, 30, 31, 40, 95].map(|day| day * quantdag::table::time::DAY);
    let months = performance::monthly_returns(&days, &[1.0, 1.1, 2.0, 2.2, 1.1]);
    let (starts, earned): (Vec<_>, Vec<_>) = months.into_iter().unzip();
    assert_eq!(
        starts,
        [0, 1, 3].map(|month| Span::Months(1).shift(0, month))
    );
    assert_near(&earned, &[0.1, 1.0, -0.5]);
}

#[test]
fn commission_is_paid_both_ways() {
    let round_trip = |exit: f64| {
        let inputs = scored(closes("A", &[100.0, exit]), &[1.0, -1.0]);
        backtest("cost_bps: 100, fill: close", &inputs)
    };
    let result = round_trip(110.0);
    assert_near(result.equity(), &[1.0, 1.079]);
    assert_near(&[result.metric("costs")], &[0.021]);
    assert_near(&result.numbers("trades", "profit"), &[0.079]);
    assert_eq!(round_trip(101.5).metric("win_rate"), 0.0);
}

#[test]
fn the_benchmark_starts_with_the_predictions() {
    let bars = closes("A", &[50.0, 80.0, 100.0, 110.0]);
    let predictions = scores(&bars, &[NAN, NAN, -1.0, -1.0]);
    for first in [0, 2] {
        let result = backtest(FREE, &inputs([(bars.clone(), predictions.slice(first..4))]));
        assert_near(&[result.metric("benchmark_return")], &[0.1]);
        assert_near(result.column("A", "equity"), &[NAN, NAN, 1.0, 1.0][first..]);
    }
}

#[test]
fn a_decision_fills_at_the_next_open_and_shares_are_then_held() {
    let (open, close) = ([9.0, 10.0, 8.0, 5.0], [9.0, 8.0, 6.0, 10.0]);
    let bars = Frame::daily("A", &[("open", &open), ("close", &close)]);
    let inputs = scored(bars, &[-1.0, -1.0, 0.5, -1.0]);
    let result = backtest("positions: long_short, cost_bps: 0", &inputs);
    assert_near(result.equity(), &[1.0, 1.2, 1.4, 3.0]);
    assert_near(result.column("A", "position"), &[-1.0, -1.0, 1.0, -1.0]);
    assert_near(
        result.column("A", "held"),
        &[0.0, -0.8 / 1.2, -0.6 / 1.4, 1.0],
    );
    assert_eq!(result.texts("trades", "exit"), ["signal", "open"]);
    assert_eq!(
        result.texts("trades", "entry_time"),
        ["1970-01-02", "1970-01-04"]
    );
    assert_near(&result.numbers("trades", "return"), &[0.5, 1.0]);
    // 1 is sold short; then 0.5 is bought back and 1.5 bought, out of 1.4.
    assert_near(
        &[result.metric("turnover")],
        &[(1.0 + 2.0 / 1.4) / 3.0 * 365.0],
    );
}

#[test]
fn no_order_fills_on_a_missing_price() {
    let (open, close) = ([10.0, NAN, 0.0, 20.0, NAN], [10.0, 5.0, 5.0, 22.0, NAN]);
    let bars = Frame::daily("A", &[("open", &open), ("close", &close)]);
    let result = backtest("cost_bps: 0", &scored(bars, &[1.0; 5]));
    assert_near(result.equity(), &[1.0, 1.0, 1.0, 1.1, 1.1]);
}

#[test]
fn slippage_and_borrowing_are_costs() {
    let inputs = scored(closes("A", &[100.0; 3]), &[-1.0; 3]);
    let result = backtest(
        &format!("{FREE}, positions: long_short, slippage_bps: 100, borrow_rate: 0.365"),
        &inputs,
    );
    let (short, slipped) = (100.0 / 99.0, 1.0 / 99.0);
    let paid = [0.0, slipped + 0.001 * short, slipped + 0.002 * short];
    assert_near(result.equity(), &paid.map(|paid| 1.0 - paid));
    assert_near(&[result.metric("costs")], &paid[2..]);
}

#[test]
fn a_ruined_account_stays_at_zero() {
    let inputs = scored(closes("A", &[10.0, 15.0, 30.0, 5.0, 1.0]), &[-1.0; 5]);
    let result = backtest(&format!("{FREE}, positions: long_short"), &inputs);
    assert_near(result.equity(), &[1.0, 0.5, 0.0, 0.0, 0.0]);
    assert_near(result.column("A", "position"), &[-1.0, -1.0, 0.0, 0.0, 0.0]);
    assert_near(&result.numbers("trades", "profit"), &[-1.0]);
    assert_eq!(
        (result.metric("cagr"), result.metric("max_drawdown")),
        (-1.0, 1.0)
    );
    assert!(result.warns("lost everything on 1970-01-03"));
}

#[test]
fn a_gap_fills_at_the_open_and_the_stop_comes_before_the_target() {
    let exit = |bar: [f64; 4], score: f64| {
        let inputs = scored(candles("A", &[[100.0; 4], [100.0; 4], bar]), &[score; 3]);
        let settings = "positions: long_short, cost_bps: 0, stop_loss: 0.05, take_profit: 0.1";
        let result = backtest(settings, &inputs);
        let price = result.numbers("trades", "exit_price")[0];
        format!("{} {price:.2}", result.texts("trades", "exit")[0])
    };
    assert_eq!(exit([100.0, 120.0, 80.0, 115.0], 1.0), "stop_loss 95.00");
    assert_eq!(exit([100.0, 120.0, 80.0, 85.0], -1.0), "stop_loss 105.00");
    assert_eq!(exit([90.0, 120.0, 80.0, 115.0], 1.0), "stop_loss 90.00");
    assert_eq!(exit([112.0, 120.0, 80.0, 85.0], 1.0), "take_profit 112.00");
    assert_eq!(exit([100.0, 101.0, 85.0, 100.0], -1.0), "take_profit 90.00");
    assert_eq!(exit([100.0, NAN, NAN, 70.0], 1.0), "stop_loss 70.00");
    assert_eq!(exit([100.0, 109.0, 96.0, 101.0], 1.0), "open 101.00");
}

#[test]
fn a_stopped_side_stays_shut_until_the_signal_changes_or_a_rebalance() {
    let bars = closes("A", &[100.0, 90.0, 90.0, 90.0, 90.0]);
    let inputs = scored(bars, &[1.0, 1.0, 1.0, -1.0, 1.0]);
    let result = backtest(&format!("{FREE}, stop_loss: 0.05"), &inputs);
    assert_near(result.column("A", "position"), &[1.0, 0.0, 0.0, 0.0, 1.0]);
    let result = backtest(&format!("{FREE}, stop_loss: 0.05, rebalance: 2"), &inputs);
    assert_near(result.column("A", "position"), &[1.0, 0.0, 1.0, 1.0, 1.0]);
}

#[test]
fn folds_chain_to_the_whole() {
    let bars = closes("A", &[100.0, 110.0, 121.0, 60.5, 121.0]);
    let mut predictions = scores(&bars, &[1.0, -1.0, 1.0, 1.0, 1.0]);
    let folds = vec![0.0, 0.0, 0.0, 1.0, 1.0];
    predictions.columns.push(Column::internal(FOLD, folds));
    let result = backtest(FREE, &inputs([(bars, predictions)]));
    let by_fold = |name: &str| {
        let folds = result.findings.scores.folds.values();
        folds.map(|metrics| metrics[name]).collect::<Vec<_>>()
    };
    assert_near(&by_fold("total_return"), &[0.1, 0.0]);
    assert_near(&by_fold("max_drawdown"), &[0.0, 0.5]);
    assert_near(&by_fold("trades"), &[2.0, 0.0]);
}

#[test]
fn a_named_benchmark_is_compared_on_the_dates_that_both_have() {
    let bars = closes("A", &[1.0, 10.0, 12.0, 12.0, 15.0]);
    let predictions = scores(&bars, &[1.0; 5]).slice(1..5);
    let index = Frame::daily(
        "INDEX",
        &[("close", &[5.0, 100.0, 110.0, 0.5, 120.0, 999.0])],
    );
    let inputs = inputs([(bars, predictions)]);
    let settings = format!("{FREE}, benchmark: index");
    let with = |rows: &[usize]| inputs.clone().with("benchmark", index.take(rows));
    let result = backtest(&settings, &with(&[0, 1, 2, 4, 5]));
    // On the three shared dates, 20% and 25% against 10% and 1/11.
    assert_near(&[result.metric("beta")], &[0.05 / (1.0 / 11.0 - 0.1)]);
    assert_near(result.column("A", "benchmark"), &[1.0, 1.1, 1.1, 1.2]);
    assert_near(&[result.metric("excess_return")], &[0.3]);
    let names = METRICS.iter().map(|metric| metric.0);
    assert!(names.eq(result.findings.scores.overall.keys()));
    assert!(backtest(&settings, &with(&[2, 4])).warns("does not cover"));
    assert!(refusal(&settings, &with(&[5])).contains("no bars from 1970-01-02 to 1970-01-05"));
}
