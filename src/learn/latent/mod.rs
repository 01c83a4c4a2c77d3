//! Principal components and Gaussian mixtures.

mod pca;

pub use pca::Components;
