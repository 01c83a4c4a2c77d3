//! `quantdag run`.

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::arguments::{Common, File};
use super::publish::{self, Destination};
use super::{Passed, console, slurm};
use crate::engine::Shard;
use crate::table::Outcome;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub file: File,
    /// Run only this node and what it needs
    #[arg(long, value_name = "NODE")]
    pub only: Vec<String>,
    #[command(flatten)]
    pub destination: Destination,
    /// Compute one of N pieces into the cache; a plain `run` afterwards writes the report
    #[arg(long, value_name = "I/N", conflicts_with_all = ["out", "tag", "refresh", "executor"], help_heading = "Cluster")]
    pub shard: Option<Shard>,
    /// Where the work is done
    #[arg(long, value_enum, default_value_t, help_heading = "Cluster")]
    pub executor: Executor,
    #[command(flatten)]
    pub slurm: slurm::Settings,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Executor {
    #[default]
    Local,
    Slurm,
}

pub fn run(common: &Common, arguments: &Run) -> Result<Passed> {
    let mut pipeline = arguments.file.load()?;
    if !arguments.only.is_empty() {
        pipeline.keep_nodes(&Vec::from_iter(arguments.only.iter().map(String::as_str)))?;
    }
    if arguments.executor == Executor::Slurm {
        slurm::distribute(common, arguments, &pipeline)?;
    }
    // Pieces on a cluster have been given refreshed bars already.
    let refresh = common.refresh && arguments.executor == Executor::Local;
    let (engine, bar) = Common {
        refresh,
        ..common.clone()
    }
    .engine()?;
    let outcome = match arguments.shard {
        Some(shard) => engine.run_shard(&pipeline, shard)?,
        None => engine.run(&pipeline)?,
    };
    drop(bar);
    let (failures, counts) = (outcome.failures.clone(), counts(&outcome));
    console::warnings(&outcome.warnings);
    // A run that failed outright leaves the last good report in place.
    let publishes = arguments.shard.is_none() && (failures.is_empty() || has_scores(&outcome));
    let published = match (publishes, common.json) {
        (true, _) => engine.install(|| publish::publish(common, &arguments.destination, outcome)),
        (false, true) => console::print_json(&crate::report::json::run(&outcome, None)),
        (false, false) => Ok(()),
    };
    console::say(&counts);
    console::errors(&failures);
    published.map(|()| failures.is_empty())
}

fn has_scores(outcome: &Outcome) -> bool {
    let nodes = outcome
        .configurations
        .iter()
        .flat_map(|configuration| configuration.nodes.values());
    let mut metrics = nodes
        .flat_map(|node| node.scores.symbols.values())
        .flat_map(|metrics| metrics.keys());
    metrics.any(|name| name.starts_with("scored_rows") || name == "total_return")
}

fn counts(outcome: &Outcome) -> String {
    let total =
        |of: fn(&crate::table::Activity) -> usize| outcome.activity.values().map(of).sum::<usize>();
    let failed = match total(|node| node.failed) {
        0 => String::new(),
        count => format!(", {count} failed"),
    };
    let (ran, fits, cached) = (
        total(|node| node.ran),
        total(|node| node.fits),
        total(|node| node.cached),
    );
    format!(
        "tasks: {ran} ran ({fits} fits), {cached} cached{failed}, in {:.2} s",
        outcome.seconds
    )
}
