//! What outlives a run: cached results, and the user's records.

pub mod records;
