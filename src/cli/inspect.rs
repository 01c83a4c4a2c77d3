//! The commands that compute nothing: `check`, `plan`, `graph`, `nodes` and `completions`.

use anyhow::Result;
use clap::{Args, CommandFactory, ValueEnum};
use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::arguments::{Arguments, Common, File};
use super::console;
use crate::engine::Status;
use crate::nodes::{Reads, kinds};
use crate::report::{graph, terminal, text};
use crate::spec::{SpecError, reference};

pub fn check(common: &Common, file: &File) -> Result<()> {
    let pipeline = file.load()?;
    let configurations = pipeline.distinct();
    let nodes: IndexSet<_> = configurations
        .iter()
        .flat_map(|c| c.blueprint.nodes.keys())
        .collect();
    if common.json {
        let labels = Vec::from_iter(
            configurations
                .iter()
                .map(|configuration| configuration.label()),
        );
        return console::print_json(
            &json!({"name": pipeline.name, "nodes": nodes, "configurations": labels}),
        );
    }
    let counts = [
        text::count(nodes.len(), "node"),
        text::count(configurations.len(), "configuration"),
    ];
    console::print(&format!(
        "{} is valid: {}\n",
        file.file.display(),
        counts.join(", ")
    ))
}

pub fn plan(common: &Common, file: &File) -> Result<()> {
    let pipeline = file.load()?;
    let plan = common
        .engine()
        .and_then(|(engine, _bar)| engine.plan(&pipeline))?;
    if common.json {
        return console::print_json(&plan);
    }
    let mut rows = Vec::new();
    for (name, node) in &plan.nodes {
        let status = match node.status {
            Status::Cached => "cached",
            Status::WillRun => "will run",
            Status::MayRun => "may run",
        };
        let why = if node.why.is_empty() {
            String::new()
        } else {
            format!("{name}: {}", node.why.join("; "))
        };
        rows.push(vec![name.clone(), status.to_owned(), why]);
    }
    console::warnings(&plan.problems);
    console::print(&terminal::columns(rows, 3))
}

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    file: File,
    #[arg(long, value_enum, default_value = "mermaid")]
    format: Format,
}

#[derive(Clone, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

/// Draws the edges of every configuration.
pub fn graph(arguments: &Graph) -> Result<()> {
    let pipeline = arguments.file.load()?;
    let mut nodes: IndexMap<&str, (&str, IndexSet<&String>)> = IndexMap::new();
    for step in pipeline
        .configurations
        .iter()
        .flat_map(|configuration| configuration.needed())
    {
        let ports = step
            .declared
            .ports
            .iter()
            .filter(|port| port.reads != Reads::Settings);
        let (_, inputs) = nodes
            .entry(step.name())
            .or_insert((step.declared.kind, IndexSet::new()));
        inputs.extend(ports.flat_map(|port| &port.nodes));
    }
    let owned = |(name, (kind, inputs)): (&str, (&str, IndexSet<&String>))| {
        (
            name.to_owned(),
            kind.to_owned(),
            inputs.into_iter().cloned().collect(),
        )
    };
    let nodes: Vec<_> = nodes.into_iter().map(owned).collect();
    console::print(&match arguments.format {
        Format::Mermaid => graph::mermaid(&nodes),
        Format::Dot => graph::dot(&nodes),
    })
}

#[derive(Args)]
pub struct Nodes {
    kind: Option<String>,
    /// Print the reference of every kind
    #[arg(long, conflicts_with = "kind")]
    markdown: bool,
}

pub fn nodes(common: &Common, arguments: &Nodes) -> Result<()> {
    let names = || kinds().map(|kind| kind.name);
    let Some(name) = &arguments.kind else {
        return match (common.json, arguments.markdown) {
            (true, _) => console::print_json(&Vec::from_iter(names())),
            (_, true) => console::print(&reference::manual()),
            _ => console::print(&reference::list()),
        };
    };
    let kind = kinds().find(|kind| kind.name == name);
    let kind = kind
        .ok_or_else(|| SpecError::new(format!("there is no kind `{name}`")).among(name, names()))?;
    if common.json {
        console::print_json(&(kind.schema)())
    } else {
        console::print(&reference::of_kind(kind))
    }
}

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "quantdag", &mut script);
    console::print(&String::from_utf8(script)?)
}
