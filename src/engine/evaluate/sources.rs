//! Reads a source: each part by its content, then each symbol from its pieces.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, anyhow};
use futures::FutureExt;

use crate::engine::memory::Memory;
use crate::engine::runtime::{Catalog, Piece, Runtime};
use crate::learn::TooFewRows;
use crate::nodes::{Part, Source, Work};
use crate::sources::read::symbol_of_file;
use crate::spec::{Declared, Step};
use crate::store::Hash;
use crate::store::records::landmarks;
use crate::table::{Failure, Findings, Frame, Omission, Panel};
use crate::tasks::{
    Fingerprint, Group, Halt, Handle, Origin, Output, Pending, Role, Task, TaskResult, all,
    concurrently,
};

/// With more parts than this, one that holds a single symbol is read back from the store when its
/// turn comes. The others stay, or they would be read back once for each of their symbols.
const MOST_PARTS_IN_MEMORY: usize = 32;
const SYMBOLS_WITH_FIGURES: usize = 3;

/// A part, and which of its symbols are read; None is all.
type Chosen = (Part, Option<Vec<String>>);

#[derive(Clone, serde::Serialize)]
enum Reading {
    /// A frame with no rows for each symbol.
    Symbols,
    Rows(Option<Vec<String>>),
}

fn source(node: &Declared) -> &dyn Source {
    match node.node.work() {
        Work::Source(source) => source,
        _ => unreachable!("a step without inputs is a source"),
    }
}

pub fn catalog<'a>(runtime: &'a Runtime, step: &'a Arc<Step>) -> Pending<'a, Rc<Catalog>> {
    runtime
        .catalogs
        .get(step.key, read_all(runtime, step))
        .boxed_local()
}

async fn read_all(runtime: &Runtime, step: &Arc<Step>) -> TaskResult<Rc<Catalog>> {
    let origin = Origin::new(step.name(), &Group::All);
    let fail = |error| runtime.tasks.fail(&origin, error);
    let (node, environment) = (step.declared.clone(), runtime.environment.clone());
    let list = move || {
        let mut findings = Findings::default();
        Ok((source(&node).parts(&environment, &mut findings)?, findings))
    };
    let (parts, findings) = match runtime.tables.get(step.name()) {
        Some(table) => {
            let (name, table) = (step.name().to_owned(), Some(table.clone()));
            (
                vec![Part {
                    name,
                    table,
                    ..Part::default()
                }],
                Findings::default(),
            )
        }
        None => runtime.tasks.spawn(list).await.map_err(fail)?,
    };
    note(runtime, step, &findings);

    let (parts, chosen) = match source(&step.declared).selects() {
        true => select(runtime, step, parts).await?,
        false => (parts.into_iter().map(|part| (part, None)).collect(), None),
    };
    let keep = parts.len() <= MOST_PARTS_IN_MEMORY;
    let read_part = async |(part, symbols): &Chosen| {
        read(runtime, step, part, Reading::Rows(symbols.clone()))
            .await
            .map(|read| {
                if keep || read.entry().symbols.len() > 1 {
                    read
                } else {
                    read.unpinned()
                }
            })
    };
    let reads = concurrently(runtime.width(), parts.iter().map(read_part)).await;
    let reads = leave_out_unreadable(runtime, step, &parts, reads)?;

    let with_rows = reads.iter().filter(|(_, read)| read.entry().rows > 0);
    let is_narrowed = with_rows.count() < parts.len() || source(&step.declared).excludes();
    let mut pieces: BTreeMap<Arc<str>, Vec<Piece>> = BTreeMap::new();
    for (part, read) in reads {
        for (symbol, content, rows) in &read.entry().symbols {
            let piece = Piece {
                part: part.name.clone(),
                content: *content,
                rows: *rows,
                read: read.clone(),
            };
            pieces
                .entry(symbol.as_str().into())
                .or_default()
                .push(piece);
        }
    }
    let chosen = match chosen {
        Some(chosen) => chosen,
        None => choose(
            runtime,
            step,
            pieces.keys().map(|symbol| symbol.to_string()).collect(),
        )?,
    };
    let chosen: BTreeMap<_, _> = chosen
        .iter()
        .filter_map(|symbol| pieces.remove_entry(symbol.as_str()))
        .collect();
    if chosen.is_empty() {
        return Err(fail(anyhow!("it has no rows")));
    }
    runtime
        .with_figures
        .borrow_mut()
        .extend(chosen.keys().take(SYMBOLS_WITH_FIGURES).cloned());
    Ok(Rc::new(Catalog {
        pieces: chosen,
        is_narrowed,
    }))
}

