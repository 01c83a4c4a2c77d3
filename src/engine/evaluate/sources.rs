//! A source's symbols: where the rows of each are, and each put together from its pieces.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow};
use futures::FutureExt;
use serde::Serialize;

use super::parts::{self, source};
use crate::engine::memory::Memory;
use crate::engine::runtime::{Catalog, Piece, Runtime};
use crate::engine::splits::LaterRows;
use crate::learn::TooFewRows;
use crate::nodes::Spells;
use crate::sources::{stack, universe};
use crate::spec::Step;
use crate::store::Hash;
use crate::store::records::landmarks;
use crate::table::{self, Findings, Frame, Omission};
use crate::tasks::{
    Context, Group, Halt, Handle, Memo, Origin, Output, Pending, Role, Task, TaskResult, all,
    concurrently,
};

const SYMBOLS_WITH_FIGURES: usize = 3;

pub fn catalog<'a>(runtime: &'a Runtime, step: &'a Arc<Step>) -> Pending<'a, Rc<Catalog>> {
    runtime
        .catalogs
        .get(step.key, read_all(runtime, step))
        .boxed_local()
}

async fn read_all(runtime: &Runtime, step: &Arc<Step>) -> TaskResult<Rc<Catalog>> {
    let mut choice = source(&step.declared).choice();
    let read = parts::read_all(runtime, step, &mut choice).await?;
    let mut found: HashMap<&str, Vec<Piece>> = HashMap::new();
    for (parts, read) in &read.panels {
        for (symbol, content, rows) in &read.entry().symbols {
            found.entry(symbol).or_default().push(Piece {
                parts: parts.clone(),
                content: *content,
                rows: *rows,
                read: read.clone(),
            });
        }
    }
    let mut shapes = (read.panels.iter()).filter_map(|(_, read)| read.entry().shape.as_ref());
    let is_undated = shapes.any(|shape| shape.is_undated);
    let chosen = match read.chosen {
        Some(chosen) => chosen,
        None => parts::choose(runtime, step, &mut choice, found.keys().copied())?,
    };
    let mut pieces = BTreeMap::new();
    for symbol in chosen {
        pieces.extend(found.remove(&*symbol).map(|own| (Arc::from(symbol), own)));
    }
    if pieces.is_empty() {
        let fault = anyhow!("it has no rows; check `start` and `end`");
        return Err(runtime
            .tasks
            .fail(&Origin::new(step.name(), &Group::All), fault));
    }
    runtime
        .with_figures
        .borrow_mut()
        .extend(pieces.keys().take(SYMBOLS_WITH_FIGURES).cloned());
    Ok(Rc::new(Catalog {
        pieces,
        is_narrowed: read.lacks_some || choice.only_excludes(),
        texts: read.texts,
        is_undated,
        ends: Default::default(),
        calendars: Arc::default(),
        spells: Memo::default(),
    }))
}

/// One symbol's rows. A symbol that has none is skipped. An audit's `future` reaches only the choice
/// of the universe.
pub(super) async fn assemble(
    runtime: &Runtime,
    step: &Arc<Step>,
    symbol: &Arc<str>,
    future: Option<LaterRows>,
) -> TaskResult<Handle> {
    let catalog = catalog(runtime, step).await?;
    let spells = match source(&step.declared).screen() {
        Some(_) => {
            let decided = catalog
                .spells
                .get(Hash::of(&future), decide(runtime, step, &catalog, future));
            let all = decided.boxed_local().await?;
            Some(all.get(&**symbol).cloned().unwrap_or_default())
        }
        None => None,
    };
    let operation = ("assemble", spells.clone());
    // Otherwise few symbols are in memory at once, and the calendars would outlive them.
    let calendars = step.is_pooled().then(|| catalog.calendars.clone());
    let finish = move |mut frame: Frame, findings: &mut Findings| {
        if let Some(calendars) = &calendars {
            calendars.share(&mut frame.index);
        }
        if let Some(spells) = &spells {
            universe::restrict(&mut frame.index, spells);
        }
        (findings.details.tables).extend(universe::spells(&frame.index));
        findings.landmarks = landmarks(&frame);
        let last = (0..frame.len()).rfind(|&row| frame.index.is_member(row));
        findings.shape.get_or_insert_default().last_member = last.map(|row| frame.index.time[row]);
        Ok(frame)
    };
    let handle = from_pieces(runtime, step, &catalog, symbol, operation, finish).await?;
    let handle = handle
        .unless_skipped()
        .inspect_err(|_| runtime.leave_out(step, Some(symbol), Omission::NoRows))?;
    if future.is_some() {
        return Ok(handle);
    }
    runtime
        .bars
        .borrow_mut()
        .entry(step.key)
        .or_default()
        .insert(symbol.clone(), (handle.hash(), handle.entry().rows));
    let end = (handle.entry().shape.as_ref()).and_then(|shape| shape.last_member);
    (catalog.ends.borrow_mut()).extend(end.map(|end| (symbol.clone(), end)));
    let marked = (symbol.to_string(), handle.entry().landmarks.clone());
    (runtime.landmarks.borrow_mut().entry(step.key).or_default()).extend([marked]);

    Ok(handle)
}

