//! What users ask of the engine, one file for each command.

mod audit;
mod cache;
mod check;
mod compare;
mod engine;
mod explain;
mod figures;
mod history;
mod init;
mod model;
mod outcome;
mod plan;
mod predict;
mod reproduce;
mod run;
mod show;
mod trials;
mod watch;

pub use audit::Audit;
pub use cache::CacheUsage;
pub use compare::{Compared, Run, Subject};
pub use engine::Engine;
pub use history::{History, PastRun};
pub use init::init;
pub use model::{Exported, Model};
pub use plan::{Plan, PlannedNode, Status};
pub use predict::{Drift, Holdings, Latest, Measure, Order, Orders, Predictions, Review, Reviewed};
pub use reproduce::Reproduction;
pub use show::{Selection, Shown, Table};
pub use watch::Round;
