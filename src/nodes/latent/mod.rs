//! Nodes that learn the structure of features without labels.

mod gmm;
mod pca;
mod regimes;

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<pca::Pca>(
        "pca",
        &[
            "{input: features, variance: 0.9}",
            "{input: features, components: 1}",
        ],
    ),
    Kind::of::<gmm::Gmm>(
        "gmm",
        &[
            "{input: features, clusters: {min: 1, max: 3}}",
            "{input: features, clusters: 2, covariance: diagonal, restarts: 2}",
            "{input: features, clusters: {min: 2, max: 3}, choose_by: silhouette}",
        ],
    ),
];
