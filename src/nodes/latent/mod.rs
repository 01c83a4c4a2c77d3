//! Nodes that learn hidden structure without labels.

use super::Kind;

pub const KINDS: &[Kind] = &[];
