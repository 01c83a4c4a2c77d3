//! Causal transforms of series: formulas, wavelets and labels.

pub mod correlations;
pub mod fences;
pub mod formula;
pub mod labels;
pub mod scaling;
pub mod series;
pub mod wavelet;
