//! Reports, comparisons and run records.

mod page;

use std::fs;
use std::path::Path;

use quantdag::store::records::PredictionLog;
use serde_json::{Value, json};

use crate::support::{Project, metric};

const MOMENTUM: &str = "
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 2, bars: 400}
  signal: {kind: rule, input: prices, long: 'close > lag(close, 1)'}
  trade:  {kind: backtest, input: signal, fill: close}
";

const MODEL: &str = "
split: {train: 200, test: 100}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 2, bars: 400}
  ta:     {kind: indicators, input: prices, columns: {gain: 'pct_change(close, 1)'}}
  target: {kind: label, input: prices, method: direction}
  model:  {kind: classifier, input: ta, labels: target, model: naive_bayes}
";

fn parsed(project: &Project, arguments: &[&str]) -> Value {
    serde_json::from_str(&project.ok(&[arguments, &["--json"]].concat())).unwrap()
}

/// The evidence from fifty rules that follow the trend or lean against it.
fn fifty_rules(signal: f64) -> Value {
    let rules =
        (1..=25).flat_map(|bars| [">", "<"].map(|side| format!("close {side} lag(close, {bars})")));
    let project = Project::new(&format!(
        "
nodes:
  prices: {{kind: fetch, source: synthetic, symbols: 2, bars: 1500, signal: {signal}}}
  signal: {{kind: rule, input: prices, long: 'close > 0'}}
  trade:  {{kind: backtest, input: signal, fill: close, cost_bps: 0}}
sweep:
  signal.long: {}",
        Value::from_iter(rules)
    ));
    project.run(&[])["evidence"].take()
}

#[test]
fn a_sweep_on_a_random_walk_shows_no_skill() {
    let evidence = fifty_rules(0.0);
    assert_eq!(evidence["trials"], 50);
    let sentence = evidence["sentence"].as_str().unwrap();
    assert!(
        sentence.starts_with("No evidence of skill: the best of 50"),
        "{sentence}"
    );
}

#[test]
fn a_sweep_on_a_planted_signal_shows_skill() {
    let evidence = fifty_rules(0.3);
    assert_eq!(evidence["verdict"], "skill", "{}", evidence["sentence"]);
    assert_eq!(evidence["parameters"], json!(["signal.long"]));
    assert_eq!(
        evidence["configurations"][0]["set"]["signal.long"],
        "close > lag(close, 1)"
    );
    assert!(evidence["overfitting_probability"].as_f64().unwrap() < 0.05);
}

#[test]
fn trials_add_up_across_runs_new_bars_and_renames() {
    let project = Project::new(MOMENTUM);
    let bars = project.ok(&["show", "p.yaml", "prices"]);
    let from_file = MOMENTUM.replace("source: synthetic, symbols: 2, bars: 400", "path: bars.csv");
    project.write("p.yaml", &from_file);
    project.write("bars.csv", bars.trim_end().rsplit_once('\n').unwrap().0);
    let trials = |more: &[&str]| project.run(more)["evidence"]["trials"].take();
    assert_eq!(trials(&[]), 1);
    assert_eq!(trials(&["--set", "trade.cost_bps=1"]), 2);
    assert_eq!(trials(&[]), 2);
    project.write("bars.csv", bars);
    project.write("p.yaml", from_file.replace("signal", "trend"));
    assert_eq!(trials(&[]), 2);
    assert_eq!(trials(&["--set", "trade.cost_bps=2"]), 3);
}

