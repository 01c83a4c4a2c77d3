//! Leaves out the terms that no result needs.

use crate::signal::formula::graph::{Graph, Kind, TermId};

/// The terms to compute, each after its operands. Inputs and numbers need no computing.
pub fn needed(graph: &Graph, results: &[TermId]) -> Vec<TermId> {
    let mut is_needed = vec![false; graph.len()];
    results.iter().for_each(|&term| is_needed[term] = true);
    for term in (0..graph.len()).rev() {
        if is_needed[term] {
            graph[term].reads().for_each(|read| is_needed[read] = true);
        }
    }
    let is_computed = |term: TermId| {
        !matches!(
            graph[term].kind,
            Kind::Column(_) | Kind::Fact(_) | Kind::Number
        )
    };
    (0..graph.len())
        .filter(|&term| is_needed[term] && is_computed(term))
        .collect()
}
