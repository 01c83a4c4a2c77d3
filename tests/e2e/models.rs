//! Classical models and their scores.
