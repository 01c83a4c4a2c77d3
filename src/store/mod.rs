//! What outlives a run: cached results, which are disposable, the user's records, and exported models.

mod hash;
pub mod model;
pub mod records;
pub mod results;

pub use hash::Hash;
