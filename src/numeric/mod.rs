//! What all numerics stand on: vector instructions, statistics and seeded random streams.

mod random;
pub mod simd;
pub mod stats;

pub use random::{Rng, rng};
