//! Cuts the terms into stages, and finds the columns that pass from one stage to another.
//!
//! Terms keep the order of their formulas, so that a window's column is read soon after it is
//! written, while it is in the processor's cache, and is then released.

use std::collections::HashMap;

use crate::signal::formula::graph::{Graph, Kind, TermId};

/// Arithmetic waits to be fused with more, until this many windows' columns are held for it.
const MOST_WAITING: usize = 8;

/// One group of windows, one function across symbols, or row terms.
#[derive(Default)]
pub struct Planned {
    pub terms: Vec<TermId>,
    /// Those of its terms that are results, or that a later stage reads.
    pub writes: Vec<TermId>,
    /// The columns that nothing reads after it.
    pub releases: Vec<TermId>,
}

pub fn stages(graph: &Graph, cuts: Vec<Vec<TermId>>, results: &[TermId]) -> Vec<Planned> {
    // The last stage to read each term. Results are read after them all.
    let mut last_read = vec![0; graph.len()];
    for (stage, terms) in cuts.iter().enumerate() {
        let reads = terms.iter().flat_map(|&term| graph[term].reads());
        reads.for_each(|read| last_read[read] = stage);
    }
    results
        .iter()
        .for_each(|&term| last_read[term] = cuts.len());

    let mut stages: Vec<Planned> = cuts.iter().map(|_| Planned::default()).collect();
    for (stage, terms) in cuts.into_iter().enumerate() {
        for &term in terms.iter().filter(|&&term| last_read[term] > stage) {
            stages[stage].writes.push(term);
            if let Some(last) = stages.get_mut(last_read[term]) {
                last.releases.push(term);
            }
        }
        stages[stage].terms = terms;
    }
    stages
}

/// The terms of each stage, among those that a symbol computes alone.
pub fn cut(
    graph: &Graph,
    terms: &[TermId],
    mut groups: HashMap<TermId, Vec<TermId>>,
) -> Vec<Vec<TermId>> {
    let (mut stages, mut waiting, mut held) = (Vec::new(), Vec::new(), 0);
    for &term in terms {
        if !matches!(graph[term].kind, Kind::Window(_)) {
            waiting.push(term);
        } else if let Some(group) = groups.remove(&term) {
            let is_waiting = |read| waiting.binary_search(&read).is_ok();
            if held >= MOST_WAITING || graph[term].reads().any(is_waiting) {
                stages.push(std::mem::take(&mut waiting));
                held = 0;
            }
            held += group.len();
            stages.push(group);
        }
    }
    stages.push(waiting);
    stages.retain(|terms| !terms.is_empty());
    stages
}
