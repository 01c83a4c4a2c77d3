//! Machine-learning trading experiments as cached pipelines, with no look-ahead.
//!
//! Load a [`Pipeline`] with overrides, hand it to an [`Engine`], and read the [`table::Outcome`]
//! or any node's table:
//!
//! ```
#![doc = include_str!("../examples/library.rs")]
//! ```
//!
//! The items on this page and in [`table`] are the supported interface. The other modules are
//! public for the binary, the tests and the benchmarks, and change freely.

#[doc(hidden)]
pub mod cli;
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
#[doc(hidden)]
pub mod trading;

#[doc(inline)]
pub use engine::{
    Audit, Engine, Leak, Options, Plan, PlannedNode, Progress, Selection, Shown, Status, Table,
};
#[doc(inline)]
pub use spec::{Configuration, Pipeline, SpecError};