fn note(runtime: &Runtime, step: &Step, findings: &Findings) {
    let mut collector = runtime.collector.borrow_mut();
    collector
        .of_mut(step)
        .notes
        .add(&Group::All, &findings.notes);
}

fn choose(runtime: &Runtime, step: &Step, found: Vec<String>) -> TaskResult<Vec<String>> {
    let mut findings = Findings::default();
    let chosen = source(&step.declared).choose(found, &mut findings);
    note(runtime, step, &findings);
    chosen.map_err(|error| {
        runtime
            .tasks
            .fail(&Origin::new(step.name(), &Group::All), error)
    })
}

/// The parts that hold chosen symbols, and those symbols.
async fn select(
    runtime: &Runtime,
    step: &Arc<Step>,
    parts: Vec<Part>,
) -> TaskResult<(Vec<Chosen>, Option<Vec<String>>)> {
    let list = async |part: &Part| match read(runtime, step, part, Reading::Symbols).await {
        Ok(read) => Ok(Some(Vec::from_iter(
            read.entry()
                .symbols
                .iter()
                .map(|(symbol, ..)| symbol.clone()),
        ))),
        Err(Halt::Failed(_)) => Ok(None),
        Err(halt) => Err(halt),
    };
    let lists = all(concurrently(runtime.width(), parts.iter().map(list)).await)?;
    if lists.iter().all(Option::is_none) {
        return Ok((parts.into_iter().map(|part| (part, None)).collect(), None));
    }
    // An unreadable file is taken to hold the symbol that it is named for, if the others all do.
    let named = |part: &Part| vec![symbol_of_file(&part.name)];
    let are_named = parts
        .iter()
        .zip(&lists)
        .all(|(part, list)| list.as_ref().is_none_or(|list| *list == named(part)));
    let found = parts
        .iter()
        .zip(&lists)
        .flat_map(|(part, list)| list.clone().unwrap_or_else(|| named(part)));
    let chosen = choose(runtime, step, Vec::from_iter(BTreeSet::from_iter(found)))?;
    let is_chosen: HashSet<&String> = chosen.iter().collect();
    let narrow = |(part, list): (Part, Option<Vec<String>>)| {
        if list.is_none() && !are_named {
            return Some((part, None));
        }
        let mut symbols = list.unwrap_or_else(|| named(&part));
        let held = symbols.len();
        symbols.retain(|symbol| is_chosen.contains(symbol));
        (!symbols.is_empty()).then(|| (part, (symbols.len() < held).then_some(symbols)))
    };
    let parts = parts.into_iter().zip(lists).filter_map(narrow).collect();
    Ok((parts, Some(chosen)))
}

/// The parts that could be read. One file among many never stops the rest, but a file that is named
/// on its own does, and so does a source with no readable part.
fn leave_out_unreadable<'a>(
    runtime: &Runtime,
    step: &Step,
    parts: &'a [Chosen],
    reads: Vec<TaskResult<Handle>>,
) -> TaskResult<Vec<(&'a Part, Handle)>> {
    let has_others = reads.iter().any(Result::is_ok);
    let mut kept = Vec::new();
    for ((part, _), read) in parts.iter().zip(reads) {
        match &read {
            Err(Halt::Failed(failure))
                if failure.task.is_some() && part.is_optional && has_others =>
            {
                runtime.leave_out(
                    step,
                    Some(&part.name),
                    Omission::Unreadable(failure.cause.clone()),
                );
                continue;
            }
            Err(halt) => {
                runtime.collector.borrow_mut().halted(halt);
                runtime.tasks.count_failure(step.name());
            }
            Ok(_) => {}
        }
        kept.push(read.map(|read| (part, read)));
    }
    all(kept)
}

