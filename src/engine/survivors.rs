//! Finds the tables without dates that tell which symbols survived.
//!
//! A list of today's companies lacks those that failed. Joined to their bars, its missing values say
//! so in advance: a model learns to sell them, and a formula that needs the table never holds them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::evaluate::catalog;
use super::runtime::Runtime;
use crate::spec::{Step, StepKey};
use crate::table::SHORTEST_LIFE;

/// For each step, the tables that it rests on, with how many symbols that end early each lacks.
pub type SurvivorTables = HashMap<StepKey, BTreeMap<String, usize>>;

/// Adds a step, after its dependencies.
pub async fn add(found: &mut SurvivorTables, runtime: &Runtime, step: &Arc<Step>) {
    let mut tables = BTreeMap::new();
    for input in step.dependencies() {
        tables.extend(found.get(&input.key).cloned().unwrap_or_default());
        let table = input.source();
        if table.key != step.source().key
            && let Some(count @ 1..) = lacking(runtime, step.source(), table).await
        {
            tables.insert(table.name().to_owned(), count);
        }
    }
    found.insert(step.key, tables);
}

/// How many symbols `table` lacks whose bars, or whose time in the universe, end before the others'.
async fn lacking(runtime: &Runtime, bars: &Arc<Step>, table: &Arc<Step>) -> Option<usize> {
    let table = catalog(runtime, table).await.ok();
    let table = table.filter(|table| table.is_undated)?;
    let bars = catalog(runtime, bars).await.ok()?;
    let ends = bars.ends.borrow();
    let last = *ends.values().max()?;
    let early = ends.iter().filter(|(_, end)| last - **end > SHORTEST_LIFE);
    Some(
        early
            .filter(|(symbol, _)| !table.pieces.contains_key(*symbol))
            .count(),
    )
}
