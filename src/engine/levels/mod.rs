//! Finds the columns through which a score compares the symbols' price or volume levels. Vendors
//! adjust those for later splits, so a low price says that the stock went on to rise.
//!
//! A few symbols' bars are split both ways and put through the nodes again, as one cached task.

mod probe;
mod sample;

pub use sample::made_up_predictions;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use indexmap::IndexSet;

use self::probe::Probe;
use super::evaluate::{Demand, EvalContext};
use super::runtime::Runtime;
use super::splits::unify;
use crate::nodes::{Edge, Reads, Work};
use crate::spec::Step;
use crate::store::Hash;
use crate::tasks::{Group, Halt, Handle, Origin, Output, Task, TaskResult};

/// How many symbols are tried; one fewer if a program must be started for each.
const SYMBOLS: usize = 3;
/// A regression across symbols has no value on so few.
const SYMBOLS_COMPARED: usize = 12;

/// What has been found so far in one run.
pub struct Levels<'a> {
    runtime: &'a Runtime,
    found: HashMap<Hash, Vec<String>>,
}

impl<'a> Levels<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        let found = HashMap::new();
        Self { runtime, found }
    }

    /// The columns of a model or a backtest, as `node.column`.
    pub async fn of(&mut self, step: &Arc<Step>) -> Vec<String> {
        match step.output {
            Edge::Predictions | Edge::Backtest => {
                Vec::from_iter(self.reaching(step, step.is_pooled()).await)
            }
            // A study of factors compares the symbols in each column.
            Edge::Findings if step.traits.across_symbols => {
                let mut columns = IndexSet::new();
                for input in &step.inputs[0].steps {
                    match input.output {
                        Edge::Predictions => columns.extend(self.reaching(input, true).await),
                        Edge::Bars | Edge::Features => columns.extend(self.probe(input).await),
                        _ => {}
                    }
                }
                Vec::from_iter(columns)
            }
            _ => Vec::new(),
        }
    }

    /// `compared` tells whether one symbol's score is set against another's.
    fn reaching<'s>(
        &'s mut self,
        step: &'s Arc<Step>,
        compared: bool,
    ) -> LocalBoxFuture<'s, IndexSet<String>> {
        async move {
            let key = Hash::of(&("reaching", step.key, step.name(), compared));
            if let Some(columns) = self.found.get(&key) {
                return columns.iter().cloned().collect();
            }
            let is_programmed = || ancestry(step).iter().any(|step| step.needs_audit());
            let features = step.inputs.iter().filter(|i| i.reads == Reads::Features);
            let features = Vec::from_iter(features.flat_map(|input| &input.steps));
            let probed = match step.work() {
                _ if features.is_empty() || step.is_evaluator() => Vec::new(),
                // A model of one symbol learns that symbol's level, whatever it is.
                Work::Fitted(_) | Work::Nested(_) if !step.is_pooled() => Vec::new(),
                Work::Fitted(_) | Work::Nested(_) => features,
                // A rule holds every symbol to the same numbers, even in separate accounts.
                _ if compared || !is_programmed() => vec![step],
                _ => Vec::new(),
            };
            let mut columns = IndexSet::new();
            for step in probed {
                columns.extend(self.probe(step).await);
            }
            let is_passed_through = |step: &Step| step.output != Edge::Predictions;
            let mut members = Step::ancestry(step.dependencies(), is_passed_through);
            members.retain(|member| member.output == Edge::Predictions);
            let compared = compared || step.traits.across_symbols;
            for member in members {
                columns.extend(self.reaching(member, compared).await);
            }
            self.found.insert(key, columns.iter().cloned().collect());
            columns
        }
        .boxed_local()
    }

    /// A step whose bars cannot be read has failed already, and has no score.
    async fn probe(&mut self, step: &Arc<Step>) -> Vec<String> {
        let names = Vec::from_iter(ancestry(step).into_iter().map(|step| step.name()));
        let key = Hash::of(&("levels", step.key, names));
        if !self.found.contains_key(&key) {
            let columns = request(self.runtime, step, key).await;
            self.found.insert(key, columns.unwrap_or_default());
        }
        self.found[&key].clone()
    }
}

/// Splits are made in the bars, so nothing above them is computed again.
fn is_start(step: &Step) -> bool {
    step.output == Edge::Bars || step.inputs.is_empty()
}

fn ancestry(step: &Arc<Step>) -> Vec<&Arc<Step>> {
    Step::ancestry([step], |step| !is_start(step))
}

/// A source's symbols, those with most rows first.
fn symbols(runtime: &Runtime, step: &Arc<Step>) -> Vec<Arc<str>> {
    let bars = runtime.bars.borrow();
    let mut symbols = Vec::from_iter(bars.get(&step.source().key).into_iter().flatten());
    symbols.sort_by_key(|(_, (_, rows))| std::cmp::Reverse(rows));
    symbols.iter().map(|&(symbol, _)| symbol.clone()).collect()
}

async fn request(runtime: &Runtime, step: &Arc<Step>, key: Hash) -> TaskResult<Vec<String>> {
    let steps = ancestry(step);
    let runs_command = steps.iter().any(|step| step.traits.runs_command);
    if runs_command && !runtime.options.allow_commands {
        return Err(Halt::Skipped);
    }
    let mut chosen = symbols(runtime, step);
    chosen.truncate(match step.crosses_symbols && !runs_command {
        true => SYMBOLS_COMPARED,
        false => SYMBOLS - usize::from(runs_command),
    });
    let (mut files, mut inputs) = (Vec::new(), Vec::<Handle>::new());
    // For each start, which inputs are its rows, and whether its only symbol serves all.
    let mut starts: Vec<(Arc<Step>, Range<usize>, bool)> = Vec::new();
    for step in steps {
        files.push(runtime.fingerprint(step).await?.hash);
        if !is_start(step) {
            continue;
        }
        let (all, first) = (symbols(runtime, step), inputs.len());
        let mut own = Vec::from_iter(all.iter().filter(|symbol| chosen.contains(symbol)));
        own.extend(all.first().filter(|_| own.is_empty()));
        for symbol in own {
            let at = EvalContext::new(runtime, Group::One(symbol.clone()));
            match at.output(step, &Demand::Whole).await {
                Err(Halt::Skipped) => {}
                rows => inputs.push(rows?),
            }
        }
        starts.push((step.clone(), first..inputs.len(), all.len() == 1));
    }
    if starts.iter().all(|&(_, _, is_single)| is_single) {
        return Ok(Vec::new());
    }
    let layout = Vec::from_iter(starts.iter().map(|(_, rows, is_single)| (rows, is_single)));
    let operation = Hash::of(&(key, files, layout, &chosen));
    let (origin, step) = (Origin::new(step.name(), &Group::All), step.clone());
    let task = Task::new(origin.clone(), operation, inputs, move |inputs, context| {
        let mut probe = Probe::new(context.cancel.clone());
        for (start, rows, is_single) in &starts {
            let mut rows = unify(inputs[rows.clone()].iter().map(|rows| rows.panel()));
            if step.crosses_symbols {
                rows.frames.iter_mut().for_each(sample::put_in_one_category);
            }
            probe.start(start, &rows, &chosen, *is_single);
        }
        let columns = probe.columns(&step);
        context.cancel.check()?;
        Ok(Output::Bytes(postcard::to_stdvec(&columns)?.into()))
    });
    let tasks = &runtime.tasks;
    let found = tasks.value(&tasks.request(task.stored()).await?).await?;
    postcard::from_bytes(found.bytes()).map_err(|error| tasks.fail(&origin, error.into()))
}
