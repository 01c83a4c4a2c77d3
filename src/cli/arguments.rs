//! The commands, and the options that several of them share.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgAction, Args, Parser, Subcommand};

use super::progress::Bar;
use super::{audit, cache, compare, diff, export, inspect, predict, run, runs, show};
use crate::engine::{Engine, Options};
use crate::nodes::Registry;
use crate::spec::Pipeline;

/// Machine-learning trading experiments as cached pipelines, with no look-ahead.
#[derive(Parser)]
#[command(name = "quantdag", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run what is out of date, print the scores and write a report
    Run(run::Run),
    /// Say what would run and why, without running it
    Plan(File),
    /// Validate a pipeline
    Check(File),
    /// Print a node's output as CSV, or write it to a file
    Show(show::Show),
    /// Compare pipeline files and recorded runs
    Compare(compare::Compare),
    /// Say what changed between two runs, and how the scores moved
    Diff(diff::Diff),
    /// Rewrite the future at several points, and check that nothing before them moves
    Audit(audit::Audit),
    /// Print and log each symbol's latest score and target weight
    Predict(predict::Predict),
    /// Write the latest fitted model to a file that predicts from a few recent bars
    Export(export::Export),
    /// List recorded runs and what changed between them, or print one
    Runs(runs::Runs),
    /// Print a pipeline's graph as Mermaid or DOT
    Graph(inspect::Graph),
    /// List the kinds of node, or describe one
    Nodes(inspect::Nodes),
    /// Print the JSON Schema of a pipeline file
    Schema,
    /// Write a starter project
    Init {
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Measure, verify or trim the cache
    #[command(subcommand)]
    Cache(cache::Cache),
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Common {
    /// The folder of cached results, downloads and run records
    #[arg(long, global = true, value_name = "DIR", default_value = "cache")]
    pub cache: PathBuf,
    /// Worker threads [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub jobs: Option<u16>,
    /// Run fewer tasks at once to fit in this much, such as 8GB [default: all that there is]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    pub memory: Option<u64>,
    /// Remove old results once the cache holds more than this [default: 4GB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    pub cache_size: Option<u64>,
    /// Use these vector instructions, so that unlike machines share results [default: the widest here]
    #[arg(long, global = true, value_name = "SET", value_parser = ["avx512", "avx2", "baseline"])]
    pub instructions: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Let `command` nodes start their programs, and Python nodes import their code
    #[arg(long, global = true)]
    pub allow_commands: bool,
    /// Do not audit new Python functions in a run, which leaves them unverified
    #[arg(long, global = true)]
    pub no_audit: bool,
    /// Extend downloaded bars
    #[arg(long, global = true)]
    pub refresh: bool,
    /// Log each task and why it ran; twice for more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    #[arg(skip)]
    pub registry: Registry,
    /// The command that starts quantdag, if that is not the running program.
    #[arg(skip)]
    pub host: Option<Vec<OsString>>,
}

impl Common {
    /// An engine, and the bar that shows its progress from the first task until it is dropped.
    pub fn engine(&self) -> Result<(Engine, Bar)> {
        let bar = Bar::new(self.verbose == 0);
        let options = Options {
            cache: self.cache.clone(),
            jobs: self.jobs.map_or(0, usize::from),
            memory: self.memory,
            cache_size: self.cache_size.unwrap_or(Options::default().cache_size),
            refresh: self.refresh,
            allow_commands: self.allow_commands,
            audit_functions: !self.no_audit,
            on_progress: bar.listener(),
            on_task: None,
        };
        Ok((Engine::with_registry(options, self.registry.clone())?, bar))
    }
}

#[derive(Args)]
pub struct File {
    /// The pipeline
    #[arg(default_value = "pipeline.yaml")]
    pub file: PathBuf,
    #[command(flatten)]
    pub changes: Changes,
}

impl File {
    pub fn load(&self, engine: &Engine) -> Result<Pipeline> {
        self.changes.load(engine, &self.file)
    }
}

#[derive(Args)]
pub struct Changes {
    /// Override a value, as in `model.max_depth=4`
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
    /// Take only this variant
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,
}

impl Changes {
    pub fn load(&self, engine: &Engine, file: &std::path::Path) -> Result<Pipeline> {
        let mut pipeline =
            engine.load(file, &Vec::from_iter(self.set.iter().map(String::as_str)))?;
        if let Some(variant) = &self.variant {
            pipeline.keep_variant(variant)?;
        }
        Ok(pipeline)
    }
}

pub fn size(text: &str) -> Result<u64, String> {
    let wrong = || "write a size such as 500MB or 2GiB".to_owned();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_lowercase();
    let unit = unit.trim_end_matches('b');
    let (prefix, base) = unit
        .strip_suffix('i')
        .map_or((unit, 1000f64), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|known| *known == prefix)
        .ok_or_else(wrong)?;
    let number = number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0)
        .ok_or_else(wrong)?;
    Ok((number * base.powi(power as i32)) as u64)
}
