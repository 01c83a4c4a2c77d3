//! Typed edges: what a node yields, and what each of its inputs accepts.

use std::fmt;

use super::params::Many;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Bars,
    Features,
    Labels,
    Predictions,
    Backtest,
    /// Tables and pictures that no node reads.
    Findings,
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Edge::Bars => "bars",
            Edge::Features => "features",
            Edge::Labels => "labels",
            Edge::Predictions => "predictions",
            Edge::Backtest => "a backtest",
            Edge::Findings => "findings",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    /// Bars, features or predictions. Several are joined into one panel on the first one's rows,
    /// and internal columns are left out. The columns of predictions are named `NODE.score` and so on.
    Features,
    Bars,
    /// In a fit or a transform: purged, and on exactly the rows of `input`.
    Labels,
    /// Several stay apart.
    Predictions,
    /// [`Reads::Predictions`] if it names one node that yields them, and else [`Reads::Features`].
    Columns,
    /// As [`Reads::Features`]: the bars of `input`, what `input` reads, and the tables further up.
    Upstream,
    /// As [`Reads::Features`], joined onto the bars that `input` stems from.
    Joined,
    /// What a backtest gives [its readers](super::Evaluator::for_readers). Only an evaluator may.
    Backtest,
    /// A backtest whose settings are borrowed. Its output is not read.
    Settings,
}

/// One input of a node. The first port is `input`, whose rows the output has.
#[derive(Clone, Debug)]
pub struct Port {
    /// The parameter that names the nodes, and the name under which [`Inputs`](super::Inputs) holds them.
    pub name: &'static str,
    pub reads: Reads,
    /// Empty for a port that is found by following `input` upstream.
    pub nodes: Vec<String>,
}

impl Port {
    pub fn new(name: &'static str, reads: Reads, node: &str) -> Self {
        let nodes = vec![node.to_owned()];
        Self { name, reads, nodes }
    }

    pub fn list(name: &'static str, reads: Reads, nodes: &Many<String>) -> Self {
        let nodes = nodes.to_vec();
        Self { name, reads, nodes }
    }

    /// The usual `input` of bars and features.
    pub fn features(nodes: &Many<String>) -> Self {
        Self::list("input", Reads::Features, nodes)
    }

    /// `labels`, if the node names any.
    pub fn labels(node: Option<&str>) -> Option<Self> {
        node.map(|node| Self::new("labels", Reads::Labels, node))
    }

    /// `prices`: the bars that `input` stems from.
    pub fn own_bars() -> Self {
        Self::inherited("prices", Reads::Bars)
    }

    /// `labels`: those that the model behind `input` learns.
    pub fn own_labels() -> Self {
        Self::inherited("labels", Reads::Labels)
    }

    /// `upstream`: where a column that `input` does not pass on may be found.
    pub fn upstream() -> Self {
        Self::inherited("upstream", Reads::Upstream)
    }

    fn inherited(name: &'static str, reads: Reads) -> Self {
        let nodes = Vec::new();
        Self { name, reads, nodes }
    }
}
