//! `quantdag compare`: one leaderboard over pipeline files and recorded runs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use super::arguments::{Changes, Common};
use super::publish::recall_trials;
use super::{Passed, console, runs};
use crate::report::{Comparison, Source, html, json, spreadsheet, terminal};
use crate::sources::export::write_table_csv;
use crate::spec::{Pipeline, SpecError};
use crate::store::records::{Record, Runs};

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

enum Subject {
    File(Box<Pipeline>),
    Record(Box<Record>),
}

type Export = fn(&Comparison) -> Result<Vec<u8>>;

pub fn compare(common: &Common, arguments: &Compare) -> Result<Passed> {
    let runs = Runs::new(&common.cache);
    let export = arguments.to.as_deref().map(export).transpose()?;
    let subjects = subjects(&runs, arguments)?;

    let (mut sources, mut noted, mut passed) = (Vec::new(), Vec::new(), true);
    for (name, subject) in arguments.names.iter().cloned().zip(subjects) {
        let (outcome, id) = match subject {
            Subject::Record(record) => {
                noted.push(Ok(()));
                (record.outcome, record.summary.id)
            }
            Subject::File(pipeline) => {
                let (engine, bar) = common.engine()?;
                let outcome = engine.run(&pipeline)?;
                drop(bar);
                let named = |message: &String| format!("{name}: {message}");
                console::warnings(outcome.warnings.iter().map(named));
                console::errors(outcome.failures.iter().map(named));
                passed &= outcome.failures.is_empty();
                noted.push(runs.note_trials(&outcome));
                let id = runs.save(&outcome)?;
                (outcome, id)
            }
        };
        sources.push(Source::new(name, outcome, Some(id)));
    }
    for (source, noted) in sources.iter_mut().zip(noted) {
        recall_trials(&runs, source, noted);
    }

    let pool = rayon::ThreadPoolBuilder::new().num_threads(common.jobs.map_or(0, usize::from));
    let comparison = pool.build()?.install(|| Comparison::new(&sources));
    if let Some((path, export)) = arguments.to.as_ref().zip(export) {
        fs::write(path, export(&comparison)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
        console::say(&format!("wrote {}", path.display()));
    }
    match common.json {
        true => console::print_json(&json::comparison(&comparison))?,
        false => console::print(&terminal::comparison(&comparison, usize::MAX))?,
    }
    Ok(passed)
}

/// Loads every argument, so that a wrong one is found before anything runs.
fn subjects(runs: &Runs, Compare { names, changes, .. }: &Compare) -> Result<Vec<Subject>> {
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
        true => Ok(Subject::File(changes.load(Path::new(name))?.into())),
        false => Ok(Subject::Record(runs::find(runs, name)?.into())),
    };
    names.iter().map(subject).collect()
}

fn export(path: &Path) -> Result<Export, SpecError> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("html" | "htm") => Ok(|comparison| Ok(html::page(comparison).into_bytes())),
        Some("json") => {
            Ok(|comparison| Ok(serde_json::to_vec_pretty(&json::comparison(comparison))?))
        }
        Some("csv") => Ok(|comparison| {
            let mut text = Vec::new();
            write_table_csv(&spreadsheet::comparison(comparison), &mut text)?;
            Ok(text)
        }),
        _ => {
            let unknown =
                SpecError::new(format!("cannot tell what to write to {}", path.display()));
            Err(unknown.help("end the name in .html, .csv or .json".to_owned()))
        }
    }
}
