//! Cuts the terms into phases: what each symbol computes alone, then some functions across symbols.
//!
//! Every column that passes from one phase to a later one is held for all symbols at once. So a
//! phase computes only what its few comparisons need, and what can be made of the earlier ones.

use crate::signal::formula::graph::{Graph, Kind, TermId};

/// More would share more between windows, and hold more columns.
pub const MOST_COMPARISONS: usize = 10;

#[derive(Default)]
pub struct Phase {
    pub alone: Vec<TermId>,
    pub across: Vec<TermId>,
}

pub fn split(graph: &Graph, terms: &[TermId]) -> Vec<Phase> {
    let mut phases = vec![Phase::default()];
    // The first phase in which a term can be read; for a term that is not across, its own.
    let mut ready = vec![0; graph.len()];
    for &term in terms {
        ready[term] = graph[term]
            .reads()
            .map(|read| ready[read])
            .max()
            .unwrap_or(0);
        if matches!(graph[term].kind, Kind::Across(..)) {
            let last = phases.len() - 1;
            if ready[term] > last || phases[last].across.len() == MOST_COMPARISONS {
                phases.push(Phase::default());
            }
            ready[term] = phases.len();
            phases[ready[term] - 1].across.push(term);
        }
    }
    phases.push(Phase::default());

    // A term that depends on no comparison waits for its first reader.
    let mut needed = vec![phases.len() - 1; graph.len()];
    for &term in terms.iter().rev() {
        let phase = match graph[term].kind {
            Kind::Across(..) => ready[term] - 1,
            _ => {
                let phase = if ready[term] > 0 {
                    ready[term]
                } else {
                    needed[term]
                };
                phases[phase].alone.push(term);
                phase
            }
        };
        graph[term]
            .reads()
            .for_each(|read| needed[read] = needed[read].min(phase));
    }
    phases.iter_mut().for_each(|phase| phase.alone.reverse());
    phases
}

/// For each term, whether a later row may read it. If not, its values outside the universe are
/// never seen.
pub fn read_later(graph: &Graph, terms: &[TermId]) -> Vec<bool> {
    let mut is_read = vec![false; graph.len()];
    for &term in terms.iter().rev() {
        let looks_back = is_read[term] || matches!(graph[term].kind, Kind::Window(_));
        for operand in &graph[term].operands {
            is_read[operand.term] |= looks_back || operand.lag > 0;
        }
    }
    is_read
}
