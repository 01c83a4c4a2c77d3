//! What the audit catches, and what its verdict on a program holds for. These tests need `python3`.

use serde_json::Value;

use crate::support::Project;

const ALLOW: &str = "--allow-commands";
const PIPELINE: &str = r#"split: {train: 300, test: 150}
nodes:
  prices: {kind: fetch, source: synthetic, bars: 900}
  target: {kind: label, input: prices, method: return}
  mine: {kind: command, input: prices, output: predictions, run: [python3, -S, mine.py, "{input}", "{output}"]}
  trade: {kind: backtest, input: mine}
"#;
const LEARNS: [&str; 2] = ["--set", "mine.labels=target"];
const HONEST: &str = "close[t] / close[max(t - 5, 0)] - 1";

/// A program whose score on row `t` is `formula`.
fn program(formula: &str) -> String {
    format!(
        "import csv, sys
rows = list(csv.DictReader(open(sys.argv[1])))
n = len(rows)
first, low, close = ([float(row[name]) for row in rows] for name in ['open', 'low', 'close'])
labelled = [t for t in range(n) if rows[t].get('label')]
ahead = sum(close[t + 20] / close[t] - 1 for t in labelled if t + 20 < n)
with open(sys.argv[2], 'w') as out:
    out.write('time,symbol,score\\n')
    out.writelines(f\"{{rows[t]['time']}},{{rows[t]['symbol']}},{{float({formula})}}\\n\" for t in range(n))
"
    )
}

fn project(formula: &str) -> Project {
    let project = Project::new(PIPELINE);
    project.write("mine.py", program(formula));
    project
}

fn audit(project: &Project, more: &[&str]) -> Value {
    let audit = project.call(&[&["audit", "p.yaml", ALLOW, "--json"], more].concat());
    let found: Value = serde_json::from_str(&audit.stdout).expect(&audit.stderr);
    assert_eq!(audit.code, Some(i32::from(!found["leak"].is_null())));
    found
}

fn passes(project: &Project, more: &[&str]) -> bool {
    audit(project, &[&["--cuts", "1"], more].concat())["leak"].is_null()
}

fn is_verified(project: &Project, more: &[&str]) -> bool {
    project.run(&[&[ALLOW], more].concat())["variants"][0]["unverified"] == false
}

#[test]
fn rare_leaks_are_caught_by_default() {
    for formula in [
        // A swing low, which reads two bars ahead.
        "2 <= t < n - 2 and low[t] == min(low[t - 2 : t + 3])",
        // The lowest of all, on one row.
        "low[t] == min(low)",
        // An honest signal, dropped before a fall.
        "t > 20 and close[t] >= max(close[t - 20 : t]) and min(close[t : t + 3]) > 0.97 * close[t]",
        // Only a ratio within the next bar.
        "close[min(t + 1, n - 1)] > first[min(t + 1, n - 1)]",
        // Only in the warm-up, which is filled backwards.
        "close[max(t, 10)]",
    ] {
        assert_eq!(
            audit(&project(formula), &[])["leak"]["node"],
            "mine",
            "{formula}"
        );
    }
}

#[test]
fn a_label_that_the_program_did_not_purge_is_caught_at_a_folds_start() {
    assert_eq!(audit(&project("ahead"), &LEARNS)["leak"]["node"], "mine");
}

#[test]
fn counting_the_rows_to_come_shows_when_they_are_removed() {
    assert_eq!(audit(&project("n - t"), &[])["leak"]["change"], "removed");
}

#[test]
fn honest_programs_pass_even_if_they_need_many_rows_or_round_by_their_count() {
    let learnt = "float(rows[labelled[-1]]['label']) * close[t] / first[t]";
    assert!(passes(&project(learnt), &LEARNS));
    assert!(passes(
        &project("close[t] + 0 * close[400]"),
        &["--set", "prices.bars=3000"]
    ));
    assert!(passes(&project("close[t] * (1 + 1e-15 * n)"), &[]));
    let never = project("close[t] + 0 * close[899]").fails(1, &["audit", "p.yaml", ALLOW]);
    assert!(never.contains("IndexError"), "{never}");
}

#[test]
fn a_pass_holds_for_that_program_on_those_rows() {
    let project = project(HONEST);
    for (seed, symbol) in ["A", "B", "C"].into_iter().enumerate() {
        let bars = project.ok(&["show", "p.yaml", "prices", "--set", &format!("seed={seed}")]);
        project.write(&format!("{symbol}.csv"), bars.replace("SYN001", symbol));
    }
    project.write(
        "p.yaml",
        PIPELINE.replace("source: synthetic, bars: 900", "path: '*.csv'"),
    );
    let symbols = |list: &'static str| ["--set", list];
    assert!(passes(&project, &symbols("prices.symbols=[A, B]")));
    assert!(is_verified(&project, &symbols("prices.symbols=[B]")));
    let three = symbols("prices.symbols=[A, B, C]");
    assert!(!is_verified(&project, &three));
    assert!(passes(&project, &symbols("prices.symbols=[C]")));
    assert!(is_verified(&project, &three));
    assert!(is_verified(
        &project,
        &[&three[..], &["--set", "trade.cost_bps=1"]].concat()
    ));
    assert!(!is_verified(&project, &[&three[..], &LEARNS].concat()));
    project.write("C.csv", project.read("C.csv") + "2020-01-02,C,9,9,9,9,9\n");
    assert!(!is_verified(&project, &three));
}

#[test]
fn a_failure_revokes_every_pass_until_the_program_changes() {
    // It leaks only where there are over 1,000 rows.
    let project = project("close[min(t + (t > 1000), n - 1)]");
    assert!(passes(&project, &[]) && is_verified(&project, &[]));
    assert!(!passes(&project, &["--set", "prices.bars=2000"]));
    project.ok(&["cache", "gc", "--max-size", "0"]);
    let run = project.run(&[ALLOW]);
    assert_eq!(run["variants"][0]["unverified"], true);
    assert!(run["warnings"].to_string().contains("has failed the audit"));
    assert_eq!(audit(&project, &["--cuts", "1"])["found_earlier"], true);
    assert!(!is_verified(&project, &[]));

    project.write("mine.py", program(HONEST));
    assert!(passes(&project, &[]) && is_verified(&project, &[]));
}

#[test]
fn a_shuffled_split_is_not_held_against_the_program() {
    let project = project("float(rows[labelled[-1]]['label'])");
    let split = "split={scheme: shuffled, test: 0.2}";
    let shuffled = [&LEARNS[..], &["--set", split, "--set", "trade=null"]].concat();
    assert!(!passes(&project, &shuffled));
    assert!(passes(&project, &LEARNS));
}

#[test]
fn no_cuts_verify_nothing() {
    let project = project(HONEST);
    let options = quantdag::Options {
        cache: project.path(".quantdag"),
        allow_commands: true,
        ..Default::default()
    };
    let engine = quantdag::Engine::new(options).unwrap();
    let pipeline = engine.load(project.path("p.yaml"), &[]).unwrap();
    assert!(engine.audit(&pipeline, 0).unwrap().cuts.is_empty());
    assert!(!project.path(".quantdag").exists());
    assert!(engine.run(&pipeline).unwrap().configurations[0].nodes["trade"].unverified);
}

#[test]
fn a_pipeline_without_programs_leaves_the_cache_alone() {
    let project = Project::new(
        "nodes:
  prices: {kind: fetch, source: synthetic, bars: 200}
  signal: {kind: rule, input: prices, long: close > lag(close)}",
    );
    project.ok(&["audit", "p.yaml"]);
    assert!(!project.path(".quantdag").exists());
}
