//! What all numerics stand on: vector instructions, statistics and seeded random streams.

pub mod inference;
mod order;
mod random;
pub mod simd;
pub mod stats;

pub use order::Order;
pub use random::{Rng, rng};
