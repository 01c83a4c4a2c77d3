//! Components, mixtures and exploration.
