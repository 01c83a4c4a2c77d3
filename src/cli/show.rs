//! `quantdag show`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use super::arguments::{Changes, Common};
use super::console;
use crate::engine::{Selection, Table};
use crate::sources::export;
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
    let extension = |path: &Path| path.extension().unwrap_or_default().to_ascii_lowercase();
    if common.json {
        return Err(SpecError::new("`show` writes CSV or Parquet, and takes no `--json`").into());
    }
    if arguments.to.as_deref().is_some_and(|path| {
        !["csv", "parquet"]
            .iter()
            .any(|known| extension(path) == *known)
    }) {
        return Err(
            SpecError::new("`show` writes CSV, or with `--to` a .csv or .parquet file").into(),
        );
    }
    let mut pipeline = arguments.changes.load(&arguments.file)?;
    pipeline.keep_nodes(&[&arguments.node])?;
    let versions = pipeline.distinct();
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
    let (engine, bar) = common.engine()?;
    let shown = engine.show(versions[0], &arguments.node, &selection)?;
    drop(bar);
    console::warnings(&shown.warnings);

    engine.install(|| {
        let Some(path) = &arguments.to else {
            return write_csv(&shown.table, io::stdout().lock());
        };
        let write = || match (&shown.table, File::create(path)?) {
            (table, file) if extension(path) == "csv" => write_csv(table, file),
            (Table::Rows(panel), file) => export::write_parquet(panel, file),
            (Table::Result(table), file) => export::write_table_parquet(table, file),
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    })
}

fn write_csv(table: &Table, out: impl Write) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    match table {
        Table::Rows(panel) => export::write_csv(panel, &mut out)?,
        Table::Result(table) => export::write_table_csv(table, &mut out)?,
    }
    Ok(out.flush()?)
}
