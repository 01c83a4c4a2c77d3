//! Principal components and Gaussian mixtures.
