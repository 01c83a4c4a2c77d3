//! What has been tried on which data, so that luck is judged against all of it.
//!
//! One log serves the whole cache. It numbers each price series that it has seen, and has a line
//! for each batch of new trials on one set of series. It is apart from the records, so that
//! counting opens one small file and deleting a record forgets nothing.

mod across_runs;
mod batch;
mod count;
mod format1;
mod landmarks;
mod searches;
mod series;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use count::{Choice, Trials, Tried};
pub use landmarks::landmarks;

use super::jsonl::JsonLines;
use crate::table::Outcome;
use batch::{Batch, Keys, Part};
use searches::Logged;
use series::{Catalog, Series, SeriesSet};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Series(Series),
    Batch(Batch),
    Search(Logged),
}

fn log(runs: &Path) -> JsonLines {
    JsonLines {
        path: runs.join("trials.jsonl"),
        kind: "trials",
        format: 2,
    }
}

/// The series, the batches on each set of them, and the searches.
fn arrange(lines: Vec<Line>) -> (Catalog, BTreeMap<SeriesSet, Vec<Batch>>, Vec<Logged>) {
    let mut searched = Vec::new();
    let (mut catalog, mut batches) = (Catalog::default(), BTreeMap::<_, Vec<_>>::new());
    for line in lines {
        match line {
            Line::Series(series) => catalog.insert(&series),
            Line::Search(logged) => {
                catalog.reserve(logged.series.last().copied().unwrap_or_default());
                searched.push(logged);
            }
            Line::Batch(batch) => {
                let set = series::set_of(batch.series.iter().copied());
                // The line of a series may be damaged, and its number must not be given again.
                catalog.reserve(set.last().copied().unwrap_or_default());
                batches.entry(set).or_default().push(batch);
            }
        }
    }
    (catalog, batches, searched)
}

pub fn note(runs: &Path, outcome: &Outcome) -> Result<()> {
    let parts = Part::all(outcome);
    if parts.is_empty()
        && outcome
            .configurations
            .iter()
            .all(|own| own.searches.is_empty())
    {
        return Ok(());
    }
    log(runs).append(|lines| {
        let (mut catalog, batches, searched) = arrange(lines);
        let (mut new, mut known) = (Vec::new(), HashMap::<_, Keys>::new());
        for part in &parts {
            let mut numbers = BTreeMap::new();
            for (symbol, landmarks) in part.series {
                let (number, line) = catalog.admit(symbol, landmarks);
                numbers.insert(symbol.as_str(), number);
                new.extend(line.map(Line::Series));
            }
            let set = series::set_of(numbers.values().copied());
            let earlier = batches.get(&set).into_iter().flatten();
            let known = known
                .entry(set)
                .or_insert_with(|| earlier.map(|batch| &batch.keys).collect());
            if let Some(batch) = part.batch(known, &numbers) {
                known.add(&batch.keys);
                new.push(Line::Batch(batch));
            }
        }
        new.extend(searches::lines(outcome, &mut catalog, searched));
        new
    })
}

pub fn tried(runs: &Path, outcome: &Outcome) -> Result<Tried> {
    let (catalog, batches, searched) = arrange(log(runs).read()?);
    let parts = Part::all(outcome);
    // For each series in the log, the parts of this run that touch it.
    let mut touching: HashMap<u32, Vec<usize>> = HashMap::new();
    for (position, part) in parts.iter().enumerate() {
        let series = part.series.iter();
        let found = series.flat_map(|(symbol, landmarks)| catalog.find(symbol, landmarks));
        for number in series::set_of(found) {
            touching.entry(number).or_default().push(position);
        }
    }
    let symbols = parts.iter().flat_map(|part| part.series.keys());
    let mut symbols: BTreeSet<&str> = symbols.map(String::as_str).collect();
    symbols.extend(catalog.symbols(|number| touching.contains_key(&number)));
    let mut tried = format1::tried(runs, outcome, &symbols)?;

    let touches = |set: &SeriesSet| set.iter().any(|number| touching.contains_key(number));
    let searched = searched.into_iter().filter(|own| touches(&own.series));
    tried.searches.extend(searched.map(|own| own.search));
    let (near, far): (Vec<_>, Vec<_>) = batches.iter().partition(|(set, _)| touches(set));
    for (set, batches) in &near {
        for batch in *batches {
            let mut kept: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
            for (rank, number) in batch.series.iter().enumerate() {
                for &part in touching.get(number).into_iter().flatten() {
                    kept.entry(part).or_default().push(rank);
                }
            }
            let choices = kept.iter().filter_map(|(&part, ranks)| {
                Choice::by_rank(ranks, set.len(), parts[part].series.len())
            });
            tried.add(set, batch, choices.reduce(Choice::larger));
        }
    }
    // Other data under the same symbol is a replaced file or another seed, not another symbol.
    let namesakes = catalog.numbers(&symbols);
    let mut all = Vec::from_iter(near.iter().flat_map(|(_, batches)| *batches));
    let own: Keys = all.iter().map(|batch| &batch.keys).collect();
    for (set, batches) in far {
        if !set.iter().any(|number| namesakes.contains(number)) {
            tried.add_elsewhere(set, batches, &own);
            all.extend(batches);
        }
    }
    for (position, part) in parts.iter().enumerate() {
        let is_used = |number| {
            touching
                .get(&number)
                .is_some_and(|parts| parts.contains(&position))
        };
        if let Some((batch, choice)) = across_runs::choice(&all, is_used, part.series.len()) {
            tried.add(
                &series::set_of(batch.series.iter().copied()),
                batch,
                Some(choice),
            );
        }
    }
    Ok(tried)
}
