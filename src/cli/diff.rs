//! `quantdag diff`: what changed between two runs.

use anyhow::Result;
use clap::Args;

use super::arguments::{Changes, Common};
use super::{compare, console};

#[derive(Args)]
pub struct Diff {
    /// The earlier run: a tag, an id or a pipeline file
    #[arg(value_name = "A")]
    before: String,
    /// The later run
    #[arg(value_name = "B")]
    after: String,
    #[command(flatten)]
    changes: Changes,
}

pub fn diff(
    common: &Common,
    Diff {
        before,
        after,
        changes,
    }: &Diff,
) -> Result<()> {
    let (engine, bar) = common.engine()?;
    let mut both = compare::subjects(&engine, &[before.clone(), after.clone()], changes)?;
    let difference = engine.diff(both.remove(0), both.remove(0))?;
    drop(bar);
    match common.json {
        true => console::print_json(&difference),
        false => console::print(&difference.text(usize::MAX)),
    }
}
