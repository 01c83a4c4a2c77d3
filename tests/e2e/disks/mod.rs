//! Disks that are full, read-only or without locks, and pipes that close.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use crate::fixtures::{total, warns};
use crate::support::{Output, Project};

const RULE: &str = "
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 2, bars: 300}
  signal: {kind: rule, input: prices, long: 'close > lag(close, 1)'}
  trade:  {kind: backtest, input: signal}
";

static FAULTY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("faulty.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/disks/faulty.c");
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", source, "-o"])
        .arg(&library)
        .status();
    assert!(built.unwrap().success());
    library
});

/// The binary on a file system with one of the faults of `faulty.c`.
fn faulty(project: &Project, (fault, value): (&str, &str), arguments: &[&str]) -> Command {
    let mut command = project.command(arguments);
    command.env("LD_PRELOAD", &*FAULTY).env(fault, value);
    command
}

fn output(mut command: Command) -> Output {
    command.output().unwrap().into()
}

#[track_caller]
fn parsed(output: Output) -> Value {
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    serde_json::from_str(&output.stdout).unwrap()
}

fn names_in(project: &Project, folder: &str) -> Vec<String> {
    quantdag::store::records::files::names_in(&project.path(folder)).unwrap()
}

#[test]
fn an_output_that_cannot_be_written_leaves_the_earlier_file() {
    let project = Project::new(RULE);
    for (file, arguments) in [
        (
            "a.csv",
            &["show", "p.yaml", "prices", "--to", "out/a.csv"][..],
        ),
        (
            "a.parquet",
            &["show", "p.yaml", "prices", "--to", "out/a.parquet"],
        ),
        ("a.json", &["compare", "p.yaml", "--to", "out/a.json"]),
        ("index.html", &["run", "p.yaml", "--out", "out"]),
    ] {
        project.ok(arguments);
        let path = project.path("out").join(file);
        let earlier = fs::read(&path).unwrap();
        let full = output(faulty(&project, ("FULL", "/out/"), arguments));
        let names_both = full.stderr.contains(file) && full.stderr.contains("No space left");
        assert!(full.code == Some(1) && names_both, "{}", full.stderr);
        assert!(fs::read(&path).unwrap() == earlier && names_in(&project, "out") == [file]);
        fs::remove_file(path).unwrap();
    }
    let full = output(faulty(&project, ("FULL", "/new/"), &["init", "new"]));
    assert_eq!((full.code, names_in(&project, "new").len()), (Some(1), 0));
}

#[test]
fn a_comparison_with_a_run_that_failed_leaves_the_earlier_file() {
    let project = Project::new(RULE);
    project.ok(&["run", "p.yaml", "--tag", "good"]);
    project.write("c.csv", "earlier");
    let broken = "prices={kind: fetch, path: none.csv}";
    for names in [&["p.yaml"][..], &["good", "p.yaml"]] {
        let error = project.fails(
            1,
            &[&["compare", "--to", "c.csv", "--set", broken], names].concat(),
        );
        assert!(error.contains("c.csv is not written"), "{error}");
        assert_eq!(project.read("c.csv"), "earlier");
    }
}

