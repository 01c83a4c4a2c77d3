//! Reads the parts of a source, each cached by its content.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Error, anyhow};
use indexmap::IndexMap;
use serde::Serialize;

use crate::engine::runtime::Runtime;
use crate::nodes::data::Choice;
use crate::nodes::{Context, Part, Source, Work};
use crate::sources::read::symbol_of_file;
use crate::sources::{merge, stack};
use crate::spec::{Declared, Step};
use crate::store::Hash;
use crate::table::{Failure, Findings, Omission, Shape};
use crate::tasks::{
    Fingerprint, Group, Halt, Handle, Identity, Origin, Output, Role, Task, TaskResult, all,
    concurrently,
};

/// With more parts than this, one that holds a single symbol is read back from the store when its
/// turn comes. The others stay, or they would be read back once for each of their symbols.
const MOST_PARTS_IN_MEMORY: usize = 32;
/// How many stacks are split by symbol at once, and so are in memory together.
const MOST_STACKS: usize = 256;

/// A part, and which of its symbols are read; None is all.
type Chosen = (Part, Option<Arc<[String]>>);

pub struct Read {
    /// Each with a frame for each of its symbols, and the names of the parts that it comes from.
    pub panels: Vec<(Arc<[String]>, Handle)>,
    /// The symbols to keep, if they were chosen before reading.
    pub chosen: Option<Vec<String>>,
    /// Some part is unreadable or has no rows.
    pub lacks_some: bool,
    /// The columns that hold text.
    pub texts: Arc<[String]>,
}

pub fn source(node: &Declared) -> &dyn Source {
    match node.node.work() {
        Work::Source(source) => source,
        _ => unreachable!("a step without inputs is a source"),
    }
}

pub async fn read_all(
    runtime: &Runtime,
    step: &Arc<Step>,
    choice: &mut Choice<'_>,
) -> TaskResult<Read> {
    let frozen = runtime.production.frozen.as_ref();
    if let Some(given) = frozen.and_then(|frozen| frozen.sources.get(&step.key)) {
        return given.read(runtime, step).await;
    }
    let parts = list(runtime, step).await?;
    let parts = choice
        .parts(parts)
        .map_err(|error| fail(runtime, step, error))?;
    let (parts, chosen) = match choice.is_partial() {
        true => select(runtime, step, choice, parts).await?,
        false => (parts.into_iter().map(|part| (part, None)).collect(), None),
    };
    let key = reading_key(&step.declared);
    let read_part = async |(part, symbols): &Chosen| {
        let (node, own, chosen) = (step.declared.clone(), part.clone(), symbols.clone());
        let rows = move |context: &mut Context| {
            let frames = source(&node).read(&own, chosen.as_deref(), context)?;
            let stack = frames.iter().find(|frame| stack::is_stack(frame));
            let clash = context.findings.shape.take().and_then(|shape| shape.clash);
            context.findings.shape = Some(Box::new(Shape {
                clash,
                stack: stack.map(|stack| stack.slice(0..0)),
                ..Shape::of(&frames)
            }));
            Ok(Output::Panel(frames.into_iter().collect()))
        };
        let read = request(runtime, step, part, ("rows", key, symbols.as_deref()), rows).await?;
        let stays = match shape(&read).stack {
            Some(_) => parts.len() <= MOST_STACKS,
            None => parts.len() <= MOST_PARTS_IN_MEMORY || read.entry().symbols.len() > 1,
        };
        Ok(if stays { read } else { read.unpinned() })
    };
    let mut reads = concurrently(runtime.width(), parts.iter().map(read_part)).await;
    let texts = settle_texts(step, &parts, &mut reads);
    let reads = leave_out_unreadable(runtime, step, &parts, reads)?;
    let with_rows = reads.iter().filter(|(_, read)| read.entry().rows > 0);
    Ok(Read {
        lacks_some: with_rows.count() < parts.len(),
        panels: split_stacks(runtime, step, reads).await?,
        chosen,
        texts,
    })
}

/// Those of the symbols `found` that are kept, in order.
pub fn choose<'a>(
    runtime: &Runtime,
    step: &Step,
    choice: &mut Choice,
    found: impl Iterator<Item = &'a str>,
) -> TaskResult<Vec<String>> {
    let found = Vec::from_iter(BTreeSet::from_iter(found).into_iter().map(String::from));
    let mut findings = Findings::default();
    let reviewed = source(&step.declared).review(&found, &mut findings);
    let chosen = reviewed.and_then(|()| choice.symbols(found, &mut findings));
    note(runtime, step, &findings);
    chosen.map_err(|error| fail(runtime, step, error))
}

fn origin(step: &Step) -> Origin {
    Origin::new(step.name(), &Group::All)
}

fn fail(runtime: &Runtime, step: &Step, error: Error) -> Halt {
    runtime.tasks.fail(&origin(step), error)
}

