//! Nodes that say what a model should learn, and the rule that needs no model.

mod label;

use super::Kind;

pub const KINDS: &[Kind] = &[Kind::of::<label::Label>(
    "label",
    &[
        "{input: prices, method: direction}",
        "{input: prices, method: direction, horizon: [1, 5], band: 0.005}",
        "{input: prices, method: return, horizon: 1w}",
    ],
)];
