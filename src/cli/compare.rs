//! `quantdag compare`: one leaderboard over pipeline files and recorded runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::arguments::{Changes, Common};
use super::{Passed, console};
use crate::engine::{Engine, Subject};
use crate::report::export::Format;
use crate::report::{json, terminal};
use crate::spec::SpecError;

#[derive(Args)]
pub struct Compare {
    /// Pipeline files, and the tags or ids of recorded runs
    #[arg(required = true, value_name = "FILE|RUN")]
    names: Vec<String>,
    /// Also write the comparison to an .html, .csv or .json file
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
    #[command(flatten)]
    changes: Changes,
}

pub fn compare(common: &Common, arguments: &Compare) -> Result<Passed> {
    let format = arguments.to.as_deref().map(format_of).transpose()?;
    let (engine, bar) = common.engine()?;
    let subjects = subjects(&engine, &arguments.names, &arguments.changes)?;
    let is_fresh = Vec::from_iter(
        subjects
            .iter()
            .map(|subject| matches!(subject, Subject::Pipeline(_))),
    );
    let mut compared = engine.compare(arguments.names.iter().cloned().zip(subjects))?;
    drop(bar);

    let mut passed = true;
    for (run, _) in compared
        .runs
        .iter()
        .zip(is_fresh)
        .filter(|(_, is_fresh)| *is_fresh)
    {
        let (name, outcome) = (&run.label, &run.outcome);
        console::warnings(
            outcome
                .warnings
                .iter()
                .map(|warning| format!("{name}: {warning}")),
        );
        console::errors(
            outcome
                .failures
                .iter()
                .map(|failure| format!("{name}: {failure}")),
        );
        passed &= outcome.failures.is_empty();
    }
    let record_error = compared.record_error.take();
    let comparison = compared.comparison();
    match arguments.to.as_ref().zip(format) {
        Some((path, format)) if !compared.has_failed => {
            engine.install(|| comparison.write(path, format))?;
            console::say(&format!("wrote {}", path.display()));
        }
        Some((path, _)) => console::say(&format!("{} is not written", path.display())),
        None => {}
    }
    match common.json {
        true => console::print_json(&json::comparison(&comparison))?,
        false => console::print(&terminal::comparison(&comparison, usize::MAX))?,
    }
    record_error.map_or(Ok(passed), |error| Err(error.into()))
}

/// Loads every argument, so that a wrong one is found before anything runs.
pub fn subjects(engine: &Engine, names: &[String], changes: &Changes) -> Result<Vec<Subject>> {
    let is_file = |name: &String| {
        Path::new(name).is_file() || name.ends_with(".yaml") || name.ends_with(".yml")
    };
    if (!changes.set.is_empty() || changes.variant.is_some()) && !names.iter().any(is_file) {
        return Err(SpecError::new(
            "--set and --variant apply to pipeline files, not to recorded runs",
        )
        .into());
    }
    let subject = |name: &String| match is_file(name) {
        true => Ok(Subject::Pipeline(changes.load(engine, Path::new(name))?)),
        false => Ok(Subject::Record(engine.record(name)?.into())),
    };
    names.iter().map(subject).collect()
}

fn format_of(path: &Path) -> Result<Format, SpecError> {
    Format::of(path).ok_or_else(|| {
        let unknown = SpecError::new(format!("cannot tell what to write to {}", path.display()));
        unknown.help("end the name in .html, .csv or .json".to_owned())
    })
}
