//! What `fetch` makes of files and of its built-in sources.

use super::{fetching, warnings};
use crate::support::Project;

#[test]
fn adjusting_removes_a_split_and_keeps_the_first_quotes() {
    let project = fetching("path: A.csv");
    project.write(
        "A.csv",
        "Date,Open,High,Low,Close,Adj Close\n2024-03-07,78,82,76,80,40\n2024-03-08,39,41,38,40,40\n",
    );
    let bars = project.show("prices", &[]);
    assert_eq!(
        bars.columns,
        ["time", "symbol", "open", "high", "low", "close"]
    );
    assert_eq!(bars.rows[0][2..], ["78", "82", "76", "80"]);
    assert_eq!(bars.rows[1][2..], bars.rows[0][2..]);
    assert_eq!(warnings(&project), "[]");

    let later = project.show("prices", &["--set", "prices.start=2024-03-08"]);
    assert_eq!(later.numbers("close"), [40.0]);
    let quoted = project.run(&["--set", "prices.adjust=false"])["warnings"].to_string();
    assert!(quoted.contains("unadjusted split: 1"), "{quoted}");
}

#[test]
fn the_sample_has_right_returns_across_splits() {
    let project = fetching("source: sample, start: 2005-02-25, end: 2005-02-28");
    let bars = project.show("prices", &[]);
    assert_eq!(bars.rows.len(), 8);
    let close = bars.numbers("close");
    assert_eq!((bars.texts("symbol")[0], close[0]), ("AAPL", 88.99));
    // Quoted at 44.86 after a 2-for-1 split.
    assert!((close[1] - 2.0 * 44.86).abs() < 1e-6, "{close:?}");
}

#[test]
fn bars_that_cannot_be_right_are_named() {
    let project = fetching("path: A.csv");
    project.write(
        "A.csv",
        "date,open,high,low,close\n2024-03-06,0,11,9,10\n2024-03-07,10,9,11,10\n2024-03-08,10,11,9,0\n",
    );
    let bars = project.show("prices", &[]);
    assert_eq!(bars.texts("open"), ["", "10", "10"]);
    assert_eq!(bars.texts("close"), ["10", "10", ""]);
    let said = warnings(&project);
    assert!(said.contains("zero, which counts as missing: 2"), "{said}");
    assert!(
        said.contains("do not enclose their open and close: 1"),
        "{said}"
    );
    let faults = project.show("prices", &["--table", "faults"]);
    assert_eq!(faults.texts("first"), ["2024-03-06", "2024-03-07"]);
}

#[test]
fn symbols_stay_as_typed_and_a_wrong_one_is_an_error() {
    let project =
        fetching("path: all.csv, symbols: [ON, NO, 0700, 600519], extra: [Open Interest]");
    let rows =
        ["ON", "NO", "0700", "600519", "NA"].map(|symbol| format!("{symbol},2024-03-08,1,7\n"));
    project.write(
        "all.csv",
        format!("ticker,date,close,open_interest\n{}", rows.concat()),
    );
    let bars = project.show("prices", &[]);
    assert_eq!(bars.texts("symbol"), ["0700", "600519", "NO", "ON"]);
    assert_eq!(bars.numbers("Open Interest"), [7.0; 4]);
    let said = project.fails(1, &["run", "p.yaml", "--set", "prices.symbols=600518"]);
    assert!(said.contains("did you mean `600519`?"), "{said}");
}

#[test]
fn a_symbol_may_span_files_in_a_folder_with_glob_characters() {
    let project = Project::new("");
    project.write(
        "x [1]/p.yaml",
        "nodes:\n  prices: {kind: fetch, path: '*.csv', symbol: A}",
    );
    project.write(
        "x [1]/new.csv",
        "date,close\n2024-03-07,11\n2024-03-08,12\n",
    );
    project.write(
        "x [1]/old.csv",
        "date,close\n2024-03-06,10\n2024-03-07,11\n",
    );
    let show = ["show", "x [1]/p.yaml", "prices"];
    let output = project.call(&show);
    assert_eq!(
        output.stdout,
        "time,symbol,close\n2024-03-06,A,10\n2024-03-07,A,11\n2024-03-08,A,12\n"
    );
    assert!(output.stderr.contains("duplicate rows are merged: 1"));
    project.write("x [1]/old.csv", "date,close\n2024-03-07,11.5\n");
    let said = project.fails(1, &show);
    assert!(
        said.contains("new.csv and old.csv give different values for A at 2024-03-07"),
        "{said}"
    );
}

#[test]
fn a_symbol_is_bought_only_inside_its_membership() {
    let project = Project::new(
        "nodes:
  prices: {kind: fetch, source: synthetic, symbols: 2, bars: 6, universe: index.csv}
  always: {kind: rule, input: prices, long: close > 0}
  trade: {kind: backtest, input: always}",
    );
    project.write(
        "index.csv",
        "symbol,from,to\nSYN001,2000-01-04,2000-01-05\nSYN001,2000-01-07,\n",
    );
    let positions = project.show("trade", &[]).numbers("position");
    assert_eq!(positions[1..6], [1.0, 1.0, 0.0, 1.0, 1.0]);
    assert!(
        positions[6..]
            .iter()
            .chain(&positions[..1])
            .all(|&weight| weight != 1.0)
    );
    assert!(warnings(&project).contains("(SYN002): not in index.csv"));
    project.write("index.csv", "symbol,from,to\nSYN001,,\nSYN002,,\n");
    assert_eq!(project.show("trade", &[]).numbers("position"), [1.0; 12]);
}

#[test]
fn wrong_parameters_are_refused_before_anything_runs() {
    for (parameters, words) in [
        ("start: 2020-01-01", "either `path` or `source`"),
        ("source: sample, start: 01/02/2020", "not a date"),
        (
            "source: sample, start: 2020-01-02, end: 2020-01-01",
            "before `start`",
        ),
        ("source: sample, signal: 0.1", "only to `source: synthetic`"),
        ("source: synthetic, symbols: [A, B]", "a count"),
        ("source: synthetic, bars: 20000000", "year 9000"),
        ("source: yahoo", "name the `symbols`"),
        ("source: yahoo, symbols: A, interval: 4h", "no bars of 4h"),
        ("path: a.csv, timezone: Mars/Olympus", "not a time zone"),
        ("path: a.csv, extra: [close]", "already a column"),
    ] {
        let said = fetching(parameters).fails(2, &["check", "p.yaml"]);
        assert!(said.contains(words), "{parameters}: {said}");
    }
}
