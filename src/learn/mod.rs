//! Models and search, as pure numerics on row-major matrices.

mod algebra;
mod chunks;
pub mod classic;
mod distance;
pub mod latent;
mod learner;
pub mod metrics;
pub mod net;
pub mod search;
mod selection;
pub mod simd;
pub mod trees;

pub use learner::{Dataset, Learner, Loss, Needs, Problem, Rng, Samples, Task, TooFewRows, rng};
pub use selection::Selection;
