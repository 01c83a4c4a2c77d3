//! The ledger, and the statistics of its results.
