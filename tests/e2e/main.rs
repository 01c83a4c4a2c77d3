//! Tests that drive the real binary. They share one executable, which keeps the build short.

mod backtest;
mod command;
mod data;
mod features;
mod labels;
mod latent;
mod models;
mod networks;
mod providers;
mod report;
pub mod support;
mod trees;
