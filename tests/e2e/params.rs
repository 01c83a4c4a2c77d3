//! `params`: values that are written once, and set, swept and varied by name.

use crate::fixtures::{project, ran, scores};
use crate::support::Project;

const CROSSOVER: &str = "\
params: {fast: 5, slow: 20, cost: 5}
nodes:
  prices: {kind: fetch, path: data/*.csv}
  cross:  {kind: rule, input: prices, long: 'sma(close, $fast) > sma(close, $slow)'}
  trade:  {kind: backtest, input: cross, cost_bps: $cost}
";

fn written_out(fast: usize, slow: usize) -> String {
    let nodes = &CROSSOVER[CROSSOVER.find("nodes").unwrap()..];
    let windows = nodes
        .replace("$fast", &fast.to_string())
        .replace("$slow", &slow.to_string());
    windows.replace("$cost", "5")
}

#[test]
fn a_param_is_the_same_as_its_value_written_out() {
    let project = project(CROSSOVER);
    let swept = project.run(&[
        "--set",
        "sweep={params.fast: [3, 5], params.slow: [10, 20]}",
    ]);
    let set = project.run(&["--set", "params.fast=3"]);
    let varied = project.run(&["--set", "variants={short: {params.slow: 10}}"]);
    let swept = scores(&swept);
    assert_eq!([swept[1], swept[2]], [scores(&set)[0], scores(&varied)[0]]);
    for (swept, (fast, slow)) in swept.into_iter().zip([(3, 10), (3, 20), (5, 10), (5, 20)]) {
        project.write("p.yaml", written_out(fast, slow));
        let run = project.run(&[]);
        assert_eq!((scores(&run)[0], ran(&run)), (swept, vec![]));
    }
}

#[test]
fn a_sweep_in_batches_is_cached_and_equals_its_single_runs() {
    let project = project(CROSSOVER);
    let sweep = [
        "--set",
        "sweep={params.fast: [2, 3, 4, 5, 6], params.slow: [10, 20, 30, 40]}",
    ];
    let swept = project.run(&[&sweep[..], &["--jobs", "1"]].concat());
    assert_eq!(swept["evidence"]["trials"], 20);
    let columns = serde_json::json!(["params.fast", "params.slow"]);
    assert_eq!(swept["evidence"]["parameters"], columns);
    let again = project.run(&sweep);
    assert_eq!((scores(&again), ran(&again)), (scores(&swept), vec![]));
    assert_eq!(again["record"], swept["record"]);
    assert!(
        !project
            .ok(&[&["plan", "p.yaml", "--json"], &sweep[..]].concat())
            .contains("_run")
    );
    for cache in ["cache", "cold"] {
        let single = project.run(&["--set", "params.fast=6", "--cache", cache]);
        assert_eq!(scores(&single)[0], scores(&swept)[17]);
    }
    assert_eq!(
        project.show("trade", &[]),
        project.show("trade", &["--cache", "cold"])
    );
}

#[test]
fn a_param_keeps_its_type_and_its_precedence() {
    let project = project(
        "params: {gap: high - low, power: -2, names: [A], folder: data/., column: close, bars: 2, band: null}
split: {embargo: $bars}
nodes:
  prices: {kind: fetch, path: $folder/*.csv, symbols: $names}
  target: {kind: label, input: prices, horizon: '${bars}d', band: $band}
  ta:
    kind: indicators
    input: prices
    columns: {twice: $gap * 2, plain: (high - low) * 2, square: $power ^ 2, quoted: '\"$column\" - close'}",
    );
    let shown = project.show("ta", &[]);
    assert_eq!(shown.texts("twice"), shown.texts("plain"));
    assert_eq!(shown.numbers("square"), [4.0; 400]);
    assert_eq!(shown.numbers("quoted"), [0.0; 400]);
    let is_flat = |more: &[&str]| {
        project
            .show("target", more)
            .texts("label")
            .contains(&"flat")
    };
    assert!(!is_flat(&[]) && is_flat(&["--set", "params.band=0.01"]));
}

#[test]
fn an_extending_file_overrides_single_params() {
    let project = project("extends: base.yaml\nparams: {fast: 3}");
    project.write("base.yaml", CROSSOVER);
    let extended = project.show("cross", &[]);
    project.write("p.yaml", written_out(3, 20));
    assert_eq!(extended, project.show("cross", &[]));
}

#[cfg(unix)]
#[test]
fn any_other_dollar_is_left_for_a_path_or_a_program() {
    let nodes = r#"
nodes:
  prices: {kind: fetch, path: $SPX.csv}
  copy:
    kind: command
    input: prices
    run: [sh, -c, 'n=7; echo "$$n $n" > said; cp "$0" "${1}"', '{input}', '{output}']
"#;
    let said = |pipeline: &str| {
        let project = Project::new(pipeline);
        project.write("$SPX.csv", crate::fixtures::bars(1, 20));
        project.show("copy", &["--allow-commands"]);
        project.read("said")
    };
    // Without params, the shell puts its process number for `$$`.
    assert!(said(nodes).ends_with("n 7\n"));
    assert_eq!(said(&format!("params: {{n: 3}}{nodes}")), "7 3\n");
}

#[test]
fn a_node_may_still_be_called_params() {
    let project = project(&written_out(5, 20).replace("cross", "params"));
    let shown = project.show("params", &["--set", "params.long=1"]);
    assert_eq!(shown.numbers("score"), [1.0; 800]);
}

#[test]
fn a_param_that_is_set_by_its_bare_name_is_explained() {
    let project = Project::new(CROSSOVER);
    let error = project.fails(2, &["check", "p.yaml", "--set", "fast=10"]);
    assert!(error.contains("write `params.fast`"), "{error}");
}

#[test]
fn mistakes_are_located() {
    let params = "params: {fast: 5, slow: 20, cost: 5}\n";
    for (old, new, causes) in [
        (
            "$slow",
            "$slwo",
            &[
                "p.yaml:4:45: there is no param `slwo`",
                "did you mean `slow`?",
            ][..],
        ),
        (
            "$cost",
            "5",
            &["p.yaml:1:29: nothing uses the param `cost`"],
        ),
        (
            "cost: 5",
            "cost: free",
            &["p.yaml:1:35: trade: `cost_bps` must be a number"],
        ),
        (
            "fast: 5",
            "fast: [5]",
            &["p.yaml:4:45: `$fast` is empty, a list or a map"],
        ),
        (
            "slow: 20",
            "slow: $fast",
            &["p.yaml:1:25: a param cannot use another"],
        ),
        (
            "fast: 5",
            "$fast: 5",
            &["p.yaml:1:10: a param cannot be called `$fast`"],
        ),
        (
            params,
            "",
            &["there is no param `fast`", "params: {fast: 10}"],
        ),
        (
            params,
            "params: [5]\n",
            &["p.yaml:1:9: `params` must be a map"],
        ),
        (
            "nodes:",
            "sweep: {params.fsat: [1]}\nnodes:",
            &["p.yaml:2:9: there is no param `fsat`"],
        ),
    ] {
        let error = project(&CROSSOVER.replace(old, new)).fails(2, &["check", "p.yaml"]);
        assert!(
            causes.iter().all(|cause| error.contains(cause)),
            "{new}: {error}"
        );
    }
    // An override may take away a param's only use.
    project(CROSSOVER).ok(&["check", "p.yaml", "--set", "trade=null"]);
}
