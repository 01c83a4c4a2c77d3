//! The commands that compute nothing: `check`, `plan`, `graph`, `nodes`, `init` and `completions`.

use std::path::Path;

use anyhow::Result;
use clap::{Args, CommandFactory, ValueEnum};
use indexmap::IndexSet;
use indicatif::DecimalBytes;
use serde_json::json;

use super::arguments::{Arguments, Common, File};
use super::console;
use crate::engine::{MemoryEstimate, Status};
use crate::report::{graph, terminal, text};
use crate::spec::{SpecError, reference};

pub fn check(common: &Common, file: &File) -> Result<()> {
    let (engine, _) = common.engine()?;
    let pipeline = file.load(&engine)?;
    engine.check(&pipeline)?;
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
    let (engine, bar) = common.engine()?;
    let pipeline = file.load(&engine)?;
    let plan = engine.plan(&pipeline)?;
    drop(bar);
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
    let MemoryEstimate {
        peak,
        least,
        limit,
        node,
    } = &plan.memory;
    let [about, at_most] = [peak, limit].map(|bytes| DecimalBytes(*bytes));
    let fits = if least > limit {
        "which does not fit in"
    } else {
        "of"
    };
    let memory = text::printable(&format!(
        "memory: about {about}, {fits} {at_most}; `{node}` needs the most"
    ));
    console::print(&format!("{}\n{memory}\n", terminal::columns(rows, 3)))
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
pub fn graph(common: &Common, arguments: &Graph) -> Result<()> {
    let nodes = arguments.file.load(&common.engine()?.0)?.graph();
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
    let names = || common.registry.names();
    let Some(name) = &arguments.kind else {
        return match (common.json, arguments.markdown) {
            (true, _) => console::print_json(&Vec::from_iter(names())),
            (_, true) => console::print(&common.engine()?.0.reference()),
            _ => console::print(&reference::list(&common.registry)),
        };
    };
    let kind = common.registry.get(name);
    let kind = kind
        .ok_or_else(|| SpecError::new(format!("there is no kind `{name}`")).among(name, names()))?;
    if common.json {
        console::print_json(kind.schema())
    } else {
        console::print(&reference::of_kind(kind))
    }
}

pub fn init(common: &Common, folder: &Path) -> Result<()> {
    let pipeline = crate::engine::init(folder, &common.registry)?;
    let shown = pipeline.strip_prefix(".").unwrap_or(&pipeline).display();
    console::print(&format!("Wrote {shown}. Next: quantdag run {shown}\n"))
}

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "quantdag", &mut script);
    console::print(&String::from_utf8(script)?)
}
