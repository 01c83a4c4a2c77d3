//! Formulas, wavelets and data preparation.

mod alpha;
mod compiler;
mod formulas;
mod preparation;
pub mod reference;
mod rolling;
mod wavelets;
