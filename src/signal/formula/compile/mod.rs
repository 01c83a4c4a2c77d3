//! Compiles formulas into a [`Program`], in passes:
//!
//! 1. [`share`] puts all formulas into one graph, in which equal terms are one. On the way,
//!    [`substitute`] gives quicker kernels to some.
//! 2. [`prune`] leaves out the terms that no result needs.
//! 3. [`phases`] parts what each symbol computes alone from the functions across symbols.
//! 4. [`group`] gathers the windows that one pass over a series computes together.
//! 5. [`schedule`] cuts the terms into stages: groups of windows, and the arithmetic between them.
//! 6. [`fuse`] turns a stage of arithmetic into one kernel, and [`windows`] a group into one call.
//!
//! Whole columns exist only between stages.

mod fuse;
mod group;
mod phases;
mod prune;
mod reach;
mod schedule;
mod share;
mod substitute;
mod windows;

use super::Formula;
use super::graph::{Graph, Kind, Named};
use super::run::{Comparison, Input, Phase, Program, Stage, Work};
pub use phases::MOST_COMPARISONS;
use schedule::Planned;

/// One of a program's formulas.
pub struct Definition<'a> {
    /// The name by which later formulas read it, if they may.
    pub name: Option<&'a str>,
    pub formula: &'a Formula,
    pub precision: Precision,
    /// Otherwise it is computed only as far as later formulas read it.
    pub is_result: bool,
}

/// How a column is kept. The arithmetic is in double precision either way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    Double,
    Single,
}

impl Program {
    pub fn compile<'a>(definitions: impl IntoIterator<Item = Definition<'a>>) -> Self {
        let share::Shared {
            graph,
            columns,
            results,
        } = share::formulas(definitions);
        let terms = prune::needed(&graph, &results);
        let (mut cuts, mut sizes) = (Vec::new(), Vec::new());
        for phases::Phase { alone, across } in phases::split(&graph, &terms) {
            let own = schedule::cut(&graph, &alone, group::windows(&graph, &alone));
            sizes.push((own.len(), across.len()));
            cuts.extend(own.into_iter().chain(across.iter().map(|&term| vec![term])));
        }
        let mut stages = schedule::stages(&graph, cuts, &results).into_iter();
        let read_later = phases::read_later(&graph, &terms);
        let phase = |(alone, across)| Phase {
            alone: Vec::from_iter(stages.by_ref().take(alone).map(|p| stage(&graph, p))),
            across: Vec::from_iter(
                (stages.by_ref().take(across)).map(|p| comparison(&graph, p, &read_later)),
            ),
        };
        let input = |term| match graph[term].kind {
            Kind::Column(position) => Some((term, Input::Column(position))),
            Kind::Fact(fact) => Some((term, Input::Fact(fact))),
            _ => None,
        };
        Self {
            terms: graph.len(),
            reach: reach::rows(&graph, &results),
            columns: columns.into_iter().collect(),
            inputs: (0..graph.len()).filter_map(input).collect(),
            phases: sizes.into_iter().map(phase).collect(),
            results,
        }
    }
}

fn stage(graph: &Graph, planned: Planned) -> Stage<Work> {
    let (reads, work) = match graph[planned.terms[0]].kind {
        Kind::Window(_) => windows::call(graph, &planned.writes),
        _ => {
            let (reads, kernel) = fuse::kernel(graph, &planned.terms, &planned.writes);
            (reads, Work::Rows(kernel))
        }
    };
    Stage {
        reads,
        work,
        writes: planned.writes,
        releases: planned.releases,
    }
}

fn comparison(graph: &Graph, planned: Planned, read_later: &[bool]) -> Stage<Comparison> {
    let term = &graph[planned.terms[0]];
    let Kind::Across(Named(_, compare), is_grouped) = term.kind else {
        unreachable!("a phase ends with functions across symbols");
    };
    let mut reads = Vec::from_iter(term.reads());
    Stage {
        work: Comparison {
            compare,
            parameters: term.parameters().to_vec(),
            group: reads.pop_if(|_| is_grouped),
            serves_outsiders: read_later[planned.terms[0]],
        },
        reads,
        writes: planned.writes,
        releases: planned.releases,
    }
}
