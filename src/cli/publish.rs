//! Prints a finished run's scores, and writes its report.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::arguments::Common;
use super::console;
use crate::report;
use crate::table::Outcome;

#[derive(Args)]
pub struct Destination {
    /// The report's folder [default: reports/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A name for this run's record
    #[arg(long, value_name = "NAME")]
    pub tag: Option<String>,
}

pub fn publish(common: &Common, _destination: &Destination, outcome: Outcome) -> Result<()> {
    match common.json {
        true => console::print_json(&report::json::run(&outcome, None)),
        false => console::print(&report::terminal::run(&outcome)),
    }
}
