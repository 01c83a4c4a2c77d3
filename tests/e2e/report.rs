//! Reports, records and comparisons.
