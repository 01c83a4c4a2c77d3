//! `quantdag audit`.

use anyhow::Result;
use clap::Args;

use super::arguments::{Common, File};
use super::{Passed, console};
use crate::engine::Leak;
use crate::report::text::{self, printable};

#[derive(Args)]
pub struct Audit {
    #[command(flatten)]
    file: File,
    /// How many cut points to try; each costs one cold run
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=1000))]
    cuts: u16,
}

pub fn audit(common: &Common, arguments: &Audit) -> Result<Passed> {
    let (engine, bar) = common.engine()?;
    let pipeline = arguments.file.load(&engine)?;
    let audit = engine.audit(&pipeline, arguments.cuts.into())?;
    drop(bar);
    if common.json {
        console::print_json(&audit)?;
    } else if let Some(leak) = &audit.leak {
        console::print(&(printable(&describe(leak, pipeline.configurations.len() > 1)) + "\n"))?;
    } else {
        let (nodes, cuts) = (text::count(audit.nodes, "node"), audit.cuts.join(", "));
        console::print(&format!(
            "No look-ahead found: in {nodes}, nothing moved before the cuts at {cuts}.\n"
        ))?;
    }
    Ok(audit.leak.is_none())
}

fn describe(leak: &Leak, name_variant: bool) -> String {
    let Leak {
        variant,
        node,
        column,
        symbol,
        time,
        cut,
        before,
        after,
    } = leak;
    let [before, after] =
        [before, after].map(|value| value.map_or("missing".to_owned(), |value| value.to_string()));
    let variant = if name_variant {
        format!(" of `{variant}`")
    } else {
        String::new()
    };
    format!(
        "Look-ahead in node `{node}`{variant}: when the data after {cut} was rewritten, its column `{column}` for {symbol} on {time} went from {before} to {after}."
    )
}
