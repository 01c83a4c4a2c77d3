//! Fuses row terms into one kernel, in which a term lives in a register only as long as it is read.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::Precision;
use crate::signal::formula::graph::{Compute, Graph, Kind, Named, TermId};
use crate::signal::formula::run::{Action, Instruction, Kernel, Source, VECTOR};

const FILL: Compute = |out, _, number| out.fill(number[0]);

/// The kernel that computes `terms` and gives those of `writes`, and the columns that it reads.
pub fn kernel(graph: &Graph, terms: &[TermId], writes: &[TermId]) -> (Vec<TermId>, Kernel) {
    let terms = with_numbers(graph, terms);
    let uses = uses(graph, &terms);
    let mut outputs: HashMap<TermId, Vec<usize>> = HashMap::new();
    for (output, &term) in writes.iter().enumerate() {
        outputs.entry(term).or_default().push(output);
    }

    let mut kernel = Kernel::default();
    let (mut columns, mut registers, mut free) = (IndexSet::new(), HashMap::new(), Vec::new());
    for (&id, used) in terms.iter().zip(&uses) {
        let term = &graph[id];
        let mut source = |term| match registers.get(&term) {
            Some(&register) => Source::Register(register),
            None => Source::Column(columns.insert_full(term).0),
        };
        let mut operands: Vec<_> = term
            .operands
            .iter()
            .map(|o| (source(o.term), o.lag))
            .collect();
        if term.kind != Kind::Single {
            let register = free.pop().unwrap_or_else(|| {
                kernel.registers += 1;
                kernel.registers - 1
            });
            registers.insert(id, register);
            let compute = match term.kind {
                Kind::Row(Named(_, compute)) => compute,
                _ => FILL,
            };
            kernel.instructions.push(Instruction {
                action: Action::Compute(compute, term.parameters().to_vec(), register),
                operands: std::mem::replace(&mut operands, vec![(Source::Register(register), 0)]),
                reach: used.reach,
            });
        }
        for &output in outputs.get(&id).into_iter().flatten() {
            kernel.instructions.push(Instruction {
                action: Action::Keep(output),
                operands: operands.clone(),
                reach: 0,
            });
        }
        // Only now, so that no instruction writes a register that it reads.
        let is_done = |read: &TermId| terms.get_index_of(read).is_some_and(|i| uses[i].last == id);
        let done = term.reads().chain([id]).filter(is_done);
        free.extend(done.filter_map(|read| registers.remove(&read)));
    }
    kernel.reach = uses.iter().map(|used| used.reach).max().unwrap_or(0);
    let precision = |&term: &TermId| match graph[term].kind {
        Kind::Single => Precision::Single,
        _ => Precision::Double,
    };
    kernel.outputs = writes.iter().map(precision).collect();
    (columns.into_iter().collect(), kernel)
}

/// A number is never a column: each kernel fills a register with it before its first reader.
fn with_numbers(graph: &Graph, terms: &[TermId]) -> IndexSet<TermId> {
    let is_number = |&read: &TermId| graph[read].kind == Kind::Number;
    let with_its_numbers = |&term: &TermId| graph[term].reads().filter(is_number).chain([term]);
    terms.iter().flat_map(with_its_numbers).collect()
}

#[derive(Clone, Copy)]
struct Use {
    /// The last term of the kernel to read it, or itself if none does.
    last: TermId,
    /// The rows before a tile for which its readers' lags need it.
    reach: usize,
}

fn uses(graph: &Graph, terms: &IndexSet<TermId>) -> Vec<Use> {
    let mut uses: Vec<Use> = terms.iter().map(|&last| Use { last, reach: 0 }).collect();
    for (position, &reader) in terms.iter().enumerate().rev() {
        for operand in &graph[reader].operands {
            let Some(read) = terms.get_index_of(&operand.term) else {
                continue;
            };
            let reach = (uses[position].reach + operand.lag).next_multiple_of(VECTOR);
            let used = &mut uses[read];
            used.reach = used.reach.max(reach);
            if used.last == operand.term {
                used.last = reader;
            }
        }
    }
    uses
}
