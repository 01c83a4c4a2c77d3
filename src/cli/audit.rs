//! `quantdag audit`.

use anyhow::Result;
use clap::Args;

use super::arguments::{Common, File};
use super::{Passed, console};
use crate::report::text::printable;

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
    } else {
        console::print(&(printable(&audit.sentence(&pipeline)) + "\n"))?;
    }
    Ok(audit.leak.is_none())
}
