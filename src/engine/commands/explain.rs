//! Says why a node runs, by comparing what its keys are made of with the pipeline's last run.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::engine::evaluate::{Demand, EvalContext};
use crate::engine::runtime::{BarsRead, Runtime};
use crate::engine::warnings::some_of;
use crate::report::{Edit, edits};
use crate::spec::{Configuration, Pipeline, Step};
use crate::store::Hash;
use crate::tasks::{Digest, Group, Output};

/// Of a larger sweep, the first so many are remembered.
const MOST_CONFIGURATIONS: usize = 100;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    platform: Hash,
    /// The resolved parameters of each, as JSON.
    configurations: Vec<String>,
    /// By node.
    files: BTreeMap<String, Hash>,
    bars: BTreeMap<String, BarsRead>,
    /// By node, the digests of what its Python code is made of.
    code: BTreeMap<String, BTreeMap<String, String>>,
}

fn key(pipeline: &Pipeline) -> Hash {
    Hash::of(&("last run", &pipeline.name))
}

impl Snapshot {
    pub async fn of(runtime: &Runtime, configurations: &[&Configuration]) -> Self {
        let configurations = &configurations[..configurations.len().min(MOST_CONFIGURATIONS)];
        let (mut files, mut bars) = (BTreeMap::new(), BTreeMap::new());
        let mut code = BTreeMap::new();
        for step in configurations
            .iter()
            .flat_map(|configuration| configuration.needed())
        {
            if let Ok(fingerprint) = runtime.fingerprint(step).await {
                // Python code is told of apart.
                let hash = match step.declared.program.is_some() && step.code().is_none() {
                    true => fingerprint.hash,
                    false => fingerprint.of_files,
                };
                files.entry(step.name().to_owned()).or_insert(hash);
            }
            if let Some(own) = step.code() {
                code.entry(step.name().to_owned())
                    .or_insert_with(|| own.description.parts.clone());
            }
            if let Some(read) = runtime.bars.borrow().get(&step.key) {
                bars.entry(step.name().to_owned())
                    .or_insert_with(|| read.clone());
            }
        }
        let spell = |configuration: &&Configuration| {
            serde_json::json!(configuration.resolved()).to_string()
        };
        Self {
            platform: runtime.tasks.platform,
            configurations: configurations.iter().map(spell).collect(),
            files,
            bars,
            code,
        }
    }

    pub fn remember(&self, runtime: &Runtime, pipeline: &Pipeline) -> Result<()> {
        match runtime.tasks.store.get::<Self>(key(pipeline)) {
            Some(last) if last == *self => Ok(()),
            _ => runtime.tasks.store.put(key(pipeline), self),
        }
    }

    /// For each node that had a miss, what changed.
    pub async fn reasons(
        &self,
        runtime: &Runtime,
        pipeline: &Pipeline,
    ) -> IndexMap<String, Vec<String>> {
        let last = runtime.tasks.store.get::<Self>(key(pipeline));
        let edits = last
            .as_ref()
            .map(|last| self.edits_since(last))
            .unwrap_or_default();
        let missed = |name: &str| {
            runtime
                .tasks
                .activity
                .borrow()
                .get(name)
                .is_some_and(|node| node.ran > 0)
        };
        let mut reasons = IndexMap::new();
        for step in pipeline
            .configurations
            .iter()
            .flat_map(|configuration| configuration.needed())
        {
            if !missed(step.name()) || reasons.contains_key(step.name()) {
                continue;
            }
            let mut why = match &last {
                None => vec!["no earlier run".to_owned()],
                Some(last) if last.platform != self.platform => {
                    vec!["another build of quantdag, or another processor".to_owned()]
                }
                Some(last) => [
                    self.own_edits(last, &edits, step),
                    Vec::from_iter(self.new_code(last, step)),
                    self.new_data(last, runtime, step).await,
                ]
                .concat(),
            };
            if why.is_empty() {
                let mut above = Step::ancestry(step.upstream(), |_| true)
                    .into_iter()
                    .map(|step| step.name());
                why.push(
                    above
                        .rfind(|name| missed(name))
                        .map_or("not in the cache".to_owned(), |name| {
                            format!("`{name}` changed")
                        }),
                );
            }
            reasons.insert(step.name().to_owned(), why);
        }
        reasons
    }

