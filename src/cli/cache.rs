//! `quantdag cache`.

use anyhow::Result;
use clap::{Args, Subcommand};
use indicatif::DecimalBytes;
use serde_json::json;

use super::arguments::{Common, size};
use super::{Passed, console};
use crate::engine::CacheUsage;
use crate::report::text;

use crate::table::Span;

#[derive(Subcommand)]
pub enum Cache {
    /// Print the size of the results, the downloads and the records
    Stats,
    /// Check every cached result against its hash
    Verify {
        /// Remove the packs that are damaged
        #[arg(long)]
        repair: bool,
    },
    /// Remove cached results, least recently used first; never downloads or records
    Gc {
        #[command(flatten)]
        limits: Limits,
        /// Only say what would go
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Limits {
    /// Keep at most this much, such as 500MB or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
    /// Remove what has not been used for this long, such as 30d
    #[arg(long, value_name = "SPAN")]
    max_age: Option<Span>,
}

pub fn cache(common: &Common, command: &Cache) -> Result<Passed> {
    let (engine, _) = common.engine()?;
    let (json, prose, passed) = match command {
        Cache::Stats => {
            let CacheUsage {
                results: usage,
                downloads,
                runs,
                predictions,
            } = engine.cache_usage()?;
            let prose = format!(
                "results      {} in {}\ndownloads    {}\nruns         {}\npredictions  {}",
                DecimalBytes(usage.bytes),
                text::count(usage.packs, "pack"),
                DecimalBytes(downloads),
                DecimalBytes(runs),
                DecimalBytes(predictions)
            );
            (
                json!({"results": usage, "downloads": {"bytes": downloads}, "runs": {"bytes": runs}, "predictions": {"bytes": predictions}}),
                prose,
                true,
            )
        }
        Cache::Verify { repair } => {
            let (packs, damaged) = engine.verify_cache(*repair)?;
            let fate = if *repair {
                "removed"
            } else {
                "runs recompute what is lost; --repair removes the pack"
            };
            let lines = damaged
                .iter()
                .map(|pack| format!("damaged: {} ({fate})\n", pack.display()));
            let prose = format!(
                "{}{} checked, {} damaged",
                String::from_iter(lines),
                text::count(packs, "pack"),
                damaged.len()
            );
            (
                json!({"packs": packs, "damaged": damaged}),
                prose,
                *repair || damaged.is_empty(),
            )
        }
        Cache::Gc { limits, dry_run } => {
            let collected = engine.trim_cache(limits.max_size, limits.max_age, *dry_run)?;
            let verb = if *dry_run { "would remove" } else { "removed" };
            let (packs, removed, kept) = (
                text::count(collected.removed_packs, "pack"),
                collected.removed_bytes,
                collected.kept_bytes,
            );
            (
                json!(collected),
                format!(
                    "{verb} {} in {packs}, leaving {}",
                    DecimalBytes(removed),
                    DecimalBytes(kept)
                ),
                true,
            )
        }
    };
    if common.json {
        console::print_json(&json)
    } else {
        console::print(&(prose + "\n"))
    }?;
    Ok(passed)
}
