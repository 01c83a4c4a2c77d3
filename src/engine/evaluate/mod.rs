//! Turns a step into tasks: for all of a symbol's rows if it has no folds, else within one fold.

mod feed;
mod nested;
mod site;
mod sources;
mod steps;

pub use feed::Feed;
pub use site::{Demand, Site};
pub use sources::Catalog;
pub use steps::wire;
