//! Records a finished run, writes its report and prints its scores.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::arguments::Common;
use super::console;
use crate::report::text::printable;
use crate::report::{Comparison, Source, html, json, terminal};
use crate::spec::SpecError;
use crate::store::records::{Runs, files};
use crate::table::Outcome;

/// The rows of a leaderboard that `run` prints.
const LEADERS: usize = 20;

#[derive(Args)]
pub struct Destination {
    /// The report's folder [default: reports/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A name for this run's record
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub tag: Option<String>,
}

/// If the record or the report cannot be written, the rest is still done before the error.
pub fn publish(common: &Common, destination: &Destination, outcome: Outcome) -> Result<()> {
    let runs = Runs::new(&common.cache);
    let recorded = runs.save(&outcome);
    let record = recorded.as_ref().ok().cloned();
    let tagged = match (&destination.tag, &record) {
        (Some(name), Some(id)) => tag(&runs, name, id),
        _ => Ok(()),
    };
    let noted = runs.note_trials(&outcome);
    let mut source = Source::new(outcome.pipeline.clone(), outcome, record);
    recall_trials(&runs, &mut source, noted);
    let sources = [source];
    let [
        Source {
            outcome, record, ..
        },
    ] = &sources;
    let comparison = Comparison::new(&sources);

    let default = || Path::new("reports").join(files::file_name(&outcome.pipeline));
    let written = write_report(
        &destination.out.clone().unwrap_or_else(default),
        &comparison,
    );
    let report = written.as_deref().ok();
    if common.json {
        let mut run = json::run(outcome, report);
        run["record"] = record.clone().into();
        run["evidence"] = json::comparison(&comparison);
        console::print_json(&run)?;
    } else {
        let mut text = terminal::comparison(&comparison, LEADERS) + "\n";
        text.extend(report.map(|path| format!("report: {}\n", printable(&path.to_string_lossy()))));
        text.extend(record.iter().map(|id| format!("record: {id}\n")));
        console::print(&text)?;
    }
    recorded
        .context("the run is not recorded")
        .and(tagged)
        .and(written)
        .map(drop)
}

/// Fills in what the source's pipeline has tried, given whether its own trials could be `noted`.
pub fn recall_trials(runs: &Runs, source: &mut Source, noted: Result<()>) {
    let recalled = runs
        .trials(&source.outcome)
        .map(|tried| source.tried = tried);
    if let Err(error) = recalled.and(noted) {
        let warning =
            format!("the count of trials may be too low, and luck understated: {error:#}");
        console::warnings([&warning]);
        source.outcome.warnings.push(warning);
    }
}

fn tag(runs: &Runs, name: &str, id: &str) -> Result<()> {
    if let Some(before) = runs.tag(name, id)? {
        console::warnings([format!(
            "the tag `{name}` has moved here from record {before}, which is kept"
        )]);
    }
    Ok(())
}

fn write_report(folder: &Path, comparison: &Comparison) -> Result<PathBuf> {
    let path = folder.join("index.html");
    let failed = || format!("cannot write {}", path.display());
    if !is_replaceable(&path).with_context(failed)? {
        let refusal = SpecError::new(format!(
            "{} is not a quantdag report, so it is left alone",
            path.display()
        ));
        return Err(refusal
            .help("move it away, or name another folder with --out".to_owned())
            .into());
    }
    let mut file = files::aside(folder)?;
    file.write_all(html::page(comparison).as_bytes())
        .with_context(failed)?;
    file.persist(&path).with_context(failed)?;
    Ok(path)
}

/// Whether nothing would be lost: the file is absent, an earlier report, or empty after a crash.
fn is_replaceable(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
        file => file?.take(256).read_to_end(&mut start)?,
    };
    Ok(start.is_empty() || String::from_utf8_lossy(&start).contains(html::MARK))
}
