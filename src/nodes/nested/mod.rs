//! Nodes built on other models.

use super::Kind;

pub const KINDS: &[Kind] = &[];
