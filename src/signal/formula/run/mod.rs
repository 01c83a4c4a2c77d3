//! Runs a compiled program on one symbol's columns, a stage at a time.

mod gaps;
mod kernel;
mod windows;

use std::cell::OnceCell;

use anyhow::Result;
use indexmap::IndexMap;

use super::graph::TermId;
use crate::signal::series::{all_finite, finite};
use crate::table::{Buffer, Values};
use gaps::{CompleteRows, Gaps};
use kernel::Scratch;
pub(super) use kernel::{Action, Instruction, Kernel, Source, VECTOR};
pub(super) use windows::Call;

/// Formulas, compiled together.
pub struct Program {
    /// How many its graph has.
    pub(super) terms: usize,
    pub(super) columns: IndexMap<String, TermId>,
    pub(super) stages: Vec<Stage>,
    pub(super) results: Vec<TermId>,
}

/// Makes whole columns from whole columns.
pub(super) struct Stage {
    pub reads: Vec<TermId>,
    pub work: Work,
    pub writes: Vec<TermId>,
    /// The columns that nothing reads afterwards.
    pub releases: Vec<TermId>,
}

pub(super) enum Work {
    Rows(Kernel),
    Windows(Call),
}

impl Program {
    /// The names of its inputs.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    /// The column of each result. `inputs` are those of [`Self::columns`], each `rows` long.
    pub fn run(&self, rows: usize, inputs: &[&Buffer<f64>]) -> Result<Vec<Values>> {
        let mut run = Run {
            rows,
            held: (0..self.terms).map(|_| None).collect(),
            scratch: Scratch::default(),
        };
        for (&term, &values) in self.columns.values().zip(inputs) {
            let values = match all_finite(values) || !values.iter().any(|v| v.is_infinite()) {
                true => values.clone().into(),
                false => values.iter().copied().map(finite).collect(),
            };
            run.held[term] = Some(Held::new(values));
        }
        for stage in &self.stages {
            run.stage(stage)?;
        }
        let result = |&term: &TermId| held(&run.held, term).values.clone();
        Ok(self.results.iter().map(result).collect())
    }
}

/// One symbol's columns between stages.
struct Run {
    rows: usize,
    held: Vec<Option<Held>>,
    scratch: Scratch,
}

/// A column without infinities.
struct Held {
    values: Values,
    gaps: OnceCell<Gaps>,
}

impl Held {
    fn new(values: Values) -> Self {
        let gaps = OnceCell::new();
        Self { values, gaps }
    }

    fn gaps(&self) -> Gaps {
        *self.gaps.get_or_init(|| Gaps::of(&self.values))
    }
}

fn held(held: &[Option<Held>], term: TermId) -> &Held {
    let column = held[term].as_ref();
    column.expect("a column is written before it is read, and released after")
}

impl Run {
    fn stage(&mut self, stage: &Stage) -> Result<()> {
        let reads = stage.reads.iter().map(|&term| held(&self.held, term));
        let inputs: Vec<&[f64]> = reads.clone().map(|column| &*column.values).collect();
        let outputs: Vec<Values> = match &stage.work {
            Work::Rows(kernel) => {
                let outputs = kernel.run(&inputs, self.rows, 0, &mut self.scratch);
                outputs.into_iter().map(Values::from).collect()
            }
            Work::Windows(call) => {
                let complete = CompleteRows::of(&inputs, reads.map(Held::gaps));
                let outputs = call.run(&complete, &mut self.scratch)?.into_iter();
                outputs
                    .map(|values| complete.spread(values).into())
                    .collect()
            }
        };
        for (&term, values) in stage.writes.iter().zip(outputs) {
            self.held[term] = Some(Held::new(values));
        }
        for &term in &stage.releases {
            self.held[term] = None;
        }
        Ok(())
    }
}
