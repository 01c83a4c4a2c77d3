//! Trials are counted by the data that they touched.

use std::fs;

use quantdag::{Engine, Options, Pipeline};
use serde_json::{Value, json};

use super::kinds::market::{Bars, Market};
use crate::support::Project;

const TREND: &str = "
nodes:
  prices: {kind: fetch, path: bars.csv}
  rule:   {kind: rule, input: prices, long: 'close > sma(close, 20)', short: 'close < sma(close, 20)'}
  trade:  {kind: backtest, input: rule, positions: long_short, cost_bps: 0}
";
const COSTS: &str = "sweep: {trade.cost_bps: [1, 2, 3, 4, 5]}";
const LOG: &str = "cache/runs/trials.jsonl";

fn walk(seed: u64) -> Vec<f64> {
    Market::new("trials", seed).walk(600, 0.0, 0.02)
}

/// Replaces `bars.csv`.
fn write(project: &Project, symbols: impl IntoIterator<Item = (impl ToString, Bars)>) {
    let mut market = Market::new("", 0);
    for (symbol, bars) in symbols {
        market.add("bars.csv", &symbol.to_string(), &bars);
    }
    market.write(&project.path("")).unwrap();
}

fn project(symbols: u64, more: &str) -> Project {
    let project = Project::new(&format!("{TREND}{more}"));
    let symbol = |seed| (format!("S{seed}"), Bars::gapless(walk(seed)));
    write(&project, (0..symbols).map(symbol));
    project
}

fn evidence(project: &Project, set: &[&str]) -> Value {
    let set = set.iter().flat_map(|setting| ["--set", setting]);
    project.run(&Vec::from_iter(set))["evidence"].take()
}

fn effective(evidence: &Value) -> f64 {
    evidence["effective_trials"].as_f64().unwrap()
}

#[test]
fn no_name_new_bar_or_revision_changes_the_count() {
    let project = project(1, COSTS);
    assert_eq!(evidence(&project, &[])["trials"], 5);
    project.write("p.yaml", format!("name: other{TREND}"));
    assert_eq!(evidence(&project, &[])["trials"], 6);
    let log = project.read(LOG);
    assert_eq!(evidence(&project, &[])["trials"], 6);
    assert_eq!(project.read(LOG), log);

    let whole = Bars::gapless(walk(0));
    let revised = |bar| if bar % 150 == 75 { 1.1 } else { 1.0 };
    let in_cents = walk(0).into_iter().map(|p| (100.0 * p).round() / 100.0);
    let versions = [
        Bars::gapless([walk(0), vec![90.0, 91.0]].concat()),
        Bars::gapless(walk(0)[..200].to_vec()),
        Bars::gapless(in_cents.collect()),
        whole.clone().scaled(revised),
        whole.clone().scaled(|_| 0.25),
        Bars {
            first: 400,
            ..whole
        },
    ];
    for (number, bars) in versions.into_iter().enumerate() {
        write(&project, [(format!("RENAMED{number}"), bars)]);
        assert_eq!(evidence(&project, &[])["trials"], 6, "version {number}");
    }
    let later = evidence(&project, &["prices.start=2001-08-01"]);
    assert_eq!(later["trials"], 7);
}

#[test]
fn weekly_bars_are_the_same_data() {
    let project = project(1, COSTS);
    evidence(&project, &[]);
    let daily = project.read("bars.csv");
    let fridays = Vec::from_iter(daily.lines().step_by(5)).join("\n");
    project.write("weeks.csv", fridays.replace("S0", "WEEKLY"));
    project.write("p.yaml", TREND.replace("bars.csv", "weeks.csv"));
    assert_eq!(evidence(&project, &[])["trials"], 6);
}

#[test]
fn other_data_starts_afresh_whatever_its_name_or_benchmark() {
    let index = "  index: {kind: fetch, source: synthetic, bars: 600}\n";
    let project = project(1, &format!("{index}{COSTS}"));
    evidence(&project, &["trade.benchmark=index"]);
    write(&project, [("S0", Bars::gapless(walk(77)))]);
    let other = evidence(&project, &["trade.benchmark=index"]);
    assert_eq!(
        [&other["trials"], &other["trials_on_other_symbols"]],
        [5, 0]
    );
}

