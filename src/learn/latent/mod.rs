//! Principal components and Gaussian mixtures.

mod gaussian;
mod kmeans;
mod mixture;
mod model_selection;
mod pca;

pub use gaussian::Covariance;
pub use mixture::Mixture;
pub use model_selection::{Candidate, ModelSelection};
pub use pca::Components;
