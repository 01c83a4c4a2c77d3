//! Machine-learning trading experiments as cached pipelines, with no look-ahead.

pub mod cli;
pub mod engine;
pub mod learn;
pub mod nodes;
pub mod report;
pub mod signal;
pub mod sources;
pub mod spec;
pub mod store;
pub mod table;
pub mod trading;