#[test]
fn choosing_the_best_symbol_counts_all_that_were_scored() {
    let project = project(30, "");
    let all = project.run(&[]);
    let scores = all["variants"][0]["metrics"]["trade"]["symbols"].as_object();
    let mut symbols = Vec::from_iter(scores.unwrap());
    symbols.sort_by_key(|(_, scores)| (-1e6 * scores["sharpe"].as_f64().unwrap()) as i64);
    let only = |rank: usize| format!("prices.symbols={}", symbols[rank].0);

    let best = evidence(&project, &[&only(0)]);
    let choice = json!({"kept": 1, "scored": 30, "tries": 30.0});
    assert_eq!(
        [&best["trials"], &best["symbol_choice"]],
        [&json!(31), &choice]
    );
    assert!((30.0..=31.0).contains(&effective(&best)), "{best}");
    assert!(best["notes"].to_string().contains("1 of 30 symbols"));
    // A middling symbol was not chosen for its score.
    assert!(effective(&evidence(&project, &[&only(15)])) < 4.0);
}

#[test]
fn a_choice_counts_as_much_if_its_symbols_were_scored_in_separate_runs() {
    let among = |symbols: &[String]| format!("prices.symbols=[{}]", symbols.join(", "));
    let (together, apart) = (project(12, ""), project(12, ""));
    let run = together.run(&[]);
    let sharpe = |symbol: &String| {
        run["variants"][0]["metrics"]["trade"]["symbols"][symbol]["sharpe"]
            .as_f64()
            .unwrap()
    };
    let mut symbols = Vec::from_iter((0..12).map(|seed| format!("S{seed}")));
    for some in symbols.chunks(2) {
        apart.run(&["--set", &among(some)]);
    }
    symbols.sort_by(|a, b| sharpe(b).total_cmp(&sharpe(a)));
    let choice = |project| evidence(project, &[&among(&symbols[..4])])["symbol_choice"].clone();
    assert_eq!(choice(&apart), choice(&together));
    assert_eq!(choice(&apart)["scored"], 12);
}

#[test]
fn trying_symbols_one_by_one_counts_too() {
    let project = project(8, "");
    let run = |number| evidence(&project, &[&format!("prices.symbols=S{number}")]);
    let last = Vec::from_iter((0..8).map(run)).remove(7);
    assert_eq!([&last["trials"], &last["trials_on_other_symbols"]], [1, 7]);
    assert!((6.5..=8.0).contains(&effective(&last)), "{last}");
    let unrelated = evidence(&project, &["prices.symbols=S0", "rule.long=close > 100"]);
    assert_eq!(unrelated["trials"], 2);
}

#[test]
fn near_copies_count_as_about_one_across_runs_and_commands() {
    let project = project(1, "");
    let cost = |bps: u32| format!("trade.cost_bps={bps}");
    project.ok(&["show", "p.yaml", "trade", "--set", &cost(1)]);
    project.ok(&[
        "show",
        "p.yaml",
        "trade",
        "--table",
        "trades",
        "--set",
        &cost(2),
    ]);
    project.ok(&["predict", "p.yaml", "--set", &cost(3)]);
    project.ok(&["compare", "p.yaml", "--set", &cost(4)]);
    project.ok(&["show", "p.yaml", "prices", "--set", &cost(99)]);
    let options = Options {
        cache: project.path("cache"),
        ..Options::default()
    };
    let pipeline = Pipeline::load(project.path("p.yaml"), &[&cost(5)]).unwrap();
    Engine::new(options).unwrap().run(&pipeline).unwrap();
    let copies = evidence(&project, &[&cost(1)]);
    assert_eq!(copies["trials"], 5);
    assert!(effective(&copies) < 1.3, "{copies}");

    let unrelated = |lag| {
        let change = format!("lag(pct_change(close), {lag})");
        let sides = [
            format!("rule.long={change} > 0"),
            format!("rule.short={change} < 0"),
        ];
        effective(&evidence(&project, &[&sides[0], &sides[1]]))
    };
    let all = (1..=5).map(unrelated).fold(0.0, f64::max);
    assert!((4.5..7.5).contains(&all), "{all}");
}