async fn read(
    runtime: &Runtime,
    step: &Arc<Step>,
    part: &Part,
    reading: Reading,
) -> TaskResult<Handle> {
    let origin = Origin::new(step.name(), &Group::All);
    // Whether a failure counts is for `leave_out_unreadable` to say.
    let tentative = Origin {
        inner: true,
        ..origin.clone()
    };
    let file = part.file.clone();
    let content = runtime
        .tasks
        .spawn(|| Fingerprint::of(file))
        .await
        .map_err(|error| runtime.tasks.fail(&tentative, error))?;
    let operation = (
        "read",
        step.declared.key,
        &part.name,
        content.hash,
        part.table.as_ref().map(|table| table.hash),
        reading.clone(),
    );
    let (node, own, files) = (step.declared.clone(), part.clone(), content.clone());
    let task = Task::new(tentative, operation, Vec::new(), move |_, context| {
        let frames = match &reading {
            Reading::Rows(symbols) => source(&node).read(&own, symbols.as_deref(), context),
            Reading::Symbols => {
                let empty = |symbol: &String| Frame::daily(symbol, &[]);
                source(&node)
                    .symbols(&own)
                    .map(|symbols| symbols.iter().map(empty).collect())
            }
        };
        files.ensure_unchanged()?;
        Ok(Output::Panel(frames?.into_iter().collect()))
    });
    let seed = if step.traits.seeded {
        Hash::of(&(step.settings().seed, &part.name)).to_seed()
    } else {
        0
    };
    let task = Task {
        role: Role::Read,
        seed,
        // Generating rows, or taking them from memory, is as quick as reading them back.
        stored: part.file.is_some(),
        ..task
    };
    let read = runtime.attempt(step, task).await;
    // A file that is being written is not junk, so that failure belongs to no part.
    let changed = |error: anyhow::Error| Failure::new(None, error.to_string());
    let handle = read.map_err(|halt| {
        content
            .ensure_unchanged()
            .map_err(changed)
            .map_or_else(Halt::from, |()| halt)
    })?;
    runtime.observe(step, &origin, false, &handle).await?;
    Ok(handle)
}

/// One symbol's rows. A symbol that has none is skipped.
pub(super) async fn assemble(
    runtime: &Runtime,
    step: &Arc<Step>,
    symbol: &Arc<str>,
) -> TaskResult<Handle> {
    let origin = Origin::new(step.name(), &Group::One(symbol.clone()));
    let catalog = catalog(runtime, step).await?;

    let pieces = catalog.pieces.get(symbol).ok_or(Halt::Skipped)?;
    let contents: Vec<_> = pieces
        .iter()
        .map(|piece| (&piece.part, piece.content))
        .collect();
    let operation = ("assemble", step.declared.key, symbol, contents);
    let names: Vec<_> = pieces.iter().map(|piece| piece.part.clone()).collect();
    let reads = pieces.iter().map(|piece| piece.read.clone()).collect();
    let (node, own) = (step.declared.clone(), symbol.clone());
    let task = Task::new(origin.clone(), operation, reads, move |parts, context| {
        let piece = |(name, part): (&String, &Arc<Output>)| {
            Some((name.clone(), part.panel().get(&own)?.clone()))
        };
        let pieces: Vec<_> = names.iter().zip(parts).filter_map(piece).collect();
        let frame = (!pieces.is_empty())
            .then(|| source(&node).assemble(pieces, context))
            .transpose()?;
        context.findings.landmarks = frame.as_ref().map(landmarks).unwrap_or_default();
        Ok(Output::Panel(Panel::from(
            frame
                .filter(|frame| !frame.is_empty())
                .context(TooFewRows)?,
        )))
    });
    let task = Task {
        role: Role::Read,
        inputs_in_operation: true,
        ..task
    };
    let handle = runtime.attempt(step, task).await?;
    runtime.observe(step, &origin, true, &handle).await?;
    let handle = handle
        .unless_skipped()
        .inspect_err(|_| runtime.leave_out(step, Some(symbol), Omission::NoRows))?;
    runtime
        .bars
        .borrow_mut()
        .entry(step.key)
        .or_default()
        .insert(symbol.clone(), (handle.hash(), handle.entry().rows));
    let marked = (symbol.to_string(), handle.entry().landmarks.clone());
    (runtime.landmarks.borrow_mut().entry(step.key).or_default()).extend([marked]);

    Ok(handle)
}

/// The groups in which a step runs.
pub async fn groups(runtime: &Runtime, step: &Arc<Step>) -> TaskResult<Vec<Group>> {
    let catalog = catalog(runtime, step.source()).await?;
    Ok(match step.is_pooled() {
        true => vec![Group::All],
        false => catalog.symbols().cloned().map(Group::One).collect(),
    })
}

/// Reads the sources of `targets`, and plans the run's memory from their sizes.
pub async fn plan_memory(runtime: &Runtime, targets: &[Arc<Step>]) {
    let mut sizes = HashMap::new();
    for step in Step::ancestry(targets, |_| true)
        .into_iter()
        .filter(|step| step.inputs.is_empty())
    {
        // A source that fails is reported by what reads it.
        sizes.extend(
            catalog(runtime, step)
                .await
                .map(|catalog| (step.key, catalog.size())),
        );
    }
    runtime.memory.replace(Memory::of(
        targets,
        &sizes,
        runtime.options.memory,
        runtime.width(),
    ));
}
