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
    /// How many cuts to try on the whole pipeline; each program gets six times as many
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
        console::print(
            &(printable(&describe(
                leak,
                audit.found_earlier,
                pipeline.configurations.len() > 1,
            )) + "\n"),
        )?;
    } else {
        let (nodes, cuts) = (text::count(audit.nodes, "node"), audit.cuts.join(", "));
        let more = match audit.program_cuts {
            0 => String::new(),
            count => format!(", nor in the programs before {count} more"),
        };
        console::print(&format!(
            "No look-ahead found: in {nodes}, nothing moved before the cuts at {cuts}{more}.\n"
        ))?;
    }
    Ok(audit.leak.is_none())
}

fn describe(leak: &Leak, found_earlier: bool, name_variant: bool) -> String {
    let node = &leak.node;
    if found_earlier {
        return format!(
            "Look-ahead in node `{node}`, as an earlier audit of this program found: {leak}. If you have \
             fixed it in another file, list that file in `files`."
        );
    }
    match name_variant {
        true => format!("Look-ahead in node `{node}` of `{}`: {leak}.", leak.variant),
        false => format!("Look-ahead in node `{node}`: {leak}."),
    }
}
