//! Runs a pipeline's pieces as a Slurm job array. Each piece is `quantdag run --shard I/N`, and
//! leaves its results in the shared cache for the run that follows here.

mod attempt;
mod job;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::arguments::Common;
use super::console;
use super::run::Run;
use crate::numeric::simd;
use crate::report::text::join;
use crate::spec::{Pipeline, SpecError};
use attempt::{Attempt, End};
use job::Job;

const ATTEMPTS: usize = 3;
const FIRST_POLL: Duration = Duration::from_millis(250);
const SLOWEST_POLL: Duration = Duration::from_secs(10);
/// `squeue` may fail this often in a row, while the controller restarts.
const MOST_SILENT_POLLS: usize = 30;
/// By default, NFS shows another machine's change to a folder within a minute.
const LATEST_MARKER: Duration = Duration::from_secs(70);
const INTERRUPTED: i32 = 130;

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
        .tempdir_in(&common.cache);
    let scratch = scratch.with_context(|| format!("cannot write in {}", common.cache.display()))?;
    let (folder, interrupted) = (std::path::absolute(scratch.path())?, interrupts()?);
    let mut missing = BTreeSet::from_iter(1..=pieces);
    for number in 1..=ATTEMPTS {
        let attempt = Attempt::new(folder.join(number.to_string()))?;
        let mut sbatch = Command::new("sbatch");
        let array = Vec::from_iter(missing.iter().map(usize::to_string)).join(",");
        sbatch
            .args(["--job-name=quantdag", &attempt.output()])
            .args(&run.slurm.sbatch)
            .args(["--parsable", &format!("--array={array}")])
            .arg("--chdir")
            .arg(std::env::current_dir()?)
            .args(attempt.script(pieces));
        let job = Job::submit(with_piece(&mut sbatch, common, run)?)?;
        let verb = if number == 1 {
            "submitted"
        } else {
            "resubmitted"
        };
        console::say(&format!(
            "{verb} {} of {pieces} pieces as {job}",
            missing.len()
        ));
        let Some(cut_short) = follow(&job, &attempt, &missing, pieces, &interrupted)? else {
            job.cancel()?;
            console::say(&format!(
                "cancelled {job}; finished work stays in the cache"
            ));
            drop(scratch);
            std::process::exit(INTERRUPTED);
        };
        missing = lost(&attempt, missing, &cut_short);
        if missing.is_empty() {
            return Ok(());
        }
    }
    bail!(
        "pieces {} of {pieces} were lost {ATTEMPTS} times; their logs are in {}",
        join(missing.iter().map(usize::to_string)),
        scratch.keep().display()
    )
}

/// For a piece: the run that follows could use nothing that it computed on other instructions.
pub fn ensure_instructions(wanted: &str) -> Result<(), SpecError> {
    let own = simd::instruction_set();
    if own == wanted {
        return Ok(());
    }
    let shared = if [own, wanted].contains(&"baseline") {
        "baseline"
    } else {
        "avx2"
    };
    let error = SpecError::new(format!(
        "this node computes with {own} instructions, and the machine that submitted it with {wanted}"
    ));
    Err(error.help(format!(
        "pass `--instructions {shared}`, so that both use the same"
    )))
}

/// Receives Ctrl-C, SIGTERM, and a hang-up unless `nohup` has turned that off.
fn interrupts() -> Result<Receiver<()>> {
    let (signal, interrupted) = mpsc::channel();
    // SAFETY: ignoring a signal installs no code.
    #[cfg(unix)]
    let ignore_hang_up = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    #[cfg(unix)]
    let was_ignored = ignore_hang_up() == libc::SIG_IGN;
    // With nobody listening any more, the jobs have ended and the signal ends the process.
    ctrlc::set_handler(move || {
        signal
            .send(())
            .unwrap_or_else(|_| std::process::exit(INTERRUPTED))
    })?;
    #[cfg(unix)]
    if was_ignored {
        ignore_hang_up();
    }
    Ok(interrupted)
}

