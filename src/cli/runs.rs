//! `quantdag runs`: the records in a cache.

use anyhow::Result;
use clap::Args;

use super::arguments::Common;
use super::console;
use crate::engine::{Engine, PastRun, Subject};
use crate::report::{json, terminal, text};
use crate::store::records::Summary;

/// Of a list of changes, which `diff` gives in full.
const CHANGES_WIDTH: usize = 70;

#[derive(Args)]
pub struct Runs {
    /// A tag or id; without one, all are listed
    run: Option<String>,
    /// Print a pipeline that reproduces the run
    #[arg(long, requires = "run")]
    yaml: bool,
}

pub fn runs(common: &Common, arguments: &Runs) -> Result<()> {
    let (engine, _) = common.engine()?;
    let Some(name) = &arguments.run else {
        return list(common, &engine);
    };
    let record = engine.record(name)?;
    if arguments.yaml {
        let reproduction = engine.reproduce(&record)?;
        console::warnings(&reproduction.warnings);
        return match common.json {
            true => console::print_json(&reproduction),
            false => console::print(&reproduction.yaml),
        };
    }
    if common.json {
        return console::print_json(&json::record(&record));
    }
    let Summary {
        id,
        pipeline,
        created,
        version,
        ..
    } = record.summary.clone();
    let heading = text::printable(&format!(
        "{pipeline}: record {id}, {created}, quantdag {version}"
    ));
    let compared = engine.compare([(pipeline, Subject::Record(record.into()))])?;
    console::warnings(&compared.runs[0].outcome.warnings);
    console::warnings(&compared.runs[0].outcome.failures);
    let scores = terminal::comparison(&compared.comparison(), usize::MAX);
    console::print(&format!("{heading}\n\n{scores}"))
}

fn list(common: &Common, engine: &Engine) -> Result<()> {
    let listing = engine.history()?;
    console::warnings(&listing.problems);
    if common.json {
        return console::print_json(&listing.runs);
    }
    if listing.runs.is_empty() {
        console::say(&format!(
            "no runs are recorded in {}",
            common.cache.display()
        ));
        return Ok(());
    }
    let headings = [
        "id",
        "first run (UTC)",
        "pipeline",
        "tags",
        "configs",
        "accuracy",
        "sharpe",
        "",
    ];
    let mut rows = vec![headings.map(String::from).to_vec()];
    rows.extend(listing.runs.iter().map(row));
    let table = terminal::columns(rows, 4);
    let width = table
        .lines()
        .map(|line| line.chars().count())
        .max()
        .unwrap_or(0);
    let changes = ["changed from the run before".to_owned()]
        .into_iter()
        .chain(listing.runs.iter().map(changes));
    let line = |(line, changes)| format!("{line:width$}  {changes}").trim_end().to_owned() + "\n";
    console::print(&String::from_iter(table.lines().zip(changes).map(line)))
}

/// The first in full, and as many more as fit.
fn changes(run: &PastRun) -> String {
    let mut shown = run.changes.len();
    while shown > 1
        && run.changes[..shown]
            .iter()
            .map(|own| own.chars().count() + 2)
            .sum::<usize>()
            > CHANGES_WIDTH
    {
        shown -= 1;
    }
    match (run.changes[..shown].join("; "), run.changes.len() - shown) {
        (_, 0) if shown == 0 && run.previous.is_some() => "only the results".to_owned(),
        (text, 0) => text,
        (text, more) => format!("{text}; and {more} more"),
    }
}

fn row(PastRun { summary, tags, .. }: &PastRun) -> Vec<String> {
    let best = |metric, value: Option<f64>| text::metric(metric, value.unwrap_or(f64::NAN));
    let marks = [
        (summary.leaky, "leaky"),
        (summary.unverified, "unverified"),
        (summary.failures > 0, "incomplete"),
    ];
    let minute = summary
        .created
        .get(.."2024-03-08T14:30".len())
        .unwrap_or_default();
    vec![
        summary.id.clone(),
        minute.replace('T', " "),
        summary.pipeline.clone(),
        tags.join(", "),
        summary.configurations.to_string(),
        best("accuracy", summary.best_accuracy),
        best("sharpe", summary.best_sharpe),
        text::join(
            marks
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, mark)| mark.to_string()),
        ),
    ]
}
