//! What outlives a run: cached results, which are disposable, and the user's records.

mod hash;
pub mod records;
pub mod results;

pub use hash::Hash;