/// The spells of a source that screens its symbols. Each symbol's rows are put together, rated and
/// freed again. Its output is keyed by its own spells, so another symbol's data changes it only
/// where it changes those.
async fn decide(
    runtime: &Runtime,
    step: &Arc<Step>,
    catalog: &Catalog,
    future: Option<LaterRows>,
) -> TaskResult<Rc<Spells>> {
    let rate = async |symbol: &Arc<str>| {
        let node = step.declared.clone();
        let rate = move |bars: Frame, findings: &mut Findings| {
            // What is wrong with the bars is said when they are assembled.
            *findings = Findings::default();
            let screen = source(&node).screen().expect("it screens");
            let bars = match future {
                Some(future) => future
                    .apply(&bars.into())
                    .frames
                    .pop()
                    .context(TooFewRows)?,
                None => bars,
            };
            screen.rate(&bars, findings)
        };
        from_pieces(runtime, step, catalog, symbol, ("rate", future), rate).await
    };
    let mut rated = all(concurrently(runtime.width(), catalog.symbols().map(rate)).await)?;
    rated.retain(|handle| handle.entry().output.is_some());
    let (node, origin) = (step.declared.clone(), Origin::new(step.name(), &Group::All));
    let task = Task::new(
        origin.clone(),
        ("screen", node.key),
        rated,
        move |rated, context| {
            let rated = rated.iter().flat_map(|one| one.panel().frames.clone());
            let screen = source(&node).screen().expect("it screens");
            let spells = screen.decide(&rated.collect(), &mut context.findings)?;
            Ok(Output::Bytes(postcard::to_stdvec(&spells)?.into()))
        },
    );
    let task = Task {
        role: Role::Read,
        ..task.stored()
    };
    let decided = runtime.attempt(step, task).await?;
    runtime.observe(step, &origin, true, &decided).await?;
    let spells = postcard::from_bytes(runtime.tasks.value(&decided).await?.bytes());
    Ok(Rc::new(spells.map_err(|error| {
        runtime.tasks.fail(&origin, error.into())
    })?))
}

/// Runs the task that puts a symbol's pieces together and hands its rows, if it has any, to `finish`.
async fn from_pieces(
    runtime: &Runtime,
    step: &Arc<Step>,
    catalog: &Catalog,
    symbol: &Arc<str>,
    operation: impl Serialize,
    finish: impl Fn(Frame, &mut Findings) -> Result<Frame> + Send + Sync + 'static,
) -> TaskResult<Handle> {
    let origin = Origin::new(step.name(), &Group::One(symbol.clone()));
    let pieces = catalog.pieces.get(symbol).ok_or(Halt::Skipped)?;
    let contents = Vec::from_iter(pieces.iter().map(|piece| (&piece.parts[0], piece.content)));
    let operation = (
        operation,
        step.declared.key,
        symbol,
        contents,
        &*catalog.texts,
    );
    let names = Vec::from_iter(pieces.iter().map(|piece| piece.parts.clone()));
    let reads = pieces.iter().map(|piece| piece.read.clone()).collect();
    let (node, own, texts) = (step.declared.clone(), symbol.clone(), catalog.texts.clone());
    let run = move |reads: &[Arc<Output>], context: &mut Context| {
        let mut pieces = Vec::new();
        for (names, read) in names.iter().zip(reads) {
            pieces.extend(
                read.panel()
                    .get(&own)
                    .into_iter()
                    .flat_map(|f| stack::pieces(f, names)),
            );
        }
        let columns = pieces.iter_mut().flat_map(|(_, frame)| &mut frame.columns);
        for empty in columns.filter(|c| c.role == table::Role::Value && texts.contains(&c.name)) {
            empty.role = table::Role::Category(Arc::default());
        }
        let frame = (!pieces.is_empty()).then(|| source(&node).assemble(pieces, context));
        let frame = frame.transpose()?.filter(|frame| !frame.is_empty());
        let frame = finish(frame.context(TooFewRows)?, &mut context.findings)?;
        Ok(Output::Panel(frame.into()))
    };
    let task = Task {
        role: Role::Read,
        inputs_in_operation: true,
        ..Task::new(origin.clone(), operation, reads, run)
    };
    let handle = runtime.attempt(step, task).await?;
    runtime.observe(step, &origin, true, &handle).await?;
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
