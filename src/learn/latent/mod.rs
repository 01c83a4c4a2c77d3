//! Principal components and Gaussian mixtures.

mod gaussian;
mod kmeans;
mod mixture;
mod pca;
mod survey;

pub use gaussian::Covariance;
pub use mixture::Mixture;
pub use pca::Components;
pub use survey::{Candidate, Survey};
