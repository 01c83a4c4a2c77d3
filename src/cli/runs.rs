//! `quantdag runs`.

use anyhow::Result;
use clap::Args;

use super::arguments::Common;

#[derive(Args)]
pub struct Runs {}

pub fn runs(_common: &Common, _arguments: &Runs) -> Result<()> {
    anyhow::bail!("not available yet")
}