/// Adds the command of a piece, but for its `--shard`.
fn with_piece<'a>(sbatch: &'a mut Command, common: &Common, run: &Run) -> Result<&'a mut Command> {
    let changes = &run.file.changes;
    Ok(sbatch
        .args(match &common.host {
            Some(host) => host.clone(),
            None => vec![std::env::current_exe()?.into()],
        })
        .arg("run")
        .arg(Path::new(".").join(&run.file.file))
        .arg("--cache")
        .arg(std::path::absolute(&common.cache)?)
        .args(changes.set.iter().map(|setting| format!("--set={setting}")))
        .args(
            changes
                .variant
                .iter()
                .map(|variant| format!("--variant={variant}")),
        )
        .args(run.only.iter().map(|node| format!("--only={node}")))
        .args(common.jobs.map(|jobs| format!("--jobs={jobs}")))
        .args(common.memory.map(|bytes| format!("--memory={bytes}")))
        .args(
            common
                .instructions
                .iter()
                .map(|set| format!("--instructions={set}")),
        )
        .arg(format!("--only-on={}", simd::instruction_set()))
        .args(common.allow_commands.then_some("--allow-commands")))
}

/// Waits until the job has left the queue and the markers of `wanted` have shown. Returns the state
/// of the pieces that Slurm cut short, or nothing after an interrupt.
fn follow(
    job: &Job,
    attempt: &Attempt,
    wanted: &BTreeSet<usize>,
    pieces: usize,
    interrupted: &Receiver<()>,
) -> Result<Option<BTreeMap<usize, String>>> {
    let (mut pause, mut silent, mut reported) = (FIRST_POLL, 0, 0);
    let mut left_queue = None;
    while interrupted.recv_timeout(pause).is_err() {
        pause = pause.mul_f64(1.1).min(SLOWEST_POLL);
        match left_queue.is_none().then(|| job.is_active()) {
            Some(Ok(false)) => {
                (left_queue, pause) = (Some((Instant::now(), job.cut_short())), FIRST_POLL)
            }
            Some(Err(_)) => silent += 1,
            _ => silent = 0,
        }
        ensure!(
            silent < MOST_SILENT_POLLS,
            "squeue does not answer; {job} may still be running, and a new run reuses its work"
        );
        let ends = attempt.ends();
        let done = ends.values().filter(|end| **end >= End::Failed).count();
        if std::mem::replace(&mut reported, done) != done {
            console::say(&format!(
                "{} of {pieces} pieces done",
                pieces - wanted.len() + done
            ));
        }
        if let Some((since, cut_short)) = &left_queue {
            let is_known = |piece| ends.contains_key(piece) || cut_short.contains_key(piece);
            if wanted.iter().all(is_known) || since.elapsed() > LATEST_MARKER {
                return Ok(Some(cut_short.clone()));
            }
        }
    }
    Ok(None)
}

/// Those of `wanted` that must run again. It says why, once for each cause.
fn lost(
    attempt: &Attempt,
    wanted: BTreeSet<usize>,
    cut_short: &BTreeMap<usize, String>,
) -> BTreeSet<usize> {
    let (ends, mut lost) = (attempt.ends(), BTreeSet::new());
    let mut by_cause = BTreeMap::<String, Vec<usize>>::new();
    for piece in wanted {
        let end = ends.get(&piece).copied();
        let cause = match (end, cut_short.get(&piece)) {
            (Some(End::Done), _) => continue,
            (Some(End::Failed), _) => "a task failed, and is tried again here".to_owned(),
            (_, Some(state)) => format!("lost, in Slurm's state {state}"),
            (Some(End::Lost(code)), _) => format!("lost, with exit code {code}"),
            (None, None) => "lost, with no word of its end".to_owned(),
        };
        lost.extend((end < Some(End::Failed)).then_some(piece));
        by_cause.entry(cause).or_default().push(piece);
    }
    console::warnings(by_cause.iter().map(|(cause, own)| {
        let noun = if own.len() == 1 { "piece" } else { "pieces" };
        format!(
            "{noun} {}: {cause}{}",
            join(own.iter().map(usize::to_string)),
            attempt.said(own[0])
        )
    }));
    lost
}
