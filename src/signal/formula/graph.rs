//! The graph of terms that formulas are compiled into. A term that is added twice is one term.

use std::hash::{Hash, Hasher};

use indexmap::IndexSet;
use ta_lib::abstract_api::FuncId;

use super::builtin::COPY;
use super::functions::{Body, Function, Further};
use super::section::Compare;

/// A term's place in its graph. It comes after those of its operands.
pub type TermId = usize;

/// Fills the result from operands of its length, one row at a time, under the parameters.
pub type Compute = fn(&mut [f64], &[&[f64]], &[f64]);
/// Adds the terms of a call to a graph, given its operands and parameters.
pub type Expand = fn(&mut Graph, &[Operand], &[f64]) -> Operand;

#[derive(Default)]
pub struct Graph(IndexSet<Term>);

#[derive(PartialEq, Eq, Hash)]
pub struct Term {
    pub kind: Kind,
    pub operands: Vec<Operand>,
    /// As bits, which can be hashed.
    parameters: Vec<u64>,
}

/// A term's value `lag` rows ago. A lag is only an offset, so it computes nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand {
    pub term: TermId,
    pub lag: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The input at this position.
    Column(usize),
    /// Something that the input's index says of each row.
    Fact(Fact),
    /// Its one parameter, on every row.
    Number,
    /// A function of one row of each operand. It is missing where a lag reaches before the first row.
    Row(Named<Compute>),
    /// Its operand in single precision: a result, which no other term reads.
    Single,
    /// A function of whole columns. But for a scan, it sees only the rows on which each has a value.
    Window(Window),
    /// A function of all symbols' rows of one time, and whether its last operand groups them.
    Across(Named<Compare>, bool),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fact {
    /// The stamp on the wall clock of its source.
    LocalTime,
    /// 1 in the universe, and 0 outside it.
    Member,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Window {
    /// Built of row terms, in a graph that it shares with other windows over the same columns.
    Merged(Named<Expand>),
    /// Computed on its own.
    Alone(Named<Compute>),
    /// Sees every row, gaps included.
    Scan(Named<Compute>),
    /// Shares a sorted window with the other quantiles of that window.
    Quantile,
    /// One output of a TA-Lib function.
    TaLib(FuncId, usize),
}

/// A function that is told from others by its name, since addresses of functions are not unique.
#[derive(Clone, Copy)]
pub struct Named<F>(pub &'static str, pub F);

impl<F> PartialEq for Named<F> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<F> Eq for Named<F> {}

impl<F> Hash for Named<F> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Term {
    pub fn parameters(&self) -> &[f64] {
        bytemuck::cast_slice(&self.parameters)
    }

    pub fn reads(&self) -> impl Iterator<Item = TermId> {
        self.operands.iter().map(|operand| operand.term)
    }
}

impl Operand {
    pub fn lagged(self, rows: usize) -> Self {
        let lag = self.lag + rows;
        Self { lag, ..self }
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, kind: Kind, operands: &[Operand], parameters: &[f64]) -> Operand {
        let (term, _) = self.0.insert_full(Term {
            kind,
            operands: operands.to_vec(),
            parameters: bytemuck::cast_slice(parameters).to_vec(),
        });
        Operand { term, lag: 0 }
    }

    pub fn number(&mut self, value: f64) -> Operand {
        self.add(Kind::Number, &[], &[value])
    }

    pub fn call(&mut self, function: &Function, inputs: &[Operand], parameters: &[f64]) -> Operand {
        self.apply(function.body, inputs, parameters)
    }

    pub fn apply(&mut self, body: Body, inputs: &[Operand], parameters: &[f64]) -> Operand {
        match body {
            Body::Row(compute) => self.add(Kind::Row(compute), inputs, parameters),
            Body::Choice(compute) => {
                let unlagged = |&input: &Operand| match input.lag {
                    0 => input,
                    _ => self.whole(input),
                };
                let inputs: Vec<Operand> = inputs.iter().map(unlagged).collect();
                self.add(Kind::Row(compute), &inputs, parameters)
            }
            Body::Window(window) => {
                let inputs: Vec<Operand> = inputs.iter().map(|&input| self.whole(input)).collect();
                self.add(Kind::Window(window), &inputs, parameters)
            }
            Body::Across(compare, further) => {
                let is_grouped = further == Further::Group && inputs.len() > 1;
                let inputs: Vec<Operand> = inputs.iter().map(|&input| self.whole(input)).collect();
                self.add(Kind::Across(compare, is_grouped), &inputs, parameters)
            }
            Body::Expanded(expand) => expand(self, inputs, parameters),
        }
    }

    /// The same values as a term that can be held as a column: not lagged, and no bare number.
    pub fn whole(&mut self, operand: Operand) -> Operand {
        match operand.lag > 0 || self[operand.term].kind == Kind::Number {
            true => self.add(Kind::Row(COPY), &[operand], &[]),
            false => operand,
        }
    }
}

impl std::ops::Index<TermId> for Graph {
    type Output = Term;

    fn index(&self, term: TermId) -> &Term {
        &self.0[term]
    }
}
