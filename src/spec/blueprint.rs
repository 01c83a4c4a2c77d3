//! One configuration's nodes as a graph without cycles, from which steps are built: the
//! pipeline's own, and those of a tuner's trials.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use petgraph::algo::{tarjan_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};
use serde_json::Value;

use super::overrides::Override;
use super::yaml::Yaml;
use super::{Declared, Loader, Params, Settings, SpecError, Step, wiring};
use crate::nodes::Reads;

pub struct Blueprint {
    pub loader: Loader,
    pub settings: Settings,
    pub(super) written_settings: Yaml,
    pub params: Params,
    /// The params that the settings use.
    pub(super) settings_params: Vec<String>,
    pub nodes: IndexMap<String, Arc<Declared>>,
}

pub(super) type Steps = HashMap<String, Arc<Step>>;

impl Blueprint {
    /// The steps of every node.
    pub(super) fn build_all(self: &Arc<Self>) -> Result<Steps, SpecError> {
        self.build(&self.nodes, None)
    }

    /// A trial: the step of one node, with overrides on it, on what it reads, or on their params.
    pub fn step_with(
        self: &Arc<Self>,
        name: &str,
        overrides: &[(String, Value)],
    ) -> Result<Arc<Step>, SpecError> {
        let mut nodes = self.nodes.clone();
        let mut reached = IndexSet::from([name.to_owned()]);
        let mut next = 0;
        while let Some(node) = reached.get_index(next) {
            let declared = self.declared_with(node, overrides)?;
            let known = |input: &&String| nodes.contains_key(*input);
            reached.extend(declared.input_names().filter(known).cloned());
            nodes.insert(declared.name.clone(), declared);
            next += 1;
        }
        Ok(self.build(&nodes, Some(name))?[name].clone())
    }

    /// A node under those of `overrides` that concern it. If none does, it is the pipeline's own.
    pub fn declared_with(
        &self,
        name: &str,
        overrides: &[(String, Value)],
    ) -> Result<Arc<Declared>, SpecError> {
        let declared = &self.nodes[name];
        let mut own = overrides
            .iter()
            .filter(|(path, _)| self.concerns(path, declared))
            .peekable();
        if own.peek().is_none() {
            return Ok(declared.clone());
        }
        let (mut yaml, mut params) = (declared.yaml.clone(), self.params.clone());
        for (path, value) in own {
            let place = &declared.yaml.place;
            let change = Override {
                path: path.clone(),
                key: place.clone(),
                value: Yaml::from_json(value, place),
            };
            match &Vec::from_iter(path.split('.'))[1..] {
                _ if params.named_by(path).is_some() => params.set(&change)?,
                [] => yaml = change.value,
                inside => change.put(&mut yaml, inside),
            }
        }
        Declared::read(&self.loader, &params, name, &yaml).map(Arc::new)
    }

    /// Whether an override's path names the node, or a param that it uses.
    pub fn concerns(&self, path: &str, node: &Declared) -> bool {
        node.is_concerned(path, &self.params)
    }

    /// Whether `reader` is `node`, or reads it through any chain of nodes.
    pub fn depends_on(&self, reader: &str, node: &str) -> bool {
        let position = |name| self.nodes.get_index_of(name).map(NodeIndex::new);
        let (Ok(graph), Some(reader), Some(node)) =
            (graph_of(&self.nodes), position(reader), position(node))
        else {
            return false;
        };
        petgraph::algo::has_path_connecting(&graph, reader, node, None)
    }

    fn build(
        self: &Arc<Self>,
        nodes: &IndexMap<String, Arc<Declared>>,
        only: Option<&str>,
    ) -> Result<Steps, SpecError> {
        let graph = graph_of(nodes)?;
        let mut order = toposort(&graph, None).map_err(|_| cycle(&graph, nodes))?;
        if let Some(root) = only.and_then(|name| nodes.get_index_of(name)) {
            let needed: Vec<_> = Dfs::new(&graph, NodeIndex::new(root))
                .iter(&graph)
                .collect();
            order.retain(|node| needed.contains(node));
            if let Some(tuner) = order
                .iter()
                .map(|node| &nodes[node.index()])
                .find(|node| node.is_tuner())
            {
                let error = SpecError::new(format!(
                    "a trial cannot read `{}`, which is a tuner itself",
                    tuner.name
                ));
                return Err(error.help("put all parameters in one `space`".to_owned()));
            }
        }
        let mut steps = Steps::new();
        for position in order.into_iter().rev() {
            let declared = &nodes[position.index()];
            let altered = !Arc::ptr_eq(declared, &self.nodes[position.index()]);
            steps.insert(
                declared.name.clone(),
                wiring::wire(declared, &steps, self, altered)?,
            );
        }
        Ok(steps)
    }
}

/// An edge leads from a node to each one that it reads.
fn graph_of(nodes: &IndexMap<String, Arc<Declared>>) -> Result<DiGraph<(), ()>, SpecError> {
    let mut graph = DiGraph::new();
    let positions: Vec<_> = nodes.keys().map(|_| graph.add_node(())).collect();
    for (reader, declared) in positions.iter().zip(nodes.values()) {
        for port in &declared.ports {
            for (position, name) in port.nodes.iter().enumerate() {
                let Some(read) = nodes.get_index_of(name) else {
                    let place = declared.yaml.place_of(&[port.name, &position.to_string()]);
                    let error = place
                        .error(format!("there is no node `{name}`"))
                        .within(&declared.name);
                    return Err(error.among(name, nodes.keys().map(String::as_str)));
                };
                if port.reads != Reads::Settings {
                    graph.add_edge(*reader, positions[read], ());
                }
            }
        }
    }
    Ok(graph)
}

fn cycle(graph: &DiGraph<(), ()>, nodes: &IndexMap<String, Arc<Declared>>) -> SpecError {
    let circular =
        |group: &Vec<NodeIndex>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
    let mut group = tarjan_scc(graph)
        .into_iter()
        .find(circular)
        .unwrap_or_default();
    group.sort();
    let names: Vec<_> = group
        .iter()
        .map(|node| nodes[node.index()].name.as_str())
        .collect();
    let place = nodes[group[0].index()].yaml.place_of(&["input"]);
    place
        .error(format!(
            "these nodes read each other in a cycle: {}",
            names.join(", ")
        ))
        .help("let one of them read a node outside the cycle".to_owned())
}