#[test]
fn showing_the_parts_of_a_run_adds_no_trial_before_it_or_after_it() {
    let more = "  other:  {kind: backtest, input: rule, positions: long_flat}\n";
    for show_first in [false, true] {
        let project = project(1, more);
        let before = (!show_first).then(|| evidence(&project, &[]));
        for node in ["other", "rule", "trade"] {
            project.ok(&["show", "p.yaml", node]);
        }
        let after = evidence(&project, &[]);
        assert_eq!(after["trials"], 2);
        assert!(before.is_none_or(|before| effective(&before) == effective(&after)));
    }
}

#[test]
fn a_node_that_only_looks_at_a_run_adds_no_trial_and_keeps_its_id() {
    let project = project(1, "");
    let plain = project.run(&[]);
    for node in [
        "{kind: explore, input: prices}",
        "{kind: indicators, input: prices, columns: {x: lag(close)}}",
    ] {
        let run = project.run(&["--set", &format!("look={node}")]);
        assert_eq!(run["evidence"]["trials"], 1, "{node}");
        assert_eq!(
            run["variants"][0]["id"], plain["variants"][0]["id"],
            "{node}"
        );
    }
}

#[test]
fn processes_at_once_lose_no_trial() {
    let project = project(3, "");
    std::thread::scope(|scope| {
        for bps in 1..=6 {
            let project = &project;
            scope.spawn(move || evidence(project, &[&format!("trade.cost_bps={bps}")]));
        }
    });
    assert_eq!(evidence(&project, &[])["trials"], 7);
    assert_eq!(project.read(LOG).lines().count(), 1 + 3 + 7);
}

#[test]
fn the_log_takes_a_few_bytes_for_each_trial() {
    let costs = Value::from_iter(1..=300);
    let project = project(1, &format!("sweep: {{trade.cost_bps: {costs}}}"));
    assert_eq!(evidence(&project, &[])["trials"], 300);
    assert!(project.read(LOG).len() < 2000 + 16 * 300);
}

#[test]
fn trials_of_format_1_count_for_any_pipeline() {
    let project = Project::new(&TREND.replace("path: bars.csv", "source: synthetic, symbols: 2"));
    let old = "/tests/fixtures/format1/runs/trials/fixture.jsonl";
    let old = fs::read_to_string(env!("CARGO_MANIFEST_DIR").to_owned() + old).unwrap();
    project.write("cache/runs/trials/fixture.jsonl", &old);
    let evidence = evidence(&project, &[]);
    assert_eq!(
        (&evidence["trials"], effective(&evidence)),
        (&json!(4), 4.0)
    );
    assert_eq!(project.read("cache/runs/trials/fixture.jsonl"), old);
}

#[test]
fn a_record_is_judged_as_its_run_was_and_a_damaged_line_costs_only_itself() {
    let project = project(3, COSTS);
    let run = project.run(&["--tag", "first"]);
    let compared =
        || -> Value { serde_json::from_str(&project.ok(&["compare", "first", "--json"])).unwrap() };
    for key in ["sentence", "trials", "effective_trials"] {
        assert_eq!(compared()[key], run["evidence"][key]);
    }
    let luck = |evidence: &Value| evidence["configurations"][0]["luck"].clone();
    assert_eq!(luck(&compared()), luck(&run["evidence"]));

    let damaged =
        "{\"batch\":{\"series\":[1],\"backtests\":[\"x\"],\"others\":[],\"draws\":\"!\"}}\n";
    project.write(LOG, project.read(LOG) + damaged);
    assert_eq!(compared()["trials"], 5);
}
