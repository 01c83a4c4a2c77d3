//! Machine-learning trading experiments as cached pipelines, with no look-ahead.
//!
//! Load a [`Pipeline`] with overrides, hand it to an [`Engine`], and read the scores, the verdict or
//! any node's table:
//!
//! ```
#![doc = include_str!("../examples/library.rs")]
//! ```
//!
//! An engine also takes tables from memory, and kinds of node and learners of your own:
//!
//! ```
#![doc = include_str!("../examples/extend.rs")]
//! ```
//!
//! The items on this page, in [`table`] and in [`extend`] are the supported interface. The other
//! modules are public for the tests and the benchmarks, and change freely.

mod cancel;
mod cli;
mod disk;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod learn;
#[doc(hidden)]
pub mod nodes;
#[doc(hidden)]
pub mod numeric;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod signal;
#[doc(hidden)]
pub mod sources;
#[doc(hidden)]
pub mod spec;
#[doc(hidden)]
pub mod store;
pub mod table;
mod tasks;
#[doc(hidden)]
pub mod trading;

pub use arrow_array;
pub use cli::command_line;
#[doc(hidden)]
pub use cli::{hosted_command_line, size};
#[doc(inline)]
pub use engine::{
    Audit, CacheUsage, Compared, Drift, Engine, Error, Exported, Holdings, Latest, Leak, Measure,
    MemoryEstimate, Model, Options, Order, Orders, Plan, PlannedNode, Predictions, Progress,
    Result, Review, Reviewed, Run, Selection, Shard, Shown, Status, Subject, Table, init,
};
#[doc(inline)]
pub use engine::{History, PastRun, Reproduction, Round};
#[doc(inline)]
pub use nodes::Registry;
#[doc(inline)]
pub use report::export::Format;
#[doc(inline)]
pub use report::{
    Baseline, Choice, ComparedRun, Comparison, LeaderboardRow, Luck, Period, Replayed, Standing,
    Tests, Trials, Verdict,
};
#[doc(inline)]
pub use report::{ChangedParameter, Difference, Edit, MovedScore};
#[doc(inline)]
pub use spec::{Configuration, Pipeline, SpecError};
#[doc(inline)]
pub use store::records::{Listing, Prediction, Record, Summary, Tried};
pub use tasks::TaskEvent;

/// What a kind of node or a learner of your own is written with. Add it to a [`Registry`].
pub mod extend {
    pub use {anyhow, ndarray};

    pub use crate::cancel::{Cancel, Cancelled};
    #[doc(inline)]
    pub use crate::learn::{
        Columns, Dataset, Learner, Loss, Needs, Problem, Samples, Task, TooFewRows,
    };
    #[doc(inline)]
    pub use crate::nodes::params::{Many, Relative};
    #[doc(inline)]
    pub use crate::nodes::{
        Context, Edge, Evaluator, Fit, Inputs, Invalid, Node, Port, Reads, Traits, Transform,
        Width, Work,
    };
}
