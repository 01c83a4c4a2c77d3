//! What cannot be traded is not traded, through the binary.

use crate::fixtures::date;
use crate::support::{Project, metric};

/// Each bar is a price and a volume.
fn write(project: &Project, symbol: &str, first: usize, bars: &[(f64, u32)]) {
    let line = |(row, (price, volume)): (usize, &(f64, u32))| {
        format!("{},{price},{price},{volume}\n", date(first + row))
    };
    let lines = String::from_iter(bars.iter().enumerate().map(line));
    project.write(
        &format!("data/{symbol}.csv"),
        format!("date,open,close,volume\n{lines}"),
    );
}

fn trading(rule: &str, backtest: &str) -> Project {
    Project::new(&format!(
        "nodes:
  prices: {{kind: fetch, path: data/*.csv}}
  rule: {{kind: rule, input: prices, {rule}}}
  trade: {{kind: backtest, input: rule, cost_bps: 0, {backtest}}}"
    ))
}

#[test]
fn a_halted_holding_is_not_sold_to_fund_an_account_that_joins() {
    let project = trading("long: close > 0", "");
    write(
        &project,
        "A",
        0,
        &[[(100.0, 9); 4], [(100.0, 0); 4], [(10.0, 9); 4]].concat(),
    );
    write(&project, "B", 5, &[(50.0, 9); 7]);
    assert!((metric(&project.run(&[]), "trade", "total_return") + 0.9).abs() < 1e-12);
}

#[test]
fn under_top_a_rule_is_never_traded_against_its_side() {
    // Both symbols double. Against its side, either rule would lose or gain on one of them.
    for (rule, places, expected) in [
        ("long: close > 0", "top: 1, bottom: 1", 0.5),
        ("long: close < 0, short: close > 0", "top: 1", 0.0),
    ] {
        let project = trading(rule, &format!("positions: top, {places}"));
        for symbol in ["A", "B"] {
            write(
                &project,
                symbol,
                0,
                &[[(10.0, 9); 4], [(20.0, 9); 4]].concat(),
            );
        }
        assert_eq!(metric(&project.run(&[]), "trade", "total_return"), expected);
    }
}
