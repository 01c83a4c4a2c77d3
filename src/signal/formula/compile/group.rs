//! Gathers the windows that one pass over their inputs computes together.

use std::collections::HashMap;

use indexmap::IndexMap;
use ta_lib::abstract_api::FuncId;

use crate::signal::formula::graph::{Graph, Kind, TermId, Window};

/// All of a group's columns are held at once, so their number is bounded.
const LARGEST: usize = 64;

/// What windows over the same inputs must also have in common.
#[derive(PartialEq, Eq, Hash)]
enum Family<'a> {
    Merged,
    Alone(TermId),
    Quantiles { rows: usize },
    Averages(FuncId),
    TaLib(FuncId, &'a [u64]),
}

/// Each group, under the first of its terms.
pub fn windows(graph: &Graph, terms: &[TermId]) -> HashMap<TermId, Vec<TermId>> {
    let mut families: IndexMap<_, Vec<TermId>> = IndexMap::new();
    for &id in terms {
        let term = &graph[id];
        let Kind::Window(window) = term.kind else {
            continue;
        };
        let family = match window {
            Window::Merged(_) => Family::Merged,
            Window::Alone(_) | Window::Scan(_) => Family::Alone(id),
            Window::Quantile => Family::Quantiles {
                rows: term.parameters()[0] as usize,
            },
            Window::TaLib(call @ (FuncId::SMA | FuncId::EMA), _) => Family::Averages(call),
            Window::TaLib(call, _) => Family::TaLib(call, bytemuck::cast_slice(term.parameters())),
        };
        let members = families.entry((family, &term.operands)).or_default();
        members.push(id);
    }
    let groups = families.values().flat_map(|terms| terms.chunks(LARGEST));
    groups.map(|group| (group[0], group.to_vec())).collect()
}
