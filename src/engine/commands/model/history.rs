//! A model's stored rows, continued with the recent ones. Whatever could make a score wrong without
//! showing is refused: a gap, a source that is left behind, or a missing symbol among compared ones.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use rayon::prelude::*;

use super::Model;
use crate::engine::commands::engine::Call;
use crate::engine::evaluate::catalog;
use crate::engine::production::GivenRows;
use crate::engine::runtime::{Piece, Runtime};
use crate::engine::schedule::explained;
use crate::engine::{Engine, Error, Result};
use crate::nodes::{Edge, Work};
use crate::report::text::some_of;
use crate::sources::{merge, splice, stack, universe};
use crate::spec::{SpecError, Step, StepKey};
use crate::table::time::DAY;
use crate::table::{Clock, Findings, Frame, Panel, Time};
use crate::tasks::{Group, Origin, TaskResult, all, concurrently};

pub struct Continued {
    pub sources: HashMap<StepKey, GivenRows>,
    /// The stamp of the first row that is new or revised.
    pub changed_from: Time,
    /// The symbols that have no recent bars.
    pub absent: HashSet<String>,
    pub warnings: Vec<String>,
}

/// A source's rows as they are read, each symbol's files put together.
pub async fn as_read(runtime: &Runtime, source: &Arc<Step>) -> Result<Panel> {
    let catalog = explained(source, catalog(runtime, source).await)?;
    let read = async |(symbol, pieces): (&Arc<str>, &Vec<Piece>)| -> TaskResult<Frame> {
        let mut frames = Vec::new();
        for piece in pieces {
            let panel = runtime.tasks.value(&piece.read).await?;
            let own = panel.panel().get(symbol).into_iter();
            frames.extend(own.flat_map(|frame| stack::pieces(frame, &piece.parts)));
        }
        let origin = Origin::new(source.name(), &Group::One(symbol.clone()));
        merge::pieces(frames, &mut Findings::default())
            .map_err(|error| runtime.tasks.fail(&origin, error))
    };
    let frames = concurrently(runtime.width(), catalog.pieces.iter().map(read)).await;
    let frames = explained(source, all(frames))?.into_iter();
    Ok(frames.filter(|frame| !frame.is_empty()).collect())
}

pub fn continued(
    engine: &Engine,
    call: &Call,
    model: &Model,
    predictors: &[Arc<Step>],
) -> Result<Continued> {
    let mut continued = Continued {
        sources: HashMap::new(),
        changed_from: Time::MAX,
        absent: HashSet::new(),
        warnings: Vec::new(),
    };
    let reader = engine.runtime_without_cache(call)?;
    let (mut advanced, mut behind) = (None, None);
    for (name, history) in &model.manifest.sources {
        let source = model.step(name).with_context(|| model.damaged())?;
        let stored = model
            .data
            .panel(&history.rows)
            .with_context(|| model.damaged())?;
        let is_dated = history.is_dated();
        let failed = |error| Error::Failed(vec![Origin::new(name, &Group::All).failure(&error)]);
        let rows = if model.given.contains(name) {
            let recent = call.wait(as_read(&reader, source))?;
            let add = || {
                let recent = named_as_stored(recent, &stored, name)?;
                continued.note_absent(source, &history.members, &recent, predictors)?;
                continued.add(source, &stored, &recent)
            };
            advanced = advanced.or(is_dated.then_some(name));
            engine.install(add).map_err(failed)?
        } else {
            behind = behind.or(is_dated.then_some(name));
            [stored, Panel::default()]
        };
        continued.note_members(model, source).map_err(failed)?;
        let is_narrowed = history.is_narrowed;
        continued
            .sources
            .insert(source.key, GivenRows { rows, is_narrowed });
    }
    if let Some((advanced, behind)) = advanced.zip(behind) {
        let error = SpecError::new(format!(
            "`{advanced}` has recent rows and `{behind}` has none, so the model would read stale values"
        ));
        return Err(error
            .help(format!("give those too, as in `--set {behind}.path=FILE`"))
            .into());
    }
    continued
        .warnings
        .extend(reader.collector.borrow().warnings());
    Ok(continued)
}

