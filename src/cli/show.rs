//! `quantdag show`.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::arguments::{Changes, Common};
use super::console;
use crate::engine::{Selection, Table};

use crate::spec::SpecError;

#[derive(Args)]
pub struct Show {
    /// The pipeline
    file: PathBuf,
    node: String,
    #[command(flatten)]
    changes: Changes,
    /// All that fold K (from 0) sees, with a `part` column
    #[arg(long, value_name = "K")]
    fold: Option<usize>,
    /// One of the node's tables, such as `trades`
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Write a .csv or .parquet file
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
}

pub fn show(common: &Common, arguments: &Show) -> Result<()> {
    if common.json {
        return Err(SpecError::new("`show` writes CSV or Parquet, and takes no `--json`").into());
    }
    arguments.to.as_deref().map(Table::check_path).transpose()?;
    let (engine, bar) = common.engine()?;
    let pipeline = arguments.changes.load(&engine, &arguments.file)?;
    let versions = pipeline.versions_of(&arguments.node)?;
    if versions.len() > 1 {
        let first = versions[0].label();
        console::say(&format!(
            "showing `{first}`, the first of {} versions; choose with --variant and --set",
            versions.len()
        ));
    }
    let selection = Selection {
        fold: arguments.fold,
        table: arguments.table.clone(),
    };
    let shown = engine.show(&versions[0], &arguments.node, &selection)?;
    drop(bar);
    console::warnings(&shown.warnings);

    Ok(engine.install(|| match &arguments.to {
        Some(path) => shown.table.write(path),
        None => shown.table.write_csv(io::stdout().lock()),
    })?)
}
