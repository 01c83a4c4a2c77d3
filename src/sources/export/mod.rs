//! Tables as files, in the layout of `show`: `time`, `symbol`, then the columns that users see,
//! ordered by symbol and then by time.

mod csv;
mod parquet;

pub use self::csv::{write_csv, write_table_csv};
pub use self::parquet::{write_parquet, write_table_parquet};

use anyhow::{Result, bail};

use crate::table::{Class, Panel};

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

fn class_name(classes: &[Class], value: f64) -> Option<&str> {
    let class = classes.get(value as usize).filter(|_| !value.is_nan());
    class.map(|class| class.name.as_str())
}
