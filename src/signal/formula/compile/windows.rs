//! Turns a group of windows into one call.

use super::{fuse, prune};
use ta_lib::abstract_api::FuncId;

use crate::signal::formula::builtin::COPY;
use crate::signal::formula::graph::{Graph, Kind, Named, Operand, TermId, Window};
use crate::signal::formula::run::{Call, Work};

/// The columns that the group reads, and its work.
pub fn call(graph: &Graph, group: &[TermId]) -> (Vec<TermId>, Work) {
    let window = |term: TermId| match graph[term].kind {
        Kind::Window(window) => window,
        _ => unreachable!("a group holds only windows"),
    };
    let (reads, parameters) = (graph[group[0]].reads(), graph[group[0]].parameters());
    let call = match window(group[0]) {
        Window::Merged(_) => merged(graph, group),
        Window::Alone(Named(_, compute)) => Call::Alone(compute, parameters.to_vec()),
        Window::Scan(Named(_, compute)) => return (reads.collect(), Work::Scan(compute)),
        Window::Quantile => Call::Quantiles {
            rows: parameters[0] as usize,
            shares: group.iter().map(|&t| graph[t].parameters()[1]).collect(),
        },
        Window::TaLib(id @ (FuncId::SMA | FuncId::EMA), _) => {
            let rows = |&term: &TermId| graph[term].parameters()[0] as usize;
            Call::Averages(id, group.iter().map(rows).collect())
        }
        Window::TaLib(id, _) => {
            let output = |&term: &TermId| match window(term) {
                Window::TaLib(_, output) => output,
                _ => unreachable!("a group holds one kind of window"),
            };
            Call::TaLib(id, parameters.to_vec(), group.iter().map(output).collect())
        }
    };
    (reads.collect(), Work::Windows(call))
}

/// Expands the windows into row terms, in a graph of their own, and fuses those.
fn merged(outer: &Graph, group: &[TermId]) -> Call {
    let mut graph = Graph::default();
    // Its first terms, so that each one's id is its position among the inputs.
    let inputs: Vec<Operand> = (0..outer[group[0]].operands.len())
        .map(|input| graph.add(Kind::Column(input), &[], &[]))
        .collect();
    // Short windows first, since they are the parts of long ones: few registers are then in use.
    let mut order: Vec<usize> = (0..group.len()).collect();
    order.sort_by_key(|&output| outer[group[output]].parameters()[0] as usize);
    let mut results = vec![0; group.len()];
    for output in order {
        let term = &outer[group[output]];
        let Kind::Window(Window::Merged(Named(_, expand))) = term.kind else {
            unreachable!("a group holds one kind of window");
        };
        let value = expand(&mut graph, &inputs, term.parameters());
        results[output] = match graph[value.term].kind {
            Kind::Row(_) => value.term,
            _ => graph.add(Kind::Row(COPY), &[value], &[]).term,
        };
    }
    let (inputs, kernel) = fuse::kernel(&graph, &prune::needed(&graph, &results), &results);
    Call::Merged(inputs, kernel)
}
