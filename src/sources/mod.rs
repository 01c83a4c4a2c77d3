//! Files and providers to bars, and tables back to files.

pub mod bars;
pub mod export;
pub mod read;
pub mod sample;
pub mod synthetic;
