//! Time-indexed columns: the values that flow between nodes, and what nodes say about them.

mod arrow;
mod buffer;
mod category;
pub mod clock;
mod column;
mod column_list;
mod curve;
#[doc(hidden)]
pub mod deferred;
mod factor_study;
mod failure;
mod figure;
mod findings;
mod frame;
mod index;
mod left_out;
mod outcome;
mod panel;
mod quality;
mod result_table;
mod shape;
mod sharing;
pub mod spacing;
mod span;
mod targets;
pub mod time;
mod time_type;
mod trading;
mod values;

pub use buffer::{Buffer, Element};
pub use category::Categories;
pub use column::{Class, Column, Role};
pub use column_list::ColumnList;
pub use curve::{Curve, Evidence, Harshness, NamedBenchmark, Replay};
pub use factor_study::{FactorStudy, FactorSummary, StudiedFactor, TearSheet};
pub use failure::{Failure, TaskName};
pub use figure::{Axis, Figure, Plot, Series};
pub use findings::{Details, Diagnostics, Findings, Metrics, Note, RowRun, Scores};
pub use frame::Frame;
pub use index::{Index, SHORTEST_LIFE};
pub use left_out::{LeftOut, Omission};
pub use outcome::{
    Activity, ConfigurationOutcome, FoldDates, FoldOutcome, Landmarks, NodeOutcome, NodeRole,
    Outcome, Search, split_horizon,
};
pub use panel::Panel;
pub use quality::{Quality, is_price};
pub use result_table::{Cell, ResultTable};
pub use shape::Shape;
#[doc(hidden)]
pub use sharing::Calendars;
pub use span::{Length, ShorterThanABar, Span};
pub use targets::{FOLD, Forecast, OUTCOMES, REBALANCES, Target, Tradable};
pub use time::{Clock, Time};
pub use trading::{Exit, HeldSymbol, Holdings, ListedTrade, Trading};
pub use values::Values;
