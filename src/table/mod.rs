//! Time-indexed columns: the values that flow between nodes, and what nodes say about them.

mod buffer;
mod column;
mod figure;
mod findings;
mod frame;
mod index;
mod outcome;
mod panel;
mod sheet;
mod span;
mod targets;
pub mod time;

pub use buffer::Buffer;
pub use column::{Class, Column, Role};
pub use figure::{Axis, Figure, Plot, Series};
pub use findings::{Curve, Details, Findings, Metrics, Note, Scores};
pub use frame::Frame;
pub use index::Index;
pub use outcome::{Activity, Configuration, FoldOutcome, NodeOutcome, Outcome};
pub use panel::Panel;
pub use sheet::{Cell, Sheet};
pub use span::{Length, Span};
pub use targets::{FOLD, Forecast, Target};
pub use time::{Clock, Time};
