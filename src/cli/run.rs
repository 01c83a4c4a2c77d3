//! `quantdag run`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::arguments::{Common, File};
use super::progress::Bar;
use super::{Passed, console, slurm};
use crate::engine::{self, Engine, Round, Shard};
use crate::report::text::{self, printable};
use crate::report::{json, terminal};
use crate::spec::Pipeline;
use crate::table::Outcome;

/// The rows of a leaderboard that are printed.
const LEADERS: usize = 20;
/// The moves of scores that `--watch` prints.
const MOVES: usize = 20;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub file: File,
    /// Run only this node and what it needs
    #[arg(long, value_name = "NODE")]
    pub only: Vec<String>,
    /// The report's folder [default: reports/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A name for this run's record
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    tag: Option<String>,
    /// Run again whenever the pipeline, its data or its scripts change, and say how the scores moved
    #[arg(long, conflicts_with_all = ["shard", "executor", "refresh"])]
    watch: bool,
    /// Compute one of N pieces into the cache; a plain `run` afterwards writes the report
    #[arg(long, value_name = "I/N", conflicts_with_all = ["out", "tag", "refresh", "executor"], help_heading = "Cluster")]
    pub shard: Option<Shard>,
    /// Refuse to start on other vector instructions than these, whose results the caller could not use
    #[arg(long, hide = true, requires = "shard")]
    only_on: Option<String>,
    /// Where the work is done
    #[arg(long, value_enum, default_value_t, help_heading = "Cluster")]
    pub executor: Executor,
    #[command(flatten)]
    pub slurm: slurm::Settings,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Executor {
    #[default]
    Local,
    Slurm,
}

pub fn run(common: &Common, arguments: &Run) -> Result<Passed> {
    // Pieces on a cluster are given refreshed bars before they start.
    let refresh = common.refresh && arguments.executor == Executor::Local;
    let (engine, bar) = Common {
        refresh,
        ..common.clone()
    }
    .engine()?;
    if arguments.watch {
        return watch(common, arguments, &engine, &bar);
    }
    let pipeline = load(arguments, &engine)?;
    if let Some(shard) = arguments.shard {
        arguments
            .only_on
            .as_deref()
            .map(slurm::ensure_instructions)
            .transpose()?;
        let outcome = engine.run_shard(&pipeline, shard)?;
        drop(bar);
        return conclude(&outcome, || print_unpublished(common, &outcome));
    }
    if arguments.executor == Executor::Slurm {
        slurm::distribute(common, arguments, &pipeline)?;
    }
    let run = engine.run(&pipeline)?;
    drop(bar);
    conclude(&run, || {
        publish(common, arguments, &engine, &run, json!({}))
    })
}

fn load(arguments: &Run, engine: &Engine) -> Result<Pipeline> {
    let mut pipeline = arguments.file.load(engine)?;
    if !arguments.only.is_empty() {
        pipeline.keep_nodes(&Vec::from_iter(arguments.only.iter().map(String::as_str)))?;
    }
    Ok(pipeline)
}

/// Tells of every mistake and goes on, until nobody reads its output any more.
fn watch(common: &Common, arguments: &Run, engine: &Engine, bar: &Bar) -> Result<Passed> {
    let tell = |Round {
                    files,
                    run,
                    difference,
                }| {
        bar.clear();
        let files = Vec::from_iter(files.iter().map(|file| printable(&file.to_string_lossy())));
        if !files.is_empty() {
            console::say(&format!("\nchanged: {}", text::some_of(&files)));
        }
        let mut is_read = true;
        let told = run.map_err(anyhow::Error::from).and_then(|run| {
            conclude(&run, || {
                let more = json!({"changed_files": files, "difference": difference});
                let moves = difference.iter().filter(|_| !common.json);
                let moves = String::from_iter(
                    moves.map(|own| format!("\nSince the last run:\n{}", own.text(MOVES))),
                );
                let printed =
                    publish(common, arguments, engine, &run, more).and(console::print(&moves));
                is_read = !printed.as_ref().is_err_and(console::is_closed_pipe);
                printed
            })
        });
        told.map_err(super::report).ok();
        console::say("watching for changes; Ctrl-C stops");
        if is_read {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let load = || load(arguments, engine).map_err(super::classified);
    // A misspelt name would be waited for in vain.
    if !arguments.file.file.is_file() {
        load()?;
    }
    engine.watch(&arguments.file.file, load, tell)?;
    Ok(true)
}

/// Prints the results between the warnings and the failures.
fn conclude(outcome: &Outcome, print: impl FnOnce() -> Result<()>) -> Result<Passed> {
    console::warnings(&outcome.warnings);
    let printed = print();
    console::say(&counts(outcome));
    console::errors(&outcome.failures);
    match printed {
        // A reader that has seen enough does not make a failed run pass.
        Err(error) if !console::is_closed_pipe(&error) => Err(error),
        _ => Ok(outcome.failures.is_empty()),
    }
}

fn print_unpublished(common: &Common, outcome: &Outcome) -> Result<()> {
    match common.json {
        true => console::print_json(&json::run(outcome, None)),
        false => Ok(()),
    }
}

/// If the record, the tag or the report cannot be written, the rest is still done before the error.
/// `more` holds further fields of the JSON.
fn publish(
    common: &Common,
    arguments: &Run,
    engine: &Engine,
    run: &engine::Run,
    more: Value,
) -> Result<()> {
    // A run that failed outright leaves the last good report in place.
    if run.has_failed() {
        return print_unpublished(common, run);
    }
    let record = run.record().unwrap_or_default();
    let tagged = record.zip(arguments.tag.as_deref()).map(|(record, tag)| {
        let moved =
            |before| format!("the tag `{tag}` has moved here from record {before}, which is kept");
        engine
            .tag(record, tag)
            .map(|before| console::warnings(before.map(moved)))
    });
    let comparison = run.comparison();
    let written = engine.write_report(&comparison, arguments.out.as_deref());
    let report = written.as_deref().ok();
    let printed = if common.json {
        let mut printed = json::run(run, report);
        printed["record"] = record.into();
        printed["evidence"] = json::comparison(&comparison);
        for (field, value) in more.as_object().into_iter().flatten() {
            printed[field] = value.clone();
        }
        console::print_json(&printed)
    } else {
        let mut text = terminal::comparison(&comparison, LEADERS) + "\n";
        text.extend(report.map(|path| format!("report: {}\n", printable(&path.to_string_lossy()))));
        text.extend(record.map(|id| format!("record: {id}\n")));
        console::print(&text)
    };
    if let Err(error) = run.record() {
        bail!("{error}");
    }
    if arguments.tag.is_some() && record.is_none() {
        bail!("the run has no record to tag");
    }
    tagged.transpose().and(written)?;
    printed
}

fn counts(outcome: &Outcome) -> String {
    let total =
        |of: fn(&crate::table::Activity) -> usize| outcome.activity.values().map(of).sum::<usize>();
    let failed = match total(|node| node.failed) {
        0 => String::new(),
        count => format!(", {count} failed"),
    };
    let (ran, fits, cached) = (
        total(|node| node.ran),
        total(|node| node.fits),
        total(|node| node.cached),
    );
    format!(
        "tasks: {ran} ran ({fits} fits), {cached} cached{failed}, in {:.2} s",
        outcome.seconds
    )
}
