//! The user's own program as a node.

use super::Kind;

pub const KINDS: &[Kind] = &[];
