//! Formulas, wavelets and data preparation.

mod across;
mod alpha;
mod compiler;
mod formulas;
mod history;
mod preparation;
pub mod reference;
mod rolling;
mod rules;
mod wavelets;
