//! How far back the results read, so that the last rows can be computed without the others.

use ta_lib::abstract_api::FuncId;

use crate::signal::formula::graph::{Graph, Kind, Named, Term, TermId, Window};

/// The most earlier rows that a result reads, if no window steps over a gap. There is no bound if
/// one remembers all rows, as an exponential mean does, or if its last bits depend on them, as those
/// of TA-Lib's running sums do. Nor is there one for the past of a comparison across symbols, whose
/// rows need not start together.
pub fn rows(graph: &Graph, results: &[TermId]) -> Option<usize> {
    let (mut reaches, mut compares) = (Vec::<Option<usize>>::new(), Vec::new());
    for term in (0..graph.len()).map(|id| &graph[id]) {
        let mut operands = term.operands.iter();
        let reach = own_rows(term).and_then(|own| {
            operands.try_fold(0, |most, operand| match own + operand.lag {
                1.. if compares[operand.term] => None,
                rows => Some(most.max(rows + reaches[operand.term]?)),
            })
        });
        reaches.push(reach);
        let inherits = term.reads().any(|read| compares[read]);
        compares.push(inherits || matches!(term.kind, Kind::Across(..)));
    }
    (results.iter()).try_fold(0, |most, &term| Some(most.max(reaches[term]?)))
}

fn own_rows(term: &Term) -> Option<usize> {
    let Kind::Window(window) = term.kind else {
        return Some(0);
    };
    let n = term.parameters();
    let length = match window {
        Window::Merged(Named("mfi" | "roc", _)) => n[0] + 1.0,
        Window::Merged(Named("ppo", _)) => n[0].max(n[1]),
        Window::Merged(Named("stoch_k" | "stoch_d", _)) => n[0] + n[1] + n[3] - 2.0,
        Window::Merged(_) | Window::Quantile => n[0],
        Window::TaLib(FuncId::MAX | FuncId::MIN, _) => n[0],
        Window::Alone(Named("rank" | "skew" | "cci", _)) => n[0],
        Window::Alone(Named("fracdiff", _)) => n[1],
        Window::Alone(_) | Window::Scan(_) | Window::TaLib(..) => return None,
    };
    Some(length as usize - 1)
}
