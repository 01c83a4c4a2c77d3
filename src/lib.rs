//! Machine-learning trading experiments as cached pipelines, with no look-ahead.

pub mod learn;
pub mod nodes;
pub mod report;
pub mod signal;
pub mod sources;
pub mod store;
pub mod table;
pub mod trading;
