//! Searches over a space of parameters.
