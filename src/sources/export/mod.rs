//! Tables as files, in the layout of `show`: `time`, `symbol`, then the columns that users see,
//! ordered by symbol and then by time. Attributes of symbols have no `time`.

mod csv;
mod parquet;

pub use self::csv::{write_csv, write_table_csv};
pub use self::parquet::{write_parquet, write_table_parquet};

use anyhow::{Result, bail};
use arrow_array::RecordBatch;

use crate::table::{Frame, Panel};

/// One batch for each symbol, and at least one. All have the same columns.
pub fn batches(panel: &Panel) -> Result<Vec<RecordBatch>> {
    shared_names(panel)?;
    match panel.frames.is_empty() {
        true => Ok(vec![Frame::daily("", &[]).to_arrow()?]),
        false => panel.to_arrow(),
    }
}

/// The names of the columns after `time` and `symbol`.
fn shared_names(panel: &Panel) -> Result<Vec<&str>> {
    let names = panel.names();
    if let Some(other) = panel.frames.iter().find(|frame| frame.names() != names) {
        bail!(
            "the symbols differ in their columns: {} has {} and {} has {}; choose among them \
             with `symbols`",
            panel.frames[0].symbol,
            names.join(", "),
            other.symbol,
            other.names().join(", ")
        );
    }
    Ok(names)
}
