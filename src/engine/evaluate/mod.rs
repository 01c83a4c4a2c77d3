//! Turns a step into tasks: for all of a symbol's rows if it has no folds, else within one fold.

mod across;
mod chained;
mod context;
mod deferral;
mod explanation;
mod frozen;
mod inputs;
mod labels;
mod nested;
mod out_of_fold;
mod parts;
mod probes;
mod shortening;
mod sources;
pub mod sparse;
mod steps;

pub use context::{Demand, EvalContext};
pub use frozen::Learning;
pub use inputs::PortInput;
pub use sources::{catalog, groups, plan_memory};
pub use steps::{port_names, wire};
