//! Compiles formulas into a [`Program`], in passes:
//!
//! 1. [`share`] puts all formulas into one graph, in which equal terms are one. On the way,
//!    [`substitute`] gives quicker kernels to those that are kept in single precision.
//! 2. [`prune`] leaves out the terms that no result needs.
//! 3. [`group`] gathers the windows that one pass over a series computes together.
//! 4. [`schedule`] cuts the terms into stages: groups of windows, and the arithmetic between them.
//! 5. [`fuse`] turns a stage of arithmetic into one kernel, and [`windows`] a group into one call.
//!
//! Whole columns exist only between stages. A function of several symbols would be one more kind
//! of term that ends a stage, as a window does.

mod fuse;
mod group;
mod prune;
mod schedule;
mod share;
mod substitute;
mod windows;

use super::Formula;
use super::graph::Kind;
use super::run::{Program, Stage, Work};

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
        let groups = group::windows(&graph, &terms);
        let stage = |planned: schedule::Planned| {
            let (reads, work) = match graph[planned.terms[0]].kind {
                Kind::Window(_) => windows::call(&graph, &planned.writes),
                _ => {
                    let (reads, kernel) = fuse::kernel(&graph, &planned.terms, &planned.writes);
                    (reads, Work::Rows(kernel))
                }
            };
            Stage {
                reads,
                work,
                writes: planned.writes,
                releases: planned.releases,
            }
        };
        let stages = schedule::stages(&graph, &terms, groups, &results);
        Self {
            terms: graph.len(),
            stages: stages.into_iter().map(stage).collect(),
            columns,
            results,
        }
    }
}