#[test]
fn a_repeated_run_keeps_one_record_and_prints_the_same() {
    let project = Project::new(&format!("{MODEL}  trade: {{kind: backtest, input: model}}"));
    let (cold, warm) = (project.run(&[]), project.run(&["--tag", "../a b"]));
    assert_eq!(
        [&cold["record"], &cold["evidence"]],
        [&warm["record"], &warm["evidence"]]
    );
    let runs = parsed(&project, &["runs"]);
    assert_eq!(runs.as_array().unwrap().len(), 1);
    assert_eq!(
        [&runs[0]["id"], &runs[0]["tags"]],
        [&cold["record"], &json!(["../a b"])]
    );

    let record = parsed(&project, &["runs", "../a b"]);
    assert_eq!(
        record["variants"][0]["metrics"],
        cold["variants"][0]["metrics"]
    );
    assert_eq!(
        record["variants"][0]["resolved"]["trade.positions"],
        "long_flat"
    );
    assert_eq!(record["variants"][0]["data"].as_object().unwrap().len(), 2);

    let text = project.ok(&["run", "p.yaml"]);
    let shown = |node, name| format!("{:.1}%", 100.0 * metric(&cold, node, name));
    let line = |name: &str| {
        text.lines()
            .find(|line| line.trim().starts_with(name))
            .unwrap()
    };
    assert!(
        line("accuracy").ends_with(&shown("model", "baseline_accuracy")),
        "{text}"
    );
    assert!(
        line("total_return").ends_with(&shown("trade", "benchmark_return")),
        "{text}"
    );
}

#[test]
fn records_and_files_are_compared_on_their_shared_bars() {
    let project = Project::new(MOMENTUM);
    let long = project.run(&["--tag", "long"]);
    let equity = project
        .show("trade", &["--set", "prices.symbols=1"])
        .numbers("equity");
    project.run(&["--set", "prices.symbols=1", "--tag", "one"]);
    project.write(
        "short.yaml",
        MOMENTUM.replace("symbols: 2, bars: 400", "symbols: 1, bars: 300"),
    );
    let comparison = parsed(&project, &["compare", "one", "short.yaml"]);
    assert_eq!(comparison["parameters"], json!(["prices.bars"]));
    assert_eq!(comparison["period"]["trimmed"], true);
    assert!(
        comparison["notes"][0]
            .as_str()
            .unwrap()
            .starts_with("The periods differ")
    );
    for row in comparison["configurations"].as_array().unwrap() {
        let total = row["metrics"]["total_return"].as_f64().unwrap();
        assert!((total - (equity[299] - 1.0)).abs() < 1e-12, "{row}");
    }
    let alone = parsed(
        &project,
        &["compare", &long["record"].as_str().unwrap()[..6]],
    );
    assert_eq!(
        alone["configurations"][0]["metrics"],
        long["variants"][0]["metrics"]["trade"]["overall"]
    );
    assert!(
        project
            .fails(2, &["compare", "long", "lnog"])
            .contains("`lnog`")
    );
    assert!(
        project
            .fails(2, &["compare", "long", "--to", "x.pdf"])
            .contains(".csv")
    );
}

