//! Runs on a real Slurm cluster:
//! `tests/slurm/with-cluster.sh cargo test --release --test e2e -- --ignored --test-threads 1 slurm`.

use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::fixtures::{PIPELINE, project, total};
use crate::support::{Output, Project, signal, wait_for};

const ON_SLURM: [&str; 7] = [
    "run",
    "p.yaml",
    "--json",
    "--allow-commands",
    "--executor",
    "slurm",
    "--pieces=3",
];

/// A node that copies its input, but waits while the file `closed` exists.
const GATE: &str = "  gate: {kind: command, input: ta, run: [sh, -c, 'touch reached; while [ -e closed ]; do sleep 0.1; done; cp \"$0\" \"$1\"', '{input}', '{output}']}\n";

fn slurm(program: &str, arguments: &[&str]) -> String {
    Output::from(Command::new(program).args(arguments).output().unwrap()).stdout
}

/// A run whose jobs have started and are held at the gate.
fn held_run() -> (Project, Child) {
    let project = project(&format!(
        "{}{GATE}",
        PIPELINE.replace("scale, input: ta", "scale, input: gate")
    ));
    project.write("closed", "");
    let run = project
        .command(&ON_SLURM)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_for(|| project.path("reached").exists());
    (project, run)
}

#[test]
#[ignore = "needs Slurm"]
fn the_result_equals_a_local_run_and_names_reach_the_jobs_as_text() {
    let odd = "a 'b' \"c\" $(touch injected) `touch injected` %j";
    let project = project("");
    let variants = serde_json::json!({odd: {"model.trees": 3}, "other": {}});
    let file = format!("{odd}.yaml");
    project.write(
        &file,
        format!("{PIPELINE}variants: {variants}\nsweep: {{model.max_depth: [1, 2]}}\n"),
    );
    let name = format!("name={odd}");
    let run = |more: &[&str]| -> Value {
        serde_json::from_str(
            &project.ok(&[
                &["run", &file, "--json", "--variant", odd, "--set", &name],
                more,
            ]
            .concat()),
        )
        .unwrap()
    };
    let remote = run(&[
        "--cache",
        odd,
        "--executor",
        "slurm",
        "--sbatch=--partition=main",
    ]);
    assert_eq!(total(&remote, "fits"), 0);
    assert_eq!(remote["variants"], run(&[])["variants"]);
    assert!(project.path(remote["report"].as_str().unwrap()).exists());
    let show = |cache| project.ok(&["show", &file, "model", "--cache", cache]);
    assert_eq!(show(odd), show("cache"));
    assert!(!project.path("injected").exists());

    let error = project.fails(
        1,
        &[
            "run",
            &file,
            "--executor",
            "slurm",
            "--sbatch",
            "--partition=absent",
        ],
    );
    assert!(error.contains("invalid partition"), "{error}");
}

#[test]
#[ignore = "needs Slurm"]
fn a_job_that_is_cancelled_midway_is_resubmitted() {
    let (project, run) = held_run();
    let running = || {
        slurm(
            "squeue",
            &["--noheader", "--array", "--states=running", "--format=%i"],
        )
    };
    let victim = running().lines().next().unwrap().to_owned();
    slurm("scancel", &[&victim]);
    wait_for(|| !slurm("squeue", &["--noheader", "--array", "--format=%i"]).contains(&victim));
    std::fs::remove_file(project.path("closed")).unwrap();

    let output = Output::from(run.wait_with_output().unwrap());
    assert!(
        output.code == Some(0) && output.stderr.contains("resubmitted 1 of 3"),
        "{}",
        output.stderr
    );
    // Slurm's state, and its own message in the job's output.
    for words in ["state CANCELLED", "CANCELLED AT"] {
        assert!(output.stderr.contains(words), "{}", output.stderr);
    }
    let remote: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(total(&remote, "fits"), 0);
    assert_eq!(
        remote["variants"],
        project.run(&["--allow-commands", "--cache", "local"])["variants"]
    );
}

#[test]
#[ignore = "needs Slurm"]
fn an_interrupt_cancels_the_jobs() {
    let (_project, run) = held_run();
    signal("INT", &run);
    assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
    wait_for(|| slurm("squeue", &["--noheader"]).is_empty());
}
