//! What all numerics stand on: vector instructions, statistics and seeded random streams.

pub mod inference;
pub mod load;
mod order;
pub mod pages;
mod random;
mod recent;
pub mod simd;
pub mod stats;

pub use order::Order;
pub use random::{Rng, rng};
pub use recent::Recent;
