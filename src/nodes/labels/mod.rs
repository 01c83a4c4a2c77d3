//! Nodes that say what to predict, and rules that predict without a fit.

use super::Kind;

pub const KINDS: &[Kind] = &[];
