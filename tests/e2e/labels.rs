//! Labels and rules.
