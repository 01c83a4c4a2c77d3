//! A node's formulas, compiled for one set of input columns.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use indexmap::IndexMap;

use super::NamedFormula;
use super::mistakes::{ColumnMistake, Names};
use crate::signal::formula::{Bound, Definition, Formula, Mistake, Program, Type};
use crate::table::{Categories, Column, Findings, Frame, Role, Values};

/// The name of the internal columns that hold a frame's results across symbols, in their order.
const COMPARED: &str = "compared";

pub struct Plan {
    bound: Vec<Bound>,
    /// For each formula, whether it compares symbols, or reads one that does.
    compares: Vec<bool>,
    /// The formulas that give a column, by their rising positions.
    results: Vec<usize>,
    /// For each column, the position of its formula among all, and among the results.
    columns: Vec<(usize, usize)>,
    /// For each [`Part`].
    programs: [OnceLock<Program>; 3],
}

/// Which of the results a program gives.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    All,
    Across,
    Alone,
}

impl Plan {
    pub fn new(all: &[NamedFormula], frame: &Frame) -> Result<Self, ColumnMistake> {
        let bound = bind(all, frame)?;
        // A name keeps its first place and takes its last formula.
        let latest: IndexMap<&str, usize> = all.iter().map(|f| &*f.name).zip(0..).collect();
        let mut results: Vec<usize> = latest.values().copied().collect();
        results.sort_unstable();
        let place = |&position: &usize| (position, results.partition_point(|&r| r < position));
        let compares = |position: usize| bound[position].formula.comparisons() > 0;
        Ok(Self {
            compares: inherited(all, &bound, HashSet::new(), compares),
            columns: latest.values().map(place).collect(),
            programs: Default::default(),
            results,
            bound,
        })
    }

    pub fn whole(&self, all: &[NamedFormula]) -> &Program {
        self.program(all, Part::All)
    }

    fn program(&self, all: &[NamedFormula], part: Part) -> &Program {
        let definition = |position: usize| Definition {
            name: (all[position].is_readable).then_some(&all[position].name),
            formula: &self.bound[position].formula,
            precision: all[position].precision,
            is_result: self.results.binary_search(&position).is_ok()
                && (part == Part::All || self.compares[position] == (part == Part::Across)),
        };
        self.programs[part as usize]
            .get_or_init(|| Program::compile((0..all.len()).map(definition)))
    }

    /// The frames with their results across symbols beside them, after which each can be run alone.
    pub fn compare(&self, all: &[NamedFormula], frames: &[Frame]) -> Result<Vec<Frame>> {
        let mut compared = frames.to_vec();
        if self.compares.contains(&true) {
            let results = self.program(all, Part::Across).run(frames)?;
            for (frame, results) in compared.iter_mut().zip(results) {
                let column = |values| Column::internal(COMPARED, values);
                frame.columns.extend(results.into_iter().map(column));
            }
        }
        Ok(compared)
    }

    /// For each frame, its results.
    pub fn run(&self, all: &[NamedFormula], frames: &[Frame]) -> Result<Vec<Vec<Values>>> {
        if frames
            .iter()
            .all(|frame| frame.internal(COMPARED).is_none())
        {
            return self.program(all, Part::All).run(frames);
        }
        let merge = |(frame, alone): (&Frame, Vec<Values>)| {
            let across = frame
                .columns
                .iter()
                .filter(|c| c.role == Role::Internal && c.name == COMPARED);
            let (mut across, mut alone) = (across.map(|c| c.values.clone()), alone.into_iter());
            let next = |&position: &usize| match self.compares[position] {
                true => across.next(),
                false => alone.next(),
            };
            self.results.iter().filter_map(next).collect()
        };
        let alone = self.program(all, Part::Alone).run(frames)?;
        Ok(frames.iter().zip(alone).map(merge).collect())
    }

