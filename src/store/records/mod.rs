//! The user's own data in a cache folder: run records, their tags, the configurations tried so far
//! and the prediction log. Each file states its format, and none is ever replaced or deleted.

mod archive;
pub mod files;
mod jsonl;
mod predictions;
mod results;
mod runs;
mod trials;

use anyhow::{Result, ensure};

pub use archive::Summary;
pub use predictions::{Prediction, PredictionLog};
pub use runs::{Listing, Record, Runs};

/// The version of the layout of every file here.
const FORMAT: u64 = 1;

fn check_format(format: u64) -> Result<()> {
    ensure!(
        format <= FORMAT,
        "it has format {format}, and this quantdag reads up to format {FORMAT}; upgrade quantdag"
    );
    Ok(())
}

/// The present moment in RFC 3339, of a fixed width so that the text sorts by time.
pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
