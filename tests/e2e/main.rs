//! Tests that drive the real binary. They share one executable, which keeps the build short.

mod backtest;
mod caching;
mod causality;
mod command;
mod conformance;
mod data;
mod faults;
mod features;
mod fixtures;
mod identity;
mod junk;
mod labels;
mod latent;
mod library;
mod manual;
mod models;
mod nested;
mod networks;
mod pipeline_file;
mod predict;
mod providers;
mod report;
mod slurm;
pub mod support;
mod trees;
mod verdict;
