//! One small layer library, and the networks built on it.