impl Continued {
    /// Gives the stored rows that stay, and the recent ones that are added.
    fn add(&mut self, source: &Step, stored: &Panel, recent: &Panel) -> anyhow::Result<[Panel; 2]> {
        let (name, is_table) = (source.name(), source.output != Edge::Bars);
        if is_table {
            ensure_tables_meet(stored, recent)?;
        }
        let adjusts = source.declared.parameters["adjust"] == true;
        let splice = |recent: &Frame| {
            let position = stored.position(&recent.symbol)?;
            Some((
                position,
                match is_table {
                    true => splice::table(&stored.frames[position], recent),
                    false => splice::bars(&stored.frames[position], recent, adjusts),
                },
            ))
        };
        let spliced: Vec<_> = recent.frames.par_iter().map(splice).collect();
        let (mut kept, mut added, mut split) = (stored.clone(), Vec::new(), Vec::new());
        let (mut faults, mut revised, mut new) = (Vec::new(), Vec::new(), Vec::new());
        for (frame, spliced) in recent.frames.iter().zip(spliced) {
            match spliced {
                None => {
                    new.push(&frame.symbol);
                    added.push(frame.clone());
                }
                Some((_, Err(fault))) => faults.push((&frame.symbol, fault)),
                Some((position, Ok(own))) => {
                    revised.extend(
                        (own.kept.len() < kept.frames[position].len()).then_some(&frame.symbol),
                    );
                    split.extend(own.is_split.then_some(&frame.symbol));
                    kept.frames[position] = own.kept;
                    added.extend((!own.added.is_empty()).then_some(own.added));
                }
            }
        }
        // An attribute holds at every time.
        let first = |own: &Frame| match own.index.clock {
            Clock::Undated => Time::MIN,
            _ => own.index.time[0],
        };
        self.changed_from = added.iter().map(first).fold(self.changed_from, Time::min);
        match &faults[..] {
            [] => {}
            [(symbol, fault)] => bail!("{symbol}: {fault:#}"),
            [(symbol, fault), others @ ..] => {
                let others = some_of(others.iter().map(|(symbol, _)| symbol));
                bail!("{symbol}: {fault:#}. These cannot be continued either: {others}")
            }
        }
        if !revised.is_empty() {
            self.warnings.push(format!(
                "{name}: the recent rows revise some that the model holds, and take their place, but nothing is refitted: {}",
                some_of(revised)
            ));
        }
        if !new.is_empty() && !is_table {
            self.warnings.push(format!(
                "{name}: the model has no history of these, so their features start at the first bar given: {}",
                some_of(new)
            ));
        }
        let holed = |own: &&Frame| {
            !is_table
                && kept
                    .get(&own.symbol)
                    .is_some_and(|kept| has_hole(kept, own))
        };
        let holed = Vec::from_iter(added.iter().filter(holed).map(|own| &own.symbol));
        let warnings = [
            (
                holed,
                "the recent bars of these pause for longer than their stored ones have lately, and the figures are wrong if bars are missing there",
            ),
            (
                split,
                "the prices of these have been rescaled, as for a split, and the model keeps their old level, so a formula that depends on it differs from a new run until you export again",
            ),
        ];
        for (symbols, text) in warnings.iter().filter(|(symbols, _)| !symbols.is_empty()) {
            self.warnings
                .push(format!("{name}: {text}: {}", some_of(symbols)));
        }
        Ok([kept, Panel { frames: added }])
    }

    /// A symbol that has no recent bars is left out, unless the others' figures depend on it.
    fn note_absent(
        &mut self,
        source: &Arc<Step>,
        members: &[String],
        recent: &Panel,
        predictors: &[Arc<Step>],
    ) -> anyhow::Result<()> {
        let absent = Vec::from_iter(members.iter().filter(|symbol| recent.get(symbol).is_none()));
        if absent.is_empty() {
            return Ok(());
        }
        // Labels play no part in a prediction.
        let steps = Step::ancestry(predictors, |step| step.output != Edge::Labels);
        let compares = |step: &&&Arc<Step>| match step.work() {
            Work::Source(own) => own.screen().is_some(),
            _ => step.traits.across_symbols && step.output != Edge::Labels,
        };
        let joins = predictors
            .iter()
            .find(|step| step.source().key != source.key);
        if let Some(step) = steps.iter().find(compares).copied().or(joins) {
            bail!(
                "the recent bars lack {}, on which `{}` depends for every symbol; for one that has \
                 stopped trading, give its last bar again",
                some_of(&absent),
                step.name()
            );
        }
        let warning = format!(
            "{}: these have no recent bars, and are left out: {}",
            source.name(),
            some_of(&absent)
        );
        self.warnings.push(warning);
        self.absent.extend(absent.into_iter().cloned());
        Ok(())
    }

