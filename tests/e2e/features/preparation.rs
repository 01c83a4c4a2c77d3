//! `detrend`, `impute`, `scale`, `outliers` and `select`.

use super::reference::{
    MISSING, assert_digest, assert_values, csv, generated, of_symbol, project, section,
};
use crate::support::{Project, metric};

const FOLD: [&str; 2] = ["--fold", "0"];

/// One fold that trains on all but the last `tested` closes.
fn holdout(closes: &[f64], tested: usize, nodes: &str) -> Project {
    let split = format!(
        "split: {{train: {}, test: {tested}}}",
        closes.len() - tested
    );
    project(&split, nodes, &[("close", closes)])
}

#[test]
fn nodes_agree_with_scikit_learn_and_pandas() {
    for (node, columns) in section("prepared") {
        let project = generated(&format!(
            "x: {{kind: indicators, input: prices, columns: {{move: diff(close), volume: volume, gappy: 'if(volume < 5000, close, 0 / 0)'}}}}
             node: {{input: x, kind: {node}}}
             passed: {{kind: select, input: node, min_variance: 0}}"
        ));
        // The fitted `select` gives every node a fold, with its training rows.
        let (shown, columns) = (project.show("passed", &FOLD), columns.as_object().unwrap());
        assert!(
            shown
                .columns
                .iter()
                .filter(|name| *name != "part")
                .skip(2)
                .eq(columns.keys()),
            "{node}"
        );
        for (name, expected) in columns {
            assert_digest(&shown.numbers(name), expected, &format!("{node}: {name}"));
        }
    }
}

#[test]
fn selection_by_correlation_agrees_with_pandas() {
    for (parameters, kept) in section("selections") {
        let project = generated(&format!(
            "ta: {{kind: indicators, input: prices, set: classic31}}
             forward: {{kind: label, input: prices, method: return, horizon: 5}}
             chosen: {{kind: select, input: ta, {parameters}}}"
        ));
        assert_eq!(
            project.show("chosen", &[]).columns[2..],
            kept.as_array().unwrap()[..],
            "{parameters}"
        );
    }
}

#[test]
fn test_values_are_not_clipped_and_constants_give_zero() {
    let nodes = |method| {
        format!(
        "x: {{kind: indicators, input: prices, columns: {{x: close - 1, constant: 'if(close > 20, 5, 0.1)'}}}}
         scaled: {{kind: scale, input: x, method: {method}}}"
    )
    };
    for (method, expected) in [
        ("minmax", 2.0),
        ("standard", 3.0),
        ("robust", 3.0),
        ("quantile", 9.0),
    ] {
        let shown = holdout(&[1.0, 11.0, 21.0], 1, &nodes(method)).show("scaled", &[]);
        assert_values(&shown.numbers("x"), &[expected]);
        assert_eq!(
            shown
                .texts("constant")
                .concat()
                .parse::<f64>()
                .unwrap()
                .to_bits(),
            0,
            "{method}"
        );
    }
}

#[test]
fn a_rare_flag_survives_robust_scaling_and_buckets() {
    let mut closes = [1.0; 42];
    (closes[7], closes[41]) = (2.0, 2.0);
    for (method, expected) in [("robust", [0.0, 1.0]), ("quantile", [4.0, 9.0])] {
        let project = holdout(
            &closes,
            2,
            &format!("scaled: {{kind: scale, input: prices, method: {method}}}"),
        );
        assert_values(&project.show("scaled", &[]).numbers("close"), &expected);
    }
}

#[test]
fn ranks_count_only_members_with_a_value() {
    let project = project(
        "scope: pooled",
        "ranked: {kind: scale, input: prices, method: rank}",
        &[("close", &[1.0, 5.0, 9.0])],
    );
    project.write("data/B.csv", csv(&[("close", &[2.0, 5.0])]));
    project.write("data/C.csv", csv(&[("close", &[3.0, 7.0, 8.0])]));
    project.write(
        "universe.csv",
        "symbol,from,to\nA,1970-01-01,\nB,1970-01-01,\nC,1970-01-02,\n",
    );
    let shown = project.show("ranked", &["--set", "prices.universe=universe.csv"]);
    assert_values(&of_symbol(&shown, "A", "close"), &[0.5, 0.5, 1.0]);
    assert_values(&of_symbol(&shown, "B", "close"), &[1.0, 0.5]);
    assert_values(&of_symbol(&shown, "C", "close"), &[MISSING, 1.0, 0.5]);
    assert!(
        project
            .fails(2, &["run", "p.yaml", "--set", "scope=symbol"])
            .contains("pooled")
    );
}

#[test]
fn a_dropped_outlier_trains_nothing_and_test_rows_stay() {
    let nodes = "kept: {kind: outliers, input: prices}
                 scaled: {kind: scale, input: kept, method: minmax}";
    let project = holdout(
        &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 100.0, 101.0],
        2,
        nodes,
    );
    assert_values(&project.show("kept", &[]).numbers("close"), &[100.0, 101.0]);

    let project = holdout(&[1.0, 2.0, 90.0, 3.0, 5.0, 9.0], 1, nodes);
    assert_values(
        &project.show("scaled", &FOLD).numbers("close"),
        &[0.0, 0.25, 22.25, 0.5, 1.0, 2.0],
    );
    assert_eq!(metric(&project.run(&[]), "kept", "outlier_share"), 0.2);
}

