//! Universe files: open ends, and rows that apply to nothing.

use crate::support::{Output, Project};

/// The scores of a rule that buys whatever is in the universe, over three days of `A` and `B`.
fn bought(universe: &str, more: &str) -> (Vec<String>, String) {
    let project = Project::new(&format!(
        "nodes:\n  prices: {{kind: fetch, path: prices.csv, universe: u.csv{more}}}\n  rule: {{kind: rule, input: prices, long: close > 0}}\n  trade: {{kind: backtest, input: rule, fill: close}}\n"
    ));
    project.write(
        "prices.csv",
        "date,A,B\n2024-03-13,10,20\n2024-03-14,11,21\n2024-03-15,12,22\n2024-03-18,12,22\n",
    );
    project.write("u.csv", universe);
    let Output { stdout, stderr, .. } =
        project.call(&["show", "p.yaml", "trade", "--table", "trades"]);
    let entry = |line: &str| {
        line.split(',')
            .step_by(2)
            .take(2)
            .collect::<Vec<_>>()
            .join(" ")
    };
    (stdout.lines().skip(1).map(entry).collect(), stderr)
}

#[test]
fn the_last_year_that_a_database_holds_is_an_open_end() {
    for (from, to) in [
        ("2024-03-14", "9999-12-31"),
        ("2024-03-14", "9999-12-31 23:59:59"),
        ("20240314", "99991231"),
        ("3/14/2024", "12/31/9999"),
        ("14 Mar 2024", "31 Dec 9999"),
        ("\"March 14, 2024\"", "\"December 31, 9999\""),
        ("14MAR2024", "31DEC9999"),
        ("2024-03-14", "Present"),
    ] {
        let (entries, said) = bought(
            &format!("symbol,from,to\nA,{from},{to}\nB,0001-01-01,\n"),
            "",
        );
        assert_eq!(entries, ["A 2024-03-14", "B 2024-03-13"], "{to}: {said}");
    }
}

#[test]
fn no_row_is_dropped_silently() {
    let universe = "symbol,from,to\nA,,\nB,,\n,2024-01-02,2024-02-01\na,2024-01-02,\nGONE,2020-01-02,2020-02-03\n";
    let (nameless, case, gone) = (
        "rows with no symbol are left out: 1, the first at line 4",
        "rows of u.csv differ",
        "(GONE): rows of u.csv have no prices",
    );
    let said = bought(universe, "").1;
    assert!(
        [nameless, case, gone]
            .iter()
            .all(|words| said.contains(words)),
        "{said}"
    );
    let said = bought(universe, ", symbols: A").1;
    assert!(said.contains(case) && !said.contains(gone), "{said}");
}

#[test]
fn a_bad_date_counts_only_for_a_symbol_that_is_read() {
    let universe = "symbol,from,to\nA,,\nB,soon,\n";
    assert_eq!(bought(universe, ", symbols: A").0, ["A 2024-03-13"]);
    let said = bought(universe, "").1;
    assert!(
        said.contains("u.csv: line 3: `soon` is not a date"),
        "{said}"
    );
}
