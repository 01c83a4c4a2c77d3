//! `quantdag runs`: the records in a cache.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::arguments::Common;
use super::console;
use super::publish::recall_trials;
use crate::nodes::params::suggest;
use crate::report::{Comparison, Source, json, terminal, text};
use crate::spec::SpecError;
use crate::store::records::{self, Record, Summary};

#[derive(Args)]
pub struct Runs {
    /// A tag or id; without one, all are listed
    run: Option<String>,
}

pub fn runs(common: &Common, arguments: &Runs) -> Result<()> {
    let runs = records::Runs::new(&common.cache);
    let Some(name) = &arguments.run else {
        return list(common, &runs);
    };
    let record = find(&runs, name)?;
    if common.json {
        return console::print_json(&json::record(&record));
    }
    let Summary {
        id,
        pipeline,
        created,
        version,
        ..
    } = record.summary;
    console::warnings(
        record
            .outcome
            .warnings
            .iter()
            .chain(&record.outcome.failures),
    );
    let heading = text::printable(&format!(
        "{pipeline}: record {id}, {created}, quantdag {version}"
    ));
    let mut source = Source::new(pipeline, record.outcome, Some(id));
    recall_trials(&runs, &mut source, Ok(()));
    let scores = terminal::comparison(&Comparison::new(&[source]), usize::MAX);
    console::print(&format!("{heading}\n\n{scores}"))
}

pub fn find(runs: &records::Runs, name: &str) -> Result<Record, SpecError> {
    let found = runs
        .find(name)
        .map_err(|error| SpecError::new(format!("{error:#}")))?;
    found.ok_or_else(|| {
        let listing = runs.list().unwrap_or_default();
        let tags = listing
            .runs
            .iter()
            .flat_map(|(_, tags)| tags)
            .map(String::as_str);
        let help = suggest(name, tags).unwrap_or_else(|| "`quantdag runs` lists them".to_owned());
        SpecError::new(format!("no recorded run is called `{name}`")).help(help)
    })
}

fn list(common: &Common, runs: &records::Runs) -> Result<()> {
    let listing = runs.list()?;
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
