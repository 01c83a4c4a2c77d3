//! Nodes that learn the structure of features without labels.

mod pca;

use super::Kind;

pub const KINDS: &[Kind] = &[Kind::of::<pca::Pca>(
    "pca",
    &[
        "{input: features, variance: 0.9}",
        "{input: features, components: 1}",
    ],
)];
