//! What happened after each bar. These are the only series that look ahead.

mod moves;

pub use moves::{direction, settling_rows};
