//! Models and search, as pure numerics on row-major matrices.

pub(crate) mod algebra;
mod chunks;
pub mod classic;
pub mod columns;
mod distance;
pub mod latent;
mod learner;
pub mod metrics;
pub mod net;
pub mod search;
pub mod trees;

pub use columns::Columns;
pub use learner::{Dataset, Learner, Loss, Needs, Problem, Samples, Task, TooFewRows};
