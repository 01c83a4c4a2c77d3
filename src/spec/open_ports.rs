//! Settles the ports whose meaning depends on the nodes that they are connected to.

use std::sync::Arc;

use indexmap::IndexSet;

use super::blueprint::Steps;
use super::{Input, Step};
use crate::nodes::{Edge, Port, Reads};

/// The port with its nodes, and how it reads them, spelled out. `earlier` starts with `input`.
pub fn resolved(port: &Port, earlier: &[Input], built: &Steps) -> Port {
    let (reads, nodes) = match (port.reads, &port.nodes[..]) {
        (Reads::Columns, [only]) if built[only].output == Edge::Predictions => {
            (Reads::Predictions, port.nodes.clone())
        }
        (Reads::Columns, _) => (Reads::Features, port.nodes.clone()),
        (Reads::Upstream, _) => (Reads::Features, upstream(&earlier[0].steps)),
        (Reads::Joined, named) => {
            let bars = [earlier[0].steps[0].spine().name().to_owned()];
            let nodes = IndexSet::<_>::from_iter(bars.iter().chain(named));
            (Reads::Features, nodes.into_iter().cloned().collect())
        }
        _ => return port.clone(),
    };
    let name = port.name;
    Port { name, reads, nodes }
}

/// Only what needs no folds, and no features but those that predictions or fits read directly, since
/// whatever is listed is computed for all symbols at once.
fn upstream(input: &[Arc<Step>]) -> Vec<String> {
    let is_reader = |step: &Step| step.output == Edge::Predictions || step.folded;
    let readers = Step::ancestry(input, is_reader).into_iter().rev();
    let readers = input
        .iter()
        .chain(readers.filter(|step| is_reader(step) && !step.altered));
    let read = readers.flat_map(|step| step.upstream());
    let ancestors = Step::ancestry(input, |_| true).into_iter();
    let sources = ancestors.filter(|step| step.inputs.is_empty());
    let features = (read.chain(sources)).filter(|s| s.output == Edge::Features && !s.folded);
    let steps = [input[0].spine()].into_iter().chain(features);
    Vec::from_iter(IndexSet::<String>::from_iter(
        steps.map(|s| s.name().to_owned()),
    ))
}
