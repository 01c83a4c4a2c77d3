//! Runs a compiled program on the columns of some symbols, a phase at a time.

mod comparison;
mod gaps;
mod kernel;
mod layout;
mod symbol;
mod windows;

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::graph::{Compute, Fact, TermId};
use crate::table::{Frame, Values};
pub(super) use comparison::Comparison;
use kernel::Scratch;
pub(super) use kernel::{Action, Instruction, Kernel, Source, VECTOR};
use layout::Layout;
use symbol::Symbol;
pub(super) use windows::Call;

/// Formulas, compiled together.
pub struct Program {
    /// How many its graph has.
    pub(super) terms: usize,
    /// The most earlier rows that a result reads where there are no gaps, if that has a bound.
    pub(super) reach: Option<usize>,
    pub(super) columns: Vec<String>,
    pub(super) inputs: IndexMap<TermId, Input>,
    pub(super) phases: Vec<Phase>,
    pub(super) results: Vec<TermId>,
}

#[derive(Clone, Copy)]
pub(super) enum Input {
    /// Its position among the program's columns.
    Column(usize),
    Fact(Fact),
}

/// What each symbol computes alone, and then what takes all of them.
pub(super) struct Phase {
    pub alone: Vec<Stage<Work>>,
    pub across: Vec<Stage<Comparison>>,
}

/// Makes whole columns from whole columns.
pub(super) struct Stage<W> {
    pub reads: Vec<TermId>,
    pub work: W,
    pub writes: Vec<TermId>,
    /// The columns that nothing reads afterwards.
    pub releases: Vec<TermId>,
}

pub(super) enum Work {
    Rows(Kernel),
    Windows(Call),
    Scan(Compute),
}

impl Program {
    /// The names of its inputs.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(String::as_str)
    }

    /// For each frame, the column of each result.
    pub fn run(&self, frames: &[Frame]) -> Result<Vec<Vec<Values>>> {
        let symbols = self.compute(frames)?.into_par_iter();
        Ok(symbols
            .map(|mut symbol| self.results_of(&mut symbol))
            .collect())
    }

    /// For each frame, how many rows before the `wanted` one give the same results from it on, to the
    /// bit, as all earlier rows do. It is `usize::MAX` where a window has a gap to step over, or where
    /// a result has no value by then, which would make its rows look like warm-up.
    pub fn history_needed(&self, frames: &[Frame], wanted: &[usize]) -> Result<Vec<usize>> {
        let Some(reach) = self.reach else {
            return Ok(vec![usize::MAX; frames.len()]);
        };
        // The windows' inputs warm up in the first half, and must have no gap in the second. A later
        // gap sends no window further back. Symbols that are compared need each other's later rows.
        let compares = self.phases.iter().any(|phase| !phase.across.is_empty());
        let stretch = |(frame, &row): (&Frame, &usize)| {
            let end = if compares { frame.len() } else { row + 1 };
            frame.slice(row.saturating_sub(2 * reach)..end)
        };
        let stretches = Vec::from_iter(frames.iter().zip(wanted).map(stretch));
        let needed = |(mut symbol, &row): (Symbol, &usize)| {
            let is_warm = |own: &Values| own.first_present().is_some_and(|row| row <= 2 * reach);
            let are_warm = self.results_of(&mut symbol).iter().all(is_warm);
            match row < 2 * reach || are_warm && symbol.complete_from <= reach {
                true => 2 * reach,
                false => usize::MAX,
            }
        };
        let symbols = self.compute(&stretches)?.into_par_iter();
        Ok(symbols.zip(wanted).map(needed).collect())
    }

    fn results_of(&self, symbol: &mut Symbol) -> Vec<Values> {
        symbol.load(&self.results);
        let result = |&term: &TermId| symbol.values(term).clone();
        self.results.iter().map(result).collect()
    }

    fn compute(&self, frames: &[Frame]) -> Result<Vec<Symbol<'_>>> {
        let symbols = frames.par_iter().map(|frame| Symbol::new(self, frame));
        let mut symbols: Vec<_> = in_order(symbols)?;
        let indexes = || Vec::from_iter(frames.iter().map(|frame| &frame.index));
        let (mut whole, mut grouped) = (None, HashMap::new());
        for phase in &self.phases {
            let alone = |scratch: &mut Scratch, symbol: &mut Symbol| {
                symbol.run(&phase.alone, scratch)?;
                symbol.unload();
                Ok(())
            };
            if !phase.alone.is_empty() {
                in_order(symbols.par_iter_mut().map_init(Scratch::default, alone))?;
            }
            for stage in &phase.across {
                let whole = whole.get_or_insert_with(|| Layout::of(&indexes()));
                let layout = stage.work.group.map_or(&*whole, |group| {
                    let layout = || whole.grouped(&columns(&mut symbols, &[group])[0]);
                    grouped.entry(group).or_insert_with(layout)
                });
                let results = stage.work.run(layout, &columns(&mut symbols, &stage.reads));
                for (symbol, values) in symbols.iter_mut().zip(results) {
                    symbol.hold(stage.writes[0], values.into());
                    symbol.release(&stage.releases);
                    symbol.unload();
                }
                grouped.retain(|group, _| !stage.releases.contains(group));
            }
        }
        Ok(symbols)
    }
}

/// Of several errors, the first symbol's is returned.
fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// For each term, every symbol's column.
fn columns<'a>(symbols: &'a mut [Symbol], terms: &[TermId]) -> Vec<Vec<&'a [f64]>> {
    symbols.par_iter_mut().for_each(|symbol| symbol.load(terms));
    let symbols = &*symbols;
    let column = |&term: &TermId| symbols.iter().map(|s| &**s.values(term)).collect();
    terms.iter().map(column).collect()
}
