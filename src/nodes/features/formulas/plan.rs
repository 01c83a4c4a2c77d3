//! A node's formulas, compiled for one set of input columns.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::NamedFormula;
use super::mistakes::{ColumnMistake, Names};
use crate::signal::formula::{Bound, Definition, Formula, Mistake, Program, Type};
use crate::table::{Categories, Column, Frame, Role, Values};

pub struct Plan {
    pub program: Program,
    bound: Vec<Bound>,
    /// For each column, the position of its formula among all, and among the program's results.
    columns: Vec<(usize, usize)>,
}

impl Plan {
    pub fn new(all: &[NamedFormula], frame: &Frame) -> Result<Self, ColumnMistake> {
        let bound = bind(all, frame)?;
        // A name keeps its first place and takes its last formula.
        let latest: IndexMap<&str, usize> = all.iter().map(|f| &*f.name).zip(0..).collect();
        let mut results: Vec<usize> = latest.values().copied().collect();
        results.sort_unstable();
        let definitions = all.iter().zip(&bound).enumerate();
        let definitions = definitions.map(|(position, (named, bound))| Definition {
            name: named.is_readable.then_some(&named.name),
            formula: &bound.formula,
            precision: named.precision,
            is_result: latest[&*named.name] == position,
        });
        let place = |&position: &usize| (position, results.partition_point(|&r| r < position));
        Ok(Self {
            program: Program::compile(definitions),
            columns: latest.values().map(place).collect(),
            bound,
        })
    }

    /// One column for each name, from the program's results on a frame.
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

    /// Every name that a result can hold: the input's, and the formulas' texts.
    fn categories(&self, frame: &Frame) -> Arc<Categories> {
        let texts = Arc::new(self.bound.iter().flat_map(|bound| &bound.texts).collect());
        Categories::union(frame.shown().filter_map(Column::categories).chain([&texts]))
    }

    /// For each formula, whether it is optional or reads a column that is. A correlation of ranks is
    /// optional, since a symbol may keep its rank for good.
    fn optional(&self, all: &[NamedFormula], frame: &Frame) -> Vec<bool> {
        let inputs = frame.shown().filter(|column| column.is_optional);
        let mut names: HashSet<&str> = inputs.map(|column| &*column.name).collect();
        let (mut optional, mut comparing) = (Vec::with_capacity(all.len()), HashSet::new());
        for (named, bound) in all.iter().zip(&self.bound) {
            let reads =
                |names: &HashSet<&str>| bound.formula.columns().any(|read| names.contains(read));
            let compares = bound.formula.comparisons() > 0 || reads(&comparing);
            comparing.extend(compares.then_some(&*named.name));
            let is_optional =
                named.is_optional || reads(&names) || compares && bound.formula.calls("corr");
            if named.is_readable && is_optional {
                names.insert(&named.name);
            } else if named.is_readable {
                names.remove(&*named.name);
            }
            optional.push(is_optional);
        }
        optional
    }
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
