//! Reads the trial logs of format 1, one for each pipeline. They know data only by its symbols,
//! and nothing of how alike the trials were.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::batch::key;
use super::{Choice, Tried};
use crate::store::records::files;
use crate::store::records::jsonl::JsonLines;
use crate::table::Outcome;

#[derive(Deserialize)]
struct Batch {
    symbols: BTreeSet<String>,
    configurations: BTreeSet<String>,
}

/// What any pipeline tried on one of `symbols`.
pub fn tried(runs: &Path, outcome: &Outcome, symbols: &BTreeSet<&str>) -> Result<Tried> {
    let mut tried = Tried::default();
    let names = files::names_in(&runs.join("trials"))?;
    for name in names.iter().filter(|name| name.ends_with(".jsonl")) {
        let log = JsonLines {
            path: runs.join("trials").join(name),
            kind: "trials",
            format: 1,
        };
        for batch in log.read::<Batch>()? {
            if !batch.symbols.iter().any(|name| symbols.contains(&**name)) {
                continue;
            }
            // These lists also name benchmarks and joined series, which nobody chose among.
            let is_read = |name: &&String| {
                let mut configurations = outcome.configurations.iter().take(1);
                symbols.contains(name.as_str())
                    || configurations.any(|c| c.data.contains_key(*name))
            };
            let kept = batch.symbols.iter().filter(is_read).count();
            let keys = batch.configurations.iter().map(|id| key(id, 0));
            tried.add_unmeasured(keys, Choice::by_share(kept, batch.symbols.len()));
        }
    }
    Ok(tried)
}
