//! One small layer library, and the networks built on it.
//!
//! `layers` holds the arithmetic, `network` stacks layers, `descent` trains a stack, and each
//! model's file only holds its settings and says which layers it has. All of it is `f32`.

mod adam;
mod autoencoder;
mod cnn;
mod descent;
mod examples;
mod layers;
mod loss;
mod lstm;
mod mlp;
mod network;
mod predictor;
#[cfg(test)]
mod tests;
mod training;

pub use autoencoder::{Autoencoder, Encoder};
pub use cnn::{Cnn, Filters};
pub use lstm::Lstm;
pub use mlp::Mlp;
pub use predictor::Predictor;
pub use training::Training;
