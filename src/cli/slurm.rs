//! Runs a pipeline's pieces as a Slurm job array. Each piece is `quantdag run --shard I/N`, and
//! leaves its results in the shared cache for the run that follows here.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::arguments::Common;
use super::console;
use super::run::Run;
use crate::spec::Pipeline;

const ATTEMPTS: usize = 3;
const FIRST_POLL: Duration = Duration::from_millis(250);
const SLOWEST_POLL: Duration = Duration::from_secs(10);
/// `squeue` may fail this often in a row, while the controller restarts.
const MOST_SILENT_POLLS: usize = 30;
const INTERRUPTED: i32 = 130;

/// Takes its values as arguments, so that the shell never reads them as code. Exit code 1 is a
/// failed task, which another attempt would only repeat; the final run reports it.
const SCRIPT: &str = r#"#!/bin/sh
folder=$1 pieces=$2
shift 2
"$@" --shard "$SLURM_ARRAY_TASK_ID/$pieces" >"$folder/$SLURM_ARRAY_TASK_ID.log" 2>&1
code=$?
[ $code -le 1 ] && : >"$folder/$SLURM_ARRAY_TASK_ID.done"
exit $code
"#;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Settings {
    /// How many jobs to split the run into [default: one for each symbol and configuration, up to 16]
    #[arg(long, value_name = "N", requires = "executor", value_parser = clap::value_parser!(u16).range(1..=1000))]
    pieces: Option<u16>,
    /// An option to pass on to sbatch, such as --sbatch=--partition=short
    #[arg(
        long,
        value_name = "OPTION",
        requires = "executor",
        allow_hyphen_values = true
    )]
    sbatch: Vec<OsString>,
}

pub fn distribute(common: &Common, run: &Run, pipeline: &Pipeline) -> Result<()> {
    let useful = common.engine()?.0.prepare(pipeline)?;
    let pieces = run.slurm.pieces.map_or(useful.clamp(1, 16), usize::from);
    let scratch = tempfile::Builder::new()
        .prefix("slurm-")
        .tempdir_in(&common.cache)?;
    let folder = std::path::absolute(scratch.path())?;
    std::fs::write(folder.join("piece.sh"), SCRIPT)?;

    let (signal, interrupted) = mpsc::channel();
    // With nobody listening any more, the jobs have ended and the signal ends the process.
    ctrlc::set_handler(move || {
        signal
            .send(())
            .unwrap_or_else(|_| std::process::exit(INTERRUPTED))
    })?;
    let missing = || {
        BTreeSet::from_iter(
            (1..=pieces).filter(|piece| !folder.join(format!("{piece}.done")).exists()),
        )
    };
    for attempt in 0..ATTEMPTS {
        let job = submit(common, run, &folder, pieces, &missing())?;
        let verb = if attempt == 0 {
            "submitted"
        } else {
            "resubmitted"
        };
        console::say(&format!(
            "{verb} {} of {pieces} pieces as job {job}",
            missing().len()
        ));
        let (mut pause, mut silent, mut reported) = (FIRST_POLL, 0, missing().len());
        while silent < MOST_SILENT_POLLS {
            if interrupted.recv_timeout(pause).is_ok() {
                call(Command::new("scancel").arg(&job))?;
                console::say(&format!(
                    "cancelled job {job}; finished work stays in the cache"
                ));
                drop(scratch);
                std::process::exit(INTERRUPTED);
            }
            pause = pause.mul_f64(1.1).min(SLOWEST_POLL);
            let active = is_active(&job);
            if std::mem::replace(&mut reported, missing().len()) != reported {
                console::say(&format!("{} of {pieces} pieces done", pieces - reported));
            }
            match active {
                Ok(false) => break,
                Ok(true) => silent = 0,
                Err(_) => silent += 1,
            }
        }
        ensure!(
            silent < MOST_SILENT_POLLS,
            "squeue does not answer; job {job} may still be running, and a new run reuses its work"
        );
        if missing().is_empty() {
            return Ok(());
        }
    }
    let lost = Vec::from_iter(missing().iter().map(usize::to_string)).join(", ");
    bail!(
        "pieces {lost} of {pieces} were lost {ATTEMPTS} times; their logs are in {}",
        scratch.keep().display()
    )
}

fn submit(
    common: &Common,
    run: &Run,
    folder: &Path,
    pieces: usize,
    wanted: &BTreeSet<usize>,
) -> Result<String> {
    let array = Vec::from_iter(wanted.iter().map(usize::to_string)).join(",");
    let mut sbatch = Command::new("sbatch");
    sbatch
        .args(["--job-name=quantdag", "--output=/dev/null"])
        .args(&run.slurm.sbatch);
    sbatch
        .args(["--parsable", &format!("--array={array}")])
        .arg("--chdir")
        .arg(std::env::current_dir()?);
    sbatch
        .arg(folder.join("piece.sh"))
        .arg(folder)
        .arg(pieces.to_string());
    sbatch
        .args(match &common.host {
            Some(host) => host.clone(),
            None => vec![std::env::current_exe()?.into()],
        })
        .arg("run")
        .arg(Path::new(".").join(&run.file.file));
    sbatch
        .arg("--cache")
        .arg(std::path::absolute(&common.cache)?);
    let changes = &run.file.changes;
    sbatch.args(changes.set.iter().map(|setting| format!("--set={setting}")));
    sbatch.args(
        changes
            .variant
            .iter()
            .map(|variant| format!("--variant={variant}")),
    );
    sbatch.args(run.only.iter().map(|node| format!("--only={node}")));
    sbatch.args(common.jobs.map(|jobs| format!("--jobs={jobs}")));
    sbatch.args(common.memory.map(|bytes| format!("--memory={bytes}")));
    sbatch.args(common.allow_commands.then_some("--allow-commands"));
    let answer = call(&mut sbatch)?;
    Ok(answer
        .trim()
        .split(';')
        .next()
        .unwrap_or_default()
        .to_owned())
}

fn is_active(job: &str) -> Result<bool> {
    match call(Command::new("squeue").args(["--noheader", "--format=%i", "--jobs", job])) {
        // Slurm forgets a job some minutes after its end.
        Err(error) if error.to_string().contains("Invalid job id") => Ok(false),
        listed => Ok(!listed?.trim().is_empty()),
    }
}

fn call(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start `{program}`; is Slurm installed here?"))?;
    ensure!(
        output.status.success(),
        "`{program}` failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