    /// Each configuration is held against the last run's most similar one.
    fn edits_since(&self, last: &Self) -> IndexSet<Edit> {
        let parse = |text: &String| serde_json::from_str(text).unwrap_or_default();
        let earlier: Vec<IndexMap<_, _>> = last.configurations.iter().map(parse).collect();
        let fewest = |now: IndexMap<_, _>| {
            earlier
                .iter()
                .map(|before| edits(before, &now))
                .min_by_key(Vec::len)
        };
        self.configurations
            .iter()
            .map(parse)
            .filter_map(fewest)
            .flatten()
            .collect()
    }

    fn own_edits(&self, last: &Self, all: &IndexSet<Edit>, step: &Step) -> Vec<String> {
        let own = |edit: &Edit| match edit.path.split_once('.').unwrap_or((&edit.path, "")) {
            ("seed", _) => step.traits.seeded.then(|| edit.to_string()),
            ("scope" | "split", _) => step.folded.then(|| edit.to_string()),
            (node, _) if node != step.name() => None,
            (_, "") => edit.before.is_null().then(|| "new node".to_owned()),
            (node, _) => Some(edit.to_string()[node.len() + 1..].to_owned()),
        };
        let mut edits = IndexSet::<String>::from_iter(all.iter().filter_map(own));
        if last
            .files
            .get(step.name())
            .is_some_and(|hash| Some(hash) != self.files.get(step.name()))
        {
            edits.insert("a file that it reads changed".to_owned());
        }
        edits.into_iter().collect()
    }

    fn new_code(&self, last: &Self, step: &Step) -> Option<String> {
        if let Some(why) = &step.code()?.description.uncached {
            return Some(format!("it is not cached, since {why}"));
        }
        let (now, before) = (self.code.get(step.name())?, last.code.get(step.name())?);
        let changed = now
            .iter()
            .filter(|(name, own)| before.get(*name).is_some_and(|old| old != *own));
        let names = some_of(changed.map(|(name, _)| name.as_str()));
        (!names.is_empty()).then(|| format!("{names} changed"))
    }

    async fn new_data(&self, last: &Self, runtime: &Runtime, step: &Arc<Step>) -> Vec<String> {
        let (Some(now), Some(before)) = (self.bars.get(step.name()), last.bars.get(step.name()))
        else {
            return Vec::new();
        };
        let mut changes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (symbol, read) in now
            .iter()
            .filter(|(symbol, read)| before.get(*symbol) != Some(read))
        {
            let change = match before.get(symbol) {
                None => "new symbol",
                Some(&(hash, rows))
                    if rows < read.1
                        && first_rows(runtime, step, symbol, rows).await == Some(hash) =>
                {
                    "new bars"
                }
                Some(_) => "history revised",
            };
            changes.entry(change).or_default().push(symbol);
        }
        changes
            .into_iter()
            .map(|(change, symbols)| format!("{change} ({})", some_of(symbols)))
            .collect()
    }
}

/// The hash that a symbol's output would have if it ended after `rows`.
async fn first_rows(
    runtime: &Runtime,
    step: &Arc<Step>,
    symbol: &Arc<str>,
    rows: usize,
) -> Option<Hash> {
    let handle = EvalContext::new(runtime, Group::One(symbol.clone()))
        .output(step, &Demand::Whole)
        .await
        .ok()?;
    let bars = runtime.tasks.value(&handle).await.ok()?;
    let first = Output::Panel(bars.panel().frames[0].slice(0..rows).into());
    Some(Digest::of(&first, &[]).hash)
}
