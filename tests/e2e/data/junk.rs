//! Odd prices, and symbols that are left out or that must not stop the others.

use jiff::ToSpan;
use jiff::civil::date;

use super::{fetching, warnings};
use crate::support::Project;

/// Daily rows under `header`.
fn daily(header: &str, rows: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let rows = date(2024, 1, 1).series(1.day()).zip(rows);
    let rows = String::from_iter(rows.map(|(day, row)| format!("{day},{row}\n")));
    format!("date,{header}\n{rows}")
}

fn adjusted(rows: &[&str]) -> [Vec<f64>; 2] {
    let project = fetching("path: A.csv");
    project.write("A.csv", daily("close,adj_close,volume", rows));
    let bars = project.show("prices", &[]);
    ["close", "volume"].map(|name| bars.numbers(name))
}

#[test]
fn close_times_volume_is_the_value_traded() {
    let dividend = adjusted(&["100,50,1000", "50,50,1000"]);
    assert_eq!(dividend, [[100.0, 100.0], [1000.0, 500.0]]);
    let split = adjusted(&["500,100,1000", "100,100,5000"]);
    assert_eq!(split, [[500.0, 500.0], [1000.0, 1000.0]]);
}

#[test]
fn a_close_adjusted_below_zero_still_gives_the_returns() {
    for (rows, expected) in [
        // A payout of 1, and then a rise of a third, by a multiplier of -0.5.
        (
            ["10,-4.5,1", "9,-4.5,1", "12,-6,1"],
            [10.0, 10.0, 40.0 / 3.0],
        ),
        // The same with 13.5 subtracted.
        (
            ["10,-4.5,1", "9,-4.5,1", "12,-1.5,1"],
            [10.0, 10.0, 40.0 / 3.0],
        ),
        (["10,-1,1", "12,1,1", "15,4,1"], [10.0, 12.0, 15.0]),
    ] {
        let [closes, _] = adjusted(&rows);
        let is_near = closes
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() < 1e-12);
        assert!(is_near, "{rows:?}: {closes:?}");
    }
}

#[test]
fn a_negative_price_is_a_price() {
    let project = fetching("path: A.csv");
    let rows = ["20,20.5,17,18", "17,17.5,-40,-37", "-14,13,-16,11"];
    project.write("A.csv", daily("open,high,low,close", rows));
    assert_eq!(
        project.show("prices", &[]).numbers("low"),
        [17.0, -40.0, -16.0]
    );
    assert_eq!(project.run(&[])["warnings"].as_array().unwrap().len(), 1);
    assert!(warnings(&project).contains("counts as a price: 2"));
}

#[test]
fn jumps_make_one_warning_whether_or_not_the_series_is_adjusted() {
    let project = fetching("path: '*.csv'");
    for (name, after) in [("UP", 4500), ("DOWN", 10)] {
        let closes = [100, 100, after, after];
        project.write(&format!("{name}.csv"), daily("close", closes));
        let both = closes.map(|close| format!("{close},{close}"));
        project.write(&format!("{name}ADJ.csv"), daily("close,adj_close", both));
    }
    assert_eq!(
        warnings(&project),
        r#"["prices (DOWN, DOWNADJ, UP, UPADJ): bars with a jump that looks like an unadjusted split: 4"]"#
    );
    let faults = project.show("prices", &["--table", "faults"]);
    assert_eq!(faults.texts("first"), ["2024-01-03"; 4]);
}

#[test]
fn exclude_takes_names_and_globs_of_symbols_and_files() {
    let project = fetching("path: '*/*.csv'");
    project.write("old/ALL.csv", daily("symbol,close", ["A,1", "AW,2", "B,3"]));
    project.write("new/C.csv", daily("close", [4]));
    project.write("new/DEAD.csv", "date,close\n");
    for (exclude, left) in [
        ("DEAD", "A AW B C"),
        ("[DEAD.csv, 'A*']", "B C"),
        ("[DEAD, '*W', C]", "A B"),
        ("['new/*']", "A AW B"),
        ("['D*.csv', old/ALL.csv]", "C"),
    ] {
        let set = ["--set", &format!("prices.exclude={exclude}")];
        assert_eq!(project.show("prices", &set).texts("symbol").join(" "), left);
        assert_eq!(project.run(&set)["warnings"].to_string(), "[]", "{exclude}");
    }
    let said = project.fails(1, &["run", "p.yaml", "--set", "prices.exclude=['*']"]);
    assert!(said.contains("`exclude` leaves no symbol"), "{said}");
}

