//! The user's own programs.
