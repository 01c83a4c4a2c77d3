//! Nodes that bring in bars and dated tables.

use super::Kind;

pub const KINDS: &[Kind] = &[];
