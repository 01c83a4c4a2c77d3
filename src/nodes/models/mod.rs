//! Nodes that learn labels, and the scoring of their predictions.

use super::Kind;

pub const KINDS: &[Kind] = &[];
