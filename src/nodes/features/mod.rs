//! Nodes that derive and prepare features.

use super::Kind;

pub const KINDS: &[Kind] = &[];
