//! Which configurations a pipeline has tried, so that luck is judged against all of them.
//!
//! Data counts as the same if it shares a symbol: a new bar, a revision or one more symbol does
//! not wipe the slate. The log is apart from the records so that counting opens one small file.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::files::file_name;
use super::jsonl::JsonLines;
use crate::table::{ConfigurationOutcome, Outcome};

#[derive(Serialize, Deserialize)]
struct Batch {
    symbols: BTreeSet<String>,
    configurations: BTreeSet<String>,
}

fn log(runs: &Path, pipeline: &str) -> JsonLines {
    let path = runs.join("trials").join(file_name(pipeline) + ".jsonl");
    JsonLines {
        path,
        kind: "trials",
    }
}

fn symbols(outcome: &Outcome) -> BTreeSet<String> {
    let all = outcome.configurations.iter().flat_map(|c| c.data.keys());
    BTreeSet::from_iter(all).into_iter().cloned().collect()
}

pub fn note(runs: &Path, outcome: &Outcome) -> Result<()> {
    let symbols = symbols(outcome);
    let is_scored =
        |c: &&ConfigurationOutcome| c.nodes.values().any(|node| !node.scores.overall.is_empty());
    let scored = outcome.configurations.iter().filter(is_scored);
    let mut configurations: BTreeSet<_> = scored.map(|c| c.id.clone()).collect();
    log(runs, &outcome.pipeline).append(|batches: Vec<Batch>| {
        for batch in batches.iter().filter(|b| b.symbols.is_superset(&symbols)) {
            configurations.retain(|id| !batch.configurations.contains(id));
        }
        let is_new = !configurations.is_empty();
        Vec::from_iter(is_new.then_some(Batch {
            symbols,
            configurations,
        }))
    })
}

pub fn tried(runs: &Path, outcome: &Outcome) -> Result<BTreeSet<String>> {
    let symbols = symbols(outcome);
    let mut batches: Vec<Batch> = log(runs, &outcome.pipeline).read()?;
    batches.retain(|batch| !batch.symbols.is_disjoint(&symbols));
    Ok(batches
        .into_iter()
        .flat_map(|batch| batch.configurations)
        .collect())
}
