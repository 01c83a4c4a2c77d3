//! The ledger, the strategies that drive it, and statistics of its results.

mod account;
mod frequency;
pub mod ledger;
pub mod luck;
mod market;
pub mod performance;
pub mod strategy;

pub use account::{Exit, Holding, Trade};
pub use frequency::periods_per_year;
pub use market::{Fill, Market, Terms};
