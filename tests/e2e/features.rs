//! Formulas, wavelets and data preparation.
