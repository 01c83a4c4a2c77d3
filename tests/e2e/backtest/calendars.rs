//! Years, benchmarks and orders on bars that keep different times.

use jiff::ToSpan;
use jiff::civil::{Date, Weekday, date};
use quantdag::table::time::HOUR;
use quantdag::table::{Clock, Frame, Index};

use super::harness::*;
use crate::support::{Project, metric};

const HELD: &str = "
nodes:
  prices: {kind: fetch, path: 'own/*.csv'}
  always: {kind: rule, input: prices, long: close > 0}
  trade:  {kind: backtest, input: always, fill: close, cost_bps: 0}
";

/// The days from the start of 2020 to the start of 2024, but for those that are `closed`.
fn days(closed: &[Weekday]) -> Vec<Date> {
    let all = date(2020, 1, 1).series(1.day()).take(1462);
    all.filter(|day| !closed.contains(&day.weekday())).collect()
}

fn weekdays() -> Vec<Date> {
    days(&[Weekday::Saturday, Weekday::Sunday])
}

/// A price that grows by 10% a year, and wobbles except on the first and last days.
fn price(day: Date) -> f64 {
    let elapsed = f64::from((day - date(2020, 1, 1)).get_days());
    1.1_f64.powf(elapsed / 365.25) * (100.0 + (elapsed * (elapsed - 1461.0)).sin())
}

fn file(days: &[Date], stamp: impl Fn(Date) -> String) -> String {
    let rows = days
        .iter()
        .map(|&day| format!("{},{}\n", stamp(day), price(day)));
    format!("date,close\n{}", String::from_iter(rows))
}

fn dated(days: &[Date]) -> String {
    file(days, |day| day.to_string())
}

#[test]
fn a_year_is_elapsed_time() {
    let project = Project::new(HELD);
    project.write("own/A.csv", dated(&days(&[Weekday::Saturday])));
    assert_near(&[metric(&project.run(&[]), "trade", "cagr")], &[0.1]);
    project.write("own/A.csv", dated(&weekdays()));
    project.write("own/B.csv", dated(&days(&[])[1005..]));
    let run = project.run(&[]);
    let yearly = (1.0 + metric(&run, "trade", "total_return")).powf(0.25) - 1.0;
    assert_near(&[metric(&run, "trade", "cagr")], &[yearly]);
}

#[test]
fn a_benchmark_is_matched_by_date_however_it_is_stamped() {
    let all = weekdays();
    let holidays = Vec::from_iter(all.iter().copied().filter(|day| day.day() != 13));
    let fridays = Vec::from_iter(
        all.iter()
            .copied()
            .filter(|day| day.weekday() == Weekday::Friday),
    );
    let eve = |day: Date| format!("{}T15:00:00Z", day.yesterday().unwrap());
    let files = [
        (file(&all, |day| format!("{day}T21:00:00Z")), ", delay: 0s"),
        (file(&all, |day| format!("{day}T21:00:00Z")), ""),
        (file(&all, |day| format!("{day}T09:30:00-05:00")), ""),
        (file(&all, eve), ""),
        (dated(&all[700..]), ""),
        (dated(&all[..300]), ""),
        (dated(&holidays), ""),
        (dated(&fridays), ""),
        (dated(&days(&[])), ""),
    ];
    for (number, (index, more)) in files.into_iter().enumerate() {
        let project = Project::new(&format!(
            "{HELD}  index: {{kind: fetch, path: index.csv{more}}}\n"
        ));
        project.write("own/A.csv", dated(&all));
        project.write("index.csv", index);
        let run = project.run(&["--set", "trade.benchmark=index"]);
        let [beta, excess] = ["beta", "excess_return"].map(|name| metric(&run, "trade", name));
        assert!(
            (beta - 1.0).abs() + excess.abs() < 1e-9,
            "{number}: {beta}, {excess}"
        );
    }
}

#[test]
fn a_rebalance_cannot_be_shorter_than_a_bar() {
    let project = Project::new(HELD);
    project.write("own/A.csv", dated(&weekdays()));
    let refused = project.call(&["run", "p.yaml", "--set", "trade.rebalance=1m"]);
    assert!(
        refused.code != Some(0) && refused.stderr.contains("did you mean `1mo`?"),
        "{}",
        refused.stderr
    );
}

fn hourly(
    name: &str,
    stamps: &[i64],
    hours: i64,
    prices: [&[f64]; 2],
    score: &[f64],
) -> (Frame, Frame) {
    let mut bars = Frame::daily(name, &[("open", prices[0]), ("close", prices[1])]);
    let stamps = stamps
        .iter()
        .map(|half_hours| half_hours * HOUR / 2)
        .collect();
    bars.index = Index::new(Clock::Naive, stamps, hours * HOUR);
    (bars.clone(), scores(&bars, score))
}

#[test]
fn an_order_is_sized_on_prices_known_by_then() {
    // B is bought at 02:30, while the bar in which A moves is half over.
    let size = |close: f64| {
        let a = hourly(
            "A",
            &[0, 2, 4, 6],
            1,
            [&[10.0; 4], &[10.0, 10.0, close, 10.0]],
            &[1.0; 4],
        );
        let b = hourly(
            "B",
            &[1, 3, 5, 7],
            1,
            [&[10.0; 4], &[10.0; 4]],
            &[-1.0, -1.0, -1.0, -1.0],
        );
        let late = (b.0, b.1.slice(1..4));
        let result = backtest(
            "positions: top, top: 1, bottom: 1, cost_bps: 10",
            &inputs([a, late]),
        );
        result.numbers("trades", "costs")[1] / 0.001
    };
    assert_near(&[size(14.0)], &[size(10.0)]);
    // It gets what is left beside A's half and A's commission.
    assert!((size(14.0) - 0.4995).abs() < 1e-6);
}

#[test]
fn a_longer_bar_is_ranked_only_once_it_has_ended() {
    let short = hourly("A", &[0, 2, 4, 6], 1, [&[10.0; 4]; 2], &[1.0; 4]);
    let long = hourly("B", &[0, 6], 3, [&[10.0; 2]; 2], &[2.0; 2]);
    let result = backtest("positions: top, top: 1", &inputs([short, long]));
    assert_near(result.column("A", "position"), &[1.0, 1.0, 0.0, 0.0]);
}