fn note(runtime: &Runtime, step: &Step, findings: &Findings) {
    let mut collector = runtime.collector.borrow_mut();
    (collector.of_mut(step).notes).add(&Group::All, &findings.notes);
}

fn shape(read: &Handle) -> &Shape {
    (read.entry().shape.as_deref()).expect("reading rows gives their shape")
}

/// The node's key without its universe, which is applied to rows that are read already.
fn reading_key(node: &Declared) -> Hash {
    let unkeyed = node.node.traits().unkeyed;
    let mut parameters = node.parameters.as_object().cloned().unwrap_or_default();
    parameters.retain(|name, _| name != "universe" && !unkeyed.contains(&name.as_str()));
    let parameters = serde_json::Value::Object(parameters).to_string();
    Hash::of(&(node.kind, parameters, node.program))
}

async fn list(runtime: &Runtime, step: &Arc<Step>) -> TaskResult<Vec<Part>> {
    if let Some(parts) = runtime.tables.get(step.name()) {
        return Ok(parts.to_vec());
    }
    let (node, environment) = (step.declared.clone(), runtime.environment.clone());
    let listed = runtime.tasks.spawn(move || {
        let mut findings = Findings::default();
        Ok((source(&node).parts(&environment, &mut findings)?, findings))
    });
    let (parts, findings) = listed.await.map_err(|error| fail(runtime, step, error))?;
    note(runtime, step, &findings);
    Ok(parts)
}

/// The parts that hold chosen symbols, and those symbols.
async fn select(
    runtime: &Runtime,
    step: &Arc<Step>,
    choice: &mut Choice<'_>,
    parts: Vec<Part>,
) -> TaskResult<(Vec<Chosen>, Option<Vec<String>>)> {
    let key = reading_key(&step.declared);
    let list = async |part: &Part| {
        let (node, own) = (step.declared.clone(), part.clone());
        let symbols = move |_: &mut Context| {
            let symbols = source(&node).symbols(&own)?;
            Ok(Output::Bytes(postcard::to_stdvec(&symbols)?.into()))
        };
        match request(runtime, step, part, ("symbols", key), symbols).await {
            Err(Halt::Failed(_)) => Ok(None),
            listed => listed.map(Some),
        }
    };
    let listed = all(concurrently(runtime.width(), parts.iter().map(list)).await)?;
    // One day's symbols are mostly those of the day before.
    let mut lists = HashMap::<Hash, Vec<String>>::new();
    for handle in listed.iter().flatten() {
        if let Entry::Vacant(entry) = lists.entry(handle.hash()) {
            let symbols = postcard::from_bytes(runtime.tasks.value(handle).await?.bytes());
            entry.insert(symbols.map_err(|error| fail(runtime, step, error.into()))?);
        }
    }
    if lists.is_empty() {
        return Ok((parts.into_iter().map(|part| (part, None)).collect(), None));
    }
    // An unreadable file is taken to hold the symbol that it is named for, if the others all do.
    let named = Vec::from_iter(parts.iter().map(|part| symbol_of_file(&part.name)));
    let listed = || {
        listed
            .iter()
            .map(|own| own.as_ref().map(Handle::hash))
            .zip(&named)
    };
    let are_named =
        listed().all(|(list, name)| list.is_none_or(|list| lists[&list] == [name.as_str()]));
    let unread = listed().filter_map(|(list, name)| list.is_none().then_some(name));
    let found: HashSet<&String> = lists.values().flatten().chain(unread).collect();
    let chosen = choose(runtime, step, choice, found.into_iter().map(String::as_str))?;
    let is_chosen: HashSet<&String> = chosen.iter().collect();
    // Absent if none is chosen, and None within if all are.
    let narrow = |symbols: &[String]| {
        let kept: Arc<[_]> = symbols
            .iter()
            .filter(|s| is_chosen.contains(s))
            .cloned()
            .collect();
        (!kept.is_empty()).then(|| (kept.len() < symbols.len()).then_some(kept))
    };
    let narrowed: HashMap<_, _> = lists
        .iter()
        .map(|(hash, list)| (hash, narrow(list)))
        .collect();
    let chosen_part = |(part, (list, name)): (Part, (Option<Hash>, &String))| match list {
        Some(list) => Some((part, narrowed[&list].clone()?)),
        None => (!are_named || is_chosen.contains(name)).then_some((part, None)),
    };
    let parts = parts
        .into_iter()
        .zip(listed())
        .filter_map(chosen_part)
        .collect();
    Ok((parts, Some(chosen)))
}

