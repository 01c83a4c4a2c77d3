//! Nodes that learn the structure of features without labels.

mod autoencoder;
mod gmm;
pub(super) mod numbers;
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
    Kind::of::<autoencoder::Autoencoder>(
        "autoencoder",
        &[
            "{input: features, latent: 2, layers: [8], epochs: 2}",
            "{input: features, latent: 1, layers: [], epochs: 3, early_stopping: 1}",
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