#[test]
fn a_limit_on_the_size_of_files_is_an_error_like_a_full_disk() {
    let project = Project::new(RULE);
    project.ok(&["run", "p.yaml"]);
    for file in ["out/a.csv", "out/a.parquet"] {
        let mut limited = Command::new("sh");
        limited
            .current_dir(project.path(""))
            .args(["-c", "ulimit -f 8; exec \"$@\"", "sh"]);
        limited.args([
            env!("CARGO_BIN_EXE_quantdag"),
            "show",
            "p.yaml",
            "prices",
            "--to",
            file,
        ]);
        let Output { code, stderr, .. } = output(limited);
        let says_it_once = stderr
            .lines()
            .any(|line| line.contains(file) && line.matches("too large").count() == 1);
        assert!(code == Some(1) && says_it_once, "{stderr}");
        assert!(names_in(&project, "out").is_empty());
    }
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_its_links() {
    let project = Project::new(RULE);
    project.write("private.csv", "old");
    fs::set_permissions(
        project.path("private.csv"),
        fs::Permissions::from_mode(0o600),
    )
    .unwrap();
    symlink("private.csv", project.path("link.csv")).unwrap();
    project.ok(&["show", "p.yaml", "prices", "--to", "link.csv"]);
    assert!(
        project.path("link.csv").is_symlink() && project.read("private.csv").starts_with("time,")
    );
    assert_eq!(
        project.path("private.csv").metadata().unwrap().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_record_on_a_full_disk_is_a_plain_error_after_the_scores() {
    let project = Project::new(RULE);
    let full = output(faulty(&project, ("FULL", "/runs/"), &["run", "p.yaml"]));
    assert!(full.code == Some(1) && full.stdout.contains("sharpe"));
    let is_plain = |line: &str| {
        ["warning: ", "tasks: ", "error: "]
            .iter()
            .any(|own| line.starts_with(own))
    };
    assert!(
        full.stderr.lines().all(is_plain) && !full.stderr.contains("Zip"),
        "{}",
        full.stderr
    );
    assert!(full.stderr.contains("not recorded") && full.stderr.contains("No space left"));
    assert_eq!(names_in(&project, "cache/runs"), ["trials.jsonl"]);
    assert!(project.run(&[])["record"].is_string());
}

#[test]
fn a_closed_pipe_loses_neither_the_record_nor_a_failure() {
    let project = Project::new(RULE);
    let unread = |arguments: &[&str]| {
        let (_, writer) = std::io::pipe().unwrap();
        let mut command = project.command(arguments);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        command.status().unwrap().code()
    };
    assert_eq!(unread(&["run", "p.yaml", "-v", "--tag", "kept"]), Some(0));
    assert!(
        project.ok(&["runs"]).contains("kept") && project.path("reports/p/index.html").exists()
    );
    for arguments in [
        &["show", "p.yaml", "prices"][..],
        &["runs"],
        &["plan", "p.yaml"],
        &["--help"],
    ] {
        assert_eq!(unread(arguments), Some(0), "{arguments:?}");
    }
    let failing = "more={kind: fetch, path: absent.csv}";
    assert_eq!(unread(&["run", "p.yaml", "--set", failing]), Some(1));
}

#[test]
fn runs_share_a_cache_on_a_file_system_without_locks() {
    let project = Project::new(RULE);
    let run = |cost: u32| {
        let cost = format!("trade.cost_bps={cost}");
        let arguments = ["run", "p.yaml", "--json", "--set", &cost, "--tag", &cost];
        let mut command = faulty(&project, ("NO_LOCKS", "1"), &arguments);
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let finish = |run: std::process::Child| parsed(run.wait_with_output().unwrap().into());
    let together = [1, 2, 3, 4].map(run).map(finish);
    let again = finish(run(1));
    assert_eq!(
        (total(&again, "ran"), &again["variants"]),
        (0, &together[0]["variants"])
    );
    assert_eq!(again["evidence"]["trials"], 4);
    assert_eq!(project.ok(&["runs"]).matches(" trade.cost_bps=").count(), 4);
    assert!(
        !names_in(&project, "cache/runs")
            .iter()
            .any(|name| name.ends_with(".held"))
    );
    let arguments = ["cache", "gc", "--max-size", "0"];
    assert_eq!(
        output(faulty(&project, ("NO_LOCKS", "1"), &arguments)).code,
        Some(0)
    );
}

/// Takes away the right to change the cache, and returns what runs the binary without that right.
fn with_read_only_cache(project: &Project) -> impl Fn(&[&str]) -> Output {
    let shell = move |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_quantdag")]);
        assert!(
            shell
                .current_dir(project.path(""))
                .status()
                .unwrap()
                .success()
        );
    };
    // Root may write anywhere, so it runs the binary as nobody, from where nobody can reach it.
    shell("{ ln \"$0\" . || cp \"$0\" .; } && chmod 777 . && chmod -R a+rX cache p.yaml");
    let is_root = project.path("cache").metadata().unwrap().uid() == 0;
    move |arguments| {
        let mut command = Command::new(project.path("quantdag"));
        command.args(arguments).current_dir(project.path(""));
        if is_root {
            command.uid(65534);
        }
        shell("chmod -R a-w cache");
        let output = output(command);
        shell("chmod -R u+w cache");
        output
    }
}

#[test]
fn a_read_only_cache_serves_what_it_holds_and_the_rest_is_computed() {
    let project = Project::new(RULE);
    let first = project.run(&["--out", "first"]);
    let call = with_read_only_cache(&project);
    let cached = parsed(call(&["run", "p.yaml", "--json"]));
    assert_eq!(total(&cached, "ran"), 0);
    for field in ["variants", "record", "warnings", "evidence"] {
        assert_eq!(cached[field], first[field], "{field}");
    }

    let edit = ["--set", "trade.cost_bps=7"];
    let edited = parsed(call(&[&["run", "p.yaml", "--json"], &edit[..]].concat()));
    assert!(warns(&edited, "results are not kept") && warns(&edited, "not recorded"));
    assert!(warns(&edited, "count of trials") && edited["record"].is_null());
    let tagged = call(&[&["run", "p.yaml", "--tag", "new"], &edit[..]].concat());
    assert!(tagged.code == Some(1) && tagged.stderr.contains("no record to tag"));
    assert_eq!(
        call(&["show", "p.yaml", "trade", "--table", "trades"]).code,
        Some(0)
    );
    assert_eq!(edited["variants"], project.run(&edit)["variants"]);
}

#[test]
fn a_read_only_folder_that_holds_no_cache_is_a_clear_error() {
    let project = Project::new(RULE);
    fs::create_dir(project.path("cache")).unwrap();
    let refused = with_read_only_cache(&project)(&["run", "p.yaml"]);
    assert_eq!(refused.code, Some(1));
    assert!(
        refused
            .stderr
            .contains("cannot use cache as the cache: Permission denied")
    );
}