/// The columns of text. Where a column is text in some parts and numbers in others, the fewer
/// parts are taken to be faulty.
fn settle_texts(step: &Step, parts: &[Chosen], reads: &mut [TaskResult<Handle>]) -> Arc<[String]> {
    let shapes = || {
        (reads.iter().enumerate()).filter_map(|(at, read)| Some((at, shape(read.as_ref().ok()?))))
    };
    let mut worded = BTreeMap::<&str, Vec<(usize, &str)>>::new();
    for (position, shape) in shapes() {
        for (column, word) in &shape.texts {
            worded.entry(column).or_default().push((position, word));
        }
    }
    let (mut texts, mut faults) = (Vec::new(), Vec::new());
    let name = |position: usize| &parts[position].0.name;
    for (column, worded) in worded {
        let numbered = shapes().filter(|(_, shape)| shape.numbers.iter().any(|own| own == column));
        let numbered = Vec::from_iter(numbered.map(|(position, _)| position));
        if numbered.len() >= worded.len() {
            let other = name(numbered[0]);
            let fault =
                |&(at, word)| (at, merge::text_among_numbers(column, word, name(at), other));
            faults.extend(worded.iter().map(fault));
            continue;
        }
        texts.push(column.to_owned());
        faults.extend(numbered.into_iter().map(|at| {
            let (file, other) = (name(at), name(worded[0].0));
            let advice = "to read both as text, list it in a `table`'s `categories`";
            (
                at,
                anyhow!(
                    "{file}, column `{column}`: it holds numbers, and text in {other}; {advice}"
                ),
            )
        }));
    }
    for (position, fault) in faults {
        reads[position] = Err(origin(step).failure(&fault).into());
    }
    texts.into()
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

/// Puts in place of the stacks their rows by symbol. Those are quick to make again, so only the
/// stacks are stored, and a new file adds no more than its own rows to the cache.
async fn split_stacks(
    runtime: &Runtime,
    step: &Arc<Step>,
    reads: Vec<(&Part, Handle)>,
) -> TaskResult<Vec<(Arc<[String]>, Handle)>> {
    let (mut panels, mut alike) = (Vec::new(), IndexMap::<Hash, Vec<_>>::new());
    for (part, read) in reads {
        match shape(&read).stack.as_ref().map(Hash::of) {
            Some(_) if read.entry().rows == 0 => {}
            Some(shape) => alike
                .entry(shape)
                .or_default()
                .push((part.name.clone(), read)),
            None => panels.push((Arc::from([part.name.clone()]), read)),
        }
    }
    for stacks in alike.values().flat_map(|stacks| stacks.chunks(MOST_STACKS)) {
        let (names, stacks): (Vec<_>, Vec<_>) = stacks.iter().cloned().unzip();
        let task = Task::new(origin(step), "split", stacks, |stacks, _| {
            let stacks = Vec::from_iter(stacks.iter().map(|one| &one.panel().frames[0]));
            Ok(Output::Panel(stack::split(&stacks).into_iter().collect()))
        });
        let role = Role::Read;
        panels.push((
            names.into(),
            runtime.tasks.request(Task { role, ..task }).await?,
        ));
    }
    Ok(panels)
}

/// Runs a task that reads one part. `operation` is all that shapes its result beside the part.
async fn request(
    runtime: &Runtime,
    step: &Arc<Step>,
    part: &Part,
    operation: impl Serialize,
    read: impl Fn(&mut Context) -> anyhow::Result<Output> + Send + Sync + 'static,
) -> TaskResult<Handle> {
    // Whether a failure counts is for `leave_out_unreadable` to say.
    let tentative = Origin {
        inner: true,
        ..origin(step)
    };
    let file = part.file.clone();
    let content = runtime.tasks.spawn(|| Fingerprint::of(file)).await;
    let content = content.map_err(|error| runtime.tasks.fail(&tentative, error))?;
    let table = part.table.as_ref().map(|table| table.hash);
    let operation = (operation, &part.name, content.hash, table);
    let files = content.clone();
    let task = Task::new(tentative, operation, Vec::new(), move |_, context| {
        let output = read(context);
        files.ensure_unchanged()?;
        output
    });
    let seed = || Hash::of(&(step.settings().seed, &part.name)).to_seed();
    let task = Task {
        role: Role::Read,
        seed: if step.traits.seeded { seed() } else { 0 },
        // Generating rows, or taking them from memory, is as quick as reading them back.
        stored: part.file.is_some(),
        identity: Identity::KeyIfLone,
        ..task
    };
    // A file that is being written is not junk, so that failure belongs to no part.
    let changed = |error: Error| Failure::new(None, error.to_string());
    let handle = runtime.tasks.attempt(task).await.map_err(|halt| {
        let unchanged = content.ensure_unchanged().map_err(changed);
        unchanged.map_or_else(Halt::from, |()| halt)
    })?;
    let clash = (handle.entry().shape.as_ref()).and_then(|shape| shape.clash.as_ref());
    if let Some(clash) = clash.filter(|_| !part.is_optional) {
        return Err(Failure::new(origin(step).name(), format!("{}: {clash}", part.name)).into());
    }
    runtime.observe(step, &origin(step), false, &handle).await?;
    Ok(handle)
}
