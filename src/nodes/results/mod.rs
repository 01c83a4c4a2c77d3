//! Nodes that judge predictions and describe data.

use super::Kind;

pub const KINDS: &[Kind] = &[];
