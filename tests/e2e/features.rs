//! Formulas, wavelets and data preparation.

mod formulas;
mod preparation;
pub mod reference;
mod wavelets;