#[test]
fn a_shuffled_split_is_marked_everywhere() {
    let project =
        Project::new(&MODEL.replace("train: 200, test: 100", "scheme: shuffled, test: 0.3"));
    assert_eq!(project.run(&[])["evidence"]["verdict"], "leaky");
    assert!(project.ok(&["run", "p.yaml"]).contains("model [leaky]"));
    assert!(project.ok(&["runs"]).contains("leaky"));
    assert!(
        project
            .read("reports/p/index.html")
            .contains(r#""mark":"leaky""#)
    );
    project.ok(&["compare", "p.yaml", "--to", "c.csv"]);
    assert!(project.read("c.csv").contains(",leaky,"));
}

#[test]
fn several_backtests_and_a_model_without_one_each_get_a_row() {
    let more = "
  other: {kind: classifier, input: ta, labels: target, model: logistic}
  cheap: {kind: backtest, input: model, cost_bps: 0}
  dear:  {kind: backtest, input: model, cost_bps: 50}";
    let evidence = Project::new(&format!("{MODEL}{more}")).run(&[])["evidence"].take();
    let rows = evidence["configurations"].as_array().unwrap().iter();
    let subjects = Value::from_iter(rows.map(|row| json!([row["model"], row["backtest"]])));
    assert_eq!(
        subjects,
        json!([["model", "cheap"], ["model", "dear"], ["other", null]])
    );
    assert_eq!(evidence["trials"], 3);
}

#[test]
fn hostile_names_stay_text() {
    let variants =
        "name: ../../up\nvariants: {'=1+1': {}, '<script>x</script>': {trade.cost_bps: 1}}";
    let project = Project::new(&format!("{MOMENTUM}{variants}"));
    let report = project.run(&[])["report"].as_str().unwrap().to_owned();
    assert_eq!(
        Path::new(&report).ancestors().nth(2),
        Some(Path::new("reports"))
    );
    let page = project.read(&report);
    assert!(page.contains(r"\u003cscript>x") && !page.contains("<script>x"));
    project.ok(&["compare", "p.yaml", "--to", "c.csv"]);
    assert!(project.read("c.csv").contains(",'=1+1,"));
}

#[test]
fn only_a_report_is_ever_replaced() {
    let project = Project::new(MOMENTUM);
    project.write("site/index.html", "my home page");
    assert!(
        project
            .fails(2, &["run", "p.yaml", "--out", "site"])
            .contains("index.html")
    );
    assert_eq!(project.read("site/index.html"), "my home page");
    project.run(&["--out", "new"]);
    let second = project.run(&["--out", "new", "--set", "trade.cost_bps=1"]);
    assert!(
        project
            .read("new/index.html")
            .contains(second["record"].as_str().unwrap())
    );
    assert_eq!(fs::read_dir(project.path("new")).unwrap().count(), 1);
}

#[test]
fn a_damaged_or_newer_record_hides_no_other() {
    let project = Project::new(MOMENTUM);
    let good = project.run(&[])["record"].take();
    project.write("cache/runs/aaaaaaaaaaaa.zip", "PK");
    let mut newer =
        zip::ZipWriter::new(fs::File::create(project.path("cache/runs/bbbbbbbbbbbb.zip")).unwrap());
    newer
        .start_file("summary.json", zip::write::SimpleFileOptions::default())
        .unwrap();
    serde_json::to_writer(&mut newer, &json!({"format": 3})).unwrap();
    newer.finish().unwrap();

    let listed = project.call(&["runs"]);
    assert!(listed.code == Some(0) && listed.stdout.contains(good.as_str().unwrap()));
    assert!(
        listed.stderr.contains("damaged") && listed.stderr.contains("format 3"),
        "{}",
        listed.stderr
    );
    assert!(project.fails(2, &["compare", "bbbb"]).contains("upgrade"));
}

/// The fixtures are what users have on disk: never write them anew.
#[test]
fn files_of_format_1_still_open() {
    let cache = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format1");
    let project = Project::new("");
    let comparison = parsed(&project, &["compare", "first", "--cache", cache]);
    assert_eq!(comparison["trials"], 3);
    assert_eq!(comparison["parameters"], json!(["trade.cost_bps"]));
    let best = &comparison["configurations"][0];
    let recorded = best["metrics"]["benchmark_return"].as_f64().unwrap();
    assert_eq!(best["buy_and_hold"]["total_return"], recorded);
    assert_eq!(comparison["period"]["to"], "2000-05-05");
    assert_eq!(best["metrics"]["sharpe"], -2.901317403006201);

    let logged = PredictionLog::new(Path::new(cache), "fixture")
        .entries()
        .unwrap();
    assert_eq!(
        (logged.len(), logged[0].score),
        (2, Some(0.08577922818330236))
    );
}

#[test]
fn unlike_variants_take_one_line_each_and_horizons_get_a_score() {
    let variants = "
variants:
  plain: {}
  horizons: {target.horizon: [1, 5]}
  banded: {target.band: 0.001}
  longer: {ta.columns: {a_rather_long_name_for_a_gain: 'pct_change(close, 2) + pct_change(close, 3)'}}";
    let project = Project::new(&format!("{MODEL}{variants}"));
    let run = project.run(&[]);
    let accuracy = run["variants"][1]["metrics"]["model"]["overall"]["accuracy_1"]
        .as_f64()
        .unwrap();
    let text = project.ok(&["run", "p.yaml"]);
    let row = text
        .lines()
        .find(|line| line.ends_with("target.horizon=[1, 5]"))
        .expect(&text);
    assert!(row.contains(&format!("{:.1}%", 100.0 * accuracy)), "{text}");
    assert!(
        text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
}
