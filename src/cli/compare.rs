//! `quantdag compare`.

use anyhow::Result;
use clap::Args;

use super::Passed;
use super::arguments::Common;

#[derive(Args)]
pub struct Compare {}

pub fn compare(_common: &Common, _arguments: &Compare) -> Result<Passed> {
    anyhow::bail!("not available yet")
}
