//! What changed between runs, and the way from a record back to its pipeline.

use serde_json::{Value, json};

use crate::fixtures::{BARS, PIPELINE, bars, project, scores, total};
use crate::support::{Project, metric};

const RULE: &str = "\
params: {fast: 3, slow: 0.10}
nodes:
  prices: {kind: fetch, path: data/*.csv}
  signal: {kind: rule, input: prices, long: 'close > sma(close, $fast) * (0.9 + $slow)'}
  trade:  {kind: backtest, input: signal}
";

fn parsed(project: &Project, arguments: &[&str]) -> Value {
    serde_json::from_str(&project.ok(&[arguments, &["--json"]].concat())).unwrap()
}

#[test]
fn an_edited_formula_is_named_by_plan_runs_diff_and_compare() {
    let project = project(PIPELINE);
    let long = "rsi(close, 5) + 0 * zscore(volume, 20) + 0 * zscore(close, 7)";
    let before = project.run(&["--tag", "a"]);
    let edit = format!("ta.columns.rsi={long}");
    let said = format!("columns.rsi rsi(close, 5) → {long}");
    let plan = parsed(&project, &["plan", "p.yaml", "--set", &edit]);
    assert_eq!(plan["nodes"]["ta"]["why"], json!([said]));
    let after = project.run(&["--tag", "b", "--set", &edit]);

    let listed = parsed(&project, &["runs"]);
    assert_eq!(
        (&listed[0]["previous"], &listed[1]["previous"]),
        (&Value::Null, &before["record"])
    );
    assert_eq!(listed[1]["changes"], json!([format!("ta.{said}")]));
    assert!(project.ok(&["runs"]).trim_end().ends_with(&said));

    let difference = parsed(&project, &["diff", "a", "b"]);
    let expected =
        json!({"path": "ta.columns.rsi", "before": "rsi(close, 5)", "after": long, "only_in": []});
    assert_eq!(difference["parameters"], json!([expected]));
    let mut moved = difference["scores"].as_array().unwrap().iter();
    let sharpe = moved.find(|score| score["metric"] == "sharpe").unwrap();
    let [old, new] = [&before, &after].map(|run| metric(run, "trade", "sharpe"));
    assert_eq!(
        (&sharpe["before"], &sharpe["after"]),
        (&json!(old), &json!(new))
    );
    let text = project.ok(&["diff", "a", "b"]);
    let row = text
        .lines()
        .find(|line| line.starts_with("trade.sharpe"))
        .expect(&text);
    assert!(
        text.contains(&said) && row.ends_with(&format!("{:+.2}", new - old)),
        "{text}"
    );
    assert!(
        project
            .ok(&["diff", "a", "p.yaml"])
            .contains("are the same.\nNo score moved.")
    );
    assert!(
        project
            .fails(2, &["diff", "a", "c"])
            .contains("no recorded run is called `c`")
    );

    assert_eq!(
        parsed(&project, &["compare", "a", "b"])["parameters"],
        json!(["ta.columns.rsi"])
    );
    let text = project.ok(&["compare", "a", "b"]);
    assert!(
        text.contains(long) && text.contains("  rsi(close, 5)\n"),
        "{text}"
    );
}

#[test]
fn changes_of_data_code_nodes_and_configurations_are_told() {
    let copy =
        r#"  copy: {kind: command, input: prices, run: [sh, copy.sh, "{input}", "{output}"]}"#;
    let project = project(&format!("{RULE}{copy}\n"));
    let changes = |more: &[&str]| {
        project.run(&[&["--allow-commands"], more].concat());
        let listed = parsed(&project, &["runs"]);
        listed.as_array().unwrap().last().unwrap()["changes"].clone()
    };
    project.write("copy.sh", r#"cp "$1" "$2""#);
    assert_eq!(changes(&[]), json!([]));
    project.write("copy.sh", r#"cat "$1" >"$2""#);
    assert_eq!(changes(&[]), json!(["new code in copy"]));
    project.write("data/A.csv", bars(1, BARS + 1));
    project.write("data/C.csv", bars(3, BARS));
    assert_eq!(
        changes(&[]),
        json!(["new symbols: C", "new or revised rows: A"])
    );
    assert_eq!(changes(&["--set", "name=other"]), json!([]));
    let swept = |values| changes(&["--set", "copy=null", "--set", values]);
    assert_eq!(
        swept("sweep={trade.cost_bps: [1, 2]}")[0],
        "dropped node copy (command)"
    );
    let expected = [
        "new configurations: trade.cost_bps=3",
        "dropped configurations: trade.cost_bps=1",
    ];
    assert_eq!(swept("sweep={trade.cost_bps: [2, 3]}"), json!(expected));
}

#[test]
fn a_new_name_hides_no_edit() {
    let project = project(&format!(
        "{RULE}variants: {{a: {{}}, b: {{trade.cost_bps: 1}}}}"
    ));
    project.write(
        "q.yaml",
        format!("{RULE}variants: {{a: {{}}, c: {{trade.cost_bps: 50}}}}"),
    );
    let text = project.ok(&["diff", "p.yaml", "q.yaml"]);
    for words in [
        "trade.cost_bps 1 → 50 (in c)",
        "configurations: b → c",
        "c: trade.sharpe",
    ] {
        assert!(text.contains(words), "{text}");
    }
    project.write(
        "q.yaml",
        project
            .read("p.yaml")
            .replace("signal", "flipped")
            .replace(" > ", " < "),
    );
    let text = project.ok(&["diff", "p.yaml", "q.yaml"]);
    for words in [
        "node signal renamed to flipped",
        "flipped.long close > sma",
        "→ close < sma",
    ] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn a_sweep_that_switches_between_nodes_stays_a_sweep() {
    let other = "  other: {kind: rule, input: prices, long: close > open}\n";
    let project = project(&format!(
        "{RULE}{other}sweep: {{trade.input: [other, signal]}}"
    ));
    let (first, again, yaml) = reproduced(&project, "p.yaml", &[]);
    assert_eq!(again["record"], first["record"], "{yaml}");
}

/// Runs `file`, saves the pipeline of its record as `again.yaml` and runs that. Returns both runs and the text.
#[track_caller]
fn reproduced(project: &Project, file: &str, more: &[&str]) -> (Value, Value, String) {
    let first = parsed(project, &[&["run", file], more].concat());
    let printed = project.call(&["runs", first["record"].as_str().unwrap(), "--yaml"]);
    assert_eq!(
        (printed.code, &*printed.stderr),
        (Some(0), ""),
        "{}",
        printed.stdout
    );
    project.write("again.yaml", &printed.stdout);
    let again = parsed(project, &["run", "again.yaml"]);
    assert_eq!(scores(&again), scores(&first), "{}", printed.stdout);
    assert_eq!(total(&again, "ran"), 0, "{}", printed.stdout);
    (first, again, printed.stdout)
}

#[test]
fn a_record_s_pipeline_gives_the_same_record() {
    let project = project(RULE);
    project.write("data/0700.csv", bars(3, BARS));
    let variants = "variants:
  plain: {}
  'a: \"b\"': {params.slow: 0.11, trade.cost_bps: 2, sweep: {trade.fill: [close, next_open]}}
  joined: {ta: {kind: indicators, input: prices, columns: {b: close, a: 'lag(close, $fast)'}}, signal: {kind: rule, input: ta, long: b > a}}
sweep: {params.fast: [2, 4]}";
    project.write("more.yaml", format!("extends: p.yaml\n{variants}"));
    for (file, more) in [
        ("p.yaml", &[][..]),
        (
            "p.yaml",
            &[
                "--set",
                "prices.symbols=[0700, A]",
                "--set",
                "seed=3",
                "--set",
                "name=x #y",
            ],
        ),
        ("more.yaml", &[]),
        (
            "more.yaml",
            &["--set", "params.fast=5", "--set", "trade.cost_bps=1e-1"],
        ),
        ("more.yaml", &["--variant", "joined"]),
    ] {
        let (first, again, yaml) = reproduced(&project, file, more);
        assert_eq!(again["record"], first["record"], "{yaml}");
    }
    let (_, again, yaml) = reproduced(
        &project,
        "more.yaml",
        &["--variant", "joined", "--only", "ta"],
    );
    assert!(again["nodes"]["trade"].is_null(), "{yaml}");
    // The override changes each value of the sweep, so the points are listed as variants.
    let sweep = "sweep={trade: [{kind: backtest, input: signal}, {kind: backtest, input: signal, fill: close}]}";
    reproduced(
        &project,
        "p.yaml",
        &["--set", sweep, "--set", "trade.cost_bps=9"],
    );
}

#[test]
fn a_tuner_is_reproduced_with_its_params_and_its_choice_of_models() {
    let tuner = "  tuned: {kind: tune, input: model, method: grid, space: {params.days: [2, 3], model.model: [logistic, naive_bayes]}}";
    let project = project(&format!(
        "params: {{days: 1}}
split: {{train: 300, test: 100}}
nodes:
  prices: {{kind: fetch, path: data/A.csv}}
  ta:     {{kind: indicators, input: prices, columns: {{move: 'pct_change(close, $days)'}}}}
  target: {{kind: label, input: prices, method: direction}}
  model:  {{kind: classifier, input: ta, labels: target, model: logistic}}\n{tuner}"
    ));
    let (first, again, _) = reproduced(&project, "p.yaml", &["--set", "split.train=280"]);
    assert_eq!(again["record"], first["record"]);
}

#[test]
fn paths_from_other_folders_still_lead_to_their_files() {
    let project = Project::new("");
    project.write("a [1]/data/A.csv", bars(1, 60));
    project.write("a [1]/base.yaml", RULE);
    project.write("b/p.yaml", "extends: '../a [1]/base.yaml'");
    project.write("own.csv", bars(2, 60));
    reproduced(&project, "b/p.yaml", &[]);
    let difference = parsed(&project, &["diff", "b/p.yaml", "again.yaml"]);
    assert_eq!(difference["parameters"], json!([]));
    reproduced(
        &project,
        "b/p.yaml",
        &[
            "--set",
            "sweep={prices.path: [own.csv, 'a [[]1]/data/*.csv']}",
        ],
    );
}

#[test]
fn a_record_of_the_first_release_gives_its_pipeline_too() {
    let cache = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format1");
    let project = Project::new("");
    let printed = project.call(&["runs", "first", "--yaml", "--cache", cache]);
    assert!(printed.stderr.contains("an earlier quantdag") && printed.stderr.lines().count() == 1);
    project.write("p.yaml", &printed.stdout);
    project.run(&["--tag", "first"]);
    let [old, new] =
        [cache, "cache"].map(|cache| parsed(&project, &["runs", "first", "--cache", cache]));
    for point in 0..2 {
        let [old, new] = [&old, &new].map(|record| &record["variants"][point]);
        assert_eq!(old["set"], new["set"]);
        for (path, value) in old["resolved"].as_object().unwrap() {
            assert_eq!(new["resolved"][path], *value, "{path}");
        }
        for (node, metric) in [("model", "accuracy"), ("trade", "total_return")] {
            let of = |run: &Value| {
                run["metrics"][node]["symbols"]["SYN001"][metric]
                    .as_f64()
                    .unwrap()
            };
            assert!(
                (of(old) - of(new)).abs() < 1e-12,
                "{metric}: {} and {}",
                of(old),
                of(new)
            );
        }
    }
}
