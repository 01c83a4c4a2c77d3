//! Runs pipelines: cuts the rows that each task may see, keys it by their content, and computes
//! only what the cache lacks.
//!
//! One thread coordinates, with futures; rayon's workers compute. From the bottom up: `splits` says
//! which rows a task may see, `runtime` holds what one call shares, `evaluate` turns a step into
//! tasks, `schedule` walks symbols and folds, and `commands` holds what users ask for.

mod collector;
mod commands;
mod error;
mod evaluate;
mod levels;
mod memory;
mod options;
mod production;
mod runtime;
mod schedule;
mod splits;
mod survivors;
mod warnings;

pub use crate::store::records::{Change, Leak};
pub use commands::{
    Audit, CacheUsage, Compared, Drift, Engine, Exported, Holdings, Latest, Measure, Model, Order,
    Orders, Plan, PlannedNode, Predictions, Review, Reviewed, Run, Selection, Shown, Status,
    Subject, Table, init,
};
pub use commands::{History, PastRun, Reproduction, Round};
pub use error::{Error, Result};
pub use memory::MemoryEstimate;
pub use options::{Options, Progress, Shard};
