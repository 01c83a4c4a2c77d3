//! The user's own data in a cache folder: run records, their tags, the configurations tried so far
//! and the prediction log. Each file states its format, and none is ever replaced or deleted.

mod archive;
mod audits;
mod curves;
pub mod files;
mod jsonl;
mod late_error;
mod predictions;
mod results;
mod runs;
mod trials;
mod written;

use anyhow::{Result, ensure};

pub use archive::Summary;
pub use audits::{AuditLog, Audited, Change, Leak};
pub use predictions::{Prediction, PredictionLog};
pub use runs::{Listing, Record, Runs};
pub use trials::{Choice, Trials, Tried, landmarks};
pub use written::{Spelled, Written, WrittenConfiguration};

/// `newest` is the format in which this version writes that kind of file.
pub(super) fn check_format(format: u64, newest: u64) -> Result<()> {
    ensure!(
        format <= newest,
        "it has format {format}, and this quantdag reads up to format {newest}; upgrade quantdag"
    );
    Ok(())
}

/// The present moment in RFC 3339, of a fixed width so that the text sorts by time.
pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