#[test]
fn a_constant_window_gives_exact_values() {
    let level = [
        "sma",
        "mean",
        "wma",
        "trima",
        "linearreg",
        "tsf",
        "bbands_upper",
        "hma",
    ];
    let zero = ["std", "stddev", "var", "avgdev", "linearreg_slope"];
    let formulas = level.iter().chain(&zero).chain(&["zscore", "skew", "sum"]);
    let columns = String::from_iter(formulas.map(|name| format!("{name}_: '{name}(close, 4)', ")));
    let project = fetching(&format!(
        "path: A.csv}}\n  ta: {{kind: indicators, input: prices, columns: {{{columns}}}"
    ));
    let closes = [
        11.97,
        10.39,
        9_876_543.21,
        11.1,
        10.7,
        10.7,
        10.7,
        10.7,
        10.7,
        10.7,
        14.7,
    ];
    project.write("A.csv", daily("close", closes));
    let shown = project.show("ta", &[]);
    let flat = |name: &str| shown.numbers(&format!("{name}_"))[8..10].to_vec();
    level
        .iter()
        .for_each(|name| assert_eq!(flat(name), [10.7; 2], "{name}"));
    zero.iter()
        .for_each(|name| assert_eq!(flat(name), [0.0; 2], "{name}"));
    assert_eq!(flat("sum"), [4.0 * 10.7; 2]);
    assert!(
        [flat("zscore"), flat("skew")]
            .concat()
            .iter()
            .all(|value| value.is_nan())
    );
    assert!((shown.numbers("sma_")[10] - 11.7).abs() < 1e-8);
}

#[test]
fn no_junk_symbol_stops_a_feature_node() {
    let steps = [
        "indicators, set: classic31",
        "detrend, method: log",
        "impute",
        "impute, method: median",
        "scale",
        "scale, method: robust",
        "scale, method: quantile",
        "outliers",
        "outliers, method: distance_iqr, action: clip",
        "outliers, method: zscore, action: sample",
        "select, min_variance: 0, max_correlation: 0.99",
        "select, labels: target, min_correlation: 0.001",
        "select, labels: target, top: 1",
        "dwt, wavelet: haar, level: 1, window: 8",
        "resample, every: 2d",
    ];
    let project = Project::new("");
    let header = "open,high,low,close,volume";
    let moving = |row: i32| {
        let price = 100.0 + f64::from(row * row % 17);
        format!("{price},120,99,{},{}", price + 1.0, 9 + row % 5)
    };
    project.write("data/GOOD.csv", daily(header, (0..260).map(moving)));
    project.write("data/ONE.csv", daily(header, ["0,1,1,1,0"]));
    project.write("data/FLAT.csv", daily(header, ["5,5,5,5,0"; 260]));
    project.write("data/BLANK.csv", daily(header, ["0,0,0,0,"; 260]));
    project.write("data/EMPTY.csv", daily(header, [""; 0]));
    for step in steps {
        let bars = if step.starts_with("resample") {
            "step"
        } else {
            "prices"
        };
        let pipeline = format!(
            "split: {{train: 110, test: 100}}
nodes:
  prices: {{kind: fetch, path: data/*.csv}}
  step: {{input: prices, kind: {step}}}
  target: {{kind: label, input: {bars}}}
  model: {{kind: classifier, input: step, labels: target, model: boosted_trees, trees: 2}}"
        );
        project.write("p.yaml", pipeline);
        for scope in ["scope=symbol", "scope=pooled"] {
            let output = project.call(&["show", "p.yaml", "step", "--set", scope]);
            assert_eq!(output.code, Some(0), "{step}, {scope}: {}", output.stderr);
            assert!(output.stdout.contains(",GOOD,"), "{step}, {scope}");
        }
    }
}

#[test]
fn a_fold_in_which_select_keeps_nothing_is_skipped_and_named() {
    let project = Project::new(
        "split: {train: 40, test: 40, window: rolling}
nodes:
  prices: {kind: fetch, path: A.csv}
  kept: {kind: select, input: prices, min_variance: 0}
  target: {kind: label, input: prices}
  model: {kind: classifier, input: kept, labels: target, model: logistic}",
    );
    let close = |row: i32| if row < 40 { 50 } else { 50 + row * row % 7 };
    project.write("A.csv", daily("close", (0..160).map(close)));
    let said = warnings(&project);
    assert!(
        said.contains("kept (A): folds skipped because no column passes `min_variance`: 1"),
        "{said}"
    );
    assert_eq!(project.show("model", &[]).rows.len(), 80);
}
