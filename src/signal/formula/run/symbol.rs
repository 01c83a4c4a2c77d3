//! One symbol's columns between stages, and the stages that need no other symbol.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::gaps::{CompleteRows, Gaps};
use super::kernel::Scratch;
use super::{Input, Program, Stage, Work, in_order};
use crate::signal::formula::graph::{Fact, TermId};
use crate::signal::series::{all_finite, finite};
use crate::table::{Frame, Values};

/// A symbol with this many rows may be the only one, so its stages are shared among threads.
const LONG: usize = 1 << 16;
/// The most stages that start beside the next one. Their columns are all held at once.
const ABREAST: usize = 7;

pub struct Symbol<'a> {
    program: &'a Program,
    /// The program's columns, in its order and as they were given.
    frame: Frame,
    held: Vec<Option<Held>>,
    /// The row from which on no window has had a missing input.
    pub complete_from: usize,
}

/// A column without infinities.
struct Held {
    values: Values,
    gaps: OnceLock<Gaps>,
}

impl Held {
    fn gaps(&self) -> Gaps {
        *self.gaps.get_or_init(|| Gaps::of(&self.values))
    }
}

impl<'a> Symbol<'a> {
    pub fn new(program: &'a Program, frame: &Frame) -> Result<Self> {
        let column = |name| {
            let column = frame.get(name).cloned();
            column.with_context(|| format!("{} has no column `{name}`", frame.symbol))
        };
        let read = Frame {
            symbol: String::new(),
            index: frame.index.clone(),
            columns: program.columns().map(column).collect::<Result<_>>()?,
            hidden: None,
            warmup: 0,
        };
        Ok(Self {
            program,
            frame: if read.is_deferred() {
                read.loaded()
            } else {
                read
            },
            held: (0..program.terms).map(|_| None).collect(),
            complete_from: 0,
        })
    }

    /// Makes those of `terms` that are inputs readable, in double precision.
    pub fn load(&mut self, terms: &[TermId]) {
        for &term in terms {
            if self.held[term].is_none() {
                self.hold(term, self.input(self.program.inputs[&term]));
            }
        }
    }

    /// Frees what [`Self::load`] made, which would be large if all symbols held it at once.
    pub fn unload(&mut self) {
        self.release(self.program.inputs.keys());
    }

    fn input(&self, input: Input) -> Values {
        let index = &self.frame.index;
        let rows = 0..index.len();
        match input {
            Input::Column(position) => {
                // A slice, so that single precision does not stay widened.
                let values = self.frame.columns[position].values.slice(rows);
                match all_finite(&values) || !values.iter().any(|v| v.is_infinite()) {
                    true => values.double().clone().into(),
                    false => values.iter().copied().map(finite).collect(),
                }
            }
            Input::Fact(Fact::LocalTime) => rows.map(|row| index.local(row) as f64).collect(),
            Input::Fact(Fact::Member) => match &index.member {
                Some(member) => member.iter().map(|&member| f64::from(member)).collect(),
                None => vec![1.0; rows.len()].into(),
            },
        }
    }

    pub fn hold(&mut self, term: TermId, values: Values) {
        let gaps = OnceLock::new();
        self.held[term] = Some(Held { values, gaps });
    }

    pub fn values(&self, term: TermId) -> &Values {
        &self.held(term).values
    }

    fn held(&self, term: TermId) -> &Held {
        let column = self.held[term].as_ref();
        column.expect("a column is written before it is read, and released after")
    }

    pub fn release<'t>(&mut self, terms: impl IntoIterator<Item = &'t TermId>) {
        terms.into_iter().for_each(|&term| self.held[term] = None);
    }

    pub fn run(&mut self, mut stages: &[Stage<Work>], scratch: &mut Scratch) -> Result<()> {
        while !stages.is_empty() {
            let ready;
            (ready, stages) = stages.split_at(self.abreast(stages));
            ready.iter().for_each(|stage| self.load(&stage.reads));
            let computed = match ready {
                [stage] => vec![self.compute(stage, scratch)?],
                _ => {
                    let compute = |scratch: &mut _, stage| self.compute(stage, scratch);
                    in_order(ready.par_iter().map_init(Scratch::default, compute))?
                }
            };
            for (stage, (outputs, complete_from)) in ready.iter().zip(computed) {
                self.complete_from = self.complete_from.max(complete_from);
                for (&term, values) in stage.writes.iter().zip(outputs) {
                    self.hold(term, values);
                }
                self.release(&stage.releases);
            }
        }
        Ok(())
    }

    /// How many of the next stages to run side by side. None reads what another writes.
    fn abreast(&self, stages: &[Stage<Work>]) -> usize {
        let is_there =
            |term: &TermId| self.held[*term].is_some() || self.program.inputs.contains_key(term);
        let most = if self.frame.len() < LONG { 0 } else { ABREAST };
        let later = stages[1..].iter().take(most);
        1 + later
            .take_while(|own| own.reads.iter().all(is_there))
            .count()
    }

    /// A stage's columns, and the row from which on none of its inputs is missing.
    fn compute(&self, stage: &Stage<Work>, scratch: &mut Scratch) -> Result<(Vec<Values>, usize)> {
        let reads = stage.reads.iter().map(|&term| self.held(term));
        let inputs: Vec<&[f64]> = reads.clone().map(|column| &*column.values).collect();
        Ok(match &stage.work {
            Work::Rows(kernel) => {
                let outputs = kernel.run(&inputs, self.frame.len(), 0, scratch);
                (outputs.into_iter().map(Values::from).collect(), 0)
            }
            Work::Scan(compute) => {
                let mut output = vec![f64::NAN; self.frame.len()];
                compute(&mut output, &inputs, &[]);
                (vec![output.into()], 0)
            }
            Work::Windows(call) => {
                let complete = CompleteRows::of(&inputs, reads.map(Held::gaps));
                let outputs = call.run(&complete, scratch)?.into_iter();
                let outputs = outputs.map(|values| complete.spread(values).into());
                (outputs.collect(), complete.after_last_gap())
            }
        })
    }
}
