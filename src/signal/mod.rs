//! Causal transforms of series: formulas, wavelets and labels.

pub mod stats;
