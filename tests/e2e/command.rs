//! The user's own programs as nodes. These tests need `python3`.

use crate::support::{Project, metric};

const ALLOW: &str = "--allow-commands";

/// A node `mine`, whose program runs `body` between reading `rows` and writing them.
fn project(parameters: &str, body: &str) -> Project {
    let project = Project::new(&format!(
        r#"split: {{train: 8, test: 4}}
nodes:
  prices: {{kind: fetch, source: synthetic, bars: 12}}
  target: {{kind: label, input: prices, method: direction, horizon: 2}}
  mine: {{kind: command, input: prices, run: [python3, mine.py, "{{input}}", "{{output}}", "$(a) b;"], {parameters}}}"#
    ));
    project.write("mine.py", program(body));
    project
}

fn program(body: &str) -> String {
    format!(
        "import csv, sys
rows = list(csv.DictReader(open(sys.argv[1])))
def only(**values): return [dict(time=r['time'], symbol=r['symbol'], **values) for r in rows]
{body}
with open(sys.argv[2], 'w', newline='') as answer:
    writer = csv.DictWriter(answer, rows[0])
    writer.writeheader()
    writer.writerows(rows)
"
    )
}

#[test]
fn the_example_finds_planted_signal_and_passes_the_audit() {
    let project = Project::new(include_str!("../../examples/command/pipeline.yaml"));
    project.write(
        "streak.py",
        include_str!("../../examples/command/streak.py"),
    );
    project.write(
        "frequency.py",
        include_str!("../../examples/command/frequency.py"),
    );
    let run = project.run(&[ALLOW]);
    assert!(metric(&run, "model", "accuracy") > metric(&run, "model", "baseline_accuracy") + 0.04);
    assert!(metric(&run, "trade", "sharpe") > 0.0);
    assert_eq!(project.run(&[ALLOW])["nodes"]["model"]["ran"], 0);
    project.ok(&["audit", "p.yaml", ALLOW]);
}

#[test]
fn nothing_starts_without_leave() {
    let project = project("", "open('started', 'w')");
    let refused = project.call(&["run", "p.yaml"]);
    assert!(refused.code != Some(0) && refused.stderr.contains(ALLOW));
    assert!(!project.path("started").exists());
}

#[test]
fn arguments_stay_text_and_rows_may_come_in_any_order() {
    let project = project(
        "",
        "assert sys.argv[3] == '$(a) b;'\nprint('chatter')\nrows.reverse()",
    );
    assert_eq!(project.show("mine", &[ALLOW]), project.show("prices", &[]));
}

#[test]
fn parquet_goes_out_and_comes_back() {
    let copy = "import shutil, sys\nassert open(sys.argv[1], 'rb').read(4) == b'PAR1'\nshutil.copy(*sys.argv[1:3])";
    let project = project("format: parquet", "");
    project.write("mine.py", copy);
    assert_eq!(project.show("mine", &[ALLOW]), project.show("prices", &[]));
}

#[test]
fn a_changed_script_or_listed_file_runs_again() {
    let project = project("files: '*.txt'", "rows = only(x=open('x.txt').read())");
    let first = || project.show("mine", &[ALLOW]).numbers("x")[0];
    project.write("x.txt", "1");
    assert_eq!(first(), 1.0);
    project.write("x.txt", "2");
    assert_eq!(first(), 2.0);
    project.write("mine.py", program("rows = only(x=3)"));
    assert_eq!(first(), 3.0);
}

#[test]
fn the_program_sees_only_purged_training_labels() {
    let body = "rows = only(score=0)\nfor row, given in zip(rows, csv.DictReader(open(sys.argv[1]))): row['score'] = 1 if given['label'] else -1";
    let project = project("labels: target, output: predictions", body);
    let fold = project.show("mine", &[ALLOW, "--fold", "0"]);
    assert_eq!(fold.numbers("score"), [[1.0; 6], [-1.0; 6]].concat());
    assert_eq!(fold.texts("prediction"), [["up"; 6], ["down"; 6]].concat());
}

#[test]
fn a_score_of_zero_takes_no_side() {
    let body = "rows = only(score=0)\nrows[0]['score'], rows[1]['score'] = 2, -2";
    let project = project("labels: target, output: predictions", body);
    let fold = |more: &[&str]| project.show("mine", &[&[ALLOW, "--fold", "0"], more].concat());
    assert_eq!(fold(&[]).numbers("p_up")[..3], [1.0, 0.0, 0.5]);
    let with_flat = fold(&["--set", "target.band=0.01"]);
    assert_eq!(with_flat.texts("prediction")[..3], ["up", "down", "flat"]);
}

#[test]
fn a_probability_belongs_in_its_own_column() {
    let project = project(
        "labels: target, output: predictions",
        "rows = only(score=0.25)",
    );
    assert!(
        project
            .call(&["run", "p.yaml", ALLOW])
            .stderr
            .contains("such as `p_up`")
    );
    project.write("mine.py", program("rows = only(p_up=0.25)"));
    assert_eq!(project.show("mine", &[ALLOW]).numbers("score"), [-0.5; 4]);
}

#[test]
fn the_audit_catches_a_program_that_looks_ahead() {
    let project = project("", "rows = only(last=rows[-1]['close'])");
    let audit = project.call(&[
        "audit",
        "p.yaml",
        ALLOW,
        "--set",
        "prices.bars=60",
        "--set",
        "split.train=30",
        "--set",
        "split.test=30",
    ]);
    assert_eq!(audit.code, Some(1));
    assert!((audit.stdout + &audit.stderr).contains("mine"));
}

#[test]
fn a_failure_or_a_wrong_answer_is_explained() {
    let predicts = "labels: target, output: predictions";
    for (parameters, body, words) in [
        (
            "",
            "raise ValueError('my own words')",
            "ValueError: my own words",
        ),
        ("", "sys.exit(0)", "without writing"),
        (
            "",
            "rows = rows[2:]",
            "lacks 2 of the 12 rows that the program was given, first SYN001 at 2000-01-03",
        ),
        (
            "",
            "rows.append(rows[0])",
            "line 14 repeats SYN001 at 2000-01-03",
        ),
        (
            "",
            "rows[1]['time'] = '1999-01-01'",
            "line 3: the program was given no row of SYN001 at 1999-01-01",
        ),
        ("", "rows = [{'x': 1}]", "no column `time`"),
        ("", "rows = only()", "no column beside"),
        (
            "",
            "rows[0]['low'] = 'oops'",
            "line 2: `oops` in column `low`",
        ),
        ("output: predictions", "", "need a column `score`"),
        (
            predicts,
            "rows = only(score=1, prediction='buy')",
            "`buy` is not one of the classes down, up",
        ),
        (
            predicts,
            "rows = only(p_up=0.9, p_down=0.9)",
            "not shares of 1",
        ),
    ] {
        let said = project(parameters, body).fails(1, &["run", "p.yaml", ALLOW]);
        assert!(said.contains(words), "{body}: {said}");
    }
}