#[test]
fn an_outlier_removes_no_bar_from_labels_or_a_backtest() {
    let nodes = "kept: {kind: outliers, input: prices, method: bounds, min: 90}
                 target: {kind: label, input: prices, method: return}
                 always: {kind: rule, input: kept, long: close > 0}
                 trade: {kind: backtest, input: always, fill: close, cost_bps: 0}";
    let project = project("", nodes, &[("close", &[100.0, 50.0, 110.0])]);
    assert_values(
        &project.show("target", &[]).numbers("label"),
        &[-0.5, 1.2, MISSING],
    );
    assert_values(
        &project.show("trade", &[]).numbers("equity"),
        &[1.0, 0.5, 1.1],
    );
}

#[test]
fn a_sampled_replacement_is_a_training_value_that_later_rows_do_not_change() {
    let mut closes: Vec<f64> = (1..=20).map(f64::from).collect();
    closes.extend([500.0; 20]);
    let replaced = |rows: usize, seed: u8| {
        let settings = format!("seed: {seed}\nsplit: {{train: 20, test: 20}}");
        let project = project(
            &settings,
            "kept: {kind: outliers, input: prices, action: sample}",
            &[("close", &closes[..rows])],
        );
        project.show("kept", &[]).numbers("close")
    };
    let all = replaced(40, 0);
    assert!(all.iter().all(|value| closes[..20].contains(value)));
    assert!(all.iter().any(|&value| value != all[0]));
    assert_eq!(replaced(30, 0), all[..10]);
    assert_ne!(replaced(40, 1), all);
}

#[test]
fn importance_finds_the_column_that_matters() {
    for method in ["direction", "return"] {
        let project = Project::new(&format!(
            "split: {{scheme: holdout, test: 0.2}}
nodes:
  prices: {{kind: fetch, source: synthetic, symbols: 1, bars: 700, signal: 0.6}}
  x: {{kind: indicators, input: prices, columns: {{a: sin(volume), move: pct_change(close), b: 'lag(pct_change(close), 9)'}}}}
  target: {{kind: label, input: prices, method: {method}}}
  chosen: {{kind: select, input: x, labels: target, top: 1}}"
        ));
        assert_eq!(project.show("chosen", &[]).columns[2..], ["move"]);
    }
}

#[test]
fn dropping_a_slow_column_shortens_the_warm_up() {
    let nodes =
        "x: {kind: indicators, input: prices, columns: {now: close, slow_3: 'sma(close, 3)'}}
                 chosen: {kind: select, input: x, drop: 'slow*'}
                 scaled: {kind: scale, input: chosen, method: minmax}";
    let shown = holdout(&[1.0, 2.0, 3.0, 5.0, 9.0], 1, nodes).show("scaled", &[]);
    assert_eq!(shown.columns[2..], ["now"]);
    assert_values(&shown.numbers("now"), &[2.0]);
}

#[test]
fn parameters_that_cannot_work_are_refused() {
    for (node, message) in [
        ("impute, method: backward", "reads the future"),
        ("scale, buckets: 5", "needs `method: quantile`"),
        ("outliers, method: bounds", "needs `min`, `max` or both"),
        (
            "outliers, method: bounds, min: 2, max: 1",
            "`min` is above `max`",
        ),
        ("select, top: 3", "needs `labels`"),
        ("indicators", "nothing to compute"),
    ] {
        let error = generated(&format!("node: {{input: prices, kind: {node}}}"))
            .fails(2, &["check", "p.yaml"]);
        assert!(error.contains(message), "{error}");
    }
    for (node, message) in [
        ("scale, columns: 'rsi*'", "no column matches `rsi*`"),
        (
            "select, min_variance: 1e12",
            "no column passes `min_variance`",
        ),
        ("select, drop: '*'", "leaves no column"),
    ] {
        let error = generated(&format!("node: {{input: prices, kind: {node}}}"))
            .fails(1, &["run", "p.yaml"]);
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_forward_fill_in_a_rolling_window_reaches_before_the_window_only_from_a_gap() {
    // Bars 95 to 104 have no value, so the window that starts at bar 100 starts with a gap.
    let project = Project::new(
        "
split: {train: 100, test: 50, window: rolling}
nodes:
  prices: {kind: fetch, source: synthetic, bars: 400}
  holed:  {kind: indicators, input: prices, columns: {bar: 'bars_since(is_missing(lag(close)))', x: 'close / (bar < 95 or bar > 104)'}}
  scaled: {kind: scale, input: holed, columns: bar}
  filled: {kind: impute, input: scaled}
",
    );
    let closes = project.show("prices", &[]).numbers("close");
    for fold in 1..5 {
        let filled = project
            .show("filled", &["--fold", &fold.to_string()])
            .numbers("x");
        let expected = |bar: usize| closes[if (95..105).contains(&bar) { 94 } else { bar }];
        let start = closes
            .iter()
            .position(|close| close == filled.last().unwrap())
            .unwrap()
            + 1
            - filled.len();
        assert_eq!(filled.len(), 150);
        assert_eq!(
            filled,
            Vec::from_iter((start..start + 150).map(expected)),
            "fold {fold}"
        );
    }
}
