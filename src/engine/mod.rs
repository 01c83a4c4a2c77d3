//! Runs pipelines: cuts the rows that each task may see, keys it by their content, and computes
//! only what the cache lacks.
//!
//! One thread coordinates, with futures; rayon's workers compute. From the bottom up: `tasks`
//! memoises, `evaluate` turns a step into tasks, `sweep` walks symbols and folds, and `commands`
//! holds what users ask for.

mod commands;
mod evaluate;
mod journal;
mod options;
mod rows;
mod runtime;
mod sweep;
mod tasks;

pub use commands::{
    Audit, Engine, Latest, Leak, Plan, PlannedNode, Selection, Shown, Status, Table,
};
pub use options::{Options, Progress, Shard};
