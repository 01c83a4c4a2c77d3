//! The ledger, the strategies that drive it, and statistics of its results.

mod account;
mod frequency;
mod holding;
pub mod journal;
pub mod ledger;
pub mod liquidity;
pub mod luck;
mod market;
mod orders;
pub mod performance;
pub mod pool;
pub mod portfolio;
pub mod replay;
pub mod spread;
mod stops;
pub mod strategy;

pub use account::{Exit, Trade};
pub use frequency::{elapsed_periods_per_year, periods_per_year};
pub use holding::Holding;
pub use market::{Fill, LONGEST_GAP, Market, SuspectBars, Terms, side_of};
pub use stops::Stops;
