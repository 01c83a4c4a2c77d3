//! What goes wrong on clusters, against stand-ins for Slurm's commands.
#![cfg(unix)]

use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::fixtures::{PIPELINE, project, total};
use crate::support::{Output, Project, signal, wait_for};

/// Runs each task of the array at once, through the function `task` of `node.sh`.
const SBATCH: &str = r#"
echo sbatch "$@" >>calls
while :; do
  case $1 in
    --array=*) tasks=$(echo "${1#*=}" | tr , ' ') ;;
    --output=*) output=${1#*=} ;;
    --clusters=*) cluster=";${1#*=}" ;;
    --chdir) shift ;;
    --*) ;;
    *) break ;;
  esac
  shift
done
. ./node.sh
for id in $tasks; do
  SLURM_ARRAY_TASK_ID=$id
  export SLURM_ARRAY_TASK_ID
  task "$@" >"$(echo "$output" | sed "s/%a/$id/")" 2>&1
done
echo "77$cluster"
"#;

/// The job is queued while the file `queued` exists, and `states` holds those of its tasks.
const SQUEUE: &str = r#"
echo squeue "$@" >>calls
case $* in *--clusters=*) echo "CLUSTER: far" ;; esac
case $* in
  *--states=all*) cat states; touch asked ;;
  *) if [ -e queued ]; then echo 77_1; fi ;;
esac
"#;

const ON_SLURM: [&str; 6] = [
    "run",
    "p.yaml",
    "--json",
    "--executor",
    "slurm",
    "--pieces=2",
];
const HEALTHY: &str = r#"sh "$@""#;

/// A project whose nodes run a task as `task` says, given the script and its arguments.
fn cluster(task: &str) -> Project {
    let project = project(PIPELINE);
    project.write("node.sh", format!("task() {{\n{task}\n}}\n"));
    project.write("states", "");
    for (name, body) in [
        ("sbatch", SBATCH),
        ("squeue", SQUEUE),
        ("scancel", "echo scancel \"$@\" >>calls"),
    ] {
        project.write(&format!("scripts/{name}"), format!("#!/bin/sh\n{body}"));
    }
    // Copied by another process, since a file that a thread here still has open could not be run.
    let mut install = Command::new("sh");
    install.args(["-c", "cp -R scripts bin && chmod +x bin/*"]);
    assert!(
        install
            .current_dir(project.path(""))
            .status()
            .unwrap()
            .success()
    );
    project
}