    /// One column for each name, from a frame's results.
    pub fn columns(&self, all: &[NamedFormula], frame: &Frame, results: &[Values]) -> Vec<Column> {
        let optional = self.optional(all, frame);
        let column = |&(formula, result): &(usize, usize)| {
            let mut column = Column::new(&all[formula].name, results[result].clone());
            column.is_optional = optional[formula];
            if self.bound[formula].gives == Type::Category {
                column.role = Role::Category(self.categories(frame));
                column = column.with_values(results[result].clone());
            }
            column
        };
        self.columns.iter().map(column).collect()
    }

    /// Warns of a text that no symbol has, since comparing with it never holds.
    pub fn note_unknown_texts(&self, frames: &[Frame], findings: &mut Findings) {
        for text in self.bound.iter().flat_map(|bound| &bound.sought) {
            let has = |frame: &Frame| {
                self.categories(frame)
                    .name(Categories::code(text))
                    .is_some()
            };
            findings.warn_if_everywhere(
                !frames.iter().any(has),
                format!("a formula compares with \"{text}\", but no symbol has that category; check its spelling and its capitals"),
            );
        }
    }

    /// Every name that a result can hold: the input's, and the formulas' texts.
    fn categories(&self, frame: &Frame) -> Arc<Categories> {
        let texts = Arc::new(self.bound.iter().flat_map(|bound| &bound.texts).collect());
        Categories::union(frame.shown().filter_map(Column::categories).chain([&texts]))
    }

    /// For each formula, whether it is optional or reads a column that is. A correlation of ranks is
    /// optional, since a symbol may keep its rank for good.
    fn optional(&self, all: &[NamedFormula], frame: &Frame) -> Vec<bool> {
        let inputs = frame.shown().filter(|column| column.is_optional);
        let is_optional = |position: usize| {
            all[position].is_optional
                || self.compares[position] && self.bound[position].formula.calls("corr")
        };
        inherited(
            all,
            &self.bound,
            inputs.map(|c| &*c.name).collect(),
            is_optional,
        )
    }
}

/// For each formula, whether it `has` a property, or reads a column or a formula that has it.
fn inherited<'a>(
    all: &'a [NamedFormula],
    bound: &[Bound],
    mut names: HashSet<&'a str>,
    has: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let inherits = |(position, named): (usize, &'a NamedFormula)| {
        let has = has(position)
            || bound[position]
                .formula
                .columns()
                .any(|read| names.contains(read));
        if named.is_readable && has {
            names.insert(&named.name);
        } else if named.is_readable {
            names.remove(&*named.name);
        }
        has
    };
    all.iter().enumerate().map(inherits).collect()
}

fn bind(all: &[NamedFormula], frame: &Frame) -> Result<Vec<Bound>, ColumnMistake> {
    let inputs = frame
        .shown()
        .map(|column| (&*column.name, Type::from(&column.role)));
    let (mut types, mut all_bound): (HashMap<&str, Type>, _) = (inputs.collect(), Vec::new());
    for (position, named) in all.iter().enumerate() {
        let explain = |mistake| {
            let names = Names {
                inputs: frame.names(),
                earlier: readable(&all[..position]),
                later: readable(&all[position + 1..]),
            };
            let parameter = named.rewriting.unwrap_or(&named.name);
            ColumnMistake::new(parameter, &named.text, mistake, &names)
        };
        let column = |name: &str| types.get(name).cloned();
        let is_spared = named.rewriting.is_some() && column(&named.name) == Some(Type::Category);
        let bound = match is_spared {
            true => Formula::column(&named.name).bind(column),
            false => named.formula.bind(column),
        };
        let bound = bound.map_err(explain)?;
        if bound.gives == Type::Category && !named.may_be_category {
            let mistake = Mistake::new(0, "this gives a category, but a number is needed");
            return Err(explain(mistake.help(Type::USE_OF_A_CATEGORY)));
        }
        if named.is_readable {
            types.insert(&named.name, bound.gives.clone());
        }
        all_bound.push(bound);
    }
    Ok(all_bound)
}

fn readable(formulas: &[NamedFormula]) -> Vec<&str> {
    let readable = formulas.iter().filter(|named| named.is_readable);
    readable.map(|named| &*named.name).collect()
}