    /// A new file of members may differ on any date, and the stored one may be out of date.
    fn note_members(&mut self, model: &Model, source: &Step) -> anyhow::Result<()> {
        let (name, files) = (source.name(), source.declared.node.files()?);
        let Some(file) = files.first() else {
            return Ok(());
        };
        if let Some(stored) = model.replaced_members.get(name) {
            let read = |path: &Path| universe::Cache::default().get(path);
            let changed = read(file)?.first_difference(&*read(&model.folder().join(stored))?);
            // It is a wall time, and a zone is less than a day from UTC.
            let changed = changed.map_or(Time::MAX, |wall| wall.saturating_sub(DAY));
            self.changed_from = self.changed_from.min(changed);
        } else if model.given.contains(name) {
            let is_file = source.declared.parameters["universe"].is_string();
            let parameter = if is_file { "universe" } else { "universe.file" };
            self.warnings.push(format!(
                "{name}: the universe has the members that it had at the export; give today's with `--set {name}.{parameter}=FILE`"
            ));
        }
        Ok(())
    }
}

/// A file with no column of symbols is named for its symbol, which `recent.csv` is not.
fn named_as_stored(mut recent: Panel, stored: &Panel, node: &str) -> anyhow::Result<Panel> {
    if let ([stored], [recent]) = (&stored.frames[..], &mut recent.frames[..])
        && splice::agree(stored, recent)
    {
        recent.symbol.clone_from(&stored.symbol);
    }
    let symbols = |panel: &Panel| some_of(panel.frames.iter().map(|own| &own.symbol));
    ensure!(!recent.frames.is_empty(), "there are no recent rows");
    ensure!(
        recent
            .frames
            .iter()
            .any(|own| stored.get(&own.symbol).is_some()),
        "the recent rows are of {}, and the model has {}; name a file for its symbol, or say which \
         it is, as in `--set {node}.symbol={}`",
        symbols(&recent),
        symbols(stored),
        stored.frames.first().map_or("", |own| &own.symbol)
    );
    Ok(recent)
}

/// Whether a symbol's new bars pause for longer than its last stored ones did.
fn has_hole(stored: &Frame, added: &Frame) -> bool {
    const BARS: usize = 300;
    let old = &stored.index.time[stored.len().saturating_sub(BARS)..];
    let longest = |times: &[Time]| times.windows(2).map(|pair| pair[1] - pair[0]).max();
    let new = added
        .index
        .time
        .iter()
        .filter(|&time| Some(time) > old.last());
    let new = Vec::from_iter(old.last().into_iter().chain(new).copied());
    // Months differ in length, and clocks change.
    (longest(old).zip(longest(&new))).is_some_and(|(old, new)| new > old + old / 8)
}

/// A table's rows come when they come, so only its last row can show that none is missing.
fn ensure_tables_meet(stored: &Panel, recent: &Panel) -> anyhow::Result<()> {
    let last = stored.frames.iter().filter(|own| !own.is_empty());
    let last = last
        .map(|own| (&own.index, own.len() - 1))
        .max_by_key(|(index, row)| index.local(*row));
    let first = recent.frames.iter().map(|own| own.index.local(0)).min();
    if let Some((index, row)) = last.filter(|(index, row)| first > Some(index.local(*row))) {
        let ends = index.format(row);
        bail!(
            "the model's rows end on {ends} and the recent ones begin later, so some may be missing; give the rows from {ends} on"
        );
    }
    Ok(())
}
