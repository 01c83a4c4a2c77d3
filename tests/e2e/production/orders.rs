//! Orders from holdings, by sums that can be done by hand.

use serde_json::Value;

use super::{json, sets};
use crate::fixtures::{date, warns};
use crate::support::Project;

/// It wants half of the capital in `BRK-B` at 30, and half short in `S` at 7.
const BOOK: &str = "\
nodes:
  prices: {kind: fetch, path: data/*.csv}
  rule:   {kind: rule, input: prices, score: close}
  trade:  {kind: backtest, input: rule, positions: top, top: 1, bottom: 1, rebalance: 1, cost_bps: 0}
";

fn project() -> Project {
    let project = Project::new(BOOK);
    for (symbol, closes) in [("BRK-B", [20, 20, 20, 30]), ("M", [10; 4]), ("S", [7; 4])] {
        // Adjusted prices are not the ones to order at.
        let line = |(bar, close): (usize, &i32)| format!("{},{close},{}\n", date(bar), close / 2);
        let lines = String::from_iter(closes.iter().enumerate().map(line));
        project.write(
            &format!("data/{symbol}.csv"),
            format!("date,close,adj close\n{lines}"),
        );
    }
    project
}

const ORDER: [&str; 6] = [
    "predict",
    "p.yaml",
    "--capital",
    "1000",
    "--holdings",
    "book.csv",
];

fn orders(project: &Project, book: &str, more: &[&str]) -> (Vec<String>, Value) {
    project.write("book.csv", book);
    let said = json(project, &[&ORDER, more]);
    let line = |own: &Value| {
        format!("{} {} {}", own["action"], own["shares"], own["symbol"]).replace('"', "")
    };
    (
        said["orders"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect(),
        said,
    )
}

#[test]
fn orders_close_first_change_sides_in_two_steps_and_leave_other_holdings_alone() {
    let project = project();
    let (lines, said) = orders(
        &project,
        "symbol,shares\nBRK-B,4\nM,-2.5\nS,10\nGLD,3\n",
        &["--to", "orders.csv"],
    );
    assert_eq!(
        lines,
        [
            "cover 2.5 M",
            "sell 10.0 S",
            "buy 12.0 BRK-B",
            "short 71.0 S"
        ]
    );
    assert_eq!(said["cash"], 1000.0 - 16.0 * 30.0 + 71.0 * 7.0);
    assert!(warns(
        &said,
        "left alone and are no part of the capital: GLD"
    ));
    let written = project.read("orders.csv");
    assert!(written.starts_with("symbol,action,shares,price,value,before,after,weight,time\n"));
    assert!(
        written.contains(&format!("BRK-B,buy,12,30,360,4,16,0.5,{}\n", date(3))),
        "{written}"
    );
    assert_eq!(
        orders(&project, "symbol,shares\nBRK-B,16\nS,-71\n", &[]).0,
        [""; 0]
    );
    assert_eq!(
        orders(&project, "symbol,shares\n", &[]).0,
        ["buy 16.0 BRK-B", "short 71.0 S"]
    );
}

#[test]
fn holdings_as_brokers_write_them() {
    let project = project();
    for book in [
        "\u{feff}\"Positions as of 01/04/2020\"\r\n\r\n\"Symbol\",\"Description\",\"Qty (Quantity)\",\"Price\"\r\n\"BRK/B\",\"BERKSHIRE\",\"1,004\",\"$30.00\"\r\n\"S\",\"S INC\",\"(10)\",\"$7.00\"\r\n\"Cash & Cash Investments\",\"--\",\"--\",\"--\"\r\n",
        "Ticker;Stück;Kurs\nBRK/B;1.000;30,00\nBRK/B;2;30,00\nBRK/B;2;30,00\ns;-10;7,00\n",
        "Symbol,Position,Quantity\nBRK/B,Long,1004\nS,Short,10\n",
        "Financial Instrument\tPosition\tSide\nBRK/B\t1004\tLong\nS\t10\tShort\n",
    ] {
        let lines = orders(&project, book, &[]).0.join(", ").to_uppercase();
        assert_eq!(lines, "SELL 988.0 BRK/B, SHORT 61.0 S", "{book}");
    }
    for (book, cause) in [
        (
            "symbol,weight\nS,0.5\n",
            "need the columns `symbol` and `shares`",
        ),
        (
            "symbol,shares\nS,many\n",
            "line 2: `many` is not a number of shares",
        ),
        (
            "date,symbol,shares\n2020-01-03,S,5\n2020-01-04,S,6\n",
            "several dates",
        ),
        ("symbol,shares\n,5\n,6\n", "no symbols"),
        ("symbol,shares\nS,\n", "an empty cell is not"),
        (
            "symbol,shares\nM,1\nM,2\nS,1,000\n",
            "more cells than the header",
        ),
    ] {
        project.write("book.csv", book);
        let error = project.fails(1, &[&ORDER[..], &["--to", "orders.csv"]].concat());
        assert!(
            error.contains(cause) && !project.path("orders.csv").exists(),
            "{error}"
        );
    }
    assert!(
        project
            .fails(2, &[&ORDER[..], &["--to", "./book.csv"]].concat())
            .contains("replace the holdings")
    );
    assert!(
        project
            .fails(2, &["predict", "p.yaml", "--capital", "-5"])
            .contains("above 0")
    );
}

#[test]
fn between_rebalances_the_book_drifts_and_nothing_is_traded() {
    let project = project();
    let long = |every| {
        sets(&[
            "rule.score=close - 8",
            "trade.bottom=null",
            "trade.top=2",
            "prices.adjust=false",
            every,
        ])
    };
    // It bought 20 at 20 and 40 at 10, which are now worth 1,000.
    let book = "symbol,shares\nBRK-B,20\nM,40\n";
    let (lines, said) = orders(&project, book, &long("trade.rebalance=1y"));
    assert!(
        lines.is_empty() && said["predictions"][0]["trades"] == false,
        "{said}"
    );
    assert_eq!(
        orders(&project, book, &long("trade.rebalance=3")).0,
        ["sell 4.0 BRK-B", "buy 10.0 M"]
    );
}

#[test]
fn accounts_of_one_symbol_share_the_capital_equally() {
    let own = sets(&[
        "rule={kind: rule, input: prices, long: close > 8}",
        "trade={kind: backtest, input: rule}",
    ]);
    assert_eq!(
        orders(&project(), "symbol,shares\nS,3\n", &own).0,
        ["sell 3.0 S", "buy 11.0 BRK-B", "buy 33.0 M"]
    );
}

#[test]
fn the_list_leads_with_what_changes() {
    let project = project();
    let flips = sets(&[
        "rule={kind: rule, input: prices, long: 'close > 8 or weekday == 5'}",
        "trade={kind: backtest, input: rule}",
    ]);
    let printed = project.ok(&[&["predict", "p.yaml"], &flips[..]].concat());
    let symbols = printed
        .lines()
        .skip(1)
        .filter_map(|line| line.split_whitespace().nth(1));
    assert_eq!(Vec::from_iter(symbols), ["S", "BRK-B", "M"], "{printed}");
}

#[test]
fn a_late_symbol_is_neither_ordered_nor_logged_and_its_bar_is_logged_once() {
    let project = crate::fixtures::project(BOOK);
    let whole = project.read("data/B.csv");
    project.write("data/B.csv", super::rows(&whole, 0..super::BARS - 1));
    let (lines, said) = orders(&project, "symbol,shares\nB,3\n", &[]);
    assert!(warns(&said, "end before the newest bar: B") && said["predictions"][1]["late"] == true);
    assert!(lines.iter().all(|line| line.ends_with('A')), "{lines:?}");
    project.write("data/B.csv", whole);
    project.ok(&["predict", "p.yaml"]);
    let log = project.read(said["log"].as_str().unwrap());
    assert!(
        log.contains(r#""symbol":"A""#) && !log.contains(r#""symbol":"B""#),
        "{log}"
    );
}
