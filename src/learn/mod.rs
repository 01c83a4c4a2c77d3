//! Models and search, as pure numerics on row-major matrices.

pub mod classic;
pub mod latent;
mod learner;
pub mod net;
pub mod search;
pub mod simd;
pub mod trees;

pub use learner::{Dataset, Learner, Loss, Needs, Problem, Rng, Samples, Task, TooFewRows, rng};
