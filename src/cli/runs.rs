//! `quantdag runs`: the records in a cache.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::arguments::Common;
use super::console;
use crate::engine::{Engine, Subject};
use crate::report::{json, terminal, text};
use crate::store::records::Summary;

#[derive(Args)]
pub struct Runs {
    /// A tag or id; without one, all are listed
    run: Option<String>,
}

pub fn runs(common: &Common, arguments: &Runs) -> Result<()> {
    let (engine, _) = common.engine()?;
    let Some(name) = &arguments.run else {
        return list(common, &engine);
    };
    let record = engine.record(name)?;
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
    let listing = engine.records()?;
    console::warnings(&listing.problems);
    if common.json {
        let entry = |(summary, tags): &(Summary, Vec<String>)| {
            let mut entry = json!(summary);
            entry["tags"] = json!(tags);
            entry
        };
        return console::print_json(&Vec::from_iter(listing.runs.iter().map(entry)));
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
    rows.extend(
        listing
            .runs
            .into_iter()
            .map(|(summary, tags)| row(summary, tags)),
    );
    console::print(&terminal::columns(rows, 4))
}

fn row(summary: Summary, tags: Vec<String>) -> Vec<String> {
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
        summary.id,
        minute.replace('T', " "),
        summary.pipeline,
        text::join(tags),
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