/// Starts a run from a shell that has first run `before`.
fn start(project: &Project, before: &str, more: &[&str]) -> Child {
    Command::new("sh")
        .args([
            "-c",
            &format!("PATH=$PWD/bin:$PATH; {before} exec \"$@\""),
            "sh",
        ])
        .arg(env!("CARGO_BIN_EXE_quantdag"))
        .args(ON_SLURM)
        .args(more)
        .current_dir(project.path(""))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn finish(run: Child) -> Output {
    run.wait_with_output().unwrap().into()
}

#[track_caller]
fn assert_the_pieces_did_the_work(output: &Output) {
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    assert_eq!(
        total(
            &serde_json::from_str::<Value>(&output.stdout).unwrap(),
            "fits"
        ),
        0
    );
}

fn calls(project: &Project, program: &str) -> Vec<String> {
    let calls = std::fs::read_to_string(project.path("calls")).unwrap_or_default();
    calls
        .lines()
        .filter(|line| line.starts_with(program))
        .map(String::from)
        .collect()
}

#[test]
fn a_hang_up_under_nohup_cancels_nothing() {
    let project = cluster(HEALTHY);
    project.write("queued", "");
    let run = start(&project, "trap '' HUP;", &[]);
    wait_for(|| !calls(&project, "squeue").is_empty());
    signal("HUP", &run);
    let polls = calls(&project, "squeue").len();
    wait_for(|| calls(&project, "s").len() > polls + 2 || !calls(&project, "scancel").is_empty());
    std::fs::remove_file(project.path("queued")).unwrap();
    assert_the_pieces_did_the_work(&finish(run));
    assert!(calls(&project, "scancel").is_empty());
}

#[test]
fn a_job_on_another_cluster_is_followed_and_cancelled_there() {
    let project = cluster(HEALTHY);
    assert_the_pieces_did_the_work(&finish(start(&project, "", &["--sbatch=--clusters=far"])));
    project.write("queued", "");
    let run = start(&project, "", &["--sbatch=--clusters=far"]);
    wait_for(|| calls(&project, "sbatch").len() == 2);
    signal("TERM", &run);
    assert_eq!(finish(run).code, Some(130));
    assert_eq!(calls(&project, "scancel"), ["scancel --clusters=far 77"]);
    assert!(
        calls(&project, "squeue")
            .iter()
            .all(|call| call.contains("--clusters=far"))
    );
}

#[test]
fn a_marker_that_shows_late_is_waited_for() {
    let project = cluster(r#"sh "$@"; mkdir -p unseen; mv "$2"/*.exit* unseen; echo "$2" >folder"#);
    let run = start(&project, "", &[]);
    wait_for(|| project.path("asked").exists());
    std::thread::sleep(std::time::Duration::from_secs(1));
    let mut show = Command::new("sh");
    show.args(["-c", r#"mv unseen/* "$(cat folder)""#]);
    assert!(
        show.current_dir(project.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert_the_pieces_did_the_work(&finish(run));
    assert_eq!(calls(&project, "sbatch").len(), 1);
}

#[test]
fn a_binary_that_cannot_start_is_not_taken_for_done() {
    let project =
        cluster(r#"sh "$1" "$2" "$3" sh -c 'echo "version GLIBC_2.99 not found" >&2; exit 1'"#);
    let output = finish(start(&project, "", &[]));
    assert_eq!((output.code, &*output.stdout), (Some(1), ""));
    for words in ["GLIBC_2.99", "pieces 1, 2 of 2 were lost 3 times"] {
        assert!(output.stderr.contains(words), "{}", output.stderr);
    }
}

#[test]
fn a_failed_task_is_told_and_not_submitted_again() {
    let project = cluster(HEALTHY);
    let output = finish(start(&project, "", &["--set", "ta.columns={a: absent}"]));
    assert_eq!((output.code, calls(&project, "sbatch").len()), (Some(1), 1));
    assert!(
        output.stderr.contains("pieces 1, 2: a task failed"),
        "{}",
        output.stderr
    );
}

#[test]
fn what_slurm_says_of_a_lost_piece_is_shown() {
    let project = cluster(
        r#"if [ $id = 2 ] && [ ! -e asked ]; then
  echo "slurmstepd: error: Detected 1 oom_kill event"; printf "1 COMPLETED\n2 OUT_OF_MEMORY\n" >states
else sh "$@"; fi"#,
    );
    let output = finish(start(&project, "", &[]));
    assert_the_pieces_did_the_work(&output);
    for words in [
        "piece 2: lost, in Slurm's state OUT_OF_MEMORY",
        "oom_kill",
        "resubmitted 1 of 2",
    ] {
        assert!(output.stderr.contains(words), "{}", output.stderr);
    }
}

#[test]
fn a_node_with_other_instructions_refuses_unless_they_are_pinned() {
    if quantdag::numeric::simd::instruction_set() == "baseline" {
        return;
    }
    let project = cluster(
        r#"case $* in *--instructions*) sh "$@" ;; *) sh "$@" --instructions=baseline ;; esac"#,
    );
    let refused = finish(start(&project, "", &[]));
    assert_eq!(refused.code, Some(1));
    assert!(
        refused.stderr.contains("pass `--instructions baseline`"),
        "{}",
        refused.stderr
    );
    assert_the_pieces_did_the_work(&finish(start(&project, "", &["--instructions=baseline"])));
    assert!(total(&project.run(&[]), "fits") > 0);
}
